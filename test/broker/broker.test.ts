import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { connectBroker, createBroker, createJob, createTarget, parseJobs } from "../../dist/index.js";
import { temporaryFolder } from "../support/files.ts";
import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";

const job = createJob({ name: "hello", executable: "/bin/echo", arguments: ["hello"], stdout: "out" });

async function brokerFor(t, { environment = {}, files, ...options } = {}) {
  const home = temporaryFolder(t, files);
  const broker = await createBroker({ home, environment: { HOME: home, TMPDIR: home, ...environment }, ...options });
  t.after(() => broker.close());
  return broker;
}

test("owners submit with their own credentials, and cannot see or touch each other's tasks", async (t) => {
  const site = await startScriptedArex(t, { run: runForReal });
  const [ann, bob] = [scriptedUser(t, "Ann"), scriptedUser(t, "Bob")];
  const broker = await brokerFor(t, { environment: { X509_CERT_DIR: ann.environment.X509_CERT_DIR } });
  const asAnn = { owner: "ann", credentials: ann.credentials, sites: [site.endpoint] };
  const asBob = { owner: "bob", credentials: bob.credentials, sites: [site.endpoint] };

  const [[anns], [bobs]] = await Promise.all([broker.submit([job], asAnn), broker.submit([job], asBob)]);
  assert.equal(new Set([...site.jobs.values()].map(({ owner }) => owner)).size, 2);
  assert.deepEqual(
    (await broker.tasks(asBob)).map(({ id }) => id),
    [bobs.id],
  );
  assert.deepEqual(await broker.tasks({ ...asBob, refs: [anns.id, anns.uri] }), []);
  await assert.rejects(broker.cancel([anns.id], asBob), { code: "not-found" });
  await assert.rejects(broker.read(anns.uri, "out", asBob), { code: "not-found" });

  await broker.wait([anns.id], asAnn);
  assert.equal(await text(await broker.read(anns.id, "out", asAnn)), "hello\n");
});

test("a named owner never gets the credentials in our own user's files", async (t) => {
  const site = await startScriptedArex(t);
  const broker = await brokerFor(t, { environment: scriptedUser(t).environment, settings: { owner: "ann" } });
  await broker.discover({ sites: [site.endpoint] });
  const [task] = await broker.submit([job], { owner: "ann", sites: [site.endpoint] });
  assert.equal(task.state, "failed");
  assert.equal(site.jobs.size, 0);
});

test("a repeated idempotency key gives the first call's task, and events tell its story", async (t) => {
  const events = [];
  const broker = await brokerFor(t, { onEvent: (event) => events.push(event) });
  const options = { sites: ["local:here"], idempotencyKey: "order-1" };
  const [[first], [again]] = await Promise.all([broker.submit([job], options), broker.submit([job], options)]);
  assert.equal(again.id, first.id);
  await broker.wait([first.id]);
  assert.deepEqual(await broker.count(), { finished: 1 });
  assert.equal(events.filter(({ type }) => type === "decision").length, 1);
  assert.equal(events.at(-1).task.state, "finished");
});

test("an idempotency key that comes with other content is a conflict, wherever the files lie", async (t) => {
  const broker = await brokerFor(t);
  const submit = (content, fields = {}) => {
    const path = `${temporaryFolder(t, { text: content })}/text`;
    const inputs = [{ name: "text", source: { kind: "local", path } }];
    return broker.submit([{ ...job, inputs, ...fields }], { sites: ["local:here"], idempotencyKey: "order-1" });
  };
  const [first] = await submit("pear", { parameters: { a: "1", b: "2" } });
  assert.equal((await submit("pear", { parameters: { b: "2", a: "1" } }))[0].id, first.id);
  await assert.rejects(submit("plum", { parameters: { a: "1", b: "2" } }), { code: "conflict" });
  await assert.rejects(submit("pear", { parameters: { a: "1", b: "3" } }), { code: "conflict" });
  await broker.wait([first.id]);
  assert.deepEqual(await broker.count(), { finished: 1 });
});

test("an ID that is not in a list is refused, and reaches no other task", async (t) => {
  const broker = await brokerFor(t);
  const [task] = await broker.submit([{ ...job, name: "1" }], { sites: ["local:here"] });
  await broker.wait([task.id]);
  const slips = [
    () => broker.clean("11"),
    () => broker.cancel(task.id),
    () => broker.wait([task]),
    () => broker.tasks("other"),
    () => broker.tasks(["other"]),
    () => broker.tasks({ refs: "11" }),
  ];
  for (const slip of slips) await assert.rejects(slip, { code: "invalid-input", message: /\[task\.id\]/ });
  assert.deepEqual(await broker.count(), { finished: 1 });
});

test("a source and a monitor of one's own feed the ranking", async (t) => {
  const now = Date.now() / 1000;
  const target = (site) =>
    createTarget({ site, queue: "q", endpoint: `local://${site}`, source: "mine", fetchedAt: now, totalSlots: 1 });
  const broker = await brokerFor(t, {
    sources: [{ id: "mine", cacheSeconds: 0, query: async () => [target("a"), target("b")] }],
    monitors: [
      {
        id: "meter",
        cacheSeconds: 0,
        read: async () => ({ b: { bandwidthMbps: { value: 90, measuredAt: now, source: "meter" } } }),
      },
    ],
  });
  const [{ ranked, rejected }] = await broker.rank([{ ...job, requirements: ["BANDWIDTH > 10"] }]);
  assert.deepEqual([ranked.map(({ site }) => site), rejected.map(({ site }) => site)], [["b"], ["a"]]);
});

test("a call can be cancelled while a site keeps it waiting", async (t) => {
  const site = await startScriptedArex(t);
  site.latencyMs = 2000;
  const broker = await brokerFor(t, { environment: scriptedUser(t).environment });
  const signal = AbortSignal.timeout(50);
  await assert.rejects(broker.submit([job], { sites: [site.endpoint], signal }), { name: "TimeoutError" });
  assert.equal(site.jobs.size, 0);
});

test("a damaged proxy stops only what needs a proxy", async (t) => {
  const folder = temporaryFolder(t, { proxy: "not a proxy" });
  const broker = await brokerFor(t, { environment: { X509_USER_PROXY: `${folder}/proxy` } });
  const [decision] = await broker.rank([job], { sites: ["local:here"] });
  assert.equal(decision.action, "place");
});

test("~/ in the store's path is the user's home", async (t) => {
  const HOME = temporaryFolder(t);
  const broker = await brokerFor(t, { environment: { HOME }, settings: { tracking: { store: "~/mine.db" } } });
  await broker.addTaskType({ name: "any", seconds: 1 });
  assert.deepEqual(readdirSync(HOME), ["mine.db"]);
});

test("wrong settings and wrong jobs are refused by name", async (t) => {
  await assert.rejects(brokerFor(t, { files: { "settings.toml": "version = 2" } }), /reads version 1 only/);
  await assert.rejects(brokerFor(t, { files: { "settings.toml": 'version = "1"' } }), /a number, without quotes/);
  await assert.rejects(brokerFor(t, { settings: { traking: {} } }), /unknown key traking/);
  const broker = await brokerFor(t);
  await assert.rejects(broker.rank([{ ...job, cores: "two" }], { sites: ["local:here"] }), /cores/);
});

test("a misspelt option is refused at once, and one of another call or of the program's own passes", async (t) => {
  const broker = await brokerFor(t);
  for (const [call, typed, meant] of [
    [() => createBroker({ timeout: 5 }), "timeout", "timeoutSeconds"],
    [() => connectBroker({ tokn: "x" }), "tokn", "token"],
    [() => parseJobs("&(count=1)", { dialekt: "server" }), "dialekt", "dialect"],
    [() => broker.submit([job], { site: "local:here" }), "site", "sites"],
    [() => broker.submit([job], { idempotency_key: "k" }), "idempotency_key", "idempotencyKey"],
    [() => broker.rank([job], { registry: "x" }), "registry", "registries"],
    [() => broker.tasks({ onwer: "ann" }), "onwer", "owner"],
    [() => broker.pin(["x"], true, { Owner: "ann" }), "Owner", "owner"],
  ]) {
    await assert.rejects(call, {
      message: new RegExp(`has no option ${typed}$`),
      suggestion: `did you mean "${meant}"?`,
    });
  }
  assert.deepEqual(await broker.summaries({ sites: ["x"], policy: "random", department: "physics" }), []);
});
