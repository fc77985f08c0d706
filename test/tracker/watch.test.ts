import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { HOUR, MINUTE } from "../../src/model/time.ts";
import { fractionIn } from "../../src/tracker/watching/progress-file.ts";
import { eventually } from "../support/programs.ts";
import { failing } from "./memory-site.ts";
import { CLOSED, createWorld, job, jobs, siteOf, statesOf } from "./world.ts";

const SITE_FAILURE = { status: { errors: ["node went down"] } };
const warningCodes = (world) => world.warnings().map(({ code }) => code);

test("a job that its site denies for five minutes stays submitted, as one copy", async (t) => {
  const world = createWorld(t);
  const [task] = await world.submit(jobs(1));
  world.set(task, "queued", { hidden: true });
  await world.round();
  world.time += 5 * MINUTE;
  await world.round();
  assert.equal((await world.task(task)).state, "queued");
  world.set(task, "running", { hidden: false });
  assert.deepEqual(statesOf(await world.refresh()), ["running"]);
  assert.equal(world.active().length, 1);
});

for (const [cause, silence] of Object.entries({
  "its site is down": (world, _, isOn) => Object.assign(world.a, { isDown: isOn }),
  "its site denies it": (world, task, isOn) => world.set(task, "running", { hidden: isOn }),
})) {
  test(`a job is doubtful past the grace period when ${cause}, and is never sent again`, async (t) => {
    const world = createWorld(t);
    const [task] = await world.submit(jobs(1), { hold: true });
    world.set(task, "running");
    await world.round();
    silence(world, task, true);
    const states = [];
    for (const minutes of [0, 29, 2, 6000]) {
      world.time += minutes * MINUTE;
      await world.round();
      states.push((await world.task(task)).state);
    }
    assert.deepEqual(states, ["running", "running", "doubtful", "doubtful"]);
    assert.ok(warningCodes(world).includes("doubtful"));
    silence(world, task, false);
    const [back] = await world.refresh();
    assert.deepEqual([back.state, back.reason, world.b.all.length], ["running", undefined, 0]);
  });
}

test("with one site down, the others' jobs are reported, in bulk, and it is asked once", async (t) => {
  const world = createWorld(t, { settings: { tracking: { pollsPerRound: 5000 } } });
  await world.submit(jobs(5000));
  for (const each of world.active()) each.state = "running";
  world.a.isDown = true;
  await world.round();
  assert.deepEqual(await world.tracker.count(world.ann), { queued: 2500, running: 2500 });
  assert.equal(world.a.callsOf("status").length, 1);
  assert.equal(world.b.callsOf("status").length, 1);
});

test("a round polls a bounded number of tasks, and the next agent goes on from there", async (t) => {
  const world = createWorld(t, { sites: ["a"], settings: { tracking: { pollsPerRound: 2 } } });
  const [first, second, third, fourth] = (await world.submit(jobs(4))).map(({ uri }) => uri);
  for (let rounds = 0; rounds < 3; rounds++) await world.newTracker().runAgent({ once: true });
  assert.deepEqual(world.a.callsOf("status"), [
    [first, second],
    [third, fourth],
    [first, second],
  ]);
});

for (const [state, rawState] of [
  ["Other", "NEWSTATE"],
  ["Hold", "HELD"],
]) {
  test(`the raw state ${rawState} is kept, and a job stuck in it is reported`, async (t) => {
    const world = createWorld(t);
    const [task] = await world.submit(jobs(1));
    world.set(task, "queued", { status: { state, rawState } });
    const [early] = await world.refresh();
    assert.deepEqual([early.state, early.reason, early.attempts[0].status.rawState], ["queued", undefined, rawState]);
    world.time += HOUR;
    assert.match((await world.refresh())[0].reason, new RegExp(`stuck.*${rawState}`));
    assert.deepEqual(warningCodes(world), ["stuck"]);
  });
}

test("without an agent a failure is final, and only one without an exit code counts against the site", async (t) => {
  const world = createWorld(t);
  const [lost, own] = await world.submit(jobs(2));
  world.set(lost, "Failed");
  world.set(own, "Failed", { status: { exitCode: 3 } });
  assert.deepEqual(statesOf(await world.refresh()), ["failed", "failed"]);
  const outcomes = await world.store.outcomes(10);
  const results = Object.fromEntries(outcomes.map(({ taskId, result }) => [taskId, result]));
  assert.deepEqual(results, { [lost.id]: "site-failed", [own.id]: "job-failed" });
});

test("the agent retries a site's failure elsewhere, a bounded number of times, and never the job's own", async (t) => {
  const world = createWorld(t, { sites: [..."abcd"] });
  const [task, own] = await world.submit(jobs(2));
  world.set(own, "Failed", { status: { exitCode: 3 } });
  for (let failures = 0; failures < 3; failures++) {
    world.set(await world.task(task), "Failed", SITE_FAILURE);
    await world.round();
  }
  const { state, attempts } = await world.task(task);
  assert.deepEqual([state, attempts.length, new Set(attempts.map(({ site }) => site)).size], ["failed", 3, 3]);
  assert.match(attempts[0].endReason, /node went down/);
  assert.equal((await world.task(own)).attempts.length, 1);
});

test("a retry goes to another site if one comes back in time, and otherwise to the same after a pause", async (t) => {
  const world = createWorld(t);
  world.published.b = CLOSED;
  const [patient] = await world.submit(jobs(1), { hold: true });
  world.published.b = {};
  const [alone] = await world.submit(jobs(1), { sites: ["a"] });
  for (const task of [patient, alone]) world.set(task, "Failed", SITE_FAILURE);
  world.b.isDown = true;
  await world.round();
  assert.deepEqual(statesOf([await world.task(patient), await world.task(alone)]), ["held", "held"]);
  assert.match((await world.task(alone)).reason, /node went down; no other site/);
  world.b.isDown = false;
  world.time += MINUTE;
  await world.round();
  assert.equal(siteOf(await world.task(patient)), "b");

  for (const [sent, pause] of [
    [2, 2 * MINUTE],
    [3, 0],
  ]) {
    await world.round();
    const again = await world.task(alone);
    assert.deepEqual([again.state, siteOf(again), again.attempts.length], ["queued", "a", sent]);
    world.set(again, "Failed", SITE_FAILURE);
    await world.round();
    await world.round();
    assert.equal((await world.task(alone)).state, pause ? "held" : "failed");
    world.time += pause;
    await world.round();
  }
});

test("a job whose only matching site is missing from discovery waits for it, but not for ever", async (t) => {
  const world = createWorld(t);
  world.hidesDown = true;
  world.published.b = { queue: "special" };
  const children = ["patient", "unlucky"].map((name) => job(name, { after: ["parent"], queue: "special" }));
  const [parent] = await world.submit([job("parent", { queue: "main" }), ...children]);
  world.set(parent, "Finished");
  world.b.isDown = true;
  await world.round();
  assert.equal((await world.task("patient")).state, "held");
  world.b.isDown = false;
  world.b.after.release = (uri) => world.b.set(uri, "Finished");
  world.time += HOUR;
  assert.deepEqual(statesOf(await world.tracker.wait(world.ann, ["patient"])), ["finished"]);
  world.b.isDown = true;
  world.time += 24 * HOUR;
  await world.round();
  assert.equal((await world.task("unlucky")).state, "failed");
});

test("an expired credential does not pause sites that need none", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.grid.identity = { vos: [], expiresAt: world.time - 1 };
  world.published.a = { endpoint: "local://a", ...CLOSED };
  const [task] = await world.submit(jobs(1), { hold: true });
  world.published.a = { endpoint: "local://a" };
  await world.round();
  assert.deepEqual([(await world.task(task)).state, world.warnings()], ["queued", []]);
});

test("an outcome holds the site's times, and outlives its task", async (t) => {
  const world = createWorld(t, { kindOf: () => "render" });
  world.published.a = { speed: 2 };
  const [task] = await world.submit([job("one", { cores: 1, wallSeconds: 600 })]);
  world.time += 1000;
  world.set(task, "Finished", { status: { endedAt: world.time - 700, usedWallSeconds: 120 } });
  await world.tracker.clean(world.ann, [task.id]);
  const [{ kind, speed, waitSeconds, runSeconds, requestedSeconds }] = await world.store.outcomes(10);
  assert.deepEqual([kind, speed, waitSeconds, runSeconds, requestedSeconds], ["render", 2, 180, 120, 600]);
});

test("fraction done is elapsed time over the estimate, unless the job reports it", async (t) => {
  const world = createWorld(t, {
    sites: ["a"],
    estimate: async (batch) => batch.map(() => ({ seconds: 800, source: "test" })),
  });
  world.published.a = { speed: 2 };
  const tasks = await world.submit([job("timed"), job("telling", { progressFile: "done" })]);
  for (const task of tasks) world.set(task, "running", { files: { done: "10%\n90%\n" } });
  await world.round();
  world.time += 100;
  assert.deepEqual([(await world.task("timed")).fractionDone, (await world.task("telling")).fractionDone], [0.25, 0.9]);
  world.time += 1000;
  assert.equal((await world.task("timed")).fractionDone, undefined);
});

test("a progress file is read as people write it, or not at all", () => {
  for (const text of ["0.4", "\uFEFF.4\r\n\r\n", "0.1\n40 %\n", "10%\r40%", " 2 / 5 ", "4e-1", "0,4"]) {
    assert.equal(fractionIn(text), 0.4, JSON.stringify(text));
  }
  for (const text of ["", "40", "-0.1", "1/0", "0/0", "step 4", "0.4\nhalf"]) assert.equal(fractionIn(text), undefined);
  const isFractionOrNothing = (fraction = 0) => fraction >= 0 && fraction <= 1;
  const texts = fc.oneof(fc.string(), fc.stringMatching(/^[\d.,e/% \n-]*$/));
  fc.assert(
    fc.property(texts, (text) => isFractionOrNothing(fractionIn(text))),
    { seed: 1 },
  );
});

test("an expiring credential is announced, and pauses work without failing it", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.grid.identity = { vos: [], expiresAt: world.time + 3 * HOUR };
  const [sent] = await world.submit(jobs(1, { pinned: true }));
  world.published.a = CLOSED;
  const [held] = await world.submit(jobs(1), { hold: true });
  world.time += 2 * HOUR;
  await world.round();
  assert.deepEqual(warningCodes(world), ["credential-expiring"]);

  world.published.a = {};
  world.a.before = { status: failing("credentials"), create: failing("credentials") };
  for (let days = 0; days < 3; days++) {
    world.time += 24 * HOUR;
    await world.round();
  }
  assert.deepEqual(statesOf([await world.task(sent), await world.task(held)]), ["queued", "held"]);
  world.a.before = {};
  world.time += MINUTE;
  world.grid.identity = { vos: [], expiresAt: world.time + 12 * HOUR };
  await world.round();
  assert.equal((await world.task(held)).state, "queued");
});

test("delegations are renewed in one request, once for each new credential", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.grid.identity = { vos: [], expiresAt: world.time + 12 * HOUR };
  const inputs = [{ name: "data", source: { kind: "remote", url: "https://storage.test/data" } }];
  await world.submit([...jobs(50, { inputs }), job("plain")]);
  await world.round();
  assert.deepEqual(world.a.callsOf("renew"), []);
  world.grid.identity.expiresAt += HOUR;
  await world.round();
  await world.round();
  assert.deepEqual(
    world.a.callsOf("renew").map(({ length }) => length),
    [50],
  );
});

test("a running agent is known to others, releases held jobs, fetches outputs once, and signs off", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const stop = new AbortController();
  const outputDirectory = join(world.folder, "out");
  const agent = world.newTracker().runAgent({ intervalSeconds: 0.01, outputDirectory, signal: stop.signal });
  await eventually(() => world.tracker.hasAgent(world.ann), { everyMs: 5 });
  assert.equal(await world.tracker.hasAgent({ owner: "bob" }), false);
  world.published.a = CLOSED;
  const [task] = await world.submit(jobs(1));
  assert.equal(task.state, "held");
  world.a.after.release = (uri) => world.a.set(uri, "Finished", { files: { "logs/out.txt": "done" } });
  world.published.a = {};
  await eventually(() => world.a.callsOf("read").length > 0, { everyMs: 5 });
  stop.abort();
  await agent;
  await world.round({ outputDirectory });
  const reads = world.a.callsOf("read").length;
  await world.round({ outputDirectory });
  assert.equal(readFileSync(join(outputDirectory, task.id, "logs/out.txt"), "utf8"), "done");
  assert.equal(world.a.callsOf("read").length, reads);
  assert.equal(await world.tracker.hasAgent(world.ann), false);
  assert.deepEqual(await world.store.documents(""), []);
});

test("the agent leaves alone an owner whose credential it cannot get, and survives a broken policy", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.published.a = CLOSED;
  const bob = { ...world.ann, owner: "bob" };
  await world.tracker.submit(bob, jobs(1), { selection: {}, policy: "test", hold: true });
  const [task] = await world.submit(jobs(1), { hold: true });
  world.published.a = {};
  const { withScheduler } = world.grid;
  world.grid.withScheduler = failing("policy-failed");
  await world.round();
  assert.deepEqual([(await world.task(task)).state, warningCodes(world)], ["held", ["cannot-broker"]]);
  world.grid.withScheduler = withScheduler;
  world.time += MINUTE;
  await world.round();
  assert.deepEqual(
    [await world.tracker.count(world.ann), await world.tracker.count(bob)],
    [{ queued: 1 }, { held: 1 }],
  );
});

test("wait releases only its own jobs, and ends when they do", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.published.a = CLOSED;
  await world.submit([job("mine"), job("dry", { dryRun: true }), job("other")], { hold: true });
  world.published.a = {};
  world.a.after.release = (uri, { dryRun }) => dryRun || world.a.set(uri, "Finished");
  assert.deepEqual(statesOf(await world.tracker.wait(world.ann, ["mine", "dry"])), ["finished", "queued"]);
  assert.equal((await world.task("other")).state, "held");
  const signal = AbortSignal.timeout(50);
  world.published.a = CLOSED;
  await assert.rejects(world.tracker.wait({ ...world.ann, signal }, ["other"]), { name: "TimeoutError" });
});

test("a job whose token expired while it waited goes to the same site again, so many times, and blames none", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  await world.submit(jobs(1));
  for (let tries = 0; tries < 10 && (await world.task("job0")).state !== "failed"; tries++) {
    const status = { blame: "site", tokenExpired: true, errors: ["its token expired"] };
    world.set(await world.task("job0"), "Failed", { status });
    await world.round();
  }
  const { state, reason, attempts } = await world.task("job0");
  assert.deepEqual([state, reason], ["failed", "its token expired (at a)"]);
  assert.ok(attempts.length > 1);
  assert.deepEqual(await world.store.outcomes(10), []);
});
