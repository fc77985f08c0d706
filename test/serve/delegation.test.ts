import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { connectBroker, createJob } from "../../dist/index.js";
import { readChain } from "../../src/credentials/certificate.ts";
import { identityOf } from "../../src/credentials/identity.ts";
import { signDelegation } from "../../src/credentials/sign.ts";
import { MINUTE, systemClock } from "../../src/model/time.ts";
import { openDelegations } from "../../src/serve/accounts/delegations.ts";
import { temporaryFolder } from "../support/files.ts";
import { tokenWith } from "../support/pki.ts";
import { needsPrograms } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { startService } from "../support/service.ts";

/** Ann's broker, and all that passes between it and the service. */
async function overheard(t, service, environment = {}) {
  const heard = { wire: "", warnings: [] };
  const relay = createServer((near) => {
    const far = connect(Number(new URL(service.url).port), "127.0.0.1");
    near.pipe(far).pipe(near);
    for (const end of [near, far]) {
      end.on("data", (chunk) => {
        heard.wire += chunk;
      });
      end.on("error", () => {});
    }
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.after(() => relay.close());
  const home = temporaryFolder(t);
  const broker = await connectBroker({
    url: `http://127.0.0.1:${relay.address().port}`,
    token: service.users.ann.token,
    environment: { HOME: home, TMPDIR: home, ...environment },
    onEvent: ({ warning }) => warning && heard.warnings.push(warning.message),
  });
  t.after(() => broker.close());
  return { broker, heard };
}

test("a proxy reaches the service, and from there a site, without any key", async (t) => {
  const site = await startScriptedArex(t);
  const { credentials, environment } = scriptedUser(t);
  const service = await startService(t, {
    settings: { service: { sites: [site.endpoint] } },
    environment: { X509_CERT_DIR: environment.X509_CERT_DIR },
    users: ["ann"],
  });
  const { broker, heard } = await overheard(t, service, environment);
  const inputs = [{ name: "in", source: { kind: "remote", url: "https://storage.invalid/in" } }];
  await broker.submit([createJob({ executable: "/bin/true", inputs })], { hold: false });

  assert.match(heard.wire, /BEGIN CERTIFICATE-/);
  assert.doesNotMatch(heard.wire, /PRIVATE KEY/);
  assert.deepEqual((await service.users.ann.get("/account")).identity, identityOf(credentials));
  const [{ owner, credential }] = site.delegations.values();
  const [atSite, atService, own] = readChain(credential);
  assert.equal(owner, "/O=Test/CN=Ann Lee");
  assert.ok(atSite.verify(atService.publicKey) && atService.verify(own.publicKey));
  assert.equal(own.fingerprint, readChain(credentials.proxy)[0].fingerprint);

  const later = await overheard(t, service, environment);
  await later.broker.count();
  assert.doesNotMatch(later.heard.wire, /credentials/);
});

test("a user has one waiting key, which is nobody else's, and which lapses", async (t) => {
  let time = systemClock();
  const delegations = openDelegations(temporaryFolder(t), () => time);
  const { proxy } = scriptedUser(t).credentials;
  const refusal = { code: "invalid-input", message: /answers no request/ };
  const [first, second, bobs] = await Promise.all(["ann", "ann", "bob"].map(delegations.requestFor));
  assert.deepEqual([second === first, bobs === first], [true, false]);

  const answer = { proxy: signDelegation(first, proxy, time) };
  await assert.rejects(delegations.keep("bob", answer), refusal);
  await Promise.all([delegations.keep("ann", answer), delegations.keep("ann", answer)]);
  time += 11 * MINUTE;
  await assert.rejects(delegations.keep("ann", answer), refusal);
  assert.ok(await delegations.of("ann"));

  const renewed = await delegations.requestFor("ann");
  assert.notEqual(renewed, first);
  await delegations.withdraw("ann");
  await assert.rejects(delegations.keep("ann", { proxy: signDelegation(renewed, proxy, time) }), refusal);
});

test("with proxies that other programs make", needsPrograms("openssl", "voms-proxy-fake"), async (t) => {
  const folder = temporaryFolder(t, { conf: "keyUsage = critical,digitalSignature,keyEncipherment" });
  const sh = (script) => execSync(`umask 077; ${script}`, { cwd: folder, stdio: "pipe" }).toString();
  const read = (name) => readFileSync(join(folder, name), "utf8");
  sh(`openssl req -x509 -nodes -newkey rsa:2048 -keyout ca.key -subj /CN=CA -out ca.pem &&
    openssl req -new -nodes -newkey rsa:2048 -keyout user.key -subj /CN=Ann |
    openssl x509 -req -CA ca.pem -CAkey ca.key -days 2 -extfile conf -out user.pem &&
    mkdir trusted && cp ca.pem trusted && openssl rehash trusted`);
  function vomsProxy(pathLength) {
    sh(`RANDFILE=random voms-proxy-fake -q -rfc -bits 2048 -certdir trusted -cert user.pem -key user.key \
      -path-length ${pathLength} -hostcert user.pem -hostkey user.key \
      -voms atlas -uri voms.test:15000 -fqan /atlas/Role=production -out proxy`);
    return read("proxy");
  }
  const service = await startService(t, { users: ["ann"] });
  const { ann } = service.users;
  const { broker, heard } = await overheard(t, service);

  await t.test("one that forbids delegation stays at home, and a token goes alone", async () => {
    const proxy = vomsProxy(0);
    await broker.count({ credentials: { proxy } });
    assert.match(heard.warnings.join(), /forbids further delegation/);
    assert.equal((await ann.get("/account")).identity, undefined);
    await broker.count({ credentials: { proxy, token: tokenWith({}) } });
    assert.match((await ann.get("/account")).identity.subject, /issuer.test/);
    assert.doesNotMatch(heard.wire, /PRIVATE KEY/);
  });

  await t.test("the VO survives, and OpenSSL accepts the request and the chain that a site would get", async () => {
    await broker.count({ credentials: { proxy: vomsProxy(2) } });
    const { subject, vos } = (await ann.get("/account")).identity;
    assert.deepEqual([subject, vos], ["/CN=Ann", ["atlas"]]);

    writeFileSync(join(folder, "request"), (await ann.post("/credentials/request", {})).request);
    assert.match(sh("openssl req -verify -noout -in request 2>&1"), /verify OK/);
    const { proxy } = await openDelegations(service.home, systemClock).of("ann");
    const onward = sh("openssl req -new -nodes -newkey rsa:2048 -keyout site.key -subj /CN=site");
    writeFileSync(join(folder, "chain"), signDelegation(onward, proxy, systemClock()));
    assert.equal(sh("openssl verify -allow_proxy_certs -CAfile ca.pem -untrusted chain chain"), "chain: OK\n");
  });
});
