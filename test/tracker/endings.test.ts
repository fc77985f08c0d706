import assert from "node:assert/strict";
import { test } from "node:test";
import { DAY, HOUR } from "../../src/model/time.ts";
import { secondsLeft } from "../../src/tracker/campaigns/time-left.ts";
import { failing } from "./memory-site.ts";
import { CONGESTED, createWorld, jobs, siteOf, statesOf } from "./world.ts";

const causeOf = (task) => [task.state, task.attempts.at(-1).cause];
const campaignIn = async (world) => (await world.tracker.campaigns(world.ann, { campaign: "c" }))[0];

test("each way to fail has its cause, and an optional output is none", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const outputs = [{ name: "res/" }, { name: "*.png" }, { name: "extra", optional: true }];
  const ends = [
    ["Finished", { files: { "res/a": "", "b.png": "" } }],
    ["Finished", { files: { "res/a": "" } }],
    ["Failed", { status: { exitCode: 3 } }],
    ["Failed", { status: { cause: "time", errors: ["job timeout"] } }],
    ["Failed", { status: { cause: "memory", blame: "job" } }],
    ["Failed", { status: { blame: "site" } }],
    ["Deleted"],
  ];
  const tasks = await world.submit(jobs(ends.length, { outputs }));
  for (const [index, end] of ends.entries()) world.set(tasks[index], ...end);
  assert.deepEqual((await world.refresh()).reverse().map(causeOf), [
    ["finished", undefined],
    ...["missing-output", "exit-code", "time", "memory", "site", "expiry"].map((cause) => ["failed", cause]),
  ]);
});

test("a run has not finished until its outputs have been seen", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const [task] = await world.submit(jobs(1, { outputs: [{ name: "fit" }] }));
  world.set(task, "Finished", { files: { fit: "" } });
  world.a.before.files = failing("bad-reply", 1);
  assert.deepEqual([statesOf(await world.refresh()), statesOf(await world.refresh())], [["queued"], ["finished"]]);
});

test("results that a site deletes before they are fetched have expired, but a denial before their time proves nothing", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const [task] = await world.submit(jobs(1));
  world.set(task, "Finished", { status: { resultsExpireAt: world.time + DAY } });
  await world.refresh();
  world.a.jobs.clear();
  assert.deepEqual(statesOf(await world.refresh()), ["finished"]);
  world.time += DAY;
  const [expired] = await world.refresh();
  assert.deepEqual([...causeOf(expired), expired.reason], ["failed", "expiry", "a deleted the results on 1970-01-13"]);
});

for (const [what, outputs] of Object.entries({
  "reach storage": [{ name: "fit", destination: { kind: "remote", url: "https://se/fit" } }],
  "are kept": [{ name: "fit" }],
})) {
  test(`a job whose move's kill lands after its program has ended, but before its outputs ${what}, runs again`, async (t) => {
    const world = createWorld(t);
    world.published.b = CONGESTED;
    const [task] = await world.submit(jobs(1, { outputs }));
    world.published = { a: CONGESTED };
    world.a.before.kill = () => world.set(task, "Finished", { published: "Killed" });
    await world.round();
    const moved = await world.task(task);
    assert.deepEqual([moved.state, siteOf(moved)], ["queued", "b"]);
  });
}

test("a resumed job that fails again has failed at the next look", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const [task] = await world.submit(jobs(1));
  world.set(task, "Failed", { status: { exitCode: 1 } });
  await world.tracker.resume(world.ann, [task.id]);
  assert.deepEqual(statesOf(await world.refresh()), ["queued"]);
  world.time += 18;
  world.set(task, "Failed", { status: { exitCode: 1 } });
  assert.deepEqual(statesOf(await world.refresh()), ["failed"]);
});

test("cancelled tasks show as being stopped until their site says so, with no time left", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const tasks = await world.submit(jobs(3), { campaign: "c" });
  world.set(tasks[0], "Finished", { status: { usedWallSeconds: 60 } });
  world.a.ignoresKills = true;
  await world.tracker.cancel(world.ann, ["job0", "job1", "job2"]);
  const { stopping, secondsLeft } = await campaignIn(world);
  assert.deepEqual([stopping, secondsLeft], [{ queued: 2 }, undefined]);
});

test("a failed job without an error stream shows what its site's log caught, and only the site says how long it ran", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const [task] = await world.submit(jobs(1), { campaign: "c" });
  world.set(task, "running");
  await world.refresh();
  world.time += 40;
  world.set(task, "Failed", { status: { exitCode: 2 } });
  await world.refresh();
  const [{ errorTail, runSeconds }] = (await campaignIn(world)).failures[0].examples;
  assert.deepEqual([errorTail, runSeconds], [`log of ${task.uri}`, undefined]);
});

test("the time left follows from run times and slots, however old the campaign is", () => {
  const wave = (startedAt, slots, seconds) => Array(slots).fill({ startedAt, endedAt: startedAt + seconds });
  assert.deepEqual(
    [5, 30].map((age) => secondsLeft(wave(0, 6, 60), [age], 0)),
    [55, 30],
  );
  assert.equal(secondsLeft(wave(0, 6, 60), Array(6).fill(20), 13), 40 + 3 * 60);
  assert.equal(secondsLeft([...wave(0, 4, 2), ...wave(5 * HOUR, 4, 2)], [], 2), 2);
  // Slots that stand idle between short jobs count for less.
  assert.ok(
    Math.abs(
      secondsLeft(
        [0, 20, 40, 60].flatMap((at) => wave(at, 4, 2)),
        [],
        160,
      ) - 620,
    ) < 1,
  );
});
