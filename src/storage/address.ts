import { fileURLToPath } from "node:url";
import { BrokerError } from "../model/errors.ts";

const PROTOCOLS = new Map([
  ["https", "https"],
  ["davs", "https"],
  ["http", "http"],
  ["dav", "http"],
]);

/** A URL for what is on a server, and a path for what is on this machine. `instead` is ARC's command for the job. */
export function parseAddress(text: string, instead: string): URL | string {
  const [, scheme = "", rest = ""] = /^([a-z][a-z\d+.-]*):\/\/(.*)$/is.exec(text) ?? [];
  if (!text) throw new BrokerError("invalid-input", "a file name is empty");
  if (!scheme) return text;
  const protocol = scheme.toLowerCase() === "file" ? "file" : PROTOCOLS.get(scheme.toLowerCase());
  if (!protocol) {
    throw new BrokerError("unsupported", `arcbroker reaches storage by https and davs, and not by ${scheme}`, {
      suggestion: `use ARC's ${instead}`,
    });
  }
  const url = URL.parse(`${protocol}://${rest}`);
  const fault = url ? faultOf(url, rest) : "it is malformed";
  if (!url || fault)
    throw new BrokerError("invalid-input", `cannot use ${text.replace(/\/\/[^/]*@|\?.*/gs, "…")}: ${fault}`);
  return protocol === "file" ? fileURLToPath(url) : url;
}

function faultOf(url: URL, rest: string): string | undefined {
  if (url.protocol === "file:" && url.host) return "a file on this machine is file:///PATH";
  if (url.username || url.password) return "storage is reached with a proxy or token, and not with a password";
  // Left to mean what it does in a URL, it would have `rm` delete another file.
  if (rest.includes("#")) return "write a # in a name as %23";
  if (/%(2f|00)/i.test(url.pathname)) return "no name can hold %2F or %00";
  try {
    decodeURIComponent(url.pathname);
    return undefined;
  } catch {
    return "write a % in a name as %25";
  }
}
