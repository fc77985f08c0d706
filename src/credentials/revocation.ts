import { readFileSync } from "node:fs";
import type { DetailedPeerCertificate } from "node:tls";
import { BrokerError } from "../model/errors.ts";
import { formatDuration } from "../model/format.ts";
import { type EpochSeconds, MINUTE } from "../model/time.ts";
import { fieldsOf } from "./certificate.ts";
import { childAt, childrenOf, type Der, isTime, pemBlocks, readDer, readTime, required, TAG } from "./der.ts";
import { type Authority, readOrExplain } from "./trust.ts";

interface RevocationList {
  readonly path: string;
  readonly issuer: Der;
  readonly nextUpdate?: EpochSeconds;
  readonly entries?: Der;
}

export const REFRESH = "run fetch-crl";
/** An agent outlives the lists that it started with. */
const REREAD_SECONDS = MINUTE;

/**
 * Checks a verified chain against its authorities' lists, and throws if it must be refused. As in ARC, an authority
 * without a list is accepted; Node's `crl` option would refuse it, and would parse every list in the directory.
 */
export function createRevocationCheck(
  authorities: readonly Authority[],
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
      for (const list of listsOf(link.issuerCertificate, now)) check(list, serial, hostname, now);
    }
  };
}

function check(list: RevocationList, serial: Der, hostname: string, now: EpochSeconds): void {
  if (isListed(list, serial)) {
    throw new BrokerError("unreachable", `the certificate of ${hostname}, or of its CA, is revoked in ${list.path}`);
  }
  if (list.nextUpdate !== undefined && list.nextUpdate < now) {
    const problem = `the revocation list ${list.path} expired ${formatDuration(now - list.nextUpdate)} ago`;
    throw new BrokerError("credentials", `cannot verify ${hostname}: ${problem}`, { suggestion: REFRESH });
  }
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
  if (!content) return [];
  try {
    const fields = [
      ...childrenOf(childAt(readDer(pemBlocks(content.toString("latin1"), "X509 CRL")[0] ?? content), 0)),
    ];
    const [, issuer, , ...optional] = fields[0]?.tag === TAG.integer ? fields.slice(1) : fields;
    const nextUpdate = isTime(optional[0]) ? readTime(optional[0]) : undefined;
    return [{ path, issuer: required(issuer), nextUpdate, entries: optional.find(({ tag }) => tag === TAG.sequence) }];
  } catch (cause) {
    throw new BrokerError("credentials", `the revocation list ${path} is damaged`, { cause, suggestion: REFRESH });
  }
}
