import { hash, verify, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { DetailedPeerCertificate } from "node:tls";
import { BrokerError } from "../model/errors.ts";
import { formatDuration } from "../model/format.ts";
import { type EpochSeconds, MINUTE } from "../model/time.ts";
import { fieldsOf } from "./certificate.ts";
import { childAt, childrenOf, type Der, isTime, pemBlocks, readDer, readTime, required, TAG } from "./der.ts";
import { type Authority, readOrExplain } from "./trust.ts";

export interface RevocationList {
  readonly path: string;
  /** The whole of it, with its signature. */
  readonly signed: Der;
  readonly issuer: Der;
  readonly nextUpdate?: EpochSeconds;
  readonly entries?: Der;
}

export const REFRESH = "run fetch-crl";
/** An agent outlives the lists that it started with. */
const REREAD_SECONDS = MINUTE;
const DIGESTS = ["sha256", "sha384", "sha512", "sha1"];

/** Nothing has been sent, and a newer list would let the connection be made. */
export class ExpiredList extends BrokerError {
  constructor(
    message: string,
    readonly authority: Buffer,
  ) {
    super("credentials", message, { suggestion: REFRESH });
  }
}

/**
 * Checks a verified chain against its authorities' lists, and throws if it must be refused. As in ARC, an authority
 * without a list is accepted; Node's `crl` option would refuse it, and would parse every list in the directory.
 */
export function createRevocationCheck(
  authorities: readonly Authority[],
  fetchedLists?: string,
): (hostname: string, leaf: DetailedPeerCertificate, now: EpochSeconds) => void {
  const byIssuer = new Map<string, { lists: RevocationList[]; readAt: EpochSeconds }>();
  const listsOf = (issuer: DetailedPeerCertificate, now: EpochSeconds): RevocationList[] => {
    const known = byIssuer.get(issuer.fingerprint256);
    if (known && now - known.readAt < REREAD_SECONDS) return known.lists;
    const lists = readListsOf(issuer, authorities);
    byIssuer.set(issuer.fingerprint256, { lists, readAt: now });
    return lists;
  };
  return (hostname, leaf, now) => {
    for (let link = leaf; link.issuerCertificate && link.issuerCertificate !== link; link = link.issuerCertificate) {
      const { serial } = fieldsOf(link);
      const authority = link.issuerCertificate.raw;
      const installed = listsOf(link.issuerCertificate, now);
      const expired = installed.find((list) => hasExpired(list, now));
      const fetched = expired && fetchedLists ? readFetchedList(fetchedLists, authority, now) : [];
      const revoking = [...installed, ...fetched].find((list) => isListed(list, serial));
      if (revoking) {
        throw new BrokerError(
          "unreachable",
          `the certificate of ${hostname}, or of its CA, is revoked in ${revoking.path}`,
        );
      }
      if (!expired || fetched.length > 0) continue;
      const age = formatDuration(now - (expired.nextUpdate ?? now));
      throw new ExpiredList(
        `cannot verify ${hostname}: the revocation list ${expired.path} expired ${age} ago`,
        authority,
      );
    }
  };
}

export function hasExpired({ nextUpdate }: RevocationList, now: EpochSeconds): boolean {
  return nextUpdate !== undefined && nextUpdate < now;
}

export function fetchedListPath(folder: string, authority: Buffer): string {
  return join(folder, `${hash("sha256", authority)}.crl`);
}

/** One that is of no use is as good as none, and is fetched again. */
function readFetchedList(folder: string, authority: Buffer, now: EpochSeconds): RevocationList[] {
  try {
    return readList(fetchedListPath(folder, authority)).filter(
      (list) => !hasExpired(list, now) && isSignedBy(list, authority),
    );
  } catch (error) {
    if (error instanceof BrokerError) return [];
    throw error;
  }
}

export function isSignedBy({ signed, issuer }: RevocationList, authority: Buffer): boolean {
  const certificate = new X509Certificate(authority);
  const [body, signature] = [childAt(signed, 0).encoded, childAt(signed, 2).content.subarray(1)];
  return (
    issuer.encoded.equals(fieldsOf(certificate).subject.encoded) &&
    DIGESTS.some((digest) => verify(digest, body, certificate.publicKey, signature))
  );
}

function isListed({ entries }: RevocationList, serial: Der): boolean {
  // Searching the bytes takes microseconds, and spares walking a long list for all but revoked certificates.
  if (!entries?.content.includes(serial.encoded)) return false;
  for (const entry of childrenOf(entries)) {
    if (readDer(entry.content).encoded.equals(serial.encoded)) return true;
  }
  return false;
}

function readListsOf(issuer: DetailedPeerCertificate, authorities: readonly Authority[]): RevocationList[] {
  const { subject } = fieldsOf(issuer);
  const paths = authorities
    .filter(({ pem, listPaths }) => listPaths.length > 0 && pemBlocks(pem, "CERTIFICATE")[0]?.includes(subject.encoded))
    .flatMap(({ listPaths }) => listPaths);
  return [...new Set(paths)].flatMap(readList).filter((list) => list.issuer.encoded.equals(subject.encoded));
}

/** The signature goes unchecked: whoever can change the list can change the authority beside it. */
export function readList(path: string): RevocationList[] {
  const content = readOrExplain(path, () => readFileSync(path));
  return content ? [parseList(content, path)] : [];
}

export function parseList(content: Buffer, path: string): RevocationList {
  try {
    const signed = readDer(pemBlocks(content.toString("latin1"), "X509 CRL")[0] ?? content);
    const fields = [...childrenOf(childAt(signed, 0))];
    const [, issuer, , ...optional] = fields[0]?.tag === TAG.integer ? fields.slice(1) : fields;
    const nextUpdate = isTime(optional[0]) ? readTime(optional[0]) : undefined;
    return {
      path,
      signed,
      issuer: required(issuer),
      nextUpdate,
      entries: optional.find(({ tag }) => tag === TAG.sequence),
    };
  } catch (cause) {
    throw new BrokerError("credentials", `the revocation list ${path} is damaged`, { cause, suggestion: REFRESH });
  }
}
