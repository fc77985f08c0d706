import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { createGridClient } from "../../src/credentials/grid-client.ts";
import { DAY, HOUR, systemClock } from "../../src/model/time.ts";
import { temporaryFolder } from "../support/files.ts";
import {
  createAuthority,
  installAuthority,
  issueHost,
  issueUser,
  proxyOf,
  revocationList,
  tokenWith,
} from "../support/pki.ts";
import { serveOnLoopback } from "../support/web-server.ts";

const root = createAuthority("Root");
const intermediate = createAuthority("Intermediate", root);
const host = issueHost(intermediate, "127.0.0.1");

/** Answers with what the client showed of itself. */
async function startSite(t, { pem, keyPem } = host) {
  const server = createServer({ cert: pem, key: keyPem, requestCert: true, rejectUnauthorized: false });
  const site = { requests: 0 };
  server.on("request", ({ headers, socket }, response) => {
    site.requests++;
    const shown = socket.getPeerCertificate(true);
    response.end(JSON.stringify({ authorization: headers.authorization, owner: shown.issuerCertificate?.subject.CN }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return Object.assign(site, { url: `https://127.0.0.1:${server.address().port}/` });
}

function trusting(t, { rootList, intermediateList } = {}) {
  const directory = temporaryFolder(t);
  installAuthority(directory, root, rootList);
  installAuthority(directory, intermediate, intermediateList);
  return { kind: "grid", directory };
}

async function ask({ url }, trust, credentials = {}, warn = undefined) {
  return JSON.parse(await (await createGridClient({ credentials, trust, warn }).request(url)).bytes(1000));
}

test("authorities without a revocation list work, among many others and dangling links", async (t) => {
  const trust = trusting(t, { rootList: revocationList(root, []) });
  for (let index = 0; index < 120; index++)
    installAuthority(trust.directory, createAuthority(`CA ${index}`), "never read");
  symlinkSync("removed.pem", join(trust.directory, "01234567.0"));
  assert.deepEqual(await ask(await startSite(t), trust), {});
});

test("a revoked host, or a host of a revoked authority, hears nothing from us, however often we try", async (t) => {
  const site = await startSite(t);
  const others = Array.from({ length: 5000 }, (_, index) => BigInt(1e6 + index));
  for (const lists of [
    { intermediateList: revocationList(intermediate, [...others, host.serial]) },
    { rootList: revocationList(root, [intermediate.serial]) },
  ]) {
    const client = createGridClient({ credentials: { token: "secret" }, trust: trusting(t, lists) });
    for (const _ of [1, 2])
      await assert.rejects(client.request(site.url), { code: "unreachable", message: /is revoked/ });
  }
  assert.equal(site.requests, 0);
  await ask(
    site,
    trusting(t, {
      intermediateList: revocationList(intermediate, others),
      rootList: revocationList(root, [host.serial]),
    }),
  );
});

test("an expired or damaged revocation list stops the connection and names the remedy", async (t) => {
  const site = await startSite(t);
  const old = revocationList(intermediate, [], systemClock() - 2 * DAY);
  const failure = { code: "credentials", suggestion: "run fetch-crl" };
  await assert.rejects(ask(site, trusting(t, { intermediateList: old })), { ...failure, message: /expired 2 d ago/ });
  await assert.rejects(ask(site, trusting(t, { intermediateList: old.slice(0, 99) })), {
    ...failure,
    message: /damaged/,
  });
});

test("an expired list is replaced by one from the authority, if that has signed it", async (t) => {
  const site = await startSite(t);
  let [served, fetches] = ["", 0];
  const url = await serveOnLoopback(t, (_, response) => response.end(served, () => fetches++));
  const expired = (authority) => revocationList(authority, [], systemClock() - DAY);
  const trust = {
    ...trusting(t, { intermediateList: expired(intermediate) }),
    fetchedLists: join(temporaryFolder(t), "lists"),
  };
  await assert.rejects(ask(site, trust), /has no .crl_url file/);
  writeFileSync(join(trust.directory, "Intermediate.pem"), intermediate.pem);
  writeFileSync(join(trust.directory, "Intermediate.crl_url"), `# mirrors\r\n${url}/list.crl\r\n`);

  const refusals = [
    [revocationList(createAuthority("Intermediate", root), []), /not signed by the authority/],
    [expired(intermediate), /has expired too/],
    ["<html>", /is damaged/],
  ];
  for (const [list, message] of refusals) {
    served = list;
    await assert.rejects(ask(site, trust), message);
  }
  assert.deepEqual([site.requests, existsSync(trust.fetchedLists)], [0, false]);

  [served, fetches] = [revocationList(intermediate, []), 0];
  for (const _ of [1, 2]) await ask(site, trust);
  assert.deepEqual([site.requests, fetches], [2, 1]);

  served = revocationList(intermediate, [BigInt(`0x${new X509Certificate(host.pem).serialNumber}`)]);
  await assert.rejects(ask(site, { ...trust, fetchedLists: temporaryFolder(t) }), /is revoked/);
});

test("a long-lived client picks up a refreshed list", async (t) => {
  const site = await startSite(t);
  let time = systemClock();
  const trust = trusting(t, { intermediateList: revocationList(intermediate, [], time - DAY) });
  const client = createGridClient({ credentials: {}, trust, now: () => time });
  await assert.rejects(client.request(site.url), /expired/);
  installAuthority(trust.directory, intermediate, revocationList(intermediate, []));
  time += HOUR;
  assert.equal((await client.request(site.url)).status, 200);
});

test("an unknown authority, another host's name or an empty directory is refused, unless the user insists", async (t) => {
  const stranger = await startSite(t, issueHost(createAuthority("Other"), "127.0.0.1"));
  await assert.rejects(ask(stranger, trusting(t)), { message: /from no authority in/, suggestion: /X509_CERT_DIR/ });
  await assert.rejects(ask(stranger, { kind: "system" }), { suggestion: "use --gridca" });
  await assert.rejects(ask(stranger, { kind: "grid", directory: temporaryFolder(t) }), /holds no CA certificate/);
  await assert.rejects(ask(await startSite(t, issueHost(intermediate, "ce.example.org")), trusting(t)), /altnames/);
  assert.deepEqual(await ask(stranger, { kind: "insecure" }), {});
});

test("a site sees the proxy's whole chain and the token, but nothing expired or meant for another", async (t) => {
  const [site, trust, user] = [await startSite(t), trusting(t), issueUser(root)];
  const [proxy, token] = [proxyOf(user), tokenWith({})];
  assert.deepEqual(await ask(site, trust, { proxy, token }), { authorization: `Bearer ${token}`, owner: "Ann Lee" });
  const expired = proxyOf(user, { madeAt: systemClock() - 13 * HOUR });
  assert.deepEqual(await ask(site, trust, { proxy: expired, token }), { authorization: `Bearer ${token}` });

  const warnings = [];
  const elsewhere = { proxy, token: tokenWith({ aud: "ce.example.org" }) };
  assert.deepEqual(await ask(site, trust, elsewhere, ({ message }) => warnings.push(message)), { owner: "Ann Lee" });
  assert.match(warnings.join(), /meant for ce.example.org, so it is not sent to 127.0.0.1/);
});

test("a proxy whose key is another's is named as the fault", async (t) => {
  const proxy = issueUser(root).pem + issueUser(root).keyPem;
  await assert.rejects(ask(await startSite(t), trusting(t), { proxy }), {
    code: "credentials",
    message: /proxy cannot be used/,
  });
});
