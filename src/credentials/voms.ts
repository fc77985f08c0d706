import type { EpochSeconds } from "../model/time.ts";
import { type Chain, fieldsOf } from "./certificate.ts";
import { childAt, childrenOf, type Der, der, derOid, readTime, TAG } from "./der.ts";

const ATTRIBUTE_CERTIFICATES = derOid("1.3.6.1.4.1.8005.100.100.5");
const FQAN_ATTRIBUTE = derOid("1.3.6.1.4.1.8005.100.100.4");

/** The positions of fields in an attribute certificate (RFC 5755, section 4.1). */
const VALIDITY = 5;
const ATTRIBUTES = 6;

export interface Membership {
  readonly vo: string;
  /** Groups and roles, such as `/atlas/Role=production`. */
  readonly fqans: readonly string[];
  readonly expiresAt: EpochSeconds;
}

/** What the newest VOMS extension in the chain claims. Checking its signature is the sites' business. */
export function membershipsOf(chain: Chain): Membership[] {
  for (const certificate of chain) {
    const extension = fieldsOf(certificate).extension(ATTRIBUTE_CERTIFICATES);
    if (extension) return [...childrenOf(extension)].flatMap((list) => [...childrenOf(list)].flatMap(readMembership));
  }
  return [];
}

/** The extension in which a proxy carries attribute certificates. */
export function vomsExtension(attributeCertificates: readonly Buffer[]): Buffer {
  const value = der(TAG.sequence, der(TAG.sequence, ...attributeCertificates));
  return der(TAG.sequence, ATTRIBUTE_CERTIFICATES, der(TAG.octetString, value));
}

export function readMembership(attributeCertificate: Der): Membership[] {
  const body = childAt(attributeCertificate, 0);
  return [...childrenOf(childAt(body, ATTRIBUTES))]
    .filter((attribute) => childAt(attribute, 0).encoded.equals(FQAN_ATTRIBUTE))
    .flatMap((attribute) => [...childrenOf(childAt(attribute, 1, 0))])
    .filter(({ tag }) => tag === TAG.sequence)
    .flatMap((values) => {
      const fqans = [...childrenOf(values)].map(({ content }) => content.toString());
      const vo = fqans[0]?.split("/")[1];
      return vo ? [{ vo, fqans, expiresAt: readTime(childAt(body, VALIDITY, 1)) }] : [];
    });
}
