import { generateKeyPair } from "node:crypto";
import { rm } from "node:fs/promises";
import { promisify } from "node:util";
import { readFileBytes, unlessMissing, writeFileAtomically } from "../io/disk/files.ts";
import { BrokerError, messageOf } from "../model/errors.ts";
import { formatDuration } from "../model/format.ts";
import type { EpochSeconds } from "../model/time.ts";
import { expiryOf, fieldsOf, gridName, proxyPolicyOf, readChain } from "./certificate.ts";
import { pemBlocks } from "./der.ts";
import { identityOf, MAKE_A_PROXY } from "./identity.ts";
import { readProxy } from "./lookup.ts";
import { MAX_CREDENTIAL_BYTES } from "./secrets.ts";
import { issueProxy, type Signer } from "./sign.ts";
import { type Membership, membershipsOf, vomsExtension } from "./voms.ts";

export interface ProxyOptions {
  readonly path: string;
  readonly lifetimeSeconds: number;
  readonly keyBits: number;
  /** Gets VOMS attribute certificates, by showing a plain proxy. */
  readonly attributesFor?: (proxy: string) => Promise<readonly Buffer[]>;
}

export interface ProxyDescription {
  readonly path: string;
  readonly subject: string;
  readonly issuer: string;
  /** The subject of the user's own certificate. */
  readonly identity?: string;
  readonly limited: boolean;
  readonly keyBits?: number;
  readonly expiresAt: EpochSeconds;
  readonly secondsLeft: number;
  readonly memberships: readonly Membership[];
}

/** In ARC's layout: certificate, key, chain. */
export function proxyText({ chain: [certificate, ...issuers], key }: Signer): string {
  return [certificate, key.export({ type: "pkcs8", format: "pem" }), ...issuers].join("");
}

/** Writes an RFC 3820 proxy. On any failure, the old one stays. */
export async function writeProxy(signer: Signer, options: ProxyOptions, now: EpochSeconds): Promise<void> {
  const { path, lifetimeSeconds, keyBits, attributesFor } = options;
  if (!(lifetimeSeconds >= 1)) throw new BrokerError("invalid-input", "a proxy must last at least a second");
  requireValid(signer, now);
  await requireProxyOrNothing(path);
  const { publicKey, privateKey } = await promisify(generateKeyPair)("rsa", { modulusLength: keyBits });
  const proxyWith = (...extensions: Buffer[]): string => {
    const spki = publicKey.export({ type: "spki", format: "der" });
    const certificate = issueProxy(signer, spki, now, lifetimeSeconds, extensions);
    return proxyText({ chain: [certificate, ...signer.chain], key: privateKey });
  };
  const text = attributesFor ? proxyWith(vomsExtension(await attributesFor(proxyWith()))) : proxyWith();
  await writeFileAtomically(path, text).catch((cause) => {
    throw new BrokerError("credentials", `cannot write ${path}: ${messageOf(cause)}`, { cause });
  });
}

export async function describeProxy(path: string, now: EpochSeconds): Promise<ProxyDescription> {
  const proxy = await unlessMissing(readProxy(path));
  if (!proxy) throw new BrokerError("credentials", `there is no proxy at ${path}`, { suggestion: MAKE_A_PROXY });
  const chain = readChain(proxy, path);
  const [leaf] = chain;
  return {
    path,
    subject: gridName(leaf.subject),
    issuer: gridName(leaf.issuer),
    identity: identityOf({ proxy }, now)?.subject,
    limited: chain.some((certificate) => proxyPolicyOf(certificate)?.limited),
    keyBits: leaf.publicKey.asymmetricKeyDetails?.modulusLength,
    expiresAt: expiryOf(chain),
    secondsLeft: Math.max(0, Math.floor(expiryOf(chain) - now)),
    memberships: membershipsOf(chain),
  };
}

export async function removeProxy(path: string): Promise<void> {
  await requireProxyOrNothing(path);
  await rm(path, { force: true });
}

/** X509_USER_PROXY is sometimes pointed at the user's own certificate and key, whose loss could not be undone. */
async function requireProxyOrNothing(path: string): Promise<void> {
  const text = (await unlessMissing(readFileBytes(path, MAX_CREDENTIAL_BYTES)))?.toString();
  if (!text || (pemBlocks(text, "CERTIFICATE").length > 0 && proxyPolicyOf(readChain(text, path)[0]))) return;
  throw new BrokerError("conflict", `${path} holds something other than a proxy, and is left as it is`, {
    suggestion: "choose another file with -P",
  });
}

function requireValid({ chain }: Signer, now: EpochSeconds): void {
  const name = `the certificate of ${gridName(chain[0].subject)}`;
  const { notBefore } = fieldsOf(chain[0]);
  if (expiryOf(chain) <= now) {
    throw new BrokerError("credentials", `${name} expired ${formatDuration(now - expiryOf(chain))} ago`, {
      suggestion: "ask your certificate authority for a new one",
    });
  }
  if (notBefore > now) {
    throw new BrokerError("credentials", `${name} becomes valid only in ${formatDuration(notBefore - now)}`, {
      suggestion: "check this machine's clock",
    });
  }
}
