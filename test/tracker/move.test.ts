import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { heard } from "../../src/tracker/record/transitions/observing.ts";
import { failing } from "./memory-site.ts";
import { CLOSED, CONGESTED, createWorld, freezeAt, jobs, siteOf, statesOf } from "./world.ts";

/** Jobs queued at a, which the policy then wants at b. */
async function congested(t, count = 1, fields = {}, settings = {}) {
  const world = createWorld(t, { settings });
  world.published.b = CONGESTED;
  const tasks = await world.submit(jobs(count, fields));
  world.published = { a: CONGESTED };
  return { world, tasks, task: tasks[0] };
}

test("a queued job is moved, and every URI that it had leads to it", async (t) => {
  const { world, task } = await congested(t);
  world.b.before.create = () => assert.deepEqual(world.a.active(), []);
  await world.round();
  const moved = await world.task(task.uri.replace(":443", ""));
  assert.deepEqual([moved.id, moved.state, siteOf(moved)], [task.id, "queued", "b"]);
  assert.match(moved.attempts[0].endReason, /moved to b\/main.*congested/);
  world.set(moved, "Finished", { files: { out: "result" } });
  assert.equal(await text(await world.tracker.read(world.ann, task.uri, "out")), "result");
  await world.round();
  assert.equal(world.a.jobs.size, 0);
  assert.deepEqual(
    (await world.store.outcomes(10)).map(({ site }) => site),
    ["b"],
  );
});

test("many jobs are killed in one request and made in one", async (t) => {
  const { world } = await congested(t, 25);
  await world.round();
  assert.deepEqual(
    [world.a.callsOf("kill").length, world.b.callsOf("create").length, world.b.active().length],
    [1, 1, 25],
  );
});

test("a queued job does not count as started because its site calls it running while it is killed", async (t) => {
  const { task } = await congested(t);
  const attempt = { site: "a", uri: task.uri, phase: "released", submittedAt: 0 };
  const record = { state: "queued", job: task.job, attempts: [attempt], stop: { purpose: "move" } };
  const rules = { now: () => 10, settings: { tracking: { stuckAfter: 3600 } } };
  const after = heard(rules, record, { status: { state: "Running", rawState: "KILLING" } });
  assert.deepEqual([after.state, after.attempts[0].startedAt], ["queued", undefined]);
});

test("a job that has begun is left alone, whatever its site publishes", async (t) => {
  const { world, task } = await congested(t);
  world.set(task, "running", { published: "queued" });
  await world.round();
  await world.round();
  assert.deepEqual([(await world.task(task)).state, world.a.callsOf("kill")], ["running", []]);
  assert.equal(world.a.callsOf("progress").length, 1);
});

test("a job is left alone without live evidence that it has not begun", async (t) => {
  const { world } = await congested(t);
  world.a.before.progress = failing("outcome-unknown");
  await world.round();
  assert.deepEqual(world.a.callsOf("kill"), []);
});

for (const published of ["queued", "Killed"]) {
  test(`a job that finished just before its kill is kept, though published as ${published}`, async (t) => {
    const { world, task } = await congested(t);
    world.a.before.kill = () => world.set(task, "Finished", { published });
    await world.round();
    await world.refresh();
    const { state, uri, attempts } = await world.task(task);
    assert.deepEqual([state, uri, attempts[0].status.state, world.b.all], ["finished", task.uri, "Finished", []]);
  });
}

test("a job that failed by itself just before its kill is not run again", async (t) => {
  const { world, task } = await congested(t);
  world.a.before.kill = () => world.set(task, "Failed", { status: { exitCode: 3 } });
  await world.round();
  assert.deepEqual([(await world.task(task)).state, world.b.all], ["failed", []]);
});

test("nothing is sent on until the kill is confirmed", async (t) => {
  const { world, task } = await congested(t);
  world.a.ignoresKills = true;
  world.a.after.kill = () => Object.assign(world.a, { isDown: true });
  for (let rounds = 0; rounds < 3; rounds++) {
    await world.round();
    world.time += 3600;
  }
  assert.deepEqual([(await world.task(task)).state, world.b.all], ["doubtful", []]);
  Object.assign(world.a, { isDown: false, ignoresKills: false, after: {} });
  await world.round();
  await world.round();
  assert.deepEqual([siteOf(await world.task(task)), world.active().length], ["b", 1]);
});

for (const [site, when, method] of [
  ["a", "before", "kill"],
  ["a", "after", "kill"],
  ["b", "before", "create"],
  ["b", "after", "create"],
  ["b", "before", "release"],
]) {
  test(`a move whose agent stops ${when} ${method} is finished by any command`, async (t) => {
    const { world, task } = await congested(t);
    const wake = await freezeAt(world, world[site][when], method, (tracker) => tracker.runAgent({ once: true }));
    await world.refresh();
    assert.deepEqual(statesOf(await world.refresh()), ["queued"]);
    await wake();
    assert.deepEqual(
      world.active().map(({ uri }) => uri),
      [(await world.task(task)).uri],
    );
    assert.equal(world.b.active().length, 1);
  });
}

test("a job that began while its move was interrupted is not killed", async (t) => {
  const { world, task } = await congested(t);
  await freezeAt(world, world.a.before, "kill", (tracker) => tracker.runAgent({ once: true }));
  world.set(task, "running");
  await world.round();
  assert.equal(world.a.all[0].state, "running");
  world.set(task, "Finished");
  assert.deepEqual([statesOf(await world.refresh()), world.b.all], [["finished"], []]);
});

test("two agents and a waiter at once move each job once", async (t) => {
  const { world, tasks } = await congested(t, 20);
  world.b.after.release = (uri) => world.b.set(uri, "Finished");
  const ids = tasks.map(({ id }) => id);
  await Promise.all([
    world.round(),
    world.newTracker().runAgent({ once: true }),
    world.newTracker().wait(world.ann, ids),
  ]);
  assert.equal(world.b.all.length, 20);
});

test("a pinned job stays until it is unpinned", async (t) => {
  const { world, task } = await congested(t);
  await world.tracker.pin(world.ann, [task.uri], true);
  await world.round();
  assert.equal(siteOf(await world.task(task)), "a");
  await world.tracker.pin(world.ann, [task.uri], false);
  await world.round();
  assert.equal(siteOf(await world.task(task)), "b");
});

test("moves per task are bounded", async (t) => {
  const { world, task } = await congested(t, 1, {}, { tracking: { maxMoves: 2 } });
  for (let rounds = 0; rounds < 5; rounds++) {
    world.published = { [siteOf(await world.task(task))]: CONGESTED };
    await world.round();
  }
  assert.deepEqual(
    (await world.task(task)).attempts.map(({ site }) => site),
    ["a", "b", "a"],
  );
});

test("a job that is taken back is held, and released later", async (t) => {
  const { world, task } = await congested(t);
  world.published = { a: CLOSED, b: CLOSED };
  await world.round();
  const held = await world.task(task.uri);
  assert.deepEqual([held.state, held.uri, world.active()], ["held", undefined, []]);
  world.published.b = {};
  await world.round();
  assert.equal(siteOf(await world.task(task)), "b");
});

test("a job whose new site refuses it goes back to a queue", async (t) => {
  const { world, task } = await congested(t);
  world.b.before.create = failing("refused");
  await world.round();
  assert.deepEqual([siteOf(await world.task(task)), world.active().length], ["a", 1]);
});

test("a job that is being moved counts against its destination", async (t) => {
  const world = createWorld(t, { sites: ["a", "b", "c"] });
  await world.submit(jobs(1));
  world.a.before.kill = failing("unreachable");
  world.published.a = CONGESTED;
  await world.round();
  assert.equal(siteOf((await world.submit(jobs(1)))[0]), "c");
});
