import { BrokerError } from "../model/errors.ts";

export interface JobAddress {
  /** As targets have it: `https://host:443/arex`, `local://name`. */
  readonly endpoint: string;
  /** The site's own name for the job. Safe in a URL, in XML and as a file name. */
  readonly id: string;
}

const AREX_JOB = /^(https?:\/\/.+)\/rest\/\d+\.\d+\/jobs\/([\w-]+)\/?$/i;
const OTHER_JOB = /^((?:local|ssh|peer):\/\/[^/]+)\/([\w-]+)$/;

/** Absent for anything else, such as the URI of a job that was sent by GridFTP. */
export function parseJobUri(uri: string): JobAddress | undefined {
  const [, service, id] = AREX_JOB.exec(uri) ?? OTHER_JOB.exec(uri) ?? [];
  if (!service || !id || !URL.canParse(service)) return undefined;
  return { endpoint: /^http/i.test(service) ? arexEndpoint(service) : service, id };
}

export function jobIdOf(uri: string): string {
  const id = (AREX_JOB.exec(uri) ?? OTHER_JOB.exec(uri))?.[2];
  if (!id) throw new BrokerError("invalid-input", `${uri} is not the URI of a job`);
  return id;
}

/** The one spelling that ARC's tools use: with the port, and without a final slash. */
export function arexEndpoint(address: string): string {
  const { protocol, hostname, port, pathname } = new URL(address);
  return `${protocol}//${hostname}:${port || (protocol === "https:" ? 443 : 80)}${pathname.replace(/\/$/, "")}`;
}

/** The same for every spelling of a job's URI: with or without the default port, and by either version of REST. */
export function uriKey(uri: string): string {
  return inVersion(uri, "1.0").replace(/^(https:\/\/[^/]+):443(?=\/)/, "$1");
}

/** ARC 7's client names a job by 1.1 if it has used a feature of that version. */
export function inVersion(uri: string, version: "1.0" | "1.1"): string {
  return uri.replace(/\/rest\/\d+\.\d+\/jobs\/([\w-]+)\/?$/, `/rest/${version}/jobs/$1`);
}

/** What is known of jobs by ID, keyed by the URIs that the caller used. */
export function byUri<Value>(uris: readonly string[], valueFor: (id: string) => Value | undefined): Map<string, Value> {
  const values = new Map<string, Value>();
  for (const uri of uris) {
    const value = valueFor(jobIdOf(uri));
    if (value !== undefined) values.set(uri, value);
  }
  return values;
}
