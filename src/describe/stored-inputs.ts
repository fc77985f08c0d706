import { posix } from "node:path";
import { mapInParallel } from "../io/pacing/parallel.ts";
import { unescaped } from "../io/text/characters.ts";
import { BrokerError, hasCode } from "../model/errors.ts";
import type { InputFile, Job, RemoteFile } from "../model/job.ts";
import type { FindFiles, FoundFile, FoundFiles } from "../model/recipe.ts";
import { namesFolder } from "./check.ts";
import { parseUrl } from "./locations.ts";

// A site fetches only single files, so a folder or pattern in storage is listed here.

const MAX_FILES = 5_000;
const LISTINGS_AT_ONCE = 4;
const LISTABLE = /^((?:http|dav)s?:\/\/[^/]*)(\/[^?]*)(.*)/is;

export function inputAt({ location, copy, sizeBytes, modifiedAt }: Omit<FoundFile, "path">): Omit<InputFile, "name"> {
  if (copy || location.startsWith("/")) return { source: { kind: "local", path: copy ?? location }, sizeBytes };
  return { source: remoteAt(location), sizeBytes, modifiedAt };
}

/** ARC escapes a URL's path itself, so a job names it as it is. */
function remoteAt(url: string): RemoteFile {
  const [, server = url, path = "", query = ""] = LISTABLE.exec(url) ?? [];
  return parseUrl(server + unescaped(path) + query);
}

/** The URL of an input that stands for several files, or for one that fails `sitesCanFetch`. */
function urlToLookUp({ name, source }: InputFile): string | undefined {
  if (source.kind !== "remote") return undefined;
  const path = LISTABLE.exec(source.url)?.[2];
  return path && (/\*|\/$|\P{ASCII}/u.test(path) || namesFolder(name)) ? source.url : undefined;
}

/** Replaces each folder or pattern in storage by its files, which appear in the folder that the input names. */
export async function withStoredFiles(jobs: readonly Job[], find: FindFiles): Promise<readonly Job[]> {
  const inputs = jobs.flatMap((job) => [job, ...(job.alternatives ?? [])]).flatMap((job) => job.inputs);
  const urls = new Set(inputs.flatMap((input) => urlToLookUp(input) ?? []));
  if (urls.size === 0) return jobs;
  const list = async (url: string) => [url, await find(url).catch((error) => asPlainPage(url, error))] as const;
  const listings = new Map(await mapInParallel(urls, list, LISTINGS_AT_ONCE));
  const expand = (job: Job): Job => ({
    ...job,
    inputs: job.inputs.flatMap((input) => filesOf(input, listings.get(urlToLookUp(input) ?? ""))),
    ...(job.alternatives && { alternatives: job.alternatives.map(expand) }),
  });
  return jobs.map(expand);
}

/** An address that ends in a slash may be a web server's page, which the site can fetch. */
function asPlainPage(url: string, error: unknown): undefined {
  if (hasCode(error, "unsupported") && !url.includes("*")) return undefined;
  throw error;
}

function filesOf(input: InputFile, found: FoundFiles | undefined): InputFile[] {
  if (!found || input.source.kind !== "remote") return [input];
  if (found.folder === undefined)
    return found.files.map((file) => (file.copy ? { ...input, ...inputAt(file) } : input));
  if (found.files.length > MAX_FILES) {
    const message = `the input ${input.name} has more than ${MAX_FILES} files`;
    throw new BrokerError("limit-exceeded", message, { suggestion: "share them out with --split" });
  }
  const { url, replicas, kind, ...terms } = input.source;
  const folder = input.name.replace(/[^/]*\*.*/s, "");
  return found.files.map((file) => {
    const { source, ...facts } = inputAt(file);
    return {
      ...facts,
      name: posix.join(folder, file.path),
      source: source.kind === "remote" ? { ...source, ...terms } : source,
    };
  });
}
