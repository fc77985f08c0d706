import assert from "node:assert/strict";
import { test } from "node:test";
import { failing } from "./memory-site.ts";
import { createWorld, job, siteOf, statesOf } from "./world.ts";

const from = (parent, file = "out") => ({ name: `from-${parent}`, source: { kind: "parent", parent, file } });
const fed = (name, ...parents) => job(name, { inputs: parents.map((parent) => from(parent)) });
const DIAMOND = [fed("join", "left", "right"), fed("left", "split"), fed("right", "split"), job("split")];

/** Each job writes its name around its inputs, and fails if it is called "bad". */
function runningWorld(t) {
  const world = createWorld(t);
  for (const site of Object.values(world.sites)) {
    site.after.release = (uri, { name }) => {
      const out = `${name}(${Object.values(site.jobs.get(uri).files)})`;
      site.set(uri, name === "bad" ? "Failed" : "Finished", {
        files: { out },
        status: { exitCode: +(name === "bad") },
      });
    };
  }
  return world;
}
const outputOf = (world, task) => world[siteOf(task)].jobs.get(task.uri).files.out;

test("a diamond's outputs feed its inputs across sites, and waiting for its last job runs all of it", async (t) => {
  const world = runningWorld(t);
  const tasks = await world.submit(DIAMOND);
  assert.deepEqual(statesOf(tasks), ["waiting", "waiting", "waiting", "queued"]);
  assert.deepEqual([world.warnings()[0].code, tasks[3].job.outputs], ["no-agent", [{ name: "out", optional: true }]]);
  const [join] = await world.tracker.wait(world.ann, ["join"]);
  assert.equal(outputOf(world, join), "join(left(split()),right(split()))");
  assert.notEqual(siteOf(await world.task("left")), siteOf(await world.task("right")));
});

test("a name that several jobs share stands for all of them", async (t) => {
  const world = createWorld(t);
  const [first, second] = await world.submit([job("part"), job("part"), job("sum", { after: ["part"] })]);
  world.set(first, "Finished");
  await world.round();
  assert.equal((await world.task("sum")).state, "waiting");
  world.set(second, "Finished");
  await world.round();
  assert.equal((await world.task("sum")).state, "queued");
  await assert.rejects(world.submit([job("p"), job("p"), fed("c", "p")]), { message: /"p", which names 2 jobs/ });
});

test("a failed parent blocks its descendants and nothing else", async (t) => {
  const world = runningWorld(t);
  const batch = [job("bad"), job("good"), fed("child", "bad", "good"), fed("grandchild", "child"), fed("free", "good")];
  const tasks = await world.submit(batch, { hold: true });
  const ended = await world.tracker.wait(
    world.ann,
    tasks.map(({ id }) => id),
  );
  assert.deepEqual(statesOf(ended), ["failed", "finished", "blocked", "blocked", "finished"]);
  assert.equal(ended[2].reason, "its parent bad is failed");
});

test("a blocked job can be resubmitted after its parent", async (t) => {
  const world = createWorld(t);
  await world.submit([job("parent"), job("child", { after: ["parent"] })]);
  await world.tracker.cancel(world.ann, ["parent"]);
  assert.equal((await world.task("child")).state, "blocked");
  const [{ task: parent }] = await world.tracker.resubmit(world.ann, ["parent", "child"]);
  world.set(parent, "Finished");
  await world.round();
  assert.equal((await world.task("child")).state, "queued");
});

test("an output that the parent did not write blocks the child, and a silent site only delays it", async (t) => {
  const world = runningWorld(t);
  await world.submit([job("parent"), job("wrong", { inputs: [from("parent", "typo")] }), fed("right", "parent")]);
  world.a.before.files = failing("unreachable");
  await world.round();
  assert.deepEqual(await world.tracker.count(world.ann), { finished: 1, waiting: 2 });
  world.a.before = {};
  await world.round();
  assert.equal((await world.task("wrong")).reason, "its parent parent left no file typo");
  assert.equal((await world.task("right")).state, "queued");
});

test("cleaning a parent first saves what its children need, or is refused", async (t) => {
  const world = runningWorld(t);
  const [parent] = await world.submit([job("parent")]);
  await world.submit([job("child", { inputs: [from(parent.id)] })]);
  world.a.before.files = failing("unreachable", 1);
  assert.equal((await world.tracker.clean(world.ann, ["parent"]))[0].failure.code, "conflict");
  assert.equal((await world.tracker.clean(world.ann, ["parent"]))[0].failure, undefined);
  const [child] = await world.tracker.wait(world.ann, ["child"]);
  assert.equal(outputOf(world, child), "child(parent())");
});

test("cycles, unknown parents and other owners' tasks are refused before anything is stored", async (t) => {
  const world = createWorld(t);
  const [bobs] = await world.tracker.submit({ ...world.ann, owner: "bob" }, [job("his")], {
    selection: {},
    policy: "test",
  });
  const refusals = [
    [[job("free"), fed("tail", "x"), fed("x", "y"), fed("y", "z"), fed("z", "x")], /cycle: x after y after z after x$/],
    [[job("self", { after: ["self"] })], /cycle: self after self$/],
    [[job("split"), fed("left", "spilt")], /"spilt", which is neither/],
    [[fed("mine", bobs.id)], /which is neither/],
  ];
  for (const [batch, message] of refusals)
    await assert.rejects(world.submit(batch), { code: "invalid-input", message });
  assert.deepEqual(await world.refresh(), []);
});

test("two large groups, one after the other, are refused before their dependencies are spelt out", async (t) => {
  const world = createWorld(t);
  const batch = Array.from({ length: 1_001 }, () => [job("first"), job("second", { after: ["first"] })]).flat();
  await assert.rejects(world.submit(batch), { code: "limit-exceeded", message: /1002001 dependencies/ });
  assert.deepEqual(await world.refresh(), []);
});

test("a long chain is linked, and blocked, to its end", async (t) => {
  const world = createWorld(t);
  const chain = Array.from({ length: 3_000 }, (_, i) => job(`j${i}`, { after: i > 0 ? [`j${i - 1}`] : [] }));
  await world.submit(chain);
  await world.tracker.cancel(world.ann, ["j0"]);
  assert.deepEqual(await world.tracker.count(world.ann), { cancelled: 1, blocked: 2_999 });
});
