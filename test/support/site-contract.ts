import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createJob } from "../../src/model/job.ts";
import { hasEnded } from "../../src/model/status.ts";
import { temporaryFolder } from "./files.ts";
import { eventually } from "./programs.ts";

/** A job that runs a line of shell, with its standard output kept in `out`. */
export function shellJob(script, fields = {}) {
  return createJob({
    executable: "/bin/sh",
    arguments: ["-c", script],
    stdout: "out",
    outputs: [{ name: "out" }],
    ...fields,
  });
}

export function localInput(name, path, fields = {}) {
  return { name, source: { kind: "local", path }, ...fields };
}

/** Creates a job, which is killed and cleaned when the test ends. */
export async function createOne(t, site, job, marker = randomUUID()) {
  const [created] = await site.create([{ job, marker }]);
  assert.ok(created.uri, created.message);
  const tidy = () => site.kill([created.uri]).then(() => site.clean([created.uri]));
  // The site itself may be gone by then.
  t.after(() => tidy().catch(() => {}));
  return created.uri;
}

export async function submitOne(t, site, job) {
  const uri = await createOne(t, site, job);
  await site.release(uri, job);
  return uri;
}

export function endOf(site, uri) {
  const ended = async () => {
    const status = (await site.status([uri])).get(uri);
    return status && hasEnded(status.state) && status;
  };
  return eventually(ended, { seconds: 400, everyMs: 250 });
}

export function progressReaches(site, uri, job, progress) {
  return eventually(async () => (await site.progress(uri, job)) === progress, { seconds: 400, everyMs: 250 });
}

export async function outputOf(site, uri, path = "out") {
  return text(await site.read(uri, path));
}

/**
 * What every `Site` must do. `open(t)` gives a site that really runs its jobs. One that `relays` them gives
 * each a marker of its own. A `target` goes with each job, and one on HTCondor shows no output before the end.
 */
export function siteContract(name, openSite, { relays = false, target } = {}) {
  const open = async (t) => {
    const site = await openSite(t);
    return { ...site, create: (requests) => site.create(requests.map((request) => ({ ...request, target }))) };
  };
  describe(`${name} keeps the Site contract`, { concurrency: true }, () => {
    test("a job gets its inputs, arguments and environment, and its outputs come back", async (t) => {
      const site = await open(t);
      const data = randomBytes(700_000);
      const script =
        '#!/bin/sh\ncat; printf "[%s]" "$@" "$GREETING"; echo oops >&2; mkdir -p r/s; cp "in/a b%.bin" r/s/é#?';
      const folder = temporaryFolder(t, { "run.sh": script, data, empty: "", stdin: "fed\n" });
      const job = createJob({
        name: 'say "hi"',
        executable: "run.sh",
        arguments: ["a b", "it's <&>"],
        environment: [["GREETING", "hello world"]],
        stdin: "stdin",
        stdout: "out",
        stderr: "err",
        inputs: [
          localInput("run.sh", join(folder, "run.sh"), { executable: true }),
          localInput("in/a b%.bin", join(folder, "data")),
          localInput("empty", join(folder, "empty")),
          localInput("stdin", join(folder, "stdin")),
        ],
        outputs: [{ name: "out" }, { name: "err" }, { name: "r/" }],
      });
      const uri = await submitOne(t, site, job);

      const status = await endOf(site, uri);
      assert.deepEqual([status.state, status.exitCode, status.blame], ["Finished", 0, undefined]);
      assert.ok(status.usedWallSeconds >= 0 && status.usedWallSeconds < 60);
      assert.equal(await site.progress(uri, job), "finished");
      assert.equal(await outputOf(site, uri), "fed\n[a b][it's <&>][hello world]");
      assert.equal(await outputOf(site, uri, "err"), "oops\n");
      const files = await site.files(uri);
      assert.deepEqual(files.map(({ path }) => path).sort(), ["err", "out", "r/s/é#?"]);
      assert.equal(files.find(({ path }) => path.startsWith("r/")).sizeBytes, data.length);
      assert.ok(data.equals(await buffer(await site.read(uri, "r/s/é#?"))));
      const end = await buffer(await site.read(uri, "r/s/é#?", undefined, 100));
      assert.ok(end.equals(relays ? data : data.subarray(-100)), `${end.length} bytes came`);
      assert.equal(await text(await site.read(uri, "err", undefined, 100)), "oops\n");
      assert.notEqual(await text(await site.log(uri)), "");
      await assert.rejects(site.read(uri, "nothing", undefined, 100), { code: "not-found" });
      await assert.rejects(site.read(uri, "nothing"), { code: "not-found" });
      await assert.rejects(site.read(uri, "../log"), { code: "invalid-input" });

      assert.equal((await site.clean([uri])).size, 0);
      await eventually(async () => (await site.status([uri])).size === 0, { seconds: 400, everyMs: 250 });
      await assert.rejects(site.files(uri), { code: "not-found" });
    });

    test("a job cannot start before its release, can be found by its marker, and runs once", async (t) => {
      const site = await open(t);
      const marker = randomUUID();
      const job = shellJob('echo "$ARCBROKER_ATTEMPT" >>runs', { outputs: [{ name: "/" }] });
      const uri = await createOne(t, site, job, marker);

      await sleep(1500);
      assert.equal(await site.progress(uri, job), "not-started");
      assert.match((await site.status([uri])).get(uri).state, /^(Accepted|Preparing)$/);
      assert.ok((await site.list()).includes(uri));
      assert.deepEqual([...(await site.find([marker, randomUUID()], (other) => other !== uri))], [[marker, { uri }]]);

      await site.release(uri, job, { resumed: true });
      assert.equal((await endOf(site, uri)).state, "Finished");
      await site.release(uri, job, { resumed: true });
      assert.equal((await endOf(site, uri)).state, "Finished");
      assert.match(await outputOf(site, uri, "runs"), new RegExp(`^${relays ? "[\\w-]+" : marker}\n$`));
      assert.deepEqual((await site.files(uri)).map(({ path }) => path).sort(), ["out", "runs"]);
    });

    test("a non-zero exit is the job's fault", async (t) => {
      const site = await open(t);
      const job = shellJob("echo partial; exit 3");
      const uri = await submitOne(t, site, job);
      const { state, exitCode, blame, errors } = await endOf(site, uri);
      assert.deepEqual({ state, exitCode, blame }, { state: "Failed", exitCode: 3, blame: "job" });
      assert.match(errors.join(), /3/);
      assert.equal(await site.progress(uri, job), "ended");
      assert.equal(await outputOf(site, uri), "partial\n");
    });

    test("a running job shows its start and its output so far, and can be killed", async (t) => {
      const site = await open(t);
      const job = shellJob("echo early; sleep 500");
      const uri = await submitOne(t, site, job);
      await progressReaches(site, uri, job, "started");
      if (target?.batchSystem === "condor") await assert.rejects(site.read(uri, "out"), { message: /until it ends/ });
      else await eventually(async () => (await outputOf(site, uri)) === "early\n");
      const state = async () => (await site.status([uri])).get(uri).state;
      // Slurm may start a job before A-REX has noticed that it was handed over.
      await eventually(async () => (await state()) !== "Submitting");
      assert.equal(await state(), "Running");
      assert.equal((await site.kill([uri])).size, 0);
      await progressReaches(site, uri, job, "ended");
      assert.equal((await endOf(site, uri)).state, "Killed");
    });

    test("a job that is killed before its release never runs", async (t) => {
      const site = await open(t);
      const job = shellJob("echo ran");
      const uri = await createOne(t, site, job);
      assert.equal((await site.kill([uri])).size, 0);
      await progressReaches(site, uri, job, "ended");
      await site.release(uri, job, { resumed: true });
      assert.equal((await endOf(site, uri)).state, "Killed");
      assert.deepEqual(await site.files(uri), []);
    });

    test("a missing input stops the release, and an unknown job is reported as such", async (t) => {
      const site = await open(t);
      const job = shellJob("true", { inputs: [localInput("gone", join(temporaryFolder(t), "gone"))] });
      const uri = await createOne(t, site, job);
      await assert.rejects(site.release(uri, job), { code: "invalid-input", message: /cannot read the input .*gone/ });
      assert.equal(await site.progress(uri, job), "not-started");

      const unknown = uri.replace(/[^/]+$/, "0123456789ab");
      assert.deepEqual([...(await site.status([unknown, uri])).keys()], [uri]);
      assert.equal(await site.progress(unknown, job), "unknown");
      assert.equal((await site.kill([unknown])).get(unknown).code, "not-found");
      assert.equal((await site.clean([unknown])).get(unknown).code, "not-found");
      assert.equal((await site.resume([uri])).size, 1);
      assert.equal((await site.renew([uri])).size, 0);
    });
  });
}
