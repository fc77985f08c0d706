import assert from "node:assert/strict";
import { readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { CLOSED, CONGESTED, createWorld, freezeAt, job, jobs, local, siteOf, statesOf } from "./world.ts";

const NO_SMALL_SNAPSHOTS = { tracking: { snapshotLimit: "1 B" } };

function worldWithInput(t, options) {
  const world = createWorld(t, { files: { data: "original", copy: "original" }, ...options });
  const path = join(world.folder, "data");
  return { world, path, inputs: [local(path)] };
}

function spooled({ folder }) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map((entry) => join(entry.parentPath, entry.name)).filter((path) => path.includes("/spool/"));
}
const snapshotsIn = (world) => spooled(world).filter((path) => !path.endsWith("swept"));

test("a held job's inputs are snapshotted whatever their size, once per content", async (t) => {
  const { world, path, inputs } = worldWithInput(t, { sites: ["a"], settings: NO_SMALL_SNAPSHOTS });
  world.published.a = CLOSED;
  await world.submit([...jobs(3, { inputs }), job("twin", { inputs: [local(join(world.folder, "copy"))] })], {
    hold: true,
  });
  assert.equal(snapshotsIn(world).length, 1);
  writeFileSync(path, "edited");
  rmSync(join(world.folder, "copy"));
  world.published.a = {};
  await world.round();
  assert.deepEqual(
    world.a.all.map(({ files }) => files.in),
    Array(4).fill("original"),
  );
});

test("a plain submission's small inputs are snapshotted, so that a later agent can move it", async (t) => {
  const { world, path, inputs } = worldWithInput(t);
  await world.submit(jobs(1, { inputs }));
  rmSync(path);
  world.published.a = CONGESTED;
  await world.round();
  assert.equal(world.b.all[0].files.in, "original");
});

test("a large input is sent from where it is, and once it has changed its job is neither moved nor resubmitted", async (t) => {
  const { world, path, inputs } = worldWithInput(t, { settings: NO_SMALL_SNAPSHOTS });
  const [task] = await world.submit(jobs(1, { inputs }));
  assert.deepEqual([world.a.all[0].files.in, spooled(world)], ["original", []]);
  writeFileSync(path, "edited");
  world.published.a = CONGESTED;
  await world.round();
  const [{ failure }] = await world.tracker.resubmit(world.ann, [task.id]);
  assert.match(failure.message, /data has changed/);
  assert.deepEqual([world.a.active().length, world.b.all], [1, []]);
});

test("a large input that changes during its upload fails the job", async (t) => {
  const { world, path, inputs } = worldWithInput(t, { settings: NO_SMALL_SNAPSHOTS });
  world.a.before.release = () => writeFileSync(path, "edited");
  const [task] = await world.submit(jobs(1, { inputs }));
  assert.deepEqual([task.state, world.active()], ["failed", []]);
  assert.match(task.reason, /data has changed/);
});

test("an edit to a large input is noticed, though it keeps the size and the modification time", async (t) => {
  const { world, path, inputs } = worldWithInput(t, { settings: NO_SMALL_SNAPSHOTS });
  utimesSync(path, 1e9, 1e9);
  // The kernel stamps files by its tick.
  await sleep(20);
  world.a.before.release = () => {
    writeFileSync(path, "ORIGINAL");
    utimesSync(path, 1e9, 1e9);
  };
  const [task] = await world.submit(jobs(1, { inputs }));
  assert.deepEqual([task.state, world.active()], ["failed", []]);
  assert.match(task.reason, /data has changed/);
});

test("a large input that changes after a crash is not sent", async (t) => {
  const { world, path, inputs } = worldWithInput(t, { settings: NO_SMALL_SNAPSHOTS });
  await freezeAt(world, world.a.before, "release", (tracker) => world.submit(jobs(1, { inputs }), {}, tracker));
  writeFileSync(path, "edited");
  assert.deepEqual([statesOf(await world.refresh()), world.active()], [["failed"], []]);
});

test("a missing input stores nothing", async (t) => {
  const { world, inputs } = worldWithInput(t);
  const batch = [job("good", { inputs }), job("bad", { inputs: [local(join(world.folder, "absent"))] })];
  await assert.rejects(world.submit(batch), { code: "invalid-input", message: /absent/ });
  assert.deepEqual(await world.refresh(), []);
});

test("an agent that cannot reach a task's snapshots leaves it to one that can", async (t) => {
  const { world, inputs } = worldWithInput(t, { sites: ["a"] });
  world.published.a = CLOSED;
  const [task] = await world.submit(jobs(1, { inputs }), { hold: true });
  world.published.a = {};
  await world.newTracker({ spoolDirectory: join(world.folder, "elsewhere") }).runAgent({ once: true });
  assert.deepEqual([(await world.task(task)).state, world.warnings()[0].code], ["held", "inputs-elsewhere"]);
  await world.round();
  assert.equal((await world.task(task)).state, "queued");
});

test("a snapshot is removed once no task uses it and no submission can be about to", async (t) => {
  const { world, inputs } = worldWithInput(t);
  const tasks = await world.submit(jobs(2, { inputs }));
  const age = (paths) => paths.map((path) => utimesSync(path, 0, 0));
  const finishAndClean = async (task) => {
    world.set(task, "Finished");
    await world.tracker.clean(world.ann, [task.id]);
  };
  age(spooled(world));
  await finishAndClean(tasks[0]);
  assert.equal(snapshotsIn(world).length, 1);

  const [later] = await world.submit(jobs(1, { inputs }));
  await finishAndClean(tasks[1]);
  age(spooled(world).filter((path) => path.endsWith("swept")));
  await finishAndClean(later);
  assert.equal(snapshotsIn(world).length, 1);
  age(spooled(world));
  await world.round();
  assert.equal(snapshotsIn(world).length, 0);
});

const LINKS = { links: { slow: { sites: ["A"], capacityMbps: 100, shareMbps: 40 } } };

test("a link carries only the transfers that it has room for, across submitters", async (t) => {
  const { world, inputs } = worldWithInput(t, { sites: ["a"], settings: LINKS });
  const load = { now: 0, most: 0 };
  world.a.before.release = () => {
    load.most = Math.max(load.most, ++load.now);
    return sleep(100);
  };
  world.a.after.release = () => load.now--;
  const batches = await Promise.all([1, 2].map(() => world.submit(jobs(5, { inputs }), {}, world.newTracker())));
  assert.deepEqual([statesOf(batches.flat()), load.most], [Array(10).fill("queued"), 2]);
});

test("a job that a link does not admit goes to the next target, and one without uploads needs no admission", async (t) => {
  const { world, inputs } = worldWithInput(t, { settings: LINKS });
  world.published.b = CONGESTED;
  const tasks = await world.submit([...jobs(4, { inputs }), job("light")]);
  assert.deepEqual(tasks.map(siteOf), ["a", "a", "b", "b", "a"]);
  assert.match(tasks[2].attempts[0].reason, /link slow is full/);
});

test("a dead submitter's share of a link is freed", async (t) => {
  const { world, inputs } = worldWithInput(t, { sites: ["a"], settings: LINKS });
  await freezeAt(world, world.a.before, "release", (tracker) => world.submit(jobs(2, { inputs }), {}, tracker));
  assert.deepEqual(statesOf(await world.submit(jobs(1, { inputs }))), ["queued"]);
});
