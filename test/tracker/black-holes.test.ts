import assert from "node:assert/strict";
import { test } from "node:test";
import { createWorld, job, jobs, siteOf, statesOf } from "./world.ts";

const CRASH = { status: { exitCode: 127 } };

/** Submits the jobs under an agent's eye, and gives a way to end those that are at a site. */
async function campaign(t, batch, options = { hold: true }) {
  const world = createWorld(t);
  await world.submit(batch, options);
  const all = () => world.tracker.tasks(world.ann, {});
  async function endAt(site, state, fields) {
    for (const task of await all())
      if (siteOf(task) === site && task.state === "queued") world.set(task, state, fields);
    world.time += 10;
    await world.round();
  }
  const codes = () => world.warnings().map(({ code }) => code);
  return { world, all, endAt, codes };
}

test("a black hole is named, gets no more jobs, and its victims finish elsewhere", async (t) => {
  const { world, all, endAt, codes } = await campaign(t, jobs(8));
  await endAt("a", "Failed", CRASH);
  const waiting = (await all()).filter(({ state }) => state === "held");
  assert.equal(waiting.length, 4);
  assert.match(waiting[0].reason, /^exit code 127 \(at a\); .*whose fault/);
  assert.deepEqual(codes(), ["failing-quickly"]);

  await endAt("b", "Finished");
  assert.match(world.warnings().at(-1).message, /^a is a black hole/);
  await world.round();
  await endAt("b", "Finished");
  assert.deepEqual(statesOf(await all()), Array(8).fill("finished"));
  const [next] = await world.submit([job("next", { executable: "/bin/other" })]);
  assert.equal(siteOf(next), "b");
});

test("a job that fails everywhere is run once, and no site is blamed", async (t) => {
  const { world, all, endAt, codes } = await campaign(t, jobs(8));
  await endAt("a", "Failed", CRASH);
  await endAt("b", "Failed", CRASH);
  for (const task of await all()) {
    assert.deepEqual(
      [task.state, task.attempts.length, task.reason],
      ["failed", 1, `exit code 127 (at ${siteOf(task)})`],
    );
  }
  assert.ok(!codes().includes("black-hole"));
  assert.deepEqual((await world.submit(jobs(2))).map(siteOf).sort(), ["a", "b"]);
});

test("one job that fails among others is at fault itself", async (t) => {
  const { world, all, endAt } = await campaign(t, jobs(4));
  const bad = (await all()).find((task) => siteOf(task) === "a");
  world.set(bad, "Failed", CRASH);
  await world.round();
  await endAt("a", "Finished");
  const { state, attempts } = await world.task(bad);
  assert.deepEqual([state, attempts.length], ["failed", 1]);
});

test("pinned victims fail at once, and a command that only looks still names the black hole", async (t) => {
  const { world, all, codes } = await campaign(t, jobs(8, { pinned: true }), {});
  for (const task of await all()) world.set(task, ...(siteOf(task) === "a" ? ["Failed", CRASH] : ["Finished"]));
  assert.equal(statesOf(await world.refresh()).filter((state) => state === "failed").length, 4);
  assert.deepEqual(codes(), ["black-hole"]);
});
