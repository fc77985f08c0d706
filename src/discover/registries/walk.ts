import type { Question } from "../../io/net/gather.ts";
import { sortedBy } from "../../model/collections.ts";
import { BrokerError, failureOf, type Warn } from "../../model/errors.ts";
import type { QueryOptions } from "../../model/sources.ts";
import { type InformationEndpoint, ldapUrl, requireNetworkAddress } from "../addresses.ts";
import type { Listing } from "./listing.ts";

const MAX_LISTINGS = 5000;
const MAX_ENDPOINTS = 20_000;

/** The form in which `walkRegistries` takes a registry. A bare host stays bare, as it could be of either kind. */
export function registryNamed(name: string, interfaceName = ""): string {
  const address = requireNetworkAddress(name);
  const { scheme, host, port, path } = address;
  if (scheme === "dns") return `dns://${host}`;
  if (scheme !== undefined && scheme !== "ldap") {
    throw new BrokerError("unsupported", `${name} is neither an ARCHERY name nor the ldap:// URL of an EGIIS`);
  }
  if (scheme || port || path || interfaceName.endsWith("ldapegiis")) return ldapUrl(address);
  return interfaceName.endsWith("archery") ? `dns://_archery.${host}` : host;
}

export interface WalkContext {
  readonly cacheSeconds: number;
  readonly warn: Warn;
  isExcluded(url: string): boolean;
  /** Gives `undefined` where the registry fails. */
  ask(registry: string, question: Question<Listing>): Promise<Listing | undefined>;
}

/** All that the registries list, however deeply. Each listing is asked for and cached on its own. */
export async function walkRegistries(roots: readonly string[], context: WalkContext): Promise<InformationEndpoint[]> {
  const seen = new Set<string>();
  const endpoints: InformationEndpoint[] = [];
  let isCutShort = false;

  async function visit(registry: string): Promise<void> {
    if (seen.has(registry.toLowerCase()) || context.isExcluded(registry)) return;
    isCutShort ||= seen.size >= MAX_LISTINGS || endpoints.length >= MAX_ENDPOINTS;
    if (isCutShort) return;
    seen.add(registry.toLowerCase());
    const listing = await context.ask(registry, {
      id: `registry:${registry}`,
      cacheSeconds: context.cacheSeconds,
      ask: (options) => queryRegistry(registry, roots.includes(registry), options),
    });
    for (const endpoint of listing?.endpoints ?? []) endpoints.push(endpoint);
    await Promise.all(listing?.registries.map(visit) ?? []);
  }

  await Promise.all(roots.map(visit));
  if (isCutShort || endpoints.length > MAX_ENDPOINTS) {
    const message = `the registries hold over ${MAX_LISTINGS} listings or ${MAX_ENDPOINTS} endpoints; ignoring the rest`;
    context.warn({ code: "information-truncated", message });
  }
  // In an order that does not depend on who answered first.
  return sortedBy(endpoints.slice(0, MAX_ENDPOINTS), ({ host }) => host);
}

async function queryRegistry(registry: string, isRoot: boolean, options: QueryOptions): Promise<Listing> {
  const listing = await (registry.includes("://") ? queryUrl(registry, options) : queryEitherKind(registry, options));
  // Below the root, a listing may well hold only storage or the like.
  if (isRoot && isEmpty(listing)) throw new BrokerError("bad-reply", "it lists no site with a REST or LDAP interface");
  return listing;
}

function isEmpty({ endpoints, registries }: Listing): boolean {
  return endpoints.length === 0 && registries.length === 0;
}

async function queryUrl(url: string, options: QueryOptions): Promise<Listing> {
  if (url.startsWith("ldap:")) return (await import("./egiis.ts")).queryEgiis(url, options);
  return (await import("./archery.ts")).queryArchery(url.slice("dns://".length), options.signal);
}

/** DNS says "no" quickly, whereas the LDAP port of a mere domain is mostly filtered. */
async function queryEitherKind(host: string, options: QueryOptions): Promise<Listing> {
  try {
    return await queryUrl(`dns://_archery.${host}`, options);
  } catch (archeryError) {
    const { code, message } = failureOf(archeryError);
    return queryUrl(ldapUrl({ host }), options).catch((egiisError) => {
      throw new BrokerError(code, `${message}; as an EGIIS: ${failureOf(egiisError).message}`);
    });
  }
}
