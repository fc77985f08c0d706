import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import fc from "fast-check";
import { createJob } from "../../src/model/job.ts";
import { CHECKPOINT, STATE_INPUT, segmentTimes } from "../../src/sites/launcher/checkpoint.ts";
import { failing } from "./memory-site.ts";
import { CLOSED, createWorld, job } from "./world.ts";

const archiveOf = (content) => `arcbroker-archive 1\nfile ${content.length} cpt\n${content}end\n`;

async function start(t, fields, options) {
  const world = createWorld(t, { sites: ["a"], ...options });
  const [{ id }] = await world.submit([job("j", { checkpoint: ["cpt"], ...fields })], { hold: true });
  const end = async (content) => {
    const status = { exitCode: 85, usedWallSeconds: 100 };
    world.set(await world.task(id), "Failed", { status, files: { [CHECKPOINT]: archiveOf(content), cpt: content } });
  };
  const round = async () => {
    await world.round();
    return world.task(id);
  };
  const givenState = () => Object.entries(world.active()[0].files).find(([name]) => name.startsWith(STATE_INPUT))?.[1];
  return { world, id, end, round, givenState };
}

test("sixty segments use up neither retries nor attempts, and leave two jobs at the site", async (t) => {
  const { world, end, round, givenState } = await start(t, {}, { settings: { tracking: { maxRetries: 1 } } });
  for (let segment = 1; segment <= 60; segment++) {
    await end(`state ${segment}`);
    const task = await round();
    if (segment % 20 !== 1) continue;
    world.set(task, "Failed", { status: { errors: ["node fail"] } });
    for (let rounds = 0; rounds < 9 && (await round()).state !== "queued"; rounds++) world.time += 100;
    assert.equal(givenState(), archiveOf(`state ${segment}`));
  }
  const { segment, secondsSoFar } = await round();
  assert.deepEqual([segment, secondsSoFar, world.a.jobs.size], [61, 6000, 2]);
});

test("a checkpoint that does not come is waited for, and then its segment runs again from the one before", async (t) => {
  const { world, end, round, givenState } = await start(t);
  await end("good");
  await round();
  await end("damaged");
  world.a.before.files = failing("bad-reply");
  for (let tries = 0; tries < 4; tries++) {
    assert.match((await round()).reason, /checkpoint of segment 2 cannot be had from a/);
    assert.deepEqual(world.active(), []);
    world.time += 31;
  }
  for (let rounds = 0; rounds < 9 && (await round()).state !== "queued"; rounds++) world.time += 100;
  assert.deepEqual([(await round()).segment, givenState()], [2, archiveOf("good")]);
});

test("a task that is cancelled just as its segment ends goes on from that segment", async (t) => {
  const { world, id, end, givenState } = await start(t);
  world.a.before.kill = () => end("last");
  await world.tracker.cancel(world.ann, [id]);
  assert.deepEqual([(await world.task(id)).state, world.active()], ["cancelled", []]);
  await world.tracker.resubmit(world.ann, [id]);
  assert.equal(givenState(), archiveOf("last"));
});

test("the checkpoint of a task that has no job, or whose site is gone, can be read", async (t) => {
  const { world, id, end, round } = await start(t);
  await end("kept");
  await round();
  world.published.a = CLOSED;
  await round();
  assert.deepEqual([(await round()).state, (await world.task(id)).uri], ["held", undefined]);
  await world.tracker.cancel(world.ann, [id]);
  world.a.isDown = true;
  assert.deepEqual(await world.tracker.files(world.ann, id), [{ path: "cpt", sizeBytes: 4 }]);
  assert.equal(await text(await world.tracker.read(world.ann, id, "cpt")), "kept");
});

test("the signal comes before a segment's time is up, and the site is asked for no more than its queue allows", () => {
  const seconds = fc.option(fc.integer({ min: 600, max: 1e6 }), { nil: undefined });
  fc.assert(
    fc.property(seconds, seconds, (asked, most) => {
      const times = segmentTimes(createJob({ wallSeconds: asked }), { maxWallSeconds: most });
      const { wallSeconds, programSeconds, graceSeconds } = times;
      if (!asked && !most) return programSeconds === 0;
      const length = Math.min(asked ?? most, most ?? asked);
      const isInTime = programSeconds < length && programSeconds >= 0.75 * length;
      return isInTime && programSeconds + graceSeconds + 30 <= wallSeconds && wallSeconds <= (most ?? wallSeconds);
    }),
    { seed: 1 },
  );
});
