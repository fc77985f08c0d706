import { X509Certificate } from "node:crypto";
import { BrokerError, messageOf } from "../model/errors.ts";
import type { EpochSeconds } from "../model/time.ts";
import { childAt, childrenOf, type Der, derOid, pemBlocks, readDer, readTime, required, TAG } from "./der.ts";

export const PROXY_INFO = derOid("1.3.6.1.5.5.7.1.14");
export const INHERIT_ALL_POLICY = derOid("1.3.6.1.5.5.7.21.1");
export const LIMITED_POLICY = derOid("1.3.6.1.4.1.3536.1.1.1.9");

export interface CertificateFields {
  readonly serial: Der;
  readonly issuer: Der;
  readonly subject: Der;
  readonly notBefore: EpochSeconds;
  readonly notAfter: EpochSeconds;
  extension(oid: Buffer): Der | undefined;
}

/** Leaf first, and never empty. */
export type Chain = readonly [X509Certificate, ...X509Certificate[]];

/** The certificates in a PEM text. `name` is for messages. */
export function readChain(pem: string, name = "the proxy"): Chain {
  const [leaf, ...issuers] = pemBlocks(pem, "CERTIFICATE").map((block) => {
    try {
      return new X509Certificate(block);
    } catch (cause) {
      throw new BrokerError("credentials", `${name} holds a damaged certificate: ${messageOf(cause)}`, { cause });
    }
  });
  if (!leaf) throw new BrokerError("credentials", `${name} holds no PEM certificate`);
  return [leaf, ...issuers];
}

export function fieldsOf({ raw }: { readonly raw: Buffer }): CertificateFields {
  const fields = [...childrenOf(childAt(readDer(raw), 0))];
  // Version 1 certificates have no version field.
  const [serial, , issuer, validity, subject] = fields[0]?.tag === TAG.explicit ? fields.slice(1) : fields;
  const extensions = fields.find(({ tag }) => tag === TAG.explicit + 3);
  return {
    serial: required(serial),
    issuer: required(issuer),
    subject: required(subject),
    notBefore: readTime(childAt(required(validity), 0)),
    notAfter: readTime(childAt(required(validity), 1)),
    extension(oid) {
      for (const extension of extensions ? childrenOf(childAt(extensions, 0)) : []) {
        const parts = [...childrenOf(extension)];
        if (parts[0]?.encoded.equals(oid)) return readDer(required(parts.at(-1)).content);
      }
      return undefined;
    },
  };
}

export interface ProxyPolicy {
  readonly limited: boolean;
  /** How many more proxies may follow this one. */
  readonly pathLength?: number;
}

/** Absent for anything but an RFC 3820 proxy. */
export function proxyPolicyOf(certificate: X509Certificate): ProxyPolicy | undefined {
  const info = fieldsOf(certificate).extension(PROXY_INFO);
  if (!info) return undefined;
  const parts = [...childrenOf(info)];
  const [first] = parts;
  return {
    limited: childAt(required(parts.at(-1)), 0).encoded.equals(LIMITED_POLICY),
    pathLength: first?.tag === TAG.integer ? Number.parseInt(first.content.toString("hex"), 16) : undefined,
  };
}

/** When the first certificate of the chain expires. */
export function expiryOf(chain: Chain): EpochSeconds {
  return Math.min(...chain.map((certificate) => fieldsOf(certificate).notAfter));
}

/** A name as node:crypto prints it, in the form that grids use: `/DC=org/CN=Ann Lee`. */
export function gridName(printed: string | undefined): string {
  return (printed ?? "")
    .split("\n")
    .map((part) => `/${part.replace(/\\(.)/g, "$1")}`)
    .join("");
}
