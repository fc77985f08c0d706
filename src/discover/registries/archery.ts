import dns from "node:dns";
import type { Address } from "../../config/url-pattern.ts";
import { BrokerError, hasCode, messageOf } from "../../model/errors.ts";
import {
  endpointAt,
  type InformationEndpoint,
  ldapUrl,
  parseNetworkAddress,
  queryInterfaceNamed,
} from "../addresses.ts";
import { attributesOf } from "../cleaning/fields.ts";
import type { Listing } from "./listing.ts";

const NESTED_TYPES = ["archery.group", "archery.service", "org.nordugrid.archery", "archery"];

export async function queryArchery(name: string, signal: AbortSignal): Promise<Listing> {
  // A resolver of its own can be cancelled without disturbing other look-ups.
  const resolver = new dns.promises.Resolver({ timeout: 1000, tries: 6 });
  resolver.setServers(dns.getServers());
  signal.throwIfAborted();
  signal.addEventListener("abort", () => resolver.cancel());
  try {
    // DNS splits a long record into strings of 255 bytes.
    return readArcheryRecords((await resolver.resolveTxt(name)).map((strings) => strings.join("")));
  } catch (cause) {
    signal.throwIfAborted();
    if (hasCode(cause, "ENOTFOUND", "ENODATA")) throw new BrokerError("bad-reply", `DNS has no TXT record for ${name}`);
    throw new BrokerError("unreachable", `cannot look up ${name}: ${messageOf(cause)}`, { cause });
  }
}

/** Endpoints of other types, such as EMI-ES and GridFTP, are left out. */
export function readArcheryRecords(records: readonly string[]): Listing {
  const endpoints: InformationEndpoint[] = [];
  const registries: string[] = [];
  // DNS gives records in any order.
  for (const { address, type } of records.toSorted().flatMap(referencesIn)) {
    const kind = queryInterfaceNamed(type);
    if (kind) endpoints.push(endpointAt(address, kind));
    if (NESTED_TYPES.includes(type)) registries.push(`dns://${address.scheme ? "" : "_archery."}${address.host}`);
    if (type === "org.nordugrid.ldapegiis") registries.push(ldapUrl(address));
  }
  return { endpoints, registries };
}

/** A record is fields such as `u=URL t=TYPE`. One with `o=` describes the node itself; `s=0` switches one off. */
function referencesIn(record: string): { address: Address; type: string }[] {
  const fields = attributesOf(record.split(/\s+/).map((field) => [field.slice(0, 2), field.slice(2)]));
  const address = parseNetworkAddress(fields.get("u=")?.[0] ?? "");
  if (!address || fields.has("o=") || (fields.get("s=")?.[0] ?? "1") !== "1") return [];
  return fields.get("t=")?.map((type) => ({ address, type })) ?? [];
}
