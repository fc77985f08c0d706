import type { InputFile, RemoteFile } from "../model/job.ts";
import { invalid } from "./source.ts";

const DEFAULT_PORTS = new Map([
  ["http", 80],
  ["https", 443],
  ["httpg", 8443],
  ["ftp", 21],
  ["gsiftp", 2811],
  ["ldap", 389],
  ["root", 1094],
]);

const PARENT_PREFIX = "task:";

/** Reads where a file comes from or goes to: a path, a `file:` URL, another job's output, or ARC's form of URL. */
export function parseLocation(text: string): InputFile["source"] {
  if (text.startsWith(PARENT_PREFIX)) return parentOutput(text);
  if (/^file:/i.test(text)) return { kind: "local", path: text.replace(/^file:(\/\/(localhost(?=\/))?)?/i, "") };
  if (/^[a-z][a-z\d+.-]*:\//i.test(text)) return parseUrl(text);
  if (text.startsWith("@")) {
    throw invalid(`${text} names a list of URLs, which a site cannot read`, `list them here, or write "./${text}"`);
  }
  return { kind: "local", path: text };
}

function parentOutput(text: string): InputFile["source"] {
  const [, parent, file] = /^([^/]+)\/(.+)$/s.exec(text.slice(PARENT_PREFIX.length)) ?? [];
  if (!parent || !file) throw invalid(`${text} names no job's output`, 'write it like "task:JOBNAME/out.dat"');
  return { kind: "parent", parent, file };
}

/** ARC's options stand between the port and the path: `gsiftp://host:2811;threads=4/path`. */
export function parseUrl(text: string): RemoteFile {
  const [, anyCaseScheme, authority = "", path = ""] = /^([a-z][a-z\d+.-]*):\/\/([^/]*)(.*)$/is.exec(text) ?? [];
  const user = authority.slice(0, authority.lastIndexOf("@") + 1);
  const [address = "", ...options] = authority.slice(user.length).split(";");
  const [, host, port] = /^(\[[\da-f:.]+\]|[^\s:]+)(?::(\d*))?$/i.exec(address) ?? [];
  if (!anyCaseScheme || !host) throw invalid(`"${text}" is not a URL`, "write it like https://host/path");
  const scheme = anyCaseScheme.toLowerCase();
  const knownPort = port || DEFAULT_PORTS.get(scheme);
  const url = `${scheme}://${user}${host.toLowerCase()}${knownPort ? `:${knownPort}` : ""}${path}`;
  const entries = options.filter(Boolean).map((option) => splitOption(option.includes("=") ? option : `${option}=`));
  return entries.length > 0 ? { kind: "remote", url, options: Object.fromEntries(entries) } : { kind: "remote", url };
}

export function splitOption(option: string): [name: string, value: string] {
  const equals = option.indexOf("=");
  if (equals < 1)
    throw invalid(`"${option}" is not an option`, 'write it like "threads=4", or start a new (name source) pair');
  return [option.slice(0, equals), option.slice(equals + 1)];
}

/** The URL with its options inside. */
export function formatUrl({ url, options = {} }: RemoteFile): string {
  const written = Object.entries(options).map(([name, value]) => `;${name}=${value}`);
  return url.replace(/^[^/]*\/\/[^/]*/, (start) => start + written.join(""));
}

export function formatLocation(location: InputFile["source"]): string {
  if (location.kind === "remote") return location.url;
  if (location.kind === "parent") return `${PARENT_PREFIX}${location.parent}/${location.file}`;
  return /^(@|[a-z][a-z\d+.-]*:)/i.test(location.path) ? `./${location.path}` : location.path;
}

export function withOptions<Location extends InputFile["source"]>(
  location: Location,
  options: Readonly<Record<string, string>>,
): Location {
  if (location.kind === "parent" || Object.keys(options).length === 0) return location;
  return { ...location, options: { ...location.options, ...options } };
}

/** The URL options that stand for the CreationFlag of ADL and JSDL. */
export function readCreationFlag(flag: string): Record<string, string> {
  if (flag === "overwrite") return { overwrite: "yes" };
  if (flag === "dontOverwrite") return {};
  throw invalid(`a site cannot honour "${flag}"`, "use overwrite or dontOverwrite");
}
