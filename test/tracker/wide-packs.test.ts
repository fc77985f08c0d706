import assert from "node:assert/strict";
import { test } from "node:test";
import { MINUTE } from "../../src/model/time.ts";
import { createWorld, jobs } from "./world.ts";

async function floodAtCondor(t, options) {
  const world = createWorld(t, { sites: ["a"] });
  world.published.a = { batchSystem: "condor", totalSlots: 16, freeSlots: 16 };
  await world.submit(jobs(320, { memoryMb: 500 }), { pack: true, hold: true, ...options });
  const shapes = () => world.active().map(({ job }) => `${job.name}, ${job.cores ?? 1} cores, ${job.memoryMb} MB`);
  return { world, shapes };
}

test("one wave of wide packs fills an idle queue, and gives way to narrow ones if it does not start", async (t) => {
  const { world, shapes } = await floodAtCondor(t);
  assert.deepEqual(shapes(), Array(2).fill("pack of 160, 8 cores, 500 MB"));
  world.time += 11 * MINUTE;
  for (const _ of [1, 2]) await world.round();
  assert.deepEqual(
    [shapes()[0], shapes().some((shape) => shape.includes("8 cores"))],
    ["pack of 10, 1 cores, 500 MB", false],
  );
});

test("a width that the user has fixed stays", async (t) => {
  const { world, shapes } = await floodAtCondor(t, { packCores: 16 });
  world.time += 11 * MINUTE;
  await world.round();
  assert.deepEqual(shapes(), ["pack of 320, 16 cores, 500 MB"]);
});

test("tasks with many inputs go in packs, and in requests, that A-REX can take", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.published.a = { batchSystem: "condor", totalSlots: 8, freeSlots: 8 };
  const inputsOf = (task) =>
    Array.from({ length: 500 }, (_, n) => ({
      name: `${n}`,
      source: { kind: "remote", url: `https://se.invalid/${task}/${n}` },
    }));
  const create = t.mock.method(world.sites.a.site, "create");
  await world.submit(
    jobs(40).map((job, task) => ({ ...job, inputs: inputsOf(task) })),
    { pack: true, packCores: 8 },
  );
  assert.deepEqual(
    create.mock.calls.map(({ arguments: [requests] }) => requests.map(({ job }) => job.name)),
    Array(4).fill(["pack of 10"]),
  );
});
