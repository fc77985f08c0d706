import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { test } from "node:test";
import { BrokerError } from "../../src/model/errors.ts";
import { idsOf } from "../../src/model/task.ts";
import { DAY, MINUTE } from "../../src/model/time.ts";
import { assertLawful } from "../../src/tracker/record/transitions/table.ts";
import { eventually } from "../support/programs.ts";
import { failing } from "./memory-site.ts";
import { CLOSED, createWorld, job, jobs, local, statesOf } from "./world.ts";

function startAgent(world, options) {
  const stop = new AbortController();
  const running = world.tracker.runAgent({ intervalSeconds: 0.01, signal: stop.signal, ...options });
  return () => {
    stop.abort();
    return running;
  };
}

async function finished(world, count, files) {
  const tasks = await world.submit(jobs(count), { sites: ["a"] });
  for (const task of tasks) world.set(task, "Finished", { files: { ...files } });
  await world.refresh();
  return tasks;
}

test("a round that releases tasks is followed by one that polls all of them", async (t) => {
  const world = createWorld(t);
  const [early] = await world.submit([job("early")], { sites: ["b"] });
  world.published.a = CLOSED;
  await world.submit([job("late")], { sites: ["a"], hold: true });
  world.published = {};
  await world.round();
  world.set(early, "Failed", { status: { exitCode: 1 } });
  await world.round();
  assert.deepEqual(statesOf([await world.task("early"), await world.task("late")]), ["failed", "queued"]);
});

test("a task for a free site is released from behind thousands that are held for a closed one", async (t) => {
  const world = createWorld(t);
  world.published = { a: CLOSED, b: CLOSED };
  await world.submit(jobs(2_500), { sites: ["a"], hold: true });
  await world.submit([job("free")], { sites: ["b"], hold: true });
  world.published = { a: CLOSED };
  await world.round();
  await world.round();
  assert.deepEqual(await world.tracker.count(world.ann), { held: 2_500, queued: 1 });
});

/** Rounds as a wait does them, each going on from the last. */
function roundsOfWait(world, ids) {
  let cursor = {};
  return async () => {
    cursor = await world.tracker.round(world.ann, cursor, ids);
    return cursor;
  };
}

test("a wait asks about the front of a flood, about more as that is sent, and about all once an interval", async (t) => {
  const world = createWorld(t);
  world.published = { a: CLOSED, b: CLOSED };
  const flood = await world.submit(jobs(1_200), { sites: ["a"], hold: true });
  const [late] = await world.submit([job("late")], { sites: ["b"], hold: true });
  const round = roundsOfWait(world, idsOf([...flood, late]));
  const counts = () => world.tracker.count(world.ann);
  await round();

  world.published = { a: CLOSED };
  await round();
  assert.deepEqual(await counts(), { held: 1_201 });
  world.time += 30;
  await round();
  assert.deepEqual(await counts(), { held: 1_200, queued: 1 });

  assert.equal((await round()).isStandingStill, false, "the site has told of the job");
  assert.equal((await round()).isStandingStill, true);
  world.published = {};
  assert.equal((await round()).isStandingStill, false);
  assert.deepEqual(await counts(), { held: 1_150, queued: 51 });
  await round();
  assert.deepEqual(await counts(), { queued: 1_201 });
});

test("a wait for very many tasks leaves alone the others that lie between them", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.published.a = CLOSED;
  const submit = (count) => world.submit(jobs(count), { hold: true });
  const [before, first, between, last, after] = [
    await submit(1),
    await submit(300),
    await submit(1),
    await submit(300),
    await submit(1),
  ];
  world.published = {};
  await roundsOfWait(world, idsOf([...first, ...last]))();
  const held = await world.tracker.tasks(world.ann, { states: ["held"] });
  assert.deepEqual(idsOf(held), idsOf([...after, ...between, ...before]));
});

test("of many tasks that stay held, only the first have their forecasts written again", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.published.a = CLOSED;
  const { withScheduler } = world.grid;
  const forecasting = (scheduler) => ({
    ...scheduler,
    decide: async (batch) => (await scheduler.decide(batch)).map((decision) => ({ ...decision, passedOver: [] })),
  });
  world.grid.withScheduler = (policy, use) => withScheduler(policy, (scheduler) => use(forecasting(scheduler)));
  const tasks = await world.submit(jobs(150), { hold: true });
  world.time += MINUTE;
  await world.round();
  const renewed = (await world.tracker.tasks(world.ann)).filter(({ decision }) => decision.at === world.time);
  assert.deepEqual(idsOf(renewed).reverse(), idsOf(tasks.slice(0, 100)));
});

for (const kind of ["download", "upload", "parent's output"]) {
  test(`while one ${kind} drags on, that owner's and another's tasks are polled and released`, async (t) => {
    const world = createWorld(t, { gridOf: async () => world.grid });
    const endless = new PassThrough();
    world.published = { a: CLOSED, b: CLOSED };
    if (kind === "upload") {
      await world.submit([job("large")], { sites: ["a"], hold: true });
      world.a.before.release = () => endless.toArray();
    } else {
      const [large] = await world.submit([job("large")], { sites: ["a"] });
      world.set(large, "Finished", { files: { out: endless } });
      const inputs = [{ name: "in", source: { kind: "parent", parent: large.id, file: "out" } }];
      if (kind !== "download") await world.submit([job("child", { inputs })], { sites: ["a"], hold: true });
    }
    const bob = { ...world.ann, owner: "bob" };
    const request = { selection: { sites: ["b"] }, policy: "test", hold: true };
    for (const caller of [world.ann, bob]) await world.tracker.submit(caller, [job("small")], request);

    world.published = { b: CLOSED };
    const stop = startAgent(world, kind === "download" ? { outputDirectory: join(world.folder, "out") } : {});
    await eventually(() => world.a.callsOf(kind === "upload" ? "release" : "read").length > 0);
    world.published = {};
    await eventually(() => world.b.active().length === 2);
    for (const each of world.b.active()) world.b.set(each.uri, "Failed", { status: { exitCode: 1 } });
    for (const caller of [world.ann, bob])
      await eventually(async () => (await world.tracker.count(caller)).failed === 1);
    assert.equal(world.a.callsOf(kind === "upload" ? "release" : "read").length, 1, "no later round began it again");
    endless.end();
    await stop();
  });
}

test("the agent fetches what it can of a task with an unreadable file, names the task, and tries again", async (t) => {
  const world = createWorld(t);
  const files = Object.fromEntries(Array.from({ length: 31 }, (_, index) => [`file${index}`, "x"]));
  const [task] = await finished(world, 1, files);
  world.a.before.read = (_, path) => path === "file3" && Promise.reject(new BrokerError("not-found", "gone"));
  const outputDirectory = join(world.folder, "out");
  await world.round({ outputDirectory });
  const partial = join(outputDirectory, ".incomplete", `${task.id}-j0`);
  assert.equal(readdirSync(partial).length, 30);
  assert.equal(
    world.warnings().at(-1).message,
    `cannot fetch the outputs of task ${task.id}: file3 is listed, but cannot be read; its other files are in ${partial}`,
  );

  world.a.before = {};
  world.time += MINUTE;
  await world.round({ outputDirectory });
  assert.deepEqual(
    [readdirSync(join(outputDirectory, task.id)).length, (await world.task(task)).reason],
    [31, undefined],
  );
  assert.deepEqual(readdirSync(outputDirectory), [task.id]);
});

test("a site that is down costs the agent's fetching one call and then a pause, and at last it gives up", async (t) => {
  const world = createWorld(t);
  const [task] = await finished(world, 100, { out: "x" });
  world.a.isDown = true;
  const round = async (secondsLater) => {
    world.time += secondsLater;
    await world.round({ outputDirectory: join(world.folder, "out") });
    return world.a.callsOf("files").length;
  };
  assert.deepEqual(
    [await round(0), await round(1), await round(MINUTE), await round(DAY), await round(DAY)],
    [1, 1, 2, 3, 3],
  );
  assert.equal((await world.task(task)).reason, "the agent has given up fetching its outputs: a is down");
});

test("outages do not rewrite the tasks that wait to be fetched, and all are fetched once the site is back", async (t) => {
  const world = createWorld(t);
  const tasks = await finished(world, 100, { out: "x" });
  const round = async () => {
    world.time += MINUTE;
    await world.round({ outputDirectory: join(world.folder, "out") });
    return Promise.all(tasks.map((task) => world.task(task)));
  };
  world.a.isDown = true;
  await round();
  const rewritten = (await round()).filter(({ updatedAt }) => updatedAt === world.time);
  assert.equal(rewritten.length, 1);
  world.a.isDown = false;
  await round();
  assert.equal(readdirSync(join(world.folder, "out")).length, 100);
});

test("a poll that fails does not stop fetching, and rewrites held tasks only if the trouble lasts", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  await finished(world, 1, { out: "x" });
  await world.submit([job("out")]);
  world.published.a = CLOSED;
  const [held] = await world.submit([job("held")], { hold: true });
  world.a.site.status = () => Promise.reject(new BrokerError("unreachable", "a broke off"));

  world.time += 30;
  await world.round({ outputDirectory: join(world.folder, "out") });
  assert.equal(readdirSync(join(world.folder, "out")).length, 1);
  assert.equal((await world.task(held)).updatedAt, held.updatedAt);
  world.time += MINUTE;
  await world.round();
  assert.match((await world.task(held)).reason, /a broke off/);
});

test("a parent's output of another size than listed is not handed on, and in the end blocks the child", async (t) => {
  const world = createWorld(t);
  const [parent] = await finished(world, 1, { out: "whole" });
  world.a.site.files = async () => [{ path: "out", sizeBytes: 99 }];
  await world.submit([
    job("child", { inputs: [{ name: "in", source: { kind: "parent", parent: parent.id, file: "out" } }] }),
  ]);
  await world.round();
  assert.equal((await world.task("child")).state, "waiting");
  assert.equal((await world.tracker.clean(world.ann, [parent.id]))[0].failure.code, "conflict");
  world.time += DAY;
  await world.round();
  const { state, reason } = await world.task("child");
  assert.deepEqual(
    [state, reason],
    ["blocked", "cannot fetch out of its parent job0: out is listed with 99 bytes, but 5 came"],
  );
});

test("a held task whose snapshot is deleted fails, and says so", async (t) => {
  const world = createWorld(t, { files: { in: "x" } });
  world.published = { a: CLOSED, b: CLOSED };
  await world.submit([job("job", { inputs: [local(join(world.folder, "in"))] })], { hold: true });
  rmSync(join(world.folder, "spool"), { recursive: true });
  await world.round();
  const { state, reason } = await world.task("job");
  assert.deepEqual(
    [state, reason],
    ["failed", `snapshots of its inputs are missing from ${join(world.folder, "spool")}`],
  );
});

test("a site that fails every upload for minutes loses the job to another", async (t) => {
  const world = createWorld(t);
  world.a.before.release = failing("bad-reply");
  const [task] = await world.submit([job("job")], { hold: true });
  assert.deepEqual([task.state, task.attempts.at(-1).site], ["submitting", "a"]);
  world.time += 6 * MINUTE;
  await world.round();
  assert.deepEqual([world.a.active().length, world.b.active().length], [0, 1]);
});

test("a change that would lose or double a job is refused", () => {
  const [live, ended] = [{ marker: "1" }, { marker: "0", endedAt: 1 }];
  const change = (from, state, attempts) => () => assertLawful({ id: "t", state: from }, { state, attempts });
  assert.throws(change("finished", "held", [ended]), /no such change/);
  assert.throws(change("queued", "submitting", [live, live]), /at two sites/);
  assert.throws(change("running", "held", [live]), /has not ended/);
  change("queued", "submitting", [ended, live])();
});
