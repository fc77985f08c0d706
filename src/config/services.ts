import { BrokerError, type Warn } from "../model/errors.ts";
import type { IniEntry } from "./ini.ts";

/** A site or a registry that client.conf names. */
export interface Service {
  readonly kind: "computing" | "registry";
  readonly url: string;
  /** ARC's full name, such as `org.nordugrid.arcrest`. */
  readonly interfaceName?: string;
  readonly submissionInterface?: string;
}

const MAX_GROUP_SIZE = 10_000;

/** Reads `computing:FLAVOUR:URL` or `index:FLAVOUR:URL`. */
function parseLegacyService(text: string): Service | undefined {
  const [, type, flavour, url] = /^(computing|index):([^:]*):(.+)$/.exec(text) ?? [];
  if (url === undefined) return undefined;
  if (type === "index") {
    return { kind: "registry", url, interfaceName: `org.nordugrid.${flavour === "ARC0" ? "ldapegiis" : "archery"}` };
  }
  if (flavour === "EMIES") return { kind: "computing", url, interfaceName: "org.ogf.glue.emies.resourceinfo" };
  return { kind: "computing", url, interfaceName: `org.nordugrid.${flavour === "ARC0" ? "ldapng" : "ldapglue2"}` };
}

/** Reads the value of `defaultservices` or of an `[alias]` line: services in the old form, and earlier names. */
export function parseLegacyServices(
  { name, value, location }: IniEntry,
  servicesNamed: (name: string) => readonly Service[] | undefined,
  warn: Warn,
): Service[] {
  const services = new Set<Service>();
  for (const item of new Set(value.split(/\s+/).filter(Boolean))) {
    const legacy = parseLegacyService(item);
    const found = legacy ? [legacy] : servicesNamed(item);
    if (!found) {
      const message = `ignoring "${item}", which is neither an earlier name nor like computing:ARC1:URL`;
      warn({ code: "client-conf", message, location });
    }
    for (const service of found ?? []) services.add(service);
    if (services.size > MAX_GROUP_SIZE) {
      throw new BrokerError("limit-exceeded", `${name} lists more than ${MAX_GROUP_SIZE} services`, { location });
    }
  }
  return [...services];
}
