import { BrokerError } from "../model/errors.ts";

const PATTERN = /^(?:([a-z][a-z\d+.-]*):\/\/)?(\[[^\]]*\]|[^:/\s]+)(?::(\d+))?(\/.*)?$/i;
const DEFAULT_PORTS = new Map([
  ["http", 80],
  ["https", 443],
  ["ldap", 389],
  ["gsiftp", 2811],
]);

export interface Address {
  /** Lower case, like the host. */
  readonly scheme?: string;
  readonly host: string;
  readonly port?: number;
  /** Without a final slash. */
  readonly path?: string;
}

/** Reads `[scheme://]host[:port][/path]`. */
export function parseAddress(text: string): Address | undefined {
  const [, scheme, host, port, path] = PATTERN.exec(text.trim()) ?? [];
  if (host === undefined) return undefined;
  return {
    scheme: scheme?.toLowerCase(),
    host: host.toLowerCase(),
    port: port === undefined ? undefined : Number(port),
    path: path?.replace(/\/$/, "") || undefined,
  };
}

/**
 * Tests a URL against ARC's reject lists and job filters, each `[scheme://]host[:port][/path]`: the host in any letter
 * case, the other parts exactly where given.
 */
export function createUrlMatcher(patterns: readonly string[]): (url: string) => boolean {
  const wanted = patterns.map((pattern) => {
    // Taken for one name, a list would match nothing, and so leave no site out.
    if (/[,;\s]/.test(pattern.trim())) {
      throw new BrokerError("invalid-input", `"${pattern}" names more than one site`, {
        suggestion: "give each a flag, or a line of client.conf, of its own",
      });
    }
    const address = parseAddress(pattern);
    if (address) return address;
    throw new BrokerError("invalid-input", `"${pattern}" is not of the form [scheme://]host[:port][/path]`);
  });
  return (url) => {
    const address = wanted.length > 0 ? parseAddress(url) : undefined;
    return address !== undefined && wanted.some((pattern) => matches(pattern, address));
  };
}

function matches(pattern: Address, { scheme, host, port, path }: Address): boolean {
  return (
    pattern.host === host &&
    (pattern.scheme === undefined || pattern.scheme === scheme) &&
    (pattern.port === undefined || pattern.port === (port ?? DEFAULT_PORTS.get(scheme ?? ""))) &&
    (pattern.path === undefined || pattern.path === path)
  );
}
