import assert from "node:assert/strict";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { systemClock } from "../../src/model/time.ts";
import { createAuthenticator } from "../../src/peer/connection/authentication.ts";
import { REPLIES } from "../../src/peer/protocol/messages.ts";
import { createKeyFile } from "../../src/policy/channels/key-file.ts";
import { temporaryFolder } from "../support/files.ts";
import { createBrokers, link } from "../support/peers.ts";
import { createAuthority, issueHost } from "../support/pki.ts";

const beat = async (from, to, now) =>
  (await from.network(now)).peers.get(to.name).client.send({ type: "heartbeat" }, REPLIES.done);
const view = (from, to) => from.sees(to.name, () => true);

async function pair(t, ours, theirs) {
  const { alpha, beta } = await createBrokers(t, ["alpha", "beta"]);
  link(alpha, beta, ours, theirs);
  return { alpha, beta };
}

async function exchangeKeys(first, second) {
  for (const [own, other] of [
    [first, second],
    [second, first],
  ]) {
    own.settings.peering.keyFile = "key";
    other.settings.peers[own.name].publicKey = (await createKeyFile(join(own.home, "key"))).publicKey;
  }
}

test("a provider can open the connection, and both ends hold the agreed terms", async (t) => {
  const { alpha, beta } = await pair(
    t,
    { role: "peer", heartbeat: 50, minHeartbeat: 40 },
    { role: "consumer", quota: { jobs: 7 } },
  );
  await alpha.serve();
  await beat(beta, alpha);
  const [ours, theirs] = [await view(alpha, beta), await view(beta, alpha)];
  assert.deepEqual([ours.state, ours.role, ours.heartbeatSeconds, ours.gets.jobs], ["open", "provider", 40, 7]);
  assert.deepEqual(
    [theirs.state, theirs.role, theirs.heartbeatSeconds, theirs.gives.jobs],
    ["open", "consumer", 40, 7],
  );
});

test("signatures are preferred, over TLS too, and a token serves where only one end has the other's key", async (t) => {
  const { alpha, beta } = await pair(t, {}, { url: undefined });
  await exchangeKeys(alpha, beta);
  const authority = createAuthority();
  const host = issueHost(authority, "127.0.0.1");
  writeFileSync(join(beta.home, "host.pem"), host.pem + host.keyPem, { mode: 0o600 });
  writeFileSync(join(alpha.home, "ca.pem"), authority.pem);
  beta.settings.service.certificate = "host.pem";
  alpha.settings.peers.beta.url = beta.url.replace("http", "https");
  await beta.serve();
  await assert.rejects(beat(alpha, beta), { code: "unreachable", message: /certificate/ });
  alpha.settings.peers.beta.caFile = "ca.pem";
  await beat(alpha, beta);
  assert.equal((await view(alpha, beta)).authentication, "signature");

  await beta.stop();
  beta.settings.peers.alpha.publicKey = undefined;
  await beta.serve();
  await beat(alpha, beta);
  assert.equal((await view(alpha, beta)).authentication, "token");
});

test("a wrong token, an unlisted name and a token that others can read are refused", async (t) => {
  const { alpha, beta } = await pair(t, {}, { url: undefined });
  await beta.serve();
  const refusal = { code: "credentials", message: /lists no peer of that name with that token or key/ };
  alpha.settings.peering.name = "omega";
  await assert.rejects(beat(alpha, beta), refusal);
  alpha.settings.peering.name = "alpha";
  const file = join(alpha.home, "beta.token");
  writeFileSync(file, `\uFEFF${readFileSync(file, "utf8").trim()} \r\n\r\n`);
  await beat(alpha, beta);
  writeFileSync(file, "x".repeat(40));
  await assert.rejects(beat(alpha, beta), refusal);
  chmodSync(file, 0o644);
  await assert.rejects(beat(alpha, beta), { suggestion: /chmod 600/ });
  assert.equal((await fetch(`${beta.url}/peer/jobs/1/log`)).status, 403);
});

test("a signature holds once, for one request, and for five minutes", async (t) => {
  const home = temporaryFolder(t);
  await createKeyFile(join(home, "key"));
  let time = 1e9;
  const authenticator = createAuthenticator({ home, keyFile: "key", publicKey: "key.pub" }, () => time);
  const envelope = { sender: "a", recipient: "b", method: "GET", path: "/x", connection: "c", digest: "d" };
  const sign = async () => new Headers(await authenticator.prove(["signature"], envelope));
  const [headers, late] = [await sign(), await sign()];
  for (const field of Object.keys(envelope)) {
    assert.deepEqual(await authenticator.verify(headers, { ...envelope, [field]: "other" }), []);
  }
  assert.deepEqual(await authenticator.verify(headers, envelope), ["signature"]);
  assert.deepEqual(await authenticator.verify(headers, envelope), []);
  time += 301;
  await assert.rejects(authenticator.verify(late, envelope), { message: /clocks/ });
});

test("roles change only by closing and opening again", async (t) => {
  const { alpha, beta } = await pair(t, { role: "peer" }, { role: "peer", heartbeat: "1h", minHeartbeat: 1 });
  await beta.serve();
  await beta.sees("alpha", ({ reason }) => reason);
  await beat(alpha, beta);
  assert.equal((await view(beta, alpha)).role, "peer");

  alpha.settings.peers.beta.role = "provider";
  await beat(alpha, beta);
  assert.equal((await view(beta, alpha)).role, "consumer");

  // It forgets the connection, and so does not close it.
  alpha.settings.peers.beta.role = "peer";
  (await alpha.network()).peers.get("beta").connection.ended("closed", "");
  await assert.rejects(beat(alpha, beta), { code: "refused", message: /alpha must close the open connection/ });
  assert.deepEqual([(await view(beta, alpha)).state, (await view(beta, alpha)).role], ["open", "consumer"]);
});

test("both ends learn of a refusal, and of an error", async (t) => {
  const { alpha, beta } = await pair(t, {}, { role: "provider", heartbeat: "1h" });
  await beta.serve();
  await beta.sees("alpha", ({ reason }) => reason);
  await assert.rejects(beat(alpha, beta), { code: "refused", message: /each would be the other's consumer/ });
  const { state, reason } = await view(beta, alpha);
  assert.deepEqual([state, reason], ["refused", "each would be the other's consumer"]);
  await (await alpha.network()).peers.get("beta").client.notify("error", "out of disk");
  assert.equal((await view(beta, alpha)).reason, "alpha reports: out of disk");
});

test("missed heartbeats suspend a peer, which reconnects by itself; a shutdown closes", async (t) => {
  const { alpha, beta } = await pair(t, { heartbeat: 0.2, missedHeartbeats: 5 }, { url: undefined, heartbeat: 0.2 });
  await beta.serve();
  await alpha.serve();
  await alpha.sees("beta", ({ state }) => state === "open");
  // Having no address for alpha, it goes without a word.
  await beta.stop();
  await alpha.sees("beta", ({ state, reason }) => state === "suspended" && /cannot connect/.test(reason));
  await beta.serve();
  await alpha.sees("beta", ({ state }) => state === "open");
  assert.equal((await beta.network(() => systemClock() + 60)).peers.get("alpha").connection.state(), "suspended");

  await alpha.stop();
  await beta.sees(
    "alpha",
    ({ state, reason }) => state === "closed" && reason === "closed by alpha: it is shutting down",
  );
});
