import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { connectBroker, createBroker, createJob } from "../../dist/index.js";
import { temporaryFolder } from "../support/files.ts";
import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { startService } from "../support/service.ts";

const SCRIPT = { "run.sh": "#!/bin/sh\ncat in", "data/in": "hello" };
const job = createJob({
  name: "hello",
  executable: "run.sh",
  inputs: [{ name: "in", source: { kind: "local", path: "data/in" } }],
  stdout: "out",
});
const idsOf = (tasks) => tasks.map(({ id }) => id);

const KINDS = {
  "a broker of one's own": (_t, _site, options) => createBroker(options),
  async "a service"(t, site, options) {
    const environment = { X509_CERT_DIR: options.environment.X509_CERT_DIR };
    const service = await startService(t, {
      settings: { service: { sites: [site.endpoint] } },
      environment,
      users: ["ann"],
    });
    return connectBroker({ ...options, url: service.url, token: service.users.ann.token });
  },
};

for (const [kind, open] of Object.entries(KINDS)) {
  test(kind, async (t) => {
    const site = await startScriptedArex(t, { run: runForReal });
    const home = temporaryFolder(t, SCRIPT);
    const environment = { HOME: home, TMPDIR: home, ...scriptedUser(t).environment };
    const settings = { owner: "ann", tracking: { waitInterval: 0.1 } };
    const broker = await open(t, site, { home, directory: home, environment, settings });
    t.after(() => broker.close());
    const where = { sites: [site.endpoint], policy: "FastestQueue" };

    await t.test("discovers and ranks", async () => {
      assert.deepEqual(
        (await broker.discover(where)).targets.map((target) => target.site),
        [site.host],
      );
      const decisions = await broker.rank([job, { ...job, queue: "absent" }], where);
      assert.deepEqual(
        decisions.map(({ action }) => action),
        ["place", "reject"],
      );
      await assert.rejects(broker.rank([{ ...job, executable: "absent.sh" }], where), { code: "not-found" });
      await assert.rejects(broker.rank([job], { ...where, policy: "Randon" }), { suggestion: /Random/ });
    });

    await t.test("reports on a campaign, and runs its failed task again with a new description", async () => {
      const failing = { ...job, stderr: "err", inputs: [] };
      const [{ id }] = await broker.submit([failing], { ...where, campaign: "scan", maxFailures: 5 });
      await broker.wait([id]);
      const [{ counts, failures }] = await broker.campaigns({ campaign: "scan" });
      assert.deepEqual([counts, failures[0].cause], [{ failed: 1 }, "exit code 1"]);
      assert.match(failures[0].examples[0].errorTail, /^cat: in: /);

      const [{ changedInputs }] = await broker.resubmit([id], { jobs: { [id]: job }, memoryMb: 100 });
      const [task] = await broker.wait(idsOf(await broker.tasks({ campaign: "s*" })));
      assert.deepEqual([changedInputs, task.state, task.job.memoryMb], [["in"], "finished", 100]);
      await broker.clean([id]);
      const [{ state, isCleaned }] = await broker.summaries({ search: "ELL" });
      assert.deepEqual([state, isCleaned], ["finished", true]);
      site.runs.clear();
    });

    await t.test("runs a job once for one key, tells of it, and gives its output", async () => {
      const events = [];
      const unsubscribe = broker.subscribe((event) => events.push(event));
      const options = { ...where, idempotencyKey: "ключ 1", collection: "mine" };
      const [task] = await broker.submit([job], options);
      assert.deepEqual(idsOf(await broker.submit([job], options)), [task.id]);
      const [ended] = await broker.wait([task.id]);
      unsubscribe();
      assert.deepEqual([ended.state, ended.collection, site.jobs.size], ["finished", "mine", 1]);
      assert.equal(events.find(({ type }) => type === "decision").decision.id, task.id);
      assert.equal(events.findLast(({ type }) => type === "task").task.state, "finished");

      assert.equal(await text(await broker.read(ended.uri, "out")), "hello");
      await assert.rejects(broker.read(task.id, "absent"), { code: "not-found" });
      assert.ok((await broker.download("hello", "results")).some(({ path }) => path === "out"));
      assert.equal(readFileSync(join(home, "results", "out"), "utf8"), "hello");
    });

    await t.test("lists, pins, cancels, resubmits and cleans", async () => {
      site.pause();
      const [a, b] = idsOf(await broker.submit([job, job], { ...where, hold: false }));
      assert.deepEqual(idsOf(await broker.tasks({ refs: [a, b], refresh: true })), [a, b]);
      assert.deepEqual(idsOf(await broker.tasks({ limit: 1, before: b })), [a]);
      assert.equal((await broker.pin([a], true))[0].task.job.pinned, true);
      await broker.cancel([a]);
      assert.equal((await broker.resubmit([b], { where: "same-site" }))[0].failure, undefined);
      site.pause(false);
      const ended = await broker.wait([a, b]);
      assert.deepEqual(
        ended.map(({ state }) => state),
        ["cancelled", "finished"],
      );
      assert.equal(await text(await broker.read(b, "out")), "hello");
      await broker.clean([a, b]);
      assert.deepEqual(await broker.count(), { finished: 1 });
      await assert.rejects(broker.cancel([a]), { code: "not-found" });
    });

    await t.test("finds a job that another client submitted", async () => {
      const other = await createBroker({ home: temporaryFolder(t), directory: home, environment });
      const [{ uri }] = await other.submit([job], where).finally(() => other.close());
      const found = await broker.sync(where);
      assert.deepEqual(
        found.map((task) => task.uri),
        [uri],
      );
      await broker.wait(idsOf(found));
      await broker.clean(idsOf(found));
    });

    await t.test("lists more tasks than a page holds", async () => {
      const jobs = Array.from({ length: 1001 }, (_, n) => ({
        uri: `${site.endpoint}/rest/1.0/jobs/j${n}`,
        job: createJob(),
      }));
      assert.equal((await broker.adopt(jobs)).length, 1001);
      assert.equal(new Set(idsOf(await broker.tasks())).size, 1002);
    });

    await t.test("keeps task types", async () => {
      await broker.addTaskType({ name: "greeting", executable: "run.sh", seconds: 90 });
      assert.equal((await broker.rank([job], where))[0].estimate.seconds, 90);
      await broker.removeTaskType("greeting");
      assert.deepEqual(await broker.taskTypes(), []);
    });

    await t.test("stops when told to", async () => {
      await assert.rejects(broker.discover({ ...where, signal: AbortSignal.abort() }), { name: "AbortError" });
      await broker.runAgent({ signal: AbortSignal.timeout(50) });
    });
  });
}
