import assert from "node:assert/strict";
import { test } from "node:test";
import { CLOSED, createWorld, jobs, statesOf } from "./world.ts";

test("a tracker that shares records decodes each once, and still sees what another has changed or removed", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const ids = (await world.submit(jobs(3))).map(({ id }) => id);
  const sharing = world.newTracker({ sharesRecords: true });
  const before = await sharing.tasks(world.ann, { refs: ids });

  await world.tracker.cancel(world.ann, ids.slice(1));
  await world.tracker.clean(world.ann, ids.slice(2));
  const after = await sharing.tasks(world.ann, { refs: ids });
  assert.deepEqual(statesOf(after), ["queued", "cancelled"]);
  assert.equal(after[0].job, before[0].job);
  assert.deepEqual(statesOf(await sharing.tasks(world.ann)), ["cancelled", "queued"]);
  assert.deepEqual(statesOf(await sharing.tasks(world.ann, { states: ["queued"] })), ["queued"]);
});

test("the rounds of a tracker that shares records see what another has changed", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const sharing = world.newTracker({ sharesRecords: true });
  world.published.a = CLOSED;
  const ids = (await world.submit(jobs(3), { hold: true }, sharing)).map(({ id }) => id);
  await world.tracker.cancel(world.ann, ids.slice(0, 1));
  world.published = {};
  await sharing.runAgent({ once: true });
  assert.deepEqual(statesOf(await world.tracker.tasks(world.ann, { refs: ids })), ["cancelled", "queued", "queued"]);
  assert.equal(world.a.active().length, 2);
});
