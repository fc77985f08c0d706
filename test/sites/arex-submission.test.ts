import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, test } from "node:test";
import { memoryCache } from "../../src/io/disk/cache.ts";
import { HOUR, systemClock } from "../../src/model/time.ts";
import { parseJobUri, uriKey } from "../../src/sites/uri.ts";
import { temporaryFolder } from "../support/files.ts";
import { proxyOf, tokenWith } from "../support/pki.ts";
import { eventually } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { endOf, localInput, shellJob } from "../support/site-contract.ts";

const PLAIN = shellJob("true");
const STAGED = shellJob("true", { inputs: [{ name: "in", source: { kind: "remote", url: "https://data.test/in" } }] });

const requestsFor = (...jobs) => jobs.map((job) => ({ job, marker: randomUUID() }));
const idOf = ({ uri }) => parseJobUri(uri).id;
const credentialsAt = ({ delegations }) => [...delegations.values()].map(({ credential }) => credential);

async function setUp(t, options) {
  const [arex, user] = [await startScriptedArex(t, options), scriptedUser(t)];
  const connect = (credentials = user.credentials, overrides = {}) => arex.connect({ ...user, credentials }, overrides);
  const delegationRequests = () =>
    arex.requests.filter((line) => line.includes(" delegations")).map((line) => line.replace(/\/\w+/, "/ID"));
  return { arex, user, connect, delegationRequests };
}

describe("submission", { concurrency: true }, () => {
  test("one job takes two requests on one connection, and no delegation", async (t) => {
    const { arex, connect } = await setUp(t);
    const site = connect();
    const [created] = await site.create(requestsFor(PLAIN));
    await site.release(created.uri, PLAIN);
    assert.deepEqual(arex.requests, ["POST jobs?action=new", `PUT jobs/${idOf(created)}/session/.arcbroker-gate`]);
    assert.equal(arex.connections, 1);
    assert.deepEqual(parseJobUri(created.uri), { endpoint: arex.endpoint, id: [...arex.jobs.keys()][0] });
  });

  test("a hundred jobs take one request to create, and few connections to feed", async (t) => {
    const { arex, connect } = await setUp(t);
    const site = connect();
    const created = await site.create(requestsFor(...Array(100).fill(PLAIN)));
    await Promise.all(created.map(({ uri }) => site.release(uri, PLAIN)));
    assert.equal(arex.requests.length, 101);
    assert.ok(arex.connections <= 6);
  });

  test("a refusal inside a successful reply concerns that job alone", async (t) => {
    const { connect } = await setUp(t);
    const results = await connect().create(requestsFor(PLAIN, shellJob("true", { queue: "nosuch" }), PLAIN));
    assert.deepEqual(
      results.map(({ code }) => code),
      [undefined, "refused", undefined],
    );
    assert.match(results[1].message, /queue nosuch/);
  });

  test("after a lost reply the job has not started, and its marker finds it among many", async (t) => {
    const { arex, connect } = await setUp(t);
    const site = connect();
    const earlier = await site.create(requestsFor(...Array(60).fill(PLAIN)));
    await site.kill(earlier.map(({ uri }) => uri));
    const [request] = requestsFor(PLAIN);
    arex.dropReplies(/action=new/);
    await assert.rejects(site.create([request]), { code: "outcome-unknown" });

    const { uri } = (await site.find([request.marker], () => false)).get(request.marker);
    assert.ok(arex.requests.filter((line) => line.endsWith("description")).length < 30);
    assert.equal(arex.runs.size, 0);
    await site.release(uri, PLAIN, { resumed: true });
    await endOf(site, uri);
    assert.deepEqual([...arex.runs], [[request.marker, { started: 1, completed: 1 }]]);
  });

  test("a failed creation says whether the jobs may exist", async (t) => {
    const { arex, connect } = await setUp(t);
    const site = connect();
    for (const [reply, code] of [
      [{ status: 500, reason: "Payload is not recognized" }, "refused"],
      [{ status: 404 }, "refused"],
      [{ status: 500, reason: "User can't be assigned configuration" }, "credentials"],
      [{ status: 504 }, "outcome-unknown"],
      [{ status: 201, body: "<jobs><job>" }, "outcome-unknown"],
      [{ status: 201, body: "" }, "outcome-unknown"],
    ]) {
      arex.failRequests(/action=new/, reply);
      await assert.rejects(site.create(requestsFor(PLAIN)), { code }, JSON.stringify(reply));
    }
    const body = "<jobs><job><status-code>201</status-code><id>../x</id></job></jobs>";
    arex.failRequests(/action=new/, { status: 201, body });
    assert.equal((await site.create(requestsFor(PLAIN)))[0].code, "bad-reply");
    arex.vanish();
    await assert.rejects(connect().create(requestsFor(PLAIN)), { code: "unreachable" });
  });

  test("a resumed release sends only what is incomplete, over a clean file", async (t) => {
    const { arex, connect } = await setUp(t);
    const site = connect();
    const folder = temporaryFolder(t, { a: "first", b: "short" });
    const job = shellJob("true", { inputs: ["a", "b"].map((name) => localInput(`./${name}`, join(folder, name))) });
    const [created] = await site.create(requestsFor(job));
    const held = arex.jobs.get(idOf(created));
    held.files.set("a", Buffer.from("untouched")).set("b", Buffer.from("a longer leftover"));
    held.complete.add("a");
    await site.release(created.uri, job, { resumed: true });
    assert.deepEqual([...held.files].map(String), ["a,untouched", "b,short"]);
  });

  test("transfers are streamed whole, and those that overlap are measured together", async (t) => {
    const { arex, connect } = await setUp(t);
    const transfers = [];
    const site = connect(undefined, {
      onTransfer: (bytes, seconds, direction) => transfers.push([bytes, seconds > 0, direction]),
    });
    const big = randomBytes(3_000_000);
    const folder = temporaryFolder(t, { big, small: "12345" });
    const job = shellJob("true", { inputs: ["big", "small"].map((name) => localInput(name, join(folder, name))) });
    arex.pause();
    const [{ uri }] = await site.create(requestsFor(job));
    await site.release(uri, job);
    assert.ok(big.equals(await buffer(await site.read(uri, "big"))));
    await eventually(() => transfers.length === 2);
    assert.equal(String(await buffer(await site.read(uri, "small"))), "12345");
    assert.deepEqual(transfers, [
      [3_000_005, true, "upload"],
      [3_000_000, true, "download"],
    ]);
  });

  test("a token for another site, or an expired proxy, is explained before any request", async (t) => {
    const { arex, user, connect } = await setUp(t);
    assert.throws(() => connect({ token: tokenWith({ aud: "https://ce.example.org" }) }), {
      code: "credentials",
      message: `the token is meant for https://ce.example.org, so it is not sent to ${arex.host}`,
    });
    let time = systemClock();
    const site = connect(user.credentials, { now: () => time });
    time += 13 * HOUR;
    await assert.rejects(site.list(), { code: "credentials", message: /the proxy expired/ });
    assert.deepEqual(arex.requests, []);
  });
});

describe("delegation", { concurrency: true }, () => {
  test("fifty jobs share one, as does a later invocation, and it is renewed once", async (t) => {
    const { arex, connect, delegationRequests } = await setUp(t);
    const cache = memoryCache();
    const first = await connect(undefined, { cache }).create(requestsFor(...Array(50).fill(STAGED), PLAIN));
    const site = connect(undefined, { cache });
    const [later] = await site.create(requestsFor(STAGED));
    assert.deepEqual(new Set(first.map(({ delegationId }) => delegationId)), new Set([later.delegationId, undefined]));
    assert.equal(arex.jobs.get(idOf(later)).delegationId, later.delegationId);
    assert.equal((await site.renew(first.map(({ uri }) => uri))).size, 0);
    assert.deepEqual(delegationRequests(), [
      "POST delegations?action=new",
      "PUT delegations/ID",
      "POST delegations/ID?action=get",
      "GET delegations",
      "POST delegations/ID?action=renew",
      "PUT delegations/ID",
    ]);
  });

  test("a newer proxy renews it, and another user does not touch it", async (t) => {
    const { arex, user, connect } = await setUp(t);
    const cache = memoryCache();
    const delegate = async (credentials) =>
      (await connect(credentials, { cache }).create(requestsFor(STAGED)))[0].delegationId;
    const id = await delegate(user.credentials);
    const proxy = proxyOf(user, { lifetimeSeconds: 24 * HOUR });
    assert.equal(await delegate({ proxy }), id);
    assert.ok(arex.delegations.get(id).credential.includes(proxy.split("-----")[2]));
    assert.notEqual(await delegate(scriptedUser(t, "Bob").credentials), id);
  });

  test("a 503 is retried, and one that the site has dropped is made again", async (t) => {
    const { arex, connect } = await setUp(t);
    const cache = memoryCache();
    const delegate = async () => (await connect(undefined, { cache }).create(requestsFor(STAGED)))[0].delegationId;
    const id = await delegate();
    arex.failRequests(/delegations/, 503);
    assert.equal(await delegate(), id);
    arex.delegations.clear();
    const replacement = await delegate();
    assert.ok(arex.delegations.get(replacement).credential);
  });

  test("a failure is not remembered, and a clock three minutes off does no harm", async (t) => {
    const { arex, connect } = await setUp(t);
    const site = connect();
    arex.failRequests(/delegations/, 500, 3);
    await assert.rejects(site.create(requestsFor(STAGED)), { code: "refused" });
    arex.clockAheadSeconds = -180;
    assert.ok((await site.create(requestsFor(STAGED)))[0].delegationId);
  });

  test("ARC 7 is given the token once for fifty jobs, and is sent no renewal that would erase it", async (t) => {
    const { arex, connect } = await setUp(t, { version: 7 });
    const token = tokenWith({});
    const site = connect({ token });
    const uris = (await site.create(requestsFor(...Array(50).fill(STAGED)))).map(({ uri }) => uri);
    assert.equal((await site.renew(uris)).get(uris[49]).code, "unsupported");
    assert.deepEqual(credentialsAt(arex), [token]);
  });

  test("a site that can renew a token is given the new one", async (t) => {
    const { arex, connect } = await setUp(t, { version: 7, renewsTokens: true });
    const [{ uri }] = await connect({ token: tokenWith({ jti: "old" }) }).create(requestsFor(STAGED));
    const token = tokenWith({ jti: "new" });
    assert.equal((await connect({ token }).renew([uri])).size, 0);
    assert.deepEqual(credentialsAt(arex), [token]);
  });

  test("a delegation of either kind that has been erased is not used as it is", async (t) => {
    for (const choose of [({ proxy }) => ({ proxy }), () => ({ token: tokenWith({}) })]) {
      const { arex, user, connect } = await setUp(t, { version: 7 });
      const site = connect(choose(user.credentials));
      const delegate = async () => arex.delegations.get((await site.create(requestsFor(STAGED)))[0].delegationId);
      (await delegate()).credential = undefined;
      assert.ok((await delegate()).credential);
    }
  });

  test("the user hears once, before it is sent, of a job that may outlive a token that cannot be renewed", async (t) => {
    const warningsFor = async (job, options) => {
      const { arex, connect } = await setUp(t, { version: 7, ...options });
      const heard = [];
      const warn = ({ code }) => heard.push([code, arex.jobs.size]);
      const site = connect({ token: tokenWith({ exp: systemClock() + 3 * HOUR }) }, { warn });
      await site.create(requestsFor(job));
      await site.create(requestsFor(job));
      return heard;
    };
    const storing = shellJob("true", { outputs: [{ name: "out", destination: { url: "https://data.test/out" } }] });
    assert.deepEqual(await warningsFor(storing), [["token-not-renewable", 0]]);
    assert.deepEqual(await warningsFor({ ...storing, wallSeconds: HOUR }), []);
    assert.deepEqual(await warningsFor(storing, { renewsTokens: true }), []);
    assert.deepEqual(await warningsFor(STAGED), []);
  });

  test("with only a token, ARC 6 takes the jobs that need none and refuses the others", async (t) => {
    const { arex, connect } = await setUp(t);
    const results = await connect({ token: tokenWith({}) }).create(requestsFor(STAGED, PLAIN, STAGED));
    assert.deepEqual(
      results.map(({ code }) => code),
      ["refused", undefined, "refused"],
    );
    assert.match(results[0].message, /cannot take a token as one; use a proxy/);
    assert.deepEqual([...arex.jobs.keys()], [idOf(results[1])]);
  });

  test("each choice gives its kind, or says why it cannot", async (t) => {
    const kindAt = async (version, choose, delegation, job = STAGED) => {
      const { arex, user, connect } = await setUp(t, { version });
      const site = connect(choose({ ...user.credentials, token: tokenWith({}) }), { delegation });
      const [{ delegationId }] = await site.create(requestsFor(job));
      return arex.delegations.get(delegationId)?.type;
    };
    const both = (credentials) => credentials;
    const tokenOnly = ({ token }) => ({ token });
    const wantsProxy = shellJob("true", { runtimeEnvironments: [{ name: "ENV/PROXY", operator: "=" }] });
    assert.deepEqual(
      await Promise.all([
        kindAt(7, both),
        kindAt(6, both),
        kindAt(7, both, "x509", PLAIN),
        kindAt(7, both, "none"),
        kindAt(6, both, undefined, wantsProxy),
      ]),
      ["jwt", "x509", "x509", undefined, "x509"],
    );
    await assert.rejects(kindAt(7, tokenOnly, "x509"), /no proxy to delegate/);
  });
});

test("job URIs lead to endpoints in one spelling", () => {
  assert.deepEqual(parseJobUri("https://CE.example.org/arex/rest/1.1/jobs/0a1b"), {
    endpoint: "https://ce.example.org:443/arex",
    id: "0a1b",
  });
  assert.equal(uriKey("https://ce:443/arex/rest/1.1/jobs/0a1b/"), uriKey("https://ce/arex/rest/1.0/jobs/0a1b"));
  assert.deepEqual(parseJobUri("local://box/a-1"), { endpoint: "local://box", id: "a-1" });
  for (const uri of [
    "gsiftp://ce:2811/jobs/a",
    "local://box/..",
    "local://box/a;b",
    "https://[/rest/1.0/jobs/a",
    "name",
  ]) {
    assert.equal(parseJobUri(uri), undefined, uri);
  }
});
