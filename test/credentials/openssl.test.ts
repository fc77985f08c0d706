import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import fc from "fast-check";
import { pemBlocks } from "../../src/credentials/der.ts";
import { createGridClient } from "../../src/credentials/grid-client.ts";
import { identityOf } from "../../src/credentials/identity.ts";
import { signDelegation } from "../../src/credentials/sign.ts";
import { HOUR, systemClock } from "../../src/model/time.ts";
import { temporaryFolder } from "../support/files.ts";
import { damaged, survives } from "../support/fuzz.ts";
import { pem } from "../support/pki.ts";
import { commandPath, needsPrograms, run, runCommand } from "../support/programs.ts";

const PASS_PHRASE = "sécret phrase";
const CONFIGURATION = `[ca]
default_ca = test
[test]
database = index
certificate = ca.pem
private_key = ca.key
default_md = sha256
default_crl_days = 2
[limited]
proxyCertInfo = critical,language:1.3.6.1.4.1.3536.1.1.1.9
[last]
proxyCertInfo = critical,language:id-ppl-inheritAll,pathlen:0
[host]
subjectAltName = IP:127.0.0.1
[user]
keyUsage = critical,digitalSignature,keyEncipherment`;

describe("with certificates that OpenSSL makes and checks", needsPrograms("openssl"), () => {
  const folder = temporaryFolder({ after }, { conf: CONFIGURATION, index: "" });
  const path = (name) => join(folder, name);
  const read = (...names) => names.map((name) => readFileSync(path(name), "utf8")).join("");
  const sh = (script) =>
    execSync(script, { cwd: folder, stdio: "pipe", env: { ...process.env, PASS_PHRASE } }).toString();
  const issue = (name, subject, issuer, section, key = "ec -pkeyopt ec_paramgen_curve:P-256") =>
    sh(`openssl req -new -utf8 -nodes -newkey ${key} -keyout ${name}.key -subj '${subject}' -out ${name}.csr &&
      openssl x509 -req -in ${name}.csr -CA ${issuer}.pem -CAkey ${issuer}.key -days 2 -extfile conf -extensions ${section} -out ${name}.pem`);
  const verify = (name) => sh(`openssl verify -allow_proxy_certs -CAfile ca.pem -untrusted ${name} ${name}`);
  const env = { HOME: folder, X509_USER_CERT: "", X509_USER_KEY: "", X509_USER_PROXY: path("proxy") };
  const proxyCommand = (args, input = `${PASS_PHRASE}\r\n`) =>
    runCommand("arcbroker", ["proxy", ...args], { env, input, cwd: folder });
  const USER = "/DC=org/CN=Lee, Ånn";

  before(() => {
    sh("openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout ca.key -subj /CN=CA -out ca.pem");
    issue("user", USER, "ca", "user", "rsa:2048");
    issue("host", "/CN=host", "ca", "host");
    sh(`mkdir .globus && cp user.pem .globus/usercert.pem &&
      openssl pkey -in user.key -aes256 -passout env:PASS_PHRASE -out .globus/userkey.pem`);
  });

  test("arcbroker proxy makes, shows and removes a proxy from the encrypted key in ~/.globus", async () => {
    const made = await proxyCommand(["--lifetime", "90 min"]);
    assert.match(made.stdout, new RegExp(`^Your identity: ${USER}\nProxy generation succeeded\n`), made.stderr);
    assert.equal(verify("proxy"), "proxy: OK\n");
    assert.equal(statSync(path("proxy")).mode & 0o777, 0o600);

    const { identity, secondsLeft, keyBits } = JSON.parse((await proxyCommand(["-I", "--json"])).stdout);
    assert.deepEqual([identity, keyBits], [USER, 2048]);
    assert.ok(secondsLeft > HOUR && secondsLeft <= 1.5 * HOUR);
    assert.equal((await proxyCommand(["-r"])).status, 0);
    assert.ok(!existsSync(path("proxy")));
    assert.match((await proxyCommand(["-I"])).stderr, /there is no proxy at/);
  });

  test("it reads modern and legacy .p12 files, and never outlasts the certificate", async () => {
    for (const [name, flags] of [
      ["user", ""],
      ["user", "-legacy"],
      ["host", ""],
    ]) {
      sh(
        `openssl pkcs12 -export ${flags} -in ${name}.pem -inkey ${name}.key -certfile ca.pem -passout env:PASS_PHRASE -out me.p12`,
      );
      const { stdout, stderr } = await proxyCommand(["-C", "me.p12", "--lifetime", "30d", "--json"]);
      assert.match(stderr, /^WARNING: the proxy lasts only .*, as your certificate ends then\n$/);
      assert.equal(JSON.parse(stdout).expiresAt, Date.parse(new X509Certificate(read(`${name}.pem`)).validTo) / 1000);
      assert.equal(verify("proxy"), "proxy: OK\n");
    }
    assert.match((await proxyCommand(["-C", "me.p12"], "wrong\n")).stderr, /the pass phrase is wrong/);
  });

  test("it explains a wrong or missing pass phrase and a wrong key, and overwrites nothing but a proxy", async () => {
    const key = read("user.key");
    const results = await Promise.all([
      proxyCommand([], "wrong\n"),
      proxyCommand([], ""),
      proxyCommand(["-C", "user.pem", "-K", "host.key"]),
      proxyCommand(["-P", "user.key"]),
      proxyCommand(["-P", "user.key", "-r"]),
    ]);
    const messages = [
      /wrong pass phrase/,
      /needs a pass phrase/,
      /is not the key of/,
      /other than a proxy/,
      /other than a proxy/,
    ];
    for (const [index, { status, stderr }] of results.entries())
      assert.ok(status === 1 && messages[index].test(stderr), stderr);
    assert.equal(read("user.key"), key);
  });

  test("it does not echo the pass phrase on a terminal", needsPrograms("script"), async () => {
    const typist = `until grep -qs 'Pass phrase' screen; do sleep 0.1; done; printf '%s\\r' "$PASS_PHRASE"`;
    const terminal = `script -qefc '"$NODE" "$PROGRAM" proxy' screen`;
    const variables = {
      ...env,
      PASS_PHRASE,
      NODE: process.execPath,
      PROGRAM: commandPath("arcbroker"),
      SHELL: "/bin/sh",
    };
    const { stdout } = await run("sh", ["-c", `{ ${typist}; } | ${terminal}`], { cwd: folder, env: variables });
    assert.match(stdout, /Pass phrase for .*userkey.pem: \r?\n.*Your identity/);
  });

  test("a delegation is valid five minutes back, stays limited, and respects a path length", () => {
    issue("limited", `${USER}/CN=1`, "user", "limited");
    issue("last", `${USER}/CN=2`, "user", "last");
    const later = Math.floor(systemClock()) + HOUR;
    const proxy = read("limited.pem", "limited.key", "user.pem");
    const validFrom = new X509Certificate(signDelegation(read("host.csr"), proxy, later)).validFrom;
    assert.equal(Date.parse(validFrom) / 1000, later - 300);

    writeFileSync(path("delegated"), signDelegation(read("host.csr"), proxy, systemClock()));
    assert.equal(verify("delegated"), "delegated: OK\n");
    assert.match(sh("openssl x509 -in delegated -noout -text"), /Policy Language: 1.3.6.1.4.1.3536.1.1.1.9/);
    assert.doesNotMatch(read("delegated"), /PRIVATE KEY/);
    const last = read("last.pem", "last.key", "user.pem");
    assert.throws(() => signDelegation(read("host.csr"), last, later), /forbids further delegation/);
  });

  test("a host works until OpenSSL revokes it", async (t) => {
    const server = createServer({ cert: read("host.pem"), key: read("host.key") }, (_, response) => response.end());
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    const ask = () => {
      sh(
        "mkdir -p trusted && cp ca.pem trusted && openssl ca -config conf -gencrl -out trusted/ca.crl && openssl rehash trusted",
      );
      const client = createGridClient({ credentials: {}, trust: { kind: "grid", directory: path("trusted") } });
      return client.request(`https://127.0.0.1:${server.address().port}/`);
    };
    assert.equal((await ask()).status, 200);
    sh("openssl ca -config conf -revoke host.pem");
    await assert.rejects(ask(), /is revoked/);
  });

  test("the VO of a VOMS proxy counts until its attributes expire", needsPrograms("voms-proxy-fake"), () => {
    issue("voms", "/CN=voms", "ca", "host", "rsa:2048");
    sh(`mkdir -p vomsca && cp ca.pem vomsca && openssl rehash vomsca && RANDFILE=random voms-proxy-fake -q -rfc -bits 2048 -certdir vomsca \
      -cert user.pem -key user.key -hostcert voms.pem -hostkey voms.key -hours 12 -vomslife 1 \
      -voms atlas -uri voms.test:15000 -fqan /atlas/Role=production -out voms-proxy`);
    assert.deepEqual(identityOf({ proxy: read("voms-proxy") }).vos, ["atlas"]);
    assert.deepEqual(identityOf({ proxy: read("voms-proxy") }, systemClock() + 2 * HOUR).vos, []);
  });

  test("any damage to that proxy gives an identity or a BrokerError", needsPrograms("voms-proxy-fake"), async () => {
    const [certificate] = pemBlocks(read("voms-proxy"), "CERTIFICATE");
    const isRead = (bytes) => survives(() => identityOf({ proxy: pem("CERTIFICATE", bytes) }));
    await fc.assert(fc.asyncProperty(damaged(certificate), isRead), { seed: 1, numRuns: 1000 });
  });
});
