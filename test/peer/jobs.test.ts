import assert from "node:assert/strict";
import { hash, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { test } from "node:test";
import { writeJsdl } from "../../src/describe/jsdl/write.ts";
import { createBroker } from "../../src/index.ts";
import { systemClock } from "../../src/model/time.ts";
import { createPeerSite } from "../../src/peer/consumer/peer-site.ts";
import { REPLIES } from "../../src/peer/protocol/messages.ts";
import { openTokens } from "../../src/serve/accounts/tokens.ts";
import { createBrokers, link, offerLocal } from "../support/peers.ts";
import { eventually } from "../support/programs.ts";
import { clientOf } from "../support/service.ts";
import { endOf, localInput, outputOf, shellJob } from "../support/site-contract.ts";

/** Beta provides for alpha and for delta, neither of which runs a server. */
async function provider(t, terms = {}, ours = {}, service = {}) {
  const { alpha, beta, delta } = await createBrokers(t, ["alpha", "beta", "delta"]);
  link(alpha, beta, ours, { url: undefined, ...terms });
  link(delta, beta, {}, { url: undefined });
  offerLocal(beta, { one: 1, two: 2 });
  Object.assign(beta.settings.service, service);
  await beta.serve();
  const siteOf = async (broker, owner = "ann") => {
    const network = await broker.network();
    return createPeerSite(network, network.peers.get("beta"), owner);
  };
  const { client } = (await alpha.network()).peers.get("beta");
  /** Sends a description as it is, and gives the failure. */
  async function create(job, fields = {}) {
    const jobs = [{ id: randomUUID(), jsdl: writeJsdl(job), path: ["alpha"], ...fields }];
    return (await client.send({ type: "submitJob", phase: "create", account: "", jobs }, REPLIES.failures)).failures[0];
  }
  return { alpha, beta, delta, client, create, siteOf, site: await siteOf(alpha) };
}

async function metricsOf(broker) {
  const { token } = await openTokens(broker.home, systemClock).issue({ owner: "prometheus", role: "monitor" });
  return (await clientOf(broker, token).fetch("/metrics")).text();
}

const hasRefusedAsBusy = async (broker) => (await metricsOf(broker)).includes('{operation="peer",code="429"}');

async function brokerOf(t, { env }) {
  const broker = await createBroker({ environment: env });
  t.after(() => broker.close());
  return broker;
}

test("a path in a description is never looked for on the provider's disk", async (t) => {
  const { beta, client, create } = await provider(t);
  const own = join(beta.home, "settings.toml");
  const job = shellJob("cat in", { stdin: "settings.toml", inputs: [localInput("in", own)] });
  assert.equal(await create(job, { id: "a" }), undefined);
  const { missing } = await client.send({ type: "submitJob", phase: "release", id: "a" }, REPLIES.release);
  assert.deepEqual(missing, [0, 1]);
  assert.equal((await create(shellJob("true", { inputs: [localInput("../in", own)] }))).code, "invalid-input");
});

test("a job may not borrow the provider's credentials, wait for its tasks, loop or pass the quota", async (t) => {
  const { create } = await provider(t, { quota: { inputSize: "1 MB", wallTime: "1h" } });
  const remote = { kind: "remote", url: "https://storage.invalid/x" };
  const refused = [
    [{ inputs: [{ name: "x", source: remote }] }, /remote input would use the provider's credentials/],
    [{ outputs: [{ name: "x", destination: remote }] }, /destination would use/],
    [{ outputs: [{ name: "@list" }] }, /list of files/],
    [{ runtimeEnvironments: [{ name: "ENV/PROXY", operator: "=" }] }, /ENV\/PROXY would use/],
    [{ after: ["other"] }, /cannot wait for other jobs/],
    [{ inputs: [localInput("x", "x", { sizeBytes: 2 ** 21 })] }, /2 MB of input, and the quota is 1 MB/],
    [{ wallSeconds: 7200 }, /2 h of wall time, and the quota is 1 h/],
    [{ cores: 3 }, /no resource takes the job/],
    [{ requirements: ["process.exit()"] }, /./],
    [{}, /would loop: beta > alpha > beta/, { path: ["beta", "alpha"] }],
    [{}, /more than 8 brokers/, { path: [..."abcdefgh", "alpha"] }],
    [{}, /must end with its sender/, { path: ["delta"] }],
    [{}, /in JSDL/, { jsdl: "&(executable=/bin/true)" }],
    [{}, /not on offer/, { target: "elsewhere/q" }],
  ];
  for (const [fields, message, envelope] of refused) {
    assert.match((await create(shellJob("true", fields), envelope))?.message ?? "", message);
  }
});

test("an upload may not be larger than was announced", async (t) => {
  const { alpha, site } = await provider(t);
  const path = join(alpha.home, "in");
  writeFileSync(path, "abc");
  const job = shellJob("true", { inputs: [localInput("in", path)] });
  const [{ uri }] = await site.create([{ job, marker: "a" }]);
  writeFileSync(path, "abcd");
  await assert.rejects(site.release(uri, job), { message: /in is larger than was announced/ });
  assert.equal(await site.progress(uri, job), "not-started");
});

test("a repeated creation makes one job, which runs where it was sent and which no other peer sees", async (t) => {
  const { alpha, beta, delta, site, siteOf } = await provider(t);
  const job = shellJob("echo $ARCBROKER_SITE");
  const request = { job, marker: "a", targetId: "one@beta/local" };
  const [[{ uri }], again] = await Promise.all([site.create([request]), site.create([request])]);
  assert.deepEqual([again, await site.list()], [[{ uri }], [uri]]);
  await Promise.all([site.release(uri, job), site.release(uri, job)]);
  await beta.stop();
  await beta.serve();
  await eventually(() => site.list().catch(() => false));
  assert.equal((await endOf(site, uri)).state, "Finished");
  assert.equal(await outputOf(site, uri), "one\n");
  assert.deepEqual(await (await brokerOf(t, beta)).count({ owner: "peer:alpha@beta" }), { finished: 1 });

  const stranger = await siteOf(delta);
  assert.equal((await stranger.status([uri])).size, 0);
  await assert.rejects(stranger.read(uri, "out"), { code: "not-found" });
  assert.equal((await stranger.clean([uri])).get(uri).code, "not-found");
  assert.deepEqual(await (await siteOf(alpha, "bob")).list(), []);
});

test("jobs past the quota wait their turn, and the provider places those sent to its summary", async (t) => {
  const { alpha } = await provider(t, { quota: { jobs: 2 } }, { detail: "summary" });
  const broker = await brokerOf(t, alpha);
  const tasks = await broker.submit(Array(3).fill(shellJob("echo $ARCBROKER_SITE", { cores: 2 })), {
    hold: true,
    policy: "Null",
  });
  assert.deepEqual(tasks.map(({ state }) => state).sort(), ["held", "queued", "queued"]);
  for (const { id, state, attempts } of await broker.wait(tasks.map(({ id }) => id))) {
    assert.deepEqual([state, attempts.map(({ site, queue }) => `${site}/${queue}`)], ["finished", ["beta/all"]]);
    assert.equal((await (await broker.read(id, "out")).toArray()).join(""), "two\n");
  }
  const { peers } = JSON.parse((await alpha.run("arcbroker", "peers", "--connect", "--json")).stdout);
  assert.deepEqual([peers[0].gets.jobs, peers[0].provider.jobCount], [2, 0]);
  assert.ok(peers[0].provider.meanTurnaroundSeconds > 0);
});

test("a provider tells its consumer of a job's end, which nobody asks after", async (t) => {
  const { alpha, beta } = await createBrokers(t, ["alpha", "beta"]);
  link(alpha, beta);
  offerLocal(beta, { box: 1 });
  alpha.settings.tracking.interval = "1h";
  // A local site needs no proxy, so the lack of one stops nothing.
  beta.env.X509_USER_PROXY = join(beta.home, "missing");
  await beta.serve();
  await alpha.serve();
  const broker = await brokerOf(t, alpha);
  const [{ id }] = await broker.submit([shellJob("sleep 1")]);
  await eventually(async () => (await broker.tasks({ refs: [id] }))[0].state === "finished");
});

test("a monitor's metrics count the tasks that are run for peers", async (t) => {
  const { beta, site } = await provider(t);
  const job = shellJob("true");
  const [{ uri }] = await site.create([{ job, marker: "a" }]);
  await site.release(uri, job);
  await endOf(site, uri);
  const metrics = await metricsOf(beta);
  assert.match(metrics, /^arcbroker_tasks{state="finished"} 1$/m);
  assert.match(metrics, /^arcbroker_task_transitions_total{state="finished"} 1$/m);
});

test("a peer that asks too often is slowed down, and loses nothing", async (t) => {
  const { beta, create } = await provider(t, {}, {}, { requestsPerSecond: 2 });
  const failures = await Promise.all(Array.from({ length: 26 }, () => create(shellJob("true"))));
  assert.deepEqual(failures.filter(Boolean), []);
  assert.ok(await hasRefusedAsBusy(beta));
});

test("a peer's transfers past its share wait their turn", async (t) => {
  const { beta, client, create } = await provider(t, {}, {}, { maxStreams: 1 });
  await create(shellJob("true", { inputs: [localInput("in", "in", { sizeBytes: 2 })] }), { id: "a" });
  const slow = new PassThrough();
  function open() {
    const content = new PassThrough();
    content.write("a");
    slow.on("end", () => content.end("b"));
    return slow.readableEnded ? "ab" : content;
  }
  const body = { digest: hash("sha256", "ab"), type: "application/octet-stream", open };
  const uploads = [1, 2].map(() => client.request({ method: "PUT", path: "/peer/jobs/a/inputs/0", body }));
  await eventually(() => hasRefusedAsBusy(beta));
  slow.end().resume();
  for (const reply of await Promise.all(uploads)) await reply.discard();
});
