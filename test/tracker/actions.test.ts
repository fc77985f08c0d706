import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { test } from "node:test";
import { BrokerError } from "../../src/model/errors.ts";
import { failing } from "./memory-site.ts";
import { CLOSED, createWorld, freezeAt, job, jobs, siteOf, statesOf } from "./world.ts";

const namesOf = (tasks) => tasks.map(({ job }) => job.name);
const summaries = (results) => results.map(({ task, failure }) => `${task.state} ${failure?.code ?? "ok"}`);

test("tasks are found by ID, URI and name, in pages, and only by their owner", async (t) => {
  const world = createWorld(t);
  const { tracker, ann } = world;
  const tasks = await world.submit([...jobs(3), job("twin"), job("twin"), job("__proto__")]);
  const refs = [tasks[2].uri, "nosuch", tasks[0].id, "twin", "job2", "__proto__"];
  assert.deepEqual(namesOf(await tracker.tasks(ann, { refs })), ["job2", "job0", "twin", "twin", "__proto__"]);
  assert.deepEqual(namesOf(await tracker.tasks(ann, { limit: 2, before: tasks[3].id })), ["job2", "job1"]);
  assert.deepEqual(namesOf(await tracker.tasks(ann, { refs, limit: 3, before: tasks[5].id })), [
    "twin",
    "twin",
    "job2",
  ]);
  world.set(tasks[1], "Finished");
  assert.deepEqual(namesOf(await tracker.tasks(ann, { states: ["finished"], refresh: true })), ["job1"]);
  await assert.rejects(tracker.files(ann, "twin"), { code: "conflict" });

  const bob = { ...ann, owner: "bob" };
  assert.deepEqual([await tracker.tasks(bob), await tracker.tasks(bob, { refs })], [[], []]);
  for (const ref of [tasks[0].id, tasks[0].uri])
    await assert.rejects(tracker.cancel(bob, [ref]), { code: "not-found" });
});

test("cancel stops queued and held tasks, and keeps a result that came first", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const [queued, done, late] = await world.submit(jobs(3));
  world.published.a = CLOSED;
  const [held] = await world.submit(jobs(1), { hold: true });
  world.set(done, "Finished");
  world.a.before.kill = () => world.set(late, "Finished");
  const results = await world.tracker.cancel(world.ann, [queued.uri, held.id, done.id, late.id]);
  assert.deepEqual(summaries(results), ["cancelled ok", "cancelled ok", "finished conflict", "finished ok"]);
  assert.deepEqual(world.active(), []);
});

test("a cancellation that its site did not hear is carried out later", async (t) => {
  const world = createWorld(t);
  const [task] = await world.submit(jobs(1));
  world.a.isDown = true;
  assert.deepEqual(summaries(await world.tracker.cancel(world.ann, [task.id])), ["queued unreachable"]);
  world.a.isDown = false;
  world.time += 60;
  await world.refresh();
  assert.deepEqual([statesOf(await world.refresh()), world.active()], [["cancelled"], []]);
});

test("a task whose kill took effect after cancel returned can be cleaned at once", async (t) => {
  const world = createWorld(t);
  const [task] = await world.submit(jobs(1));
  world.a.before.kill = failing("unreachable");
  await world.tracker.cancel(world.ann, [task.id]);
  world.set(task, "Killed");
  assert.deepEqual(summaries(await world.tracker.clean(world.ann, [task.id])), ["cancelled ok"]);
});

test("unfinished work at a dead site does not make every other command wait for it", async (t) => {
  const world = createWorld(t);
  const [task] = await world.submit(jobs(1));
  world.a.isDown = true;
  await world.tracker.cancel(world.ann, [task.id]);
  world.time += 3600;
  world.a.calls.length = 0;
  for (let commands = 0; commands < 5; commands++) {
    await world.submit(jobs(1), { sites: ["b"] });
    world.time += 60;
  }
  assert.equal(world.a.calls.length, 1);
});

test("a task that is cancelled while it is being created never runs", async (t) => {
  const world = createWorld(t);
  world.a.after.create = () => world.newTracker().cancel(world.ann, ["job0"]);
  assert.deepEqual([statesOf(await world.submit(jobs(1))), world.active()], [["cancelled"], []]);
});

test("cancelling an interrupted submission does not send it first", async (t) => {
  const world = createWorld(t);
  await freezeAt(world, world.a.after, "create", (tracker) => world.submit(jobs(1), {}, tracker));
  await world.tracker.cancel(world.ann, ["job0"]);
  assert.deepEqual([world.a.callsOf("release"), world.a.jobs.size], [[], 0]);
});

test("a job that another tool killed is cancelled, not retried", async (t) => {
  const world = createWorld(t);
  const [task] = await world.submit(jobs(1), { hold: true });
  world.set(task, "Killed");
  await world.round();
  assert.deepEqual([(await world.task(task)).state, world.active()], ["cancelled", []]);
});

test("clean removes what has ended, and a silent site's tasks only by force", async (t) => {
  const world = createWorld(t);
  const { tracker, ann } = world;
  const [done, silent, active] = await world.submit([...jobs(3), job("unmatched", { queue: "nosuch" })]);
  world.set(done, "Finished");
  world.b.isDown = true;
  const results = await tracker.clean(ann, [done.uri, "unmatched", silent.id, active.id]);
  assert.deepEqual(summaries(results), ["finished ok", "failed ok", "queued conflict", "queued conflict"]);
  assert.deepEqual(summaries(await tracker.clean(ann, [silent.id, active.id], { force: true })), [
    "queued ok",
    "queued conflict",
  ]);
  assert.deepEqual([namesOf(await tracker.tasks(ann)), [...world.a.jobs.keys()]], [["job2"], [active.uri]]);
});

test("a task is not forgotten while its site refuses to remove its job", async (t) => {
  const world = createWorld(t);
  const [task] = await world.submit(jobs(1));
  world.set(task, "Finished");
  world.a.before.clean = failing("refused");
  assert.deepEqual(summaries(await world.tracker.clean(world.ann, [task.id])), ["finished refused"]);
  assert.equal((await world.task(task)).state, "finished");
});

test("resubmit stops the present job first, and goes where it is told", async (t) => {
  const world = createWorld(t);
  const [task] = await world.submit(jobs(1));
  const resubmit = async (options) => (await world.tracker.resubmit(world.ann, [task.uri], options))[0].task;
  world.set(task, "running");
  world.b.before.create = () => assert.deepEqual(world.active(), []);
  const second = await resubmit({ where: "other-site" });
  assert.deepEqual([second.id, siteOf(second), world.a.jobs.size], [task.id, "b", 0]);
  world.set(second, "Finished");
  assert.deepEqual([siteOf(await resubmit({ where: "same-site", keep: true })), world.b.jobs.size], ["b", 2]);
});

test("resume continues a failed job, though its site still publishes the failure", async (t) => {
  const world = createWorld(t);
  const [task, active] = await world.submit(jobs(2));
  world.set(task, "Failed");
  await world.refresh();
  world.a.before.resume = failing("refused", 1);
  assert.deepEqual(summaries(await world.tracker.resume(world.ann, [task.id, active.id])), [
    "failed refused",
    "queued conflict",
  ]);
  assert.deepEqual(summaries(await world.tracker.resume(world.ann, [task.id])), ["queued ok"]);
  world.set(task, "running", { published: "Failed" });
  await world.round();
  assert.equal(world.active().length, 2);
  world.set(task, "Finished", { published: undefined });
  assert.equal((await world.task(task, { refresh: true })).state, "finished");
  assert.deepEqual(
    (await world.store.outcomes(9)).map(({ result }) => result),
    ["site-failed", "finished"],
  );
});

async function foreignJob(world, name) {
  const [{ uri }] = await world.a.site.create([{ job: job(name), marker: "other" }]);
  world.a.set(uri, "queued");
  return { uri, endpoint: "https://a:443/arex", job: job(name) };
}

test("other clients' jobs are adopted once, however they are spelt and whoever races", async (t) => {
  const world = createWorld(t);
  const [ours] = await world.submit(jobs(1));
  const foreign = await foreignJob(world, "foreign");
  const list = [foreign, { ...foreign, uri: foreign.uri.replace(":443", "") }, { ...foreign, uri: ours.uri }];
  const adoptions = await Promise.all([1, 2].map(() => world.newTracker().adopt(world.ann, list, "jobs.dat")));
  assert.deepEqual(
    adoptions.flat().map(({ job, collection }) => [job.pinned, collection]),
    [[true, "jobs.dat"]],
  );
  await foreignJob(world, "unlisted");
  assert.deepEqual(namesOf(await world.tracker.sync(world.ann, {})), ["unlisted"]);
});

test("an adopted job is resubmitted from its site's description, unless that needs local files", async (t) => {
  const world = createWorld(t);
  const foreign = [await foreignJob(world, "plain"), await foreignJob(world, "fed")];
  world.a.set(foreign[0].uri, "Failed", { description: '&(executable="/bin/echo")(arguments="/bin/echo" "hi")' });
  world.a.set(foreign[1].uri, "queued", { description: '&(executable="/bin/cat")(inputfiles=("data" "8.123"))' });
  await world.tracker.adopt(world.ann, foreign);
  const options = { where: "other-site", fallback: { selection: {}, policy: "test" } };
  assert.deepEqual(summaries(await world.tracker.resubmit(world.ann, ["plain", "fed"], options)), [
    "queued ok",
    "queued conflict",
  ]);
  assert.deepEqual([world.b.all[0].job.executable, world.a.active().length], ["/bin/echo", 1]);
});

async function downloading(t, files) {
  const world = createWorld(t);
  const [task] = await world.submit(jobs(1));
  world.set(task, "Finished", { files });
  const directory = join(world.folder, "results", "job");
  return { world, directory, download: () => world.tracker.download(world.ann, task.uri, directory) };
}

test("download copies the tree and reports the sizes", async (t) => {
  const { directory, download } = await downloading(t, { out: "12345", "logs/deep/err": "" });
  assert.deepEqual(await download(), [
    { path: "out", sizeBytes: 5 },
    { path: "logs/deep/err", sizeBytes: 0 },
  ]);
  assert.equal(readFileSync(join(directory, "out"), "utf8"), "12345");
});

test("a download that breaks off leaves no part of the file", async (t) => {
  async function* broken() {
    yield Buffer.from("half");
    throw new BrokerError("unreachable", "the site went away");
  }
  const { directory, download } = await downloading(t, { out: Readable.from(broken()) });
  await assert.rejects(download(), { code: "unreachable" });
  assert.deepEqual(readdirSync(directory), []);
});

test("a download stays inside its directory", async (t) => {
  const dots = await downloading(t, { "../escaped": "x" });
  await assert.rejects(dots.download(), { code: "invalid-input" });
  assert.deepEqual(readdirSync(join(dots.directory, "..")), ["job"]);

  const linked = await downloading(t, { "link/escaped": "x" });
  mkdirSync(linked.directory, { recursive: true });
  symlinkSync("..", join(linked.directory, "link"));
  await assert.rejects(linked.download(), { code: "conflict" });
  assert.deepEqual(readdirSync(join(linked.directory, "..")), ["job"]);
});
