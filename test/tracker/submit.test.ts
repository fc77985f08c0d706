import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { temporaryFolder } from "../support/files.ts";
import { eventually } from "../support/programs.ts";
import { failing } from "./memory-site.ts";
import { CLOSED, createWorld, freezeAt, job, jobs, siteOf, statesOf } from "./world.ts";

const BROKERING = { selection: {}, policy: "test" };
const namesOf = (siteJobs) => siteJobs.map(({ job }) => job.name).sort();

test("a batch spreads, in one request per site, and comes back in order", async (t) => {
  const world = createWorld(t);
  const tasks = await world.submit(jobs(12), { collection: "list" });
  assert.deepEqual(
    tasks.map(({ job, state, collection }) => [job.name, state, collection]),
    jobs(12).map(({ name }) => [name, "queued", "list"]),
  );
  assert.deepEqual([world.a.active().length, world.b.active().length], [6, 6]);
  assert.equal(world.a.callsOf("create").length, 1);
  assert.equal(world.a.jobs.get(tasks[0].uri).job.queue, "main");
  assert.deepEqual(await world.tracker.count(world.ann), { queued: 12 });
});

test("the intent is stored before the site hears of it, and the URI before the job is released", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const seen = [];
  const look = async () => seen.push(await world.task("job0"));
  world.a.before = { create: look, release: look };
  const [task] = await world.submit(jobs(1));
  assert.deepEqual(
    seen.map((stored) => [stored.state, siteOf(stored), stored.uri]),
    [
      ["submitting", "a", undefined],
      ["submitting", "a", task.uri],
    ],
  );
});

test("a site makes one batch while the last is uploaded, and never gets further ahead", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  await world.submit(jobs(350));
  assert.deepEqual(releasesBeforeEachCreation(world.a), [0, 0, 100, 200]);
});

test("a batch with large inputs is uploaded before the next is made", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const path = join(temporaryFolder(t, { data: Buffer.alloc(100_000) }), "data");
  const inputs = [{ name: "data", source: { kind: "local", path } }];
  await world.submit(jobs(250).map((each) => ({ ...each, inputs })));
  assert.deepEqual(releasesBeforeEachCreation(world.a), [0, 100, 200]);
});

function releasesBeforeEachCreation({ calls }) {
  return calls.flatMap(([method], index) => (method === "create" ? index : [])).map((index, before) => index - before);
}

test("events report each decision and each change of state", async (t) => {
  const world = createWorld(t, { sites: [..."abcdefg"] });
  const [task] = await world.submit(jobs(1), { explain: true });
  const summaries = world.events.map((event) => event.decision?.ranked.length ?? [event.task.state, event.task.uri]);
  assert.deepEqual(summaries, [["submitting", undefined], 7, ["submitting", task.uri], ["queued", task.uri]]);
  assert.equal(task.decision.ranked.length, 5);
});

test("a job refused inside a successful reply fails alone, or goes to the next target", async (t) => {
  const world = createWorld(t);
  world.a.refuses = ({ name }) => name === "job1";
  const tasks = await world.submit(jobs(3), { sites: ["a"] });
  assert.deepEqual(statesOf(tasks), ["queued", "failed", "queued"]);
  assert.match(tasks[1].reason, /a refuses job1/);

  world.b.refuses = () => true;
  const [moved] = await world.submit([job("other")]);
  assert.equal(siteOf(moved), "a");
  assert.match(moved.attempts[0].reason, /b refuses other/);
});

for (const code of ["unreachable", "refused", "credentials"]) {
  test(`a site that answers "${code}" is tried once, and its share spreads over the others`, async (t) => {
    const world = createWorld(t, { sites: ["a", "b", "c"] });
    world.a.before.create = failing(code);
    await world.submit(jobs(360));
    assert.equal(world.a.callsOf("create").length, 1);
    assert.deepEqual([world.b.active().length, world.c.active().length], [180, 180]);
    assert.match(world.warnings()[0].message, new RegExp(`a: scripted ${code}`));
  });
}

test("when nothing matches, the task fails and lists every target's objection", async (t) => {
  const world = createWorld(t, { sites: [..."abcdefg"] });
  const [task] = await world.submit([job("odd", { queue: "nosuch" })], { hold: true });
  assert.equal(task.state, "failed");
  assert.deepEqual(task.decision.rejected.map(({ site }) => site).sort(), [..."abcdefg"]);
});

test("after a lost reply the jobs are found by their markers, not made again", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.a.after.create = failing("outcome-unknown");
  assert.deepEqual(statesOf(await world.submit(jobs(3))), ["queued", "queued", "queued"]);
  assert.equal(world.a.all.length, 3);
});

test("looking for the jobs of a lost reply reads none of the site's other tasks", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  await world.submit(jobs(50));
  const find = t.mock.method(world.store, "find");
  world.a.after.create = failing("outcome-unknown");
  assert.deepEqual(statesOf(await world.submit(jobs(1))), ["queued"]);
  const byUri = find.mock.calls.filter(({ arguments: [{ labels }] }) => labels?.[0].startsWith("uri:"));
  assert.deepEqual([byUri.length, world.a.all.length], [0, 51]);
});

test("a store of a portal's own, which cannot list its labels, still tells tracked jobs from others", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.store.labelsInUse = undefined;
  const [{ uri }] = await world.submit(jobs(1));
  assert.deepEqual(await world.tracker.adopt(world.ann, [{ uri, job: job("again") }]), []);
});

test("a request that was lost on its way is sent again, but not for ever", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.a.before.create = failing("outcome-unknown", 1);
  assert.deepEqual(statesOf(await world.submit(jobs(1))), ["queued"]);
  world.a.before.create = failing("outcome-unknown");
  assert.deepEqual(statesOf(await world.submit(jobs(1))), ["failed"]);
});

test("jobs made by a site that then vanished never run, and are removed when it returns", async (t) => {
  const world = createWorld(t);
  world.a.after.create = () => {
    world.a.isDown = true;
    failing("outcome-unknown")();
  };
  await world.submit(jobs(4));
  assert.deepEqual(namesOf(world.active()), namesOf(world.b.all));
  assert.equal(world.b.all.length, 4);

  world.a.isDown = false;
  assert.deepEqual(await world.tracker.sync(world.ann, {}), []);
  await world.refresh();
  assert.deepEqual([world.a.all.length, world.a.jobs.size], [2, 0]);
});

test("a job whose upload went unanswered stays where it is until its site returns", async (t) => {
  const world = createWorld(t);
  world.a.after.release = () => {
    world.a.isDown = true;
    failing("outcome-unknown")();
  };
  const [task] = await world.submit(jobs(1));
  assert.deepEqual([task.state, world.b.all.length], ["submitting", 0]);
  Object.assign(world.a, { isDown: false, after: {} });
  world.set(task, "running");
  world.time += 60;
  assert.deepEqual(statesOf(await world.refresh()), ["running"]);
  assert.equal(world.a.all[0].releases, 1);
});

test("a job whose upload is refused is killed before it goes elsewhere", async (t) => {
  const world = createWorld(t);
  world.a.before.release = failing("refused");
  const [task] = await world.submit(jobs(1));
  assert.deepEqual([task.state, siteOf(task), world.a.all[0].state], ["queued", "b", "Killed"]);
});

for (const when of ["before", "after"]) {
  for (const method of ["create", "release"]) {
    test(`a client that stops ${when} ${method} loses and doubles nothing, even if it wakes up`, async (t) => {
      const world = createWorld(t, { sites: ["a"] });
      const wake = await freezeAt(world, world.a[when], method, (tracker) => world.submit(jobs(10), {}, tracker));
      assert.deepEqual(statesOf(await world.refresh()), Array(10).fill("queued"));
      await wake();
      world.time += 60;
      await world.refresh();
      assert.deepEqual(
        namesOf(world.active()),
        jobs(10).map(({ name }) => name),
      );
      assert.equal(world.a.jobs.size, 10);
    });
  }
}

test("work that a live client has claimed is left to it", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const wake = await freezeAt(world, world.a.before, "create", (tracker) => world.submit(jobs(1), {}, tracker));
  world.time -= 30;
  assert.deepEqual(statesOf(await world.refresh()), ["submitting"]);
  assert.deepEqual(statesOf(await wake()), ["queued"]);
  assert.equal(world.a.callsOf("create").length, 1);
});

test("a client's heartbeat keeps its claim through an upload that outlasts the lease", async (t) => {
  const world = createWorld(t, { sites: ["a"], settings: { tracking: { lease: 0.15 } } });
  const wake = await freezeAt(world, world.a.before, "release", (tracker) => world.submit(jobs(1), {}, tracker));
  const hasBeaten = async () => (await world.store.documents("lease/")).some(({ value }) => value.until > world.time);
  await eventually(hasBeaten, { everyMs: 10 });
  assert.deepEqual(statesOf(await world.refresh()), ["submitting"]);
  await wake();
  assert.deepEqual([world.a.all[0].releases, await world.store.documents("lease/")], [1, []]);
});

test("a job that timed out waiting for its upload is sent again, and the site is not blamed", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  await freezeAt(world, world.a.before, "release", (tracker) => world.submit(jobs(1), {}, tracker));
  world.set(await world.task("job0"), "Failed", { status: { blame: "site", neverStarted: true } });
  const [task] = await world.refresh();
  assert.deepEqual([task.state, task.attempts.length], ["queued", 2]);
  assert.deepEqual(await world.store.outcomes(10), []);
});

for (const [minutes, jobsMade] of [
  [3, 1],
  [60, 2],
]) {
  test(`an upload that ${minutes} minutes of sleep broke is seen through by the same call`, async (t) => {
    const world = createWorld(t, { sites: ["a"] });
    world.a.before.release = (uri) => {
      world.a.before.release = undefined;
      world.time += minutes * 60;
      if (minutes > 10) world.a.set(uri, "Failed", { status: { blame: "site", neverStarted: true } });
      failing("unreachable")();
    };
    const [task] = await world.submit(jobs(1));
    assert.deepEqual([task.state, world.a.all.length, world.a.active().length], ["queued", jobsMade, 1]);
  });
}

test("a watcher asks ever less often about an upload to a job that its site denies", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.a.before.release = (uri) => world.a.jobs.delete(uri);
  await world.submit(jobs(1));
  for (let round = 0; round < 100; round++) {
    world.time += 60;
    await world.round();
  }
  const tries = world.a.callsOf("release").length;
  assert.ok(tries > 5 && tries < 30, `${tries} tries`);
});

test("an aborted submission is finished by the next call", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  const abort = new AbortController();
  world.a.after.create = () => abort.abort();
  await assert.rejects(world.tracker.submit({ ...world.ann, signal: abort.signal }, jobs(2), BROKERING), {
    name: "AbortError",
  });
  assert.deepEqual(statesOf(await world.refresh()), ["queued", "queued"]);
  assert.equal(world.a.all.length, 2);
});

test("a repeated idempotency key makes no more tasks, also at the same moment, and is the owner's own", async (t) => {
  const world = createWorld(t);
  const submit = () => world.submit(jobs(11), { idempotencyKey: "once" }, world.newTracker());
  const batches = [...(await Promise.all([submit(), submit()])), await submit()];
  for (const batch of batches)
    assert.deepEqual(
      batch.map(({ id }) => id),
      batches[0].map(({ id }) => id),
    );
  assert.equal(world.active().length, 11);
  await world.tracker.submit({ ...world.ann, owner: "bob" }, jobs(1), { ...BROKERING, idempotencyKey: "once" });
  assert.equal(world.active().length, 12);
});

test("jobs are held only where the user asked or an agent is alive", async (t) => {
  const world = createWorld(t, { sites: ["a"] });
  world.published.a = CLOSED;
  const stateWith = async (options) => (await world.submit(jobs(1), options))[0].state;
  assert.deepEqual([await stateWith({}), await stateWith({ hold: true })], ["queued", "held"]);
  await world.round();
  assert.equal(await stateWith({}), "queued");
  await world.round({ intervalSeconds: 300 });
  assert.deepEqual([await stateWith({}), await stateWith({ hold: false })], ["held", "queued"]);
  world.time += 601;
  assert.equal(await world.tracker.hasAgent(world.ann), false);
});

test("without information, jobs go to the first site that takes them", async (t) => {
  const world = createWorld(t);
  world.grid.withScheduler = () => assert.fail("there is nothing to rank");
  world.a.refuses = ({ name }) => name === "job2";
  const tasks = await world.submit(jobs(3), { selection: { informationInterface: "none" } });
  assert.deepEqual(tasks.map(siteOf), ["a", "a", "b"]);
});

test("a policy that cannot be loaded stores nothing", async (t) => {
  const world = createWorld(t);
  world.grid.withScheduler = failing("policy-failed");
  await assert.rejects(world.submit(jobs(1)), { code: "policy-failed" });
  assert.deepEqual(await world.refresh(), []);
});

test("rank touches no site and makes no store, and counts earlier jobs as a submission would", async (t) => {
  const world = createWorld(t);
  const firstChoices = async (tracker) =>
    (await tracker.rank(world.ann, jobs(3), BROKERING)).map(({ ranked }) => ranked[0].site);
  assert.deepEqual(await firstChoices(world.tracker), ["a", "b", "a"]);
  assert.deepEqual([world.a.calls, existsSync(join(world.folder, "tasks.db"))], [[], false]);

  await world.submit(jobs(5, { wallSeconds: 600 }), { sites: ["a"] });
  assert.deepEqual(await firstChoices(world.tracker), ["b", "b", "b"]);
  assert.deepEqual(await firstChoices(world.newTracker()), ["b", "b", "b"]);
});

test("unwatched jobs stop counting once they have had time to run, or their queue publishes none", async (t) => {
  const world = createWorld(t);
  const firstChoice = async () => (await world.tracker.rank(world.ann, jobs(1), BROKERING))[0].ranked[0].site;
  await world.submit(jobs(5, { wallSeconds: 600 }), { sites: ["a"] });
  world.time += 120;
  world.published.a = { publishedAt: world.time, runningJobs: 2, waitingJobs: 0 };
  assert.equal(await firstChoice(), "b");
  world.published.a.runningJobs = 0;
  assert.equal(await firstChoice(), "a");
  world.published.a = {};
  assert.equal(await firstChoice(), "b");
  world.time += 3600;
  assert.equal(await firstChoice(), "a");
});
