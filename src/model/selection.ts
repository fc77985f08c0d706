/** How to ask a site about itself. `none` skips the query, and with it matching and ranking. */
export type InformationInterface = "arcrest" | "ldapglue2" | "ldapng" | "none";

/** Which sites to consider. With no sites and no registries named, the configured defaults are used. */
export interface SiteSelection {
  /** Host names, URLs, `file:` recordings, client.conf aliases and groups, or sites named in the settings. */
  readonly sites?: readonly string[];
  readonly registries?: readonly string[];
  /** Hosts or URLs to leave out. */
  readonly exclude?: readonly string[];
  /** The IDs of the only targets to use. */
  readonly only?: readonly string[];
  readonly informationInterface?: InformationInterface;
}
