import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { describe, test } from "node:test";
import fc from "fast-check";
import { chunksOf } from "../../src/model/collections.ts";
import { readDiag } from "../../src/sites/arex/reports.ts";
import { parseJobUri } from "../../src/sites/uri.ts";
import { eventually } from "../support/programs.ts";
import { failureToCreate, IN_CACHE, pretendFor, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { createOne, endOf, shellJob, submitOne } from "../support/site-contract.ts";

const JOB = shellJob("true", { name: "probe" });
const NEVER = { publishSeconds: Number.POSITIVE_INFINITY };

async function setUp(t, options) {
  const arex = await startScriptedArex(t, options);
  const user = scriptedUser(t);
  const site = arex.connect(user);
  const statusOf = async (uri) => (await site.status([uri])).get(uri);
  return { arex, site, user, statusOf, held: (uri) => arex.jobs.get(parseJobUri(uri).id) };
}

/** A run that lasts until the test ends it. */
function heldRun() {
  const events = new EventEmitter();
  return { run: async () => (await once(events, "end"))[0], finish: (result) => events.emit("end", result) };
}

describe("status at A-REX", { concurrency: true }, () => {
  test("a job is seen to wait, start and end long before the site publishes it", async (t) => {
    const { run, finish } = heldRun();
    const { arex, site, statusOf, held } = await setUp(t, { ...NEVER, run });
    const states = async () => Object.values(await statusOf(uri)).filter((value) => /^[A-Z]\w+$/.test(value));
    arex.pause();
    const uri = await submitOne(t, site, JOB);
    assert.deepEqual(await states(), ["Queuing", "INLRMS"]);
    arex.publish();
    assert.deepEqual(await states(), ["Queuing", "QUEUING"]);
    arex.pause(false);
    assert.deepEqual(await states(), ["Running", "RUNNING"]);
    held(uri).startedAt -= 120;
    finish();
    const { state, exitCode, usedWallSeconds, name } = await endOf(site, uri);
    assert.deepEqual([state, exitCode, name], ["Finished", 0, "probe"]);
    assert.ok(usedWallSeconds >= 120 && usedWallSeconds < 240);
    arex.publish();
    assert.equal((await statusOf(uri)).usedWallSeconds, usedWallSeconds);
  });

  test("a resumed job sheds the failure that is still published", async (t) => {
    const results = [{ exitCode: 1 }, { exitCode: 0 }];
    const { arex, site, statusOf } = await setUp(t, { ...NEVER, run: () => results.shift() });
    const uri = await submitOne(t, site, { ...JOB, stdout: undefined, reruns: 1 });
    await endOf(site, uri);
    arex.publish();
    arex.pause();
    assert.equal((await site.resume([uri])).size, 0);
    const { state, exitCode, errors } = await statusOf(uri);
    assert.deepEqual([state, exitCode, errors], ["Queuing", undefined, undefined]);
    arex.pause(false);
    const second = await endOf(site, uri);
    assert.deepEqual([second.state, second.exitCode, second.errors], ["Finished", 0, undefined]);
  });

  test("a resumed job that fails again is seen to, though its first failure is still published", async (t) => {
    const results = [{ exitCode: 1 }, { exitCode: 2 }];
    const { arex, site, user, statusOf, held } = await setUp(t, { ...NEVER, run: () => results.shift() });
    const uri = await submitOne(t, site, { ...JOB, reruns: 1 });
    await eventually(() => held(uri).endedAt);
    held(uri).endedAt -= 18;
    arex.publish();
    const first = await statusOf(uri);
    await arex.connect(user).resume([uri]);
    await eventually(() => held(uri).exitCode === 2);
    const second = await statusOf(uri);
    assert.deepEqual([first.exitCode, second.exitCode, second.errors], [1, 2, ["LRMS error: (2) Job failed"]]);
    assert.ok(second.endedAt >= first.endedAt + 18);
  });

  test("a job's times are those on its node, whatever its cores and however late the site ends it", async (t) => {
    const { arex, site, held } = await setUp(t, NEVER);
    const uri = await submitOne(t, site, { ...JOB, cores: 4 });
    await eventually(() => held(uri).endedAt);
    Object.assign(held(uri), { startedAt: 1000, endedAt: 1002 });
    arex.publish();
    held(uri).published.EndTime = "2030-01-01T00:00:00Z";
    const { startedAt, endedAt, usedWallSeconds } = await endOf(site, uri);
    assert.deepEqual([startedAt, endedAt, usedWallSeconds], [1000, 1002, 2]);
  });

  test("on HTCondor, a start and a hold show before they are published", async (t) => {
    const run = (_job, signal) => once(signal, "abort");
    const { arex, site, statusOf, held } = await setUp(t, { ...NEVER, batchSystem: "condor", run });
    arex.pause();
    const uri = await submitOne(t, site, JOB);
    assert.deepEqual([(await statusOf(uri)).state, await site.progress(uri, JOB)], ["Queuing", "not-started"]);
    arex.pause(false);
    assert.deepEqual([await site.progress(uri, JOB), (await statusOf(uri)).state], ["started", "Running"]);
    arex.hold(held(uri), "Job has gone over cgroup memory limit", 34);
    arex.publish();
    const { state, cause, errors } = await statusOf(uri);
    assert.deepEqual([state, cause], ["Hold", "memory"]);
    assert.deepEqual(errors, ["HTCondor holds the job: Job has gone over cgroup memory limit"]);
  });

  test("why HTCondor removed a job is read from its figures, and not from A-REX's guess", async (t) => {
    const { site, held } = await setUp(t, { run: () => ({ failure: "LRMS error: (271) job killed: vmem" }) });
    const limits = 'RemoveReason = "The job attribute PeriodicRemove"\nJobMemoryLimit = 1000\nJobTimeLimit = 60\n';
    for (const [figures, ...expected] of [
      ["ResidentSetSize = 2000\nRemoteWallClockTime = 5.0", "job", "memory"],
      ["ResidentSetSize = 20\nRemoteWallClockTime = 61.0", "job", "time"],
      ["ResidentSetSize = 20\nRemoteWallClockTime = 5.0", "site", undefined],
    ]) {
      const uri = await submitOne(t, site, JOB);
      held(uri).log = limits + figures;
      const { blame, cause } = await endOf(site, uri);
      assert.deepEqual([blame, cause], expected);
    }
  });

  test("unusual states keep their own names", async (t) => {
    const { arex, site, statusOf, held } = await setUp(t);
    arex.pause();
    const uri = await submitOne(t, site, JOB);
    for (const [published, expected] of [
      ["HELD", "Hold"],
      ["NEWSTATE", "Other"],
      ["constructor", "Other"],
    ]) {
      held(uri).publishedState = published;
      const { state, rawState } = await statusOf(uri);
      assert.deepEqual([state, rawState], [expected, published]);
    }
  });

  test("a job is followed by its ID, though its entry has no owner and an old site's spaced state", async (t) => {
    const { run, finish } = heldRun();
    const { site, statusOf, held } = await setUp(t, { ...NEVER, run });
    const uri = await submitOne(t, site, JOB);
    await eventually(() => held(uri).startedAt);
    for (const State of [["nordugrid:INLRMS: R"], ["nordugrid:INLRMS: R", "arcrest:RUNNING"]]) {
      held(uri).published = { Name: "probe", State };
      const { state, rawState, name, owner } = await statusOf(uri);
      assert.deepEqual([state, rawState, name, owner], ["Running", "RUNNING", "probe", undefined]);
    }
    assert.deepEqual(await site.list(), [uri]);
    finish();
    assert.equal((await endOf(site, uri)).state, "Finished");
  });

  for (const [when, options] of [
    ["before", NEVER],
    ["after", {}],
  ]) {
    test(`a failure is blamed alike ${when} it is published`, async (t) => {
      const cases = [
        [{ exitCode: 3 }, "job"],
        [{ failure: "LRMS error: (271) Job timeout" }, "job"],
        [{ failure: "LRMS error: (271) job killed: vmem" }, "job"],
        [
          { failure: "Failed in data staging: Failed checking source replica file:/s/out: No such file or directory" },
          "job",
        ],
        [{ failure: "Failed in data staging: Connection timed out" }, "site"],
        [{ failure: failureToCreate(IN_CACHE) }, "site", true],
        [{ failure: failureToCreate("/storage/data/output") }, "site"],
        [{ failure: "Job submission to LRMS failed" }, "site"],
        [{ failure: "LRMS error: (1) Job failed" }, "site"],
        [{ failure: "LRMS error: (1) Node fail", exitCode: 1 }, "site"],
      ];
      const { arex, site } = await setUp(t, { ...options, run: ({ name }) => cases[name][0] });
      for (const [index, [result, expected, maySendAgain]] of cases.entries()) {
        const { state, blame, neverStarted } = await endOf(
          site,
          await submitOne(t, site, { ...JOB, name: String(index) }),
        );
        assert.deepEqual([state, blame, neverStarted], ["Failed", expected, maySendAgain], JSON.stringify(result));
      }
      const unfed = await createOne(t, site, JOB);
      arex.expireUploads();
      assert.equal((await endOf(site, unfed)).neverStarted, true);
    });
  }

  test("an outage or a broken reply is an error, never a list of lost jobs", async (t) => {
    const { arex, site, statusOf } = await setUp(t);
    const uri = await createOne(t, site, JOB);
    for (const [reply, code] of [
      [{ status: 201, body: "<jobs/>" }, "bad-reply"],
      [{ status: 201, body: "<html" }, "bad-reply"],
    ]) {
      arex.failRequests(/action=info/, reply);
      await assert.rejects(statusOf(uri), { code });
    }
    arex.failRequests(/diagnose\/status/, 503, 2);
    assert.equal((await statusOf(uri)).state, "Preparing");
    arex.failRequests(/diagnose\/status/, 503, 3);
    await assert.rejects(statusOf(uri), { code: "unreachable" });
    arex.deniesJobs = true;
    assert.equal(await statusOf(uri), undefined);
    arex.deniesJobs = false;
    assert.equal((await statusOf(uri)).state, "Preparing");
  });

  test("a request about one job that fails costs no job its status", async (t) => {
    const results = [{ exitCode: 0 }, { exitCode: 3 }];
    const { arex, site, user } = await setUp(t, { ...NEVER, slots: 1, run: () => results.shift() });
    const uris = [await submitOne(t, site, JOB), await submitOne(t, site, JOB)];
    for (const uri of uris) await endOf(site, uri);
    const [finished, failed] = uris.map((uri) => new RegExp(`${parseJobUri(uri).id}/diagnose/diag`));
    arex.failRequests(finished, { status: 200, body: "<html>" }, 9);
    arex.failRequests(failed, { status: 200, body: "<html>" });
    const statuses = await arex.connect(user).status(uris);
    assert.deepEqual([statuses.get(uris[0]).state, statuses.get(uris[1]).exitCode], ["Finished", 3]);
  });

  test("a thousand jobs take a few requests, and unchanged documents are not fetched again", async (t) => {
    const { arex, site } = await setUp(t);
    const uris = [];
    for (const requests of chunksOf(
      Array.from({ length: 1000 }, () => ({ job: JOB, marker: randomUUID() })),
      100,
    )) {
      for (const { uri } of await site.create(requests)) uris.push(uri);
    }
    const cost = async (work) => {
      arex.requests.length = 0;
      return [(await work).size, arex.requests.length, arex.requests.some((line) => line.includes("=info"))];
    };
    assert.deepEqual(await cost(site.status(uris)), [1000, 3, true]);
    assert.deepEqual(await cost(site.status(uris)), [1000, 3, false]);
    assert.deepEqual(await cost(site.kill(uris)), [0, 2, false]);
    assert.deepEqual(await cost(site.status(uris)), [1000, 3, true]);
    assert.deepEqual(await cost(site.status(uris)), [1000, 1, false]);
  });

  test("a start is not denied where nothing could show it", async (t) => {
    const { arex, site } = await setUp(t, { ...NEVER, sharesSession: false, run: pretendFor(500) });
    const silent = { ...JOB, stdout: undefined };
    const [uri, silentUri] = [await submitOne(t, site, JOB), await submitOne(t, site, silent)];
    assert.equal(await site.progress(silentUri, silent), "unknown");
    arex.publish();
    assert.equal(await site.progress(uri, JOB), "started");
  });

  test("a job that succeeded just before the kill counts as finished", async (t) => {
    const { run, finish } = heldRun();
    const { site } = await setUp(t, { run });
    const uri = await submitOne(t, site, JOB);
    await site.kill([uri]);
    assert.equal(await site.progress(uri, JOB), "unknown");
    finish({ exitCode: 0 });
    await eventually(async () => (await site.progress(uri, JOB)) === "finished");
  });

  test("a listing cannot name a path outside the job's directory, or go on for ever", async (t) => {
    const { arex, site } = await setUp(t);
    const uri = await createOne(t, site, JOB);
    for (const entry of ["<file>../x</file>", "<dir>..</dir>", "<file>/etc/x</file>", "<file/>"]) {
      arex.failRequests(/session/, { status: 200, body: `<list>${entry}</list>` });
      await assert.rejects(site.files(uri), { code: "bad-reply" }, entry);
    }
    arex.failRequests(/session/, { status: 200, body: "<list><dir>a</dir></list>" }, 100);
    await assert.rejects(site.files(uri), { code: "limit-exceeded" });
  });

  test("the cache is asked only about URLs that every site can handle", async (t) => {
    const { arex, site } = await setUp(t);
    arex.cachedFiles.set("https://data.test/a?b&c", 12).set("root://data.test/a", 5);
    const urls = [...arex.cachedFiles.keys(), "https://data.test/other"];
    assert.deepEqual([...(await site.cached(urls))], [["https://data.test/a?b&c", 12]]);
  });
});

test("a diag file gives its last values, and any text gives only sound figures", () => {
  const diag =
    "walltime=4\nUserTime=1.5s\nKernelTime=0.5s\nMaxResidentMemory=2049kB\nWallTime=5s\nLRMSEndTime=20240102030405Z\nexitcode=0\n";
  assert.deepEqual(readDiag(diag), {
    exitCode: 0,
    usedWallSeconds: 5,
    usedCpuSeconds: 2,
    usedMemoryMb: 3,
    endedAt: 1704164645,
  });
  const line = fc
    .tuple(fc.constantFrom("exitcode", "WallTime", "UserTime", "LRMSEndTime"), fc.string())
    .map((pair) => pair.join("="));
  const property = fc.property(fc.array(line), (lines) =>
    Object.values(readDiag(lines.join("\n"))).every((value) => value >= 0),
  );
  fc.assert(property, { seed: 1 });
});
