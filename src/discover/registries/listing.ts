import type { InformationEndpoint } from "../addresses.ts";

/** What one DNS name or one LDAP index lists. */
export interface Listing {
  readonly endpoints: readonly InformationEndpoint[];
  /** As `dns://name` or `ldap://host:port/base`. */
  readonly registries: readonly string[];
}
