import type { BrokerOptions } from "../../broker/options.ts";
import type { Lookup } from "../../credentials/lookup.ts";
import { REFRESH, readList } from "../../credentials/revocation.ts";
import { findTrust, readAuthorities } from "../../credentials/trust.ts";
import { formatCount } from "../../model/format.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { examine, type Finding, ok, warning } from "./finding.ts";

const NAMES_SHOWN = 3;

/** All are warnings: whether a fault here stops any work shows when the sites are asked. */
export async function examineAuthorities(
  lookup: Lookup & { kind: BrokerOptions["trust"] },
  now: EpochSeconds,
): Promise<readonly Finding[]> {
  const trust = findTrust(lookup);
  if (trust.kind === "system") return [ok("authorities", "sites are verified against Node's own authorities")];
  if (trust.kind === "insecure") {
    return [warning("authorities", "sites are not verified", "leave out --allowinsecureconnection")];
  }
  const remedy = "make it readable, or set X509_CERT_DIR";
  const findings = await examine("authorities", remedy, () => examineDirectory(trust.directory, now));
  return findings.map((finding) => (finding.status === "problem" ? { ...finding, status: "warning" } : finding));
}

async function examineDirectory(directory: string, now: EpochSeconds): Promise<readonly Finding[]> {
  const authorities = readAuthorities(directory);
  // Each authority may be filed under two hashes.
  const all = new Set(authorities.map(({ pem }) => pem));
  const withLists = new Set(authorities.filter(({ listPaths }) => listPaths.length > 0).map(({ pem }) => pem));
  const holds = `${directory} holds ${formatCount(all.size, "CA certificate")}, ${withLists.size} with a revocation list`;
  const paths = new Set(authorities.flatMap(({ listPaths }) => listPaths));
  return [
    withLists.size > 0
      ? ok("authorities", holds)
      : warning("authorities", holds, `${REFRESH}, and have cron repeat it`),
    ...(await examine("authorities", REFRESH, () => examineLists([...paths], now))),
  ];
}

function examineLists(paths: readonly string[], now: EpochSeconds): Finding[] {
  const expired = paths.flatMap(readList).filter(({ nextUpdate = now }) => nextUpdate < now);
  if (expired.length === 0) return [];
  const names = expired.slice(0, NAMES_SHOWN).map(({ path }) => path);
  const message = `${formatCount(expired.length, "revocation list")} expired, so each must be fetched when one of its sites is asked`;
  return [
    warning("authorities", `${message}: ${names.join(", ")}${expired.length > NAMES_SHOWN ? ", …" : ""}`, REFRESH),
  ];
}
