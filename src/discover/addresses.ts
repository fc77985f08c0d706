import { type Address, parseAddress } from "../config/url-pattern.ts";
import { BrokerError } from "../model/errors.ts";
import type { InformationInterface } from "../model/selection.ts";

export type QueryInterface = Exclude<InformationInterface, "none">;

/** One way to ask a site about itself. */
export interface InformationEndpoint {
  readonly interface: QueryInterface;
  readonly host: string;
  readonly url: string;
}

/** Best first: an answer over REST is authenticated, and shows that jobs can reach the site. */
export const QUERY_INTERFACES: readonly QueryInterface[] = ["arcrest", "ldapglue2", "ldapng"];

const LDAP_PORT = 2135;
const LDAP_BASES = { ldapglue2: "/o=glue", ldapng: "/Mds-Vo-name=local,o=grid" };
const HOST = /^([a-z\d_][a-z\d_.-]{0,252}|\[[\da-f:.]+\])$/;
const ONLY_REST = "arcbroker submits over A-REX REST only, so name the site by its host";

/** An address that is safe to connect to and to print. */
export function parseNetworkAddress(text: string): Address | undefined {
  // After an LDAP URL's base come attributes, a scope and a filter (RFC 4516), and we have our own for each schema.
  const address = parseAddress(
    /^ldap:/i.test(text) ? text.replace(/\?.*/s, "").replace(/%(2C|3D)/gi, decodeURIComponent) : text,
  );
  const isSound = address && HOST.test(address.host) && URL.canParse(`http://${address.host}:${address.port ?? 1}`);
  return isSound && /^[ -~]{0,500}$/.test(address.path ?? "") ? address : undefined;
}

export function requireNetworkAddress(name: string): Address {
  const address = parseNetworkAddress(name);
  const looksLikeFile = /^[./~]|^[^:]*\.(xml|ldif|json)$/i.test(name);
  if (address && !looksLikeFile) return address;
  throw new BrokerError("invalid-input", `"${name}" is not a host name, a URL or a configured name`, {
    suggestion: looksLikeFile ? `a recording is named as file:${name}` : undefined,
  });
}

/** With the port always given, as in ARC's job IDs. */
export function restUrl({ scheme = "https", host, port, path = "/arex" }: Address): string {
  const service = path.replace(/\/rest(\/\d\.\d(\/info)?)?$/, "");
  return `${scheme}://${host}:${port ?? (scheme === "http" ? 80 : 443)}${service}`;
}

export function ldapUrl({ host, port = LDAP_PORT, path = "/" }: Address): string {
  return `ldap://${host}:${port}${path}`;
}

/** The interfaces that an address could be for: all of them for a bare host. */
function interfacesAt({ scheme, port, path }: Address): readonly QueryInterface[] {
  if (scheme === "https" || scheme === "http") return ["arcrest"];
  if (scheme !== undefined && scheme !== "ldap") return [];
  if (path !== undefined && /o=glue$/i.test(path)) return ["ldapglue2"];
  if (path !== undefined && /o=grid$/i.test(path)) return ["ldapng"];
  if (scheme === "ldap" || port === LDAP_PORT) return ["ldapglue2", "ldapng"];
  return path === undefined ? QUERY_INTERFACES : ["arcrest"];
}

export function endpointAt(address: Address, kind: QueryInterface): InformationEndpoint {
  // The port and path of one interface say nothing about another's.
  const { scheme, host, port } = address;
  const usual: Address = scheme === "ldap" && kind !== "arcrest" ? { host, port } : { host };
  const own = interfacesAt(address).includes(kind) ? address : usual;
  const url = kind === "arcrest" ? restUrl(own) : ldapUrl({ ...own, path: own.path ?? LDAP_BASES[kind] });
  return { interface: kind, host, url };
}

/** How to ask the site with this host name or URL: through `only`, or else in every way that could work. */
export function endpointsNamed(name: string, only?: QueryInterface): InformationEndpoint[] {
  const address = requireNetworkAddress(name);
  const possible = interfacesAt(address);
  if (possible.length === 0) {
    throw new BrokerError("unsupported", `${address.scheme}:// is not supported, in ${name}`, {
      suggestion: ONLY_REST,
    });
  }
  return (only ? [only] : possible).map((kind) => endpointAt(address, kind));
}

/** From ARC's full name of an interface, such as `org.nordugrid.arcrest`. */
export function queryInterfaceNamed(name: string): QueryInterface | undefined {
  return QUERY_INTERFACES.find((kind) => name.toLowerCase() === `org.nordugrid.${kind}`);
}

/** Where a site takes jobs, if its published URL can be trusted with credentials. */
export function submissionAddress(url: string, source: string): Address | undefined {
  const address = parseNetworkAddress(url);
  if (address?.scheme !== "http") return address?.scheme === "https" ? address : undefined;
  return source.startsWith("http:") || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(address.host) ? address : undefined;
}
