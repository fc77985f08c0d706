import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brokerHome } from "../io/disk/home.ts";
import { BrokerError, hasCode, messageOf } from "../model/errors.ts";
import type { Lookup } from "./lookup.ts";
import { firstExisting } from "./places.ts";

/** How sites are verified: against a grid CA directory, against Node's own authorities, or not at all. */
export type Trust =
  | {
      readonly kind: "grid";
      readonly directory: string;
      /** Where revocation lists go that we fetch in place of expired ones. */
      readonly fetchedLists?: string;
    }
  | { readonly kind: "system" }
  | { readonly kind: "insecure" };

export interface Authority {
  readonly pem: string;
  /** The revocation lists that are filed under the same hash. */
  readonly listPaths: readonly string[];
}

const DEFAULT_DIRECTORY = "/etc/grid-security/certificates";

/** `kind` is ARC 7's `--gridca`, `--systemca` or `--allowinsecureconnection`, and beats every other choice. */
export function findTrust({ environment, clientConf, kind, home }: Lookup & { kind?: Trust["kind"] }): Trust {
  const policy = environment.X509_CERT_POLICY;
  const useSystem = policy === "system" || (policy !== "grid" && clientConf?.caUseSystem);
  const chosen = kind ?? (useSystem ? "system" : "grid");
  if (chosen !== "grid") return { kind: chosen };
  const directory =
    environment.X509_CERT_DIR ||
    clientConf?.caCertificatesDirectory ||
    firstExisting(environment, {
      inHome: "certificates",
      inInstallation: ["etc/certificates", "etc/grid-security/certificates", "share/certificates"],
      last: DEFAULT_DIRECTORY,
    });
  return {
    kind: "grid",
    directory: directory ?? DEFAULT_DIRECTORY,
    fetchedLists: join(home ?? brokerHome(environment), "revocation"),
  };
}

/** Reads an OpenSSL hashed directory. A few hundred small files are read far quicker one by one than by promises. */
export function readAuthorities(directory: string): Authority[] {
  const names = readOrExplain(directory, () => readdirSync(directory)) ?? [];
  const lists = names.filter((name) => /^[\da-f]{8}\.r\d+$/.test(name));
  const authorities = names
    .filter((name) => /^[\da-f]{8}\.\d+$/.test(name))
    .flatMap((name) => {
      const pem = readOrExplain(name, () => readFileSync(join(directory, name), "latin1"));
      const listPaths = lists.filter((list) => list.startsWith(name.slice(0, 8))).map((list) => join(directory, list));
      return pem ? [{ pem, listPaths }] : [];
    });
  if (authorities.length > 0) return authorities;
  throw new BrokerError("credentials", `no site can be verified, as ${directory} holds no CA certificate (HASH.0)`, {
    suggestion: "install the IGTF certificates, set X509_CERT_DIR, or use --systemca",
  });
}

/** Removed authorities leave dangling links behind, which are no fault. */
export function readOrExplain<Content>(name: string, read: () => Content): Content | undefined {
  try {
    return read();
  } catch (cause) {
    if (hasCode(cause, "ENOENT")) return undefined;
    throw new BrokerError("credentials", `cannot read ${name}: ${messageOf(cause)}`, { cause });
  }
}
