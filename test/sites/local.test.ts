import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { createLocalSites } from "../../src/sites/local/local-sites.ts";
import { temporaryFolder } from "../support/files.ts";
import { eventually } from "../support/programs.ts";
import {
  createOne,
  endOf,
  outputOf,
  progressReaches,
  shellJob,
  siteContract,
  submitOne,
} from "../support/site-contract.ts";

const QUERY = { signal: new AbortController().signal, warn: assert.fail };

function openLocal(t, address = "local:box?slots=2", home = undefined) {
  // Hooks run in order, and jobs must end before their folder goes.
  t.after(async () => {
    await site.kill(await site.list());
    await eventually(async () => (await load()).runningJobs === 0);
  });
  const folder = home ?? join(temporaryFolder(t), "it's a home");
  const sites = createLocalSites({ home: folder, environment: { ...process.env, BEARER_TOKEN: "secret" } });
  const source = sites.sourceNamed(address);
  const site = sites.site("local://box");
  const load = async () => (await source.query(QUERY))[0];
  return { site, load, home: folder };
}

/** The living processes whose working directory is below a folder. */
function processesIn(folder) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(folder);
    } catch {
      return false;
    }
  });
}

/** A job that runs until a file appears. */
function waiter(path, fields) {
  return shellJob(`until [ -e '${path}' ]; do sleep 0.1; done`, fields);
}

siteContract("a local site", (t) => openLocal(t).site);

describe("a local site", { concurrency: true }, () => {
  test("runs jobs from several clients in order, within its slots, and leaves no process behind", async (t) => {
    const { site, load, home } = openLocal(t);
    const other = openLocal(t, "local:box?slots=2", home).site;
    const folder = temporaryFolder(t);
    const blocker = await submitOne(t, site, waiter(join(folder, "go"), { cores: 2 }));
    const jobs = [1, 1, 2, 1, 1, 1].map((cores, index) =>
      shellJob(`echo "${index} ${cores}" >>${folder}/log; sleep 0.1; echo "${index} -${cores}" >>${folder}/log`, {
        cores,
      }),
    );
    const uris = [];
    for (const [index, job] of jobs.entries()) uris.push(await submitOne(t, index % 2 ? site : other, job));

    const { totalSlots, freeSlots, runningJobs, waitingJobs } = await load();
    assert.deepEqual([totalSlots, freeSlots, runningJobs, waitingJobs], [2, 0, 1, 6]);
    assert.equal(await site.progress(uris[0], jobs[0]), "not-started");
    assert.ok(processesIn(home).length <= 5, "a waiting job has no process");

    // From here on no client asks anything, so the queue must move by itself.
    writeFileSync(join(folder, "go"), "");
    const readLog = () => readFileSync(join(folder, "log"), "utf8").trim().split("\n");
    await eventually(() => existsSync(join(folder, "log")) && readLog().length === 12);
    await eventually(() => processesIn(home).length === 0);
    let used = 0;
    for (const line of readLog()) {
      used += Number(line.split(" ")[1]);
      assert.ok(used <= 2, readLog().join());
    }
    const starts = [...(await site.status([blocker, ...uris])).values()].map(({ startedAt }) => startedAt);
    assert.deepEqual(starts, starts.toSorted());
  });

  test("does not let a narrow job pass a wide one, until that is killed", async (t) => {
    const { site } = openLocal(t);
    await submitOne(t, site, shellJob("sleep 500"));
    const wide = await submitOne(t, site, shellJob("true", { cores: 2 }));
    const narrow = await submitOne(t, site, shellJob("true"));
    assert.equal((await site.status([narrow])).get(narrow).state, "Queuing");
    await site.kill([wide]);
    assert.equal((await endOf(site, narrow)).state, "Finished");
    assert.equal((await endOf(site, wide)).startedAt, undefined);
  });

  test("ends a job at its wall time, and does not mistake exit code 124 for that", async (t) => {
    const { site } = openLocal(t);
    const late = await submitOne(t, site, shellJob("sleep 500", { wallSeconds: 1 }));
    const early = await submitOne(t, site, shellJob("exit 124", { wallSeconds: 500 }));
    const { state, blame, errors } = await endOf(site, late);
    assert.deepEqual([state, blame, errors], ["Failed", "job", ["The job exceeded its wall time"]]);
    assert.equal((await endOf(site, early)).exitCode, 124);
  });

  test("kills processes that left the job's group, cleared their environment or ignore SIGTERM", async (t) => {
    const { site, home } = openLocal(t);
    const job = shellJob("trap '' TERM; setsid sleep 500 & env -i sleep 500 & echo ready; wait");
    const uri = await submitOne(t, site, job);
    await progressReaches(site, uri, job, "started");
    await eventually(async () => (await outputOf(site, uri).catch(() => "")) === "ready\n");
    assert.equal((await site.clean([uri])).get(uri).code, "conflict");
    await site.kill([uri]);
    assert.equal((await endOf(site, uri)).state, "Killed");
    await eventually(() => processesIn(home).length === 0, { seconds: 60 });
  });

  test("notices a crashed supervisor, ends its job, moves on, and can run the job again", async (t) => {
    const { site, home } = openLocal(t, "local:box?slots=1");
    const parentOfLeader = 'cut -d" " -f4 /proc/$(cut -d" " -f5 /proc/$$/stat)/stat';
    const job = shellJob(`[ -e again ] && exit; touch again; ${parentOfLeader}; sleep 500`);
    const uri = await submitOne(t, site, job);
    const next = await submitOne(t, site, shellJob("true"));
    const supervisor = Number(await eventually(() => outputOf(site, uri).catch(() => "")));
    assert.ok(processesIn(home).includes(String(supervisor)));
    process.kill(supervisor, "SIGKILL");

    const { state, blame } = await endOf(site, uri);
    assert.deepEqual([state, blame], ["Failed", "site"]);
    assert.equal((await endOf(site, next)).state, "Finished");
    await eventually(() => processesIn(home).length === 0);
    assert.equal((await site.resume([uri])).size, 0);
    assert.equal((await endOf(site, uri)).state, "Finished");
  });

  test("gives a job its site's name and speed, and none of the submitter's secrets", async (t) => {
    const { site } = openLocal(t, "local:box?speed=2.5");
    const uri = await submitOne(t, site, shellJob("env; echo both >&2", { stdout: "logs/all", stderr: "logs/all" }));
    await endOf(site, uri);
    const output = await outputOf(site, uri, "logs/all");
    for (const line of ["ARCBROKER_SITE=box", "ARCBROKER_SPEED=2.5", "both"])
      assert.ok(output.split("\n").includes(line));
    assert.doesNotMatch(output, /secret/);
  });

  test("passes arguments and variables as they are, where ARC would expand them", async (t) => {
    const { site } = openLocal(t);
    const job = shellJob("", { arguments: ["-c", 'printf %s "$0$V"', "$HOME`id`"], environment: [["V", "'$PATH\n"]] });
    const uri = await submitOne(t, site, job);
    await endOf(site, uri);
    assert.equal(await outputOf(site, uri), "$HOME`id`'$PATH\n");
  });

  test("keeps the outputs that a job lists for itself", async (t) => {
    const { site } = openLocal(t);
    const script = "touch a 'b c' d; printf '%s\\n' a 'b\\ c' >list";
    const uri = await submitOne(t, site, shellJob(script, { outputs: [{ name: "@list" }] }));
    await endOf(site, uri);
    assert.deepEqual((await site.files(uri)).map(({ path }) => path).sort(), ["a", "b c", "out"]);
  });

  test("refuses, job by job, what it cannot do", async (t) => {
    const { site } = openLocal(t);
    const remote = { kind: "remote", url: "https://data.example/x" };
    const cases = [
      [{ inputs: [{ name: "x", source: remote }] }, /local:box cannot fetch https:\/\/data.example\/x/],
      [{ outputs: [{ name: "x", destination: remote }] }, /cannot send an output/],
      [{ cores: 3 }, /has 2 slots, and the job needs 3/],
      [{ stdout: "../x" }, /names no file inside/],
      [{ environment: [["A;B", "x"]] }, /cannot set a variable/],
    ];
    const jobs = [...cases.map(([fields]) => shellJob("true", fields)), shellJob("true")];
    const results = await site.create(jobs.map((job) => ({ job, marker: randomUUID() })));
    for (const [index, [, message]] of cases.entries()) assert.match(results[index].message, message);
    assert.deepEqual(await site.list(), [results.at(-1).uri]);
  });

  test("does not run a dry run", async (t) => {
    const { site } = openLocal(t);
    const { state, startedAt } = await endOf(site, await submitOne(t, site, shellJob("true", { dryRun: true })));
    assert.deepEqual([state, startedAt], ["Failed", undefined]);
  });

  test("refuses a folder of a newer format", async (t) => {
    const { site, home } = openLocal(t);
    await createOne(t, site, shellJob("true"));
    writeFileSync(join(home, "local/box/format"), "2\n");
    await assert.rejects(site.list(), /written by a newer arcbroker/);
    writeFileSync(join(home, "local/box/format"), "1\n");
  });
});

test("local sites are named on the command line or in the settings, and asking creates nothing", async (t) => {
  const home = temporaryFolder(t);
  const settings = { big: { slots: 8, speed: 2, default: true }, spare: { slots: 1 } };
  const sites = createLocalSites({ home, settings, environment: process.env });
  const describeSite = async (source) => {
    const [{ id, endpoint, totalSlots, freeSlots, speed }] = await source.query(QUERY);
    return [id, endpoint, totalSlots, freeSlots, speed, source.cacheSeconds];
  };
  assert.deepEqual(await Promise.all(sites.defaultSources.map(describeSite)), [
    ["big/local", "local://big", 8, 8, 2, 0],
  ]);
  assert.deepEqual(await describeSite(sites.sourceNamed("LOCAL:big?Slots=3")), [
    "big/local",
    "local://big",
    3,
    3,
    2,
    0,
  ]);
  assert.equal((await describeSite(sites.sourceNamed("spare")))[2], 1);
  assert.equal(sites.sourceNamed("localhost:443"), undefined);
  assert.equal(sites.sourceNamed("constructor"), undefined);
  for (const text of [
    "local:",
    "local:../x",
    "local:a?slots=0",
    "local:a?slots=",
    "local:a?slot=2",
    "local:a?speed=2,5",
  ]) {
    assert.throws(() => sites.sourceNamed(text), { code: "invalid-input" }, text);
  }
  assert.deepEqual(readdirSync(home), []);
});
