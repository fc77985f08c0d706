import { createHash, generateKeyPairSync, sign, X509Certificate } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { isIPv4 } from "node:net";
import { join } from "node:path";
import { der, derInteger, derOid, derTime, TAG } from "../../src/credentials/der.ts";
import { issueProxy } from "../../src/credentials/sign.ts";
import { DAY, HOUR, systemClock } from "../../src/model/time.ts";

// Certificates made without OpenSSL's program, which the unit tests do not need. Elliptic keys are made at once.

const sequence = (...parts) => der(TAG.sequence, ...parts);
const TRUE = der(TAG.boolean, Buffer.from([0xff]));
const ECDSA_WITH_SHA256 = sequence(derOid("1.2.840.10045.4.3.2"));
let lastSerial = 1000n;

export function newKeys() {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const keyPem = privateKey.export({ type: "pkcs8", format: "pem" });
  return { key: privateKey, keyPem, spki: publicKey.export({ type: "spki", format: "der" }) };
}

export function pem(label, bytes) {
  return `-----BEGIN ${label}-----\n${bytes.toString("base64").replace(/.{64}(?=.)/g, "$&\n")}\n-----END ${label}-----\n`;
}

function distinguishedName(commonName) {
  const part = (oid, text) => der(TAG.set, sequence(derOid(oid), der(TAG.utf8String, Buffer.from(text))));
  return sequence(part("2.5.4.10", "Test"), part("2.5.4.3", commonName));
}

function signed(body, key) {
  return sequence(body, ECDSA_WITH_SHA256, der(TAG.bitString, Buffer.alloc(1), sign("sha256", body, key)));
}

function issue(commonName, issuer, extension) {
  const own = { ...newKeys(), name: distinguishedName(commonName), serial: ++lastSerial };
  const { name, key } = issuer ?? own;
  const validity = sequence(derTime(systemClock() - 30 * DAY), derTime(systemClock() + 30 * DAY));
  const fields = [derInteger(own.serial), ECDSA_WITH_SHA256, name, validity, own.name, own.spki];
  const body = sequence(der(TAG.explicit, derInteger(2n)), ...fields, der(TAG.explicit + 3, sequence(extension)));
  const certificate = new X509Certificate(signed(body, key));
  return { ...own, certificate, pem: certificate.toString() };
}

function basicConstraints(...fields) {
  return sequence(derOid("2.5.29.19"), TRUE, der(TAG.octetString, sequence(...fields)));
}

/** A root, or with `parent` an intermediate. Its name is `/O=Test/CN=NAME`. */
export function createAuthority(name = "Test CA", parent = undefined) {
  return issue(name, parent, basicConstraints(TRUE));
}

export function issueHost(authority, host) {
  const name = isIPv4(host) ? der(0x87, Buffer.from(host.split(".").map(Number))) : der(0x82, Buffer.from(host));
  return issue(host, authority, sequence(derOid("2.5.29.17"), der(TAG.octetString, sequence(name))));
}

export function issueUser(authority, name = "Ann Lee") {
  return issue(name, authority, basicConstraints());
}

/** The text of a proxy file. */
export function proxyOf(user, { madeAt = systemClock(), lifetimeSeconds = 12 * HOUR } = {}) {
  const { spki, keyPem } = newKeys();
  return `${issueProxy({ chain: [user.certificate], key: user.key }, spki, madeAt, lifetimeSeconds)}${keyPem}${user.pem}`;
}

export function revocationList(authority, serials, nextUpdate = systemClock() + DAY) {
  const issuedAt = derTime(nextUpdate - 7 * DAY);
  const entries = serials.map((serial) => sequence(derInteger(serial), issuedAt));
  const fields = [derInteger(1n), ECDSA_WITH_SHA256, authority.name, issuedAt, derTime(nextUpdate)];
  const body = sequence(...fields, ...(entries.length > 0 ? [sequence(Buffer.concat(entries))] : []));
  return pem("X509 CRL", signed(body, authority.key));
}

/** Files an authority, and its revocation list if given, in a CA directory. */
export function installAuthority(directory, authority, list = undefined) {
  const path = join(directory, createHash("sha1").update(authority.name).digest("hex").slice(0, 8));
  mkdirSync(directory, { recursive: true });
  writeFileSync(`${path}.0`, authority.pem);
  if (list) writeFileSync(`${path}.r0`, list);
}

/** A JWT whose signature is nonsense, which a client cannot tell. */
export function tokenWith(claims) {
  const parts = [{ alg: "ES256" }, { iss: "https://issuer.test", sub: "ann", ...claims }, "signature"];
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
}
