import assert from "node:assert/strict";
import { test } from "node:test";
import { limitReached } from "../../src/model/status.ts";
import { campaignUsageOf } from "../../src/tracker/campaigns/usage.ts";
import { CLOSED, createWorld, job, jobs } from "./world.ts";

const killedFor = (cause, usedWallSeconds = 600) => ({ status: { ...limitReached(cause), usedWallSeconds } });
const campaignIn = async (world) => (await world.tracker.campaigns(world.ann, { campaign: "c" }))[0];

async function kill(world, task, cause) {
  world.set(await world.task(task), "Failed", killedFor(cause));
  await world.round();
  return world.task(task);
}

test("a job that is killed for a limit gets twice as much, up to its ceiling, and uses no retry", async (t) => {
  const world = createWorld(t, { settings: { tracking: { maxRetries: 0 } } });
  const limits = { wallSeconds: 600, maxWallSeconds: 1500, memoryMb: 100, maxMemoryMb: 200 };
  const [task] = await world.submit([job("j", limits)], { campaign: "c" });
  for (const cause of ["time", "memory", "time"]) assert.equal((await kill(world, task, cause)).state, "queued");
  const { state, attempts } = await kill(world, task, "time");
  assert.equal(state, "failed");
  assert.deepEqual(
    attempts.map(({ asked }) => `${asked.wallSeconds} ${asked.memoryMb}`),
    ["600 100", "1200 100", "1200 200", "1500 200"],
  );
  assert.deepEqual((await campaignIn(world)).failures[0].remedy, { wallSeconds: 3000 });
});

test("a job that has no ceiling for that limit, or is being cancelled, does not grow", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const [plain, cancelled] = await world.submit(jobs(2, { wallSeconds: 60, memoryMb: 100, maxMemoryMb: 800 }));
  assert.equal((await kill(world, plain, "time")).state, "failed");
  world.a.before.kill = () => world.set(cancelled, "Failed", killedFor("memory"));
  await world.tracker.cancel(world.ann, [cancelled.id]);
  await world.round();
  assert.deepEqual([(await world.task(cancelled)).state, world.active()], ["failed", []]);
});

for (const [maxMemoryMb, expected] of [
  [1000, 200],
  [150, 100],
]) {
  test(`after three kills, unsent siblings ask for ${expected} MB where queues allow ${maxMemoryMb}`, async (t) => {
    const world = createWorld(t, { sites: ["a"] });
    const limits = { memoryMb: 100, maxMemoryMb: 800 };
    const sent = await world.submit(jobs(3, limits), { campaign: "c" });
    for (const task of sent) world.set(task, "running");
    world.published.a = { ...CLOSED, limits: { maxMemoryMb } };
    const [sibling] = await world.submit(jobs(1, limits), { campaign: "c", hold: true });
    for (const task of sent.slice(0, 2)) await kill(world, task, "memory");
    assert.equal((await world.task(sibling)).job.memoryMb, 100);
    await kill(world, sent[2], "memory");
    assert.equal((await world.task(sibling)).job.memoryMb, expected);
  });
}

test("usage counts every attempt by site, outlasts cleaning, and leaves empty what no site told", async (t) => {
  const world = createWorld(t);
  const limits = { cores: 2, wallSeconds: 3600, memoryMb: 100, maxMemoryMb: 200 };
  const [task] = await world.submit([job("j", limits)], { campaign: "c", sites: ["a"] });
  const [silent] = await world.submit([job("k")], { campaign: "c", sites: ["b"] });
  world.set(await kill(world, task, "memory"), "Finished", { status: { usedWallSeconds: 900, usedMemoryMb: 250 } });
  world.set(silent, "Finished");
  await world.round();
  await world.tracker.clean(world.ann, [task.id, silent.id]);
  assert.deepEqual((await campaignIn(world)).usage, {
    coreSeconds: 3000,
    lostCoreSeconds: 1200,
    cpuSeconds: undefined,
    sites: { a: 3000, b: 0 },
    unmeasured: 1,
    asked: { wallSeconds: 3600, memoryMb: 400 },
    largest: { wallSeconds: 900, memoryMb: 250 },
  });
});

test("a pack is charged as its site charges it, and no second of it twice", () => {
  const tally = (fate, pack, wallSeconds) => ({ fate, pack, site: "a", cores: 1, runs: 1, measured: 1, wallSeconds });
  const [whole, killed] = [
    [tally("pack", "p", 100), tally("kept", "p", 90)],
    [tally("lost-pack", "q", 50), tally("kept", "q", 20)],
  ];
  const { coreSeconds, lostCoreSeconds } = campaignUsageOf([...whole, ...killed, tally("kept", "unended", 7)]);
  assert.deepEqual([coreSeconds, lostCoreSeconds], [157, 30]);
});

test("a task that runs far longer than its siblings is pointed out, and has no fraction done", async (t) => {
  const world = createWorld(t);
  const [slow, ...others] = await world.submit(jobs(4, { wallSeconds: 200 }), { campaign: "c" });
  world.set(slow, "running");
  for (const task of others) world.set(task, "Finished", { status: { usedWallSeconds: 60 } });
  await world.round();
  world.time += 100;
  assert.deepEqual([(await campaignIn(world)).stragglers, (await world.task(slow)).fractionDone], [undefined, 0.5]);
  world.time += 100;
  const { usualSeconds, examples } = (await campaignIn(world)).stragglers;
  assert.deepEqual([usualSeconds, examples[0].id, (await world.task(slow)).fractionDone], [60, slow.id, undefined]);
});
