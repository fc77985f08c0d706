import { createPrivateKey, type KeyObject, randomBytes, sign, X509Certificate } from "node:crypto";
import { BrokerError } from "../model/errors.ts";
import { type EpochSeconds, MINUTE } from "../model/time.ts";
import {
  type Chain,
  expiryOf,
  fieldsOf,
  INHERIT_ALL_POLICY,
  LIMITED_POLICY,
  PROXY_INFO,
  proxyPolicyOf,
  readChain,
} from "./certificate.ts";
import { childAt, der, derInteger, derOid, derTime, pemBlocks, readDer, TAG } from "./der.ts";

/** A site whose clock is behind ours would otherwise find a new proxy not yet valid. */
const CLOCK_SKEW_SECONDS = 5 * MINUTE;

const COMMON_NAME = derOid("2.5.4.3");
const KEY_USAGE = derOid("2.5.29.15");
const SIGNATURE_AND_KEY_ENCIPHERMENT = der(TAG.bitString, Buffer.from([5, 0b1010_0000]));
const SIGNATURE_ALGORITHMS = new Map([
  ["rsa", sequence(derOid("1.2.840.113549.1.1.11"), der(TAG.null))],
  ["ec", sequence(derOid("1.2.840.10045.4.3.2"))],
]);

export interface Signer {
  readonly chain: Chain;
  readonly key: KeyObject;
}

/** Answers a certificate request with a proxy that lasts as long as ours, followed by our chain. */
export function signDelegation(requestPem: string, proxy: string, now: EpochSeconds): string {
  const [request] = pemBlocks(requestPem, "CERTIFICATE REQUEST");
  if (!request) throw new BrokerError("bad-reply", "the reply holds no certificate request to delegate to");
  // Only the key is read: A-REX gives its requests a version number that strict parsers refuse.
  const publicKey = childAt(readDer(request), 0, 2).encoded;
  const chain = readChain(proxy);
  return [issueProxy({ chain, key: createPrivateKey(proxy) }, publicKey, now), ...chain].join("");
}

/** An RFC 3820 proxy certificate for a key in SPKI form. It never outlives its signer. */
export function issueProxy(
  { chain, key }: Signer,
  publicKey: Buffer,
  now: EpochSeconds,
  lifetimeSeconds = Number.POSITIVE_INFINITY,
  extensions: readonly Buffer[] = [],
): X509Certificate {
  const issuer = fieldsOf(chain[0]);
  const serial = (randomBytes(8).readBigUInt64BE() >> 2n) + 1n;
  const name = der(TAG.set, sequence(COMMON_NAME, der(TAG.utf8String, Buffer.from(String(serial)))));
  const body = sequence(
    der(TAG.explicit, derInteger(2n)),
    derInteger(serial),
    algorithmOf(key),
    issuer.subject.encoded,
    sequence(
      derTime(Math.max(now - CLOCK_SKEW_SECONDS, issuer.notBefore)),
      derTime(Math.min(now + lifetimeSeconds, expiryOf(chain))),
    ),
    sequence(issuer.subject.content, name),
    publicKey,
    der(
      TAG.explicit + 3,
      sequence(
        criticalExtension(KEY_USAGE, SIGNATURE_AND_KEY_ENCIPHERMENT),
        criticalExtension(PROXY_INFO, sequence(sequence(policyBelow(chain)))),
        ...extensions,
      ),
    ),
  );
  return new X509Certificate(signed(body, key));
}

/** The envelope that certificates and requests share. */
export function signed(body: Buffer, key: KeyObject): Buffer {
  return sequence(body, algorithmOf(key), der(TAG.bitString, Buffer.alloc(1), sign("sha256", body, key)));
}

function algorithmOf({ asymmetricKeyType }: KeyObject): Buffer {
  const algorithm = SIGNATURE_ALGORITHMS.get(asymmetricKeyType ?? "");
  if (algorithm) return algorithm;
  throw new BrokerError("unsupported", `cannot sign a proxy with an ${asymmetricKeyType} key`);
}

function policyBelow(chain: Chain): Buffer {
  const policies = chain.map(proxyPolicyOf);
  if (policies.some((policy, depth) => policy?.pathLength !== undefined && policy.pathLength <= depth)) {
    throw new BrokerError("credentials", "the proxy forbids further delegation", {
      suggestion: "make one without a path length limit",
    });
  }
  return policies.some((policy) => policy?.limited) ? LIMITED_POLICY : INHERIT_ALL_POLICY;
}

function criticalExtension(oid: Buffer, value: Buffer): Buffer {
  return sequence(oid, der(TAG.boolean, Buffer.from([0xff])), der(TAG.octetString, value));
}

function sequence(...parts: readonly Uint8Array[]): Buffer {
  return der(TAG.sequence, ...parts);
}
