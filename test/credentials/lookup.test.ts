import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { identityOf, requireUsableAt } from "../../src/credentials/identity.ts";
import { findCredentials } from "../../src/credentials/lookup.ts";
import { findTrust } from "../../src/credentials/trust.ts";
import { BrokerError } from "../../src/model/errors.ts";
import { HOUR, systemClock } from "../../src/model/time.ts";
import { temporaryFolder } from "../support/files.ts";
import { damaged } from "../support/fuzz.ts";
import { createAuthority, issueUser, pem, proxyOf, tokenWith } from "../support/pki.ts";

const user = issueUser(createAuthority(), "Lee, Ånn + Co");
const now = Math.floor(systemClock());
const proxy = proxyOf(user, { madeAt: now });
const expired = proxyOf(user, { madeAt: now - 14 * HOUR });
const uid = process.getuid();

function secrets(t, files) {
  const folder = temporaryFolder(t, files);
  for (const name of Object.keys(files)) chmodSync(join(folder, name), 0o600);
  return (name = "") => join(folder, name);
}

test("the proxy comes from the environment, then client.conf, then the temporary folder", async (t) => {
  const [first, second] = [proxyOf(user), proxyOf(user)];
  const path = secrets(t, { first, second, [`x509up_u${uid}`]: proxy });
  const find = async (environment, clientConf) =>
    (await findCredentials({ environment: { TMPDIR: path(), ...environment }, clientConf, authentication: "x509" }))
      .proxy;
  assert.equal(await find({ X509_USER_PROXY: path("first") }, { proxyPath: path("second") }), first);
  assert.equal(await find({ X509_USER_PROXY: "" }, { proxyPath: path("second") }), second);
  assert.equal(await find({}), proxy);
  assert.equal(await find({ TMPDIR: path("empty") }), undefined);
  await assert.rejects(find({ X509_USER_PROXY: path("nothing") }), {
    code: "credentials",
    message: /nothing does not exist/,
  });
});

test("the token comes from the variable, then the named file, then the run-time folder", async (t) => {
  const path = secrets(t, { named: "\uFEFFtwo\r\n\r\n", empty: "\n", [`bt_u${uid}`]: "three\n" });
  const find = async (environment) =>
    (
      await findCredentials({
        environment: { XDG_RUNTIME_DIR: path(), X509_USER_PROXY: path("nothing"), ...environment },
      })
    ).token;
  assert.equal(await find({ BEARER_TOKEN: " one ", BEARER_TOKEN_FILE: path("named") }), "one");
  assert.equal(await find({ BEARER_TOKEN: " ", BEARER_TOKEN_FILE: path("named") }), "two");
  assert.equal(await find({ BEARER_TOKEN_FILE: path("empty") }), "three");
  for (const BEARER_TOKEN of ["Bearer one", '"one"', "one\r\nHost: x"]) {
    await assert.rejects(find({ BEARER_TOKEN }), { message: "BEARER_TOKEN does not hold a bearer token" });
  }
});

test("a choice of authentication leaves the other credential unread", async (t) => {
  const path = secrets(t, { proxy });
  const environment = { X509_USER_PROXY: path("proxy"), BEARER_TOKEN: "one" };
  assert.deepEqual(await findCredentials({ environment }), { proxy, token: "one" });
  assert.deepEqual(await findCredentials({ environment, authentication: "x509" }), { proxy, token: undefined });
  assert.deepEqual(await findCredentials({ environment, authentication: "token" }), { proxy: undefined, token: "one" });
  assert.deepEqual(await findCredentials({ environment, authentication: "none" }), {});
});

test("a proxy that is open to others, or is no proxy, is refused with the remedy", async (t) => {
  const path = secrets(t, {
    open: proxy,
    keyless: user.pem,
    text: "hello",
    windows: `\uFEFF${proxy.replaceAll("\n", "\r\n")}`,
  });
  chmodSync(path("open"), 0o640);
  const find = (name) => findCredentials({ environment: { X509_USER_PROXY: path(name) }, authentication: "x509" });
  await assert.rejects(find("open"), { code: "credentials", suggestion: `run chmod 600 ${path("open")}` });
  await assert.rejects(find("keyless"), /holds no unencrypted key/);
  await assert.rejects(find("text"), /holds no PEM certificate/);
  assert.deepEqual(identityOf(await find("windows")), identityOf({ proxy }));
});

test("the CA directory and the policy follow ARC's order", (t) => {
  const HOME = temporaryFolder(t, { ".globus/certificates/x": "" });
  const directory = (environment, clientConf) =>
    findTrust({ environment: { HOME, ...environment }, clientConf }).directory;
  assert.equal(directory({ X509_CERT_DIR: "/a" }, { caCertificatesDirectory: "/b" }), "/a");
  assert.equal(directory({}, { caCertificatesDirectory: "/b" }), "/b");
  assert.equal(directory({}), join(HOME, ".globus/certificates"));
  const kind = (X509_CERT_POLICY, caUseSystem, chosen) =>
    findTrust({ environment: { HOME, X509_CERT_POLICY }, clientConf: { caUseSystem }, kind: chosen }).kind;
  assert.deepEqual(
    [kind(), kind("system"), kind(undefined, true), kind("grid", true), kind("system", true, "grid")],
    ["grid", "system", "system", "grid", "grid"],
  );
});

test("a proxy's identity is its owner's", () => {
  const identity = {
    subject: "/O=Test/CN=Lee, Ånn + Co",
    authority: "/O=Test/CN=Test CA",
    vos: [],
    expiresAt: now + 12 * HOUR,
  };
  assert.deepEqual(identityOf({ proxy }), identity);
  assert.equal(identityOf({}), undefined);
});

test("a token's VOs come from WLCG groups and AARC entitlements, and it stands in for an expired proxy", () => {
  const token = tokenWith({
    exp: now + HOUR,
    "wlcg.groups": ["/cms", "/cms/prod"],
    eduperson_entitlement: "urn:mace:egi.eu:group:vo.example.org:role=member#aai.egi.eu",
  });
  const identity = { subject: "https://issuer.test/ann", vos: ["cms", "vo.example.org"], expiresAt: now + HOUR };
  assert.deepEqual(identityOf({ token }), identity);
  assert.deepEqual(identityOf({ token, proxy: expired }), identity);
  assert.deepEqual(identityOf({ token: "opaque" }).vos, []);
});

test("what is missing or has expired says how to mend it", () => {
  const at = (credentials) => () => requireUsableAt("ce.example.org", credentials, now);
  assert.throws(at({}), { code: "credentials", suggestion: /arcbroker proxy/ });
  assert.throws(at({ proxy: expired }), { message: /^the proxy expired at 2/, suggestion: /arcbroker proxy/ });
  assert.throws(at({ token: tokenWith({ exp: 60 }) }), { message: "the token expired at 1970-01-01T00:01:00Z" });
  assert.deepEqual(at({ proxy: expired, token: "opaque" })(), { proxy: undefined, token: "opaque" });
});

test("a token is withheld only where all its audiences are other hosts", () => {
  const isSent = (aud) => Boolean(requireUsableAt("ce.example.org", { proxy, token: tokenWith({ aud }) }, now).token);
  const ours = [
    undefined,
    "arc",
    "https://wlcg.cern.ch/jwt/v1/any",
    "CE.example.org:443",
    "https://ce.example.org/arex",
  ];
  for (const aud of [...ours, ["other.example.org", "ce.example.org"]]) assert.ok(isSent(aud), aud);
  for (const aud of ["other.example.org:443", "https://ce.example.org.other.org", ["a.org", "b.org"]])
    assert.ok(!isSent(aud), aud);
});

test("any token, and any damage to a proxy, gives an identity or a BrokerError", () => {
  const claims = fc.dictionary(
    fc.constantFrom("aud", "exp", "sub", "iss", "wlcg.groups", "entitlements"),
    fc.jsonValue(),
  );
  const raw = Buffer.from(proxy.split("-----")[2], "base64");
  const credentials = fc.oneof(
    fc.oneof(claims.map(tokenWith), fc.string({ minLength: 1 })).map((token) => ({ token })),
    damaged(raw).map((bytes) => ({ proxy: pem("CERTIFICATE", bytes) })),
  );
  const property = fc.property(credentials, (given) => {
    try {
      assert.ok(Array.isArray(identityOf(given).vos));
      requireUsableAt("ce.example.org", given, now);
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
