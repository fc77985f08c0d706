import type { QueryOptions } from "../../model/sources.ts";
import { endpointAt, type InformationEndpoint, ldapUrl, parseNetworkAddress } from "../addresses.ts";
import { fieldsOf } from "../cleaning/fields.ts";
import type { LdapEntry } from "../ldap/entry.ts";
import { searchLdap } from "../ldap/search.ts";
import type { Listing } from "./listing.ts";

export async function queryEgiis(url: string, options: QueryOptions): Promise<Listing> {
  // Against LDAP's rules, an EGIIS answers a search for its base alone with the entries below it.
  return readEgiisEntries(await searchLdap({ url, scope: "base", filter: "(objectClass=*)" }, options));
}

/** Storage elements, and registrants that the index has given up on, are left out. */
export function readEgiisEntries(entries: readonly LdapEntry[]): Listing {
  const endpoints: InformationEndpoint[] = [];
  const registries: string[] = [];
  for (const { dn, attributes } of entries) {
    const { text } = fieldsOf(attributes, new Set(), "Mds-");
    const base = text("Service-Ldap-suffix")?.replace(/, +/g, ",");
    const address = base && parseNetworkAddress(`ldap://${text("Service-hn") ?? ""}:${text("Service-port")}/${base}`);
    if (!address || text("Reg-status")?.toUpperCase() === "PURGED") continue;
    if (/^mds-vo-name=/i.test(dn)) registries.push(ldapUrl(address));
    if (/^nordugrid-cluster-name=/i.test(dn)) endpoints.push(endpointAt(address, "ldapng"));
  }
  return { endpoints, registries };
}
