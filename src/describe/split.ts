import { hash } from "node:crypto";
import { posix, resolve } from "node:path";
import { readTextFile } from "../io/disk/files.ts";
import { mapInParallel } from "../io/pacing/parallel.ts";
import { unescaped } from "../io/text/characters.ts";
import { MEGABYTE, parseSize } from "../io/text/quantities.ts";
import { shellWord } from "../io/text/shell.ts";
import { groupBy } from "../model/collections.ts";
import { BrokerError, hasCode } from "../model/errors.ts";
import type { InputFile, Job } from "../model/job.ts";
import { type FindFiles, type FoundFile, type Recipe, sitesCanFetch, type TableRow } from "../model/recipe.ts";
import { memberOf } from "./array.ts";
import { parseLocation } from "./locations.ts";
import { argumentsFor, FILES, type Member } from "./members.ts";
import { MAX_JOBS } from "./parse.ts";
import { invalid } from "./source.ts";
import { inputAt } from "./stored-inputs.ts";

// Sharing files out among jobs. A task's `FILES` says which it has, and so outlasts it as its summary does.

const MAX_FILES_PER_JOB = 5_000;
const MAX_LISTED_FILES = 250_000;
const MAX_LIST_BYTES = 64 * MEGABYTE;
const LOOKUPS_AT_ONCE = 16;
const IS_URL = /^(?!file:)[a-z][a-z\d+.-]*:\/\//i;

interface SplitFile extends Omit<InputFile, "name"> {
  /** The same however the file was found. */
  readonly address: string;
}

export interface Split extends Pick<Recipe, "root"> {
  readonly files: readonly SplitFile[];
}

/** Absent for a recipe that splits nothing. */
export async function splitOf(recipe: Recipe, find: FindFiles): Promise<Split | undefined> {
  const { split, directory = ".", array, parameters, table, perJob } = recipe;
  if (split === undefined && perJob !== undefined) throw invalid("--per-job goes with --split");
  if (split === undefined) return undefined;
  if (split.trim() === "") throw invalid("--split names nothing");
  if ((array ?? parameters ?? table) !== undefined) throw invalid("--split cannot be given with a range or a table");
  const needsSizes = shareOf(perJob).bytes !== undefined;
  const { folder, files } = await find(locationOf(split, directory));
  if (folder !== undefined) {
    const root = addressOf(folder.replace(/(?<=:\/\/.*)\?.*/s, "")).replace(/\/$/, "");
    return { root, files: files.map((file) => ({ ...inputAt(file), address: `${root}/${file.path}` })) };
  }
  if (IS_URL.test(split)) throw invalid(`${split} is one file`, "give a folder, a pattern, or a list on this machine");
  const listed = await filesListed(resolve(directory, split), directory, needsSizes, find);
  return { files: listed.map((file) => ({ ...inputAt(file), address: addressOf(file.location) })) };
}

function locationOf(text: string, directory: string): string {
  const source = IS_URL.test(text) ? undefined : parseLocation(text);
  return source?.kind === "local" ? resolve(directory, source.path) : text;
}

/** A full path, or a host and a path. Files that only a query tells apart lie in folders named after it. */
function addressOf(location: string): string {
  const [, host, path = "", query] = /^[^/]*:\/\/(?:[^/]*@)?([^/:;]*)[^/]*([^?]*)(\?.*)?$/s.exec(location) ?? [];
  if (host === undefined) return location;
  return posix.join(
    host.toLowerCase(),
    query ? hash("sha256", query).slice(0, 8) : "",
    posix.join("/", unescaped(path)),
  );
}

/** One on each line, or with NUL after each, as `find -print0` writes them. A file that is listed twice counts once. */
async function filesListed(list: string, directory: string, needsSizes: boolean, find: FindFiles) {
  const text = await readTextFile(list, MAX_LIST_BYTES);
  const entries = text.includes("\0") ? text.split("\0") : text.split(/\r\n?|\n/).map(entryOn);
  const lines = new Map(entries.flatMap((entry, at) => (entry ? [[locationOf(entry, directory), at + 1]] : [])));
  if (lines.size === 0) throw new BrokerError("not-found", `${list} lists no file`);
  if (lines.size > MAX_LISTED_FILES)
    throw new BrokerError("limit-exceeded", `${list} lists more than ${MAX_LISTED_FILES} files`);
  async function filesAt([location, line]: [string, number]): Promise<readonly Omit<FoundFile, "path">[]> {
    if (IS_URL.test(location) && !needsSizes && sitesCanFetch(location)) return [{ location }];
    const { files } = await find(location).catch((cause) => {
      if (!hasCode(cause, "not-found")) throw cause;
      const suggestion = "a list has one path or URL on each line, and its paths start at the current directory";
      throw new BrokerError("not-found", cause.message, { cause, suggestion, location: { file: list, line } });
    });
    return files;
  }
  const found = (await mapInParallel(lines, filesAt, LOOKUPS_AT_ONCE)).flat();
  return [...groupBy(found, ({ location }) => addressOf(location))].flatMap(([, [first]]) => first ?? []);
}

function entryOn(line: string): string {
  return line.trim().replace(/^#.*|^"(.*)"$/, "$1");
}

function shareOf(perJob = "1"): { count: number; bytes?: number } {
  const isCount = /^[\s\d.,+-]*$/.test(perJob);
  const share = isCount ? { count: Number(perJob) } : { count: MAX_FILES_PER_JOB, bytes: parseSize(perJob) };
  if (Number.isInteger(share.count) && share.count >= 1 && share.count <= MAX_FILES_PER_JOB && share.bytes !== 0)
    return share;
  throw invalid(`--per-job cannot be ${perJob}`, `give a count from 1 to ${MAX_FILES_PER_JOB}, or a size such as 5GB`);
}

/** The files by the names that a batch with this recipe gives them. It has none for those outside its root. */
export function namedUnder({ root, directory }: Recipe, files: readonly SplitFile[]): Map<string, SplitFile> {
  const start = `${root ?? directory}/`;
  return new Map(
    files.flatMap((file) => {
      if (file.address.startsWith(start)) return [[file.address.slice(start.length), file]];
      return root === undefined ? [[file.address.replace(/^\//, ""), file]] : [];
    }),
  );
}

/** In order, and numbered from `firstIndex`. A file that is larger than a job's share has a job to itself. */
export function membersSharing(recipe: Recipe, files: readonly SplitFile[], firstIndex = 1): Member[] {
  const { count, bytes } = shareOf(recipe.perJob);
  const shares: [string, SplitFile][][] = [];
  let room = 0;
  for (const [name, file] of namedUnder(recipe, files)) {
    if (bytes && file.sizeBytes === undefined)
      throw invalid(`the size of ${file.address} is not known`, "give --per-job a count");
    const size = bytes ? (file.sizeBytes ?? 0) : 0;
    if ((shares.at(-1)?.length ?? count) >= count || size > room) {
      shares.push([]);
      room = bytes ?? 0;
    }
    shares.at(-1)?.push([name, file]);
    room -= size;
  }
  if (shares.length <= MAX_JOBS) return shares.map((share, at) => memberOf(String(firstIndex + at), rowOf(share)));
  const suggestion = "give each more files, with --per-job";
  throw new BrokerError("limit-exceeded", `the files would make more than ${MAX_JOBS} jobs`, { suggestion });
}

function rowOf(share: readonly (readonly [name: string, file: SplitFile])[]): Member {
  const files = share.map(([name, { address, ...input }]) => ({ ...input, name }));
  const row = Object.assign(new Map<string, string>(), { files });
  return row.set(FILES, (argumentsFor(row, FILES) ?? []).map(shellWord).join(" "));
}

/** What is left of the files that a task with these parameters was given, and the names of those that are gone. */
export function shareToday(parameters: TableRow, named: ReadonlyMap<string, SplitFile>) {
  const words = parameters[FILES]?.match(/(?:'[^']*'|\\'|[^\s'\\])+/g) ?? [];
  const names = words.map((word) => word.replace(/'([^']*)'|\\(')/g, "$1$2").replace(/^\.\//, ""));
  const share = names.flatMap((name) => {
    const file = named.get(name);
    return file ? [[name, file] as const] : [];
  });
  return { row: rowOf(share), files: share.map(([, file]) => file), gone: names.filter((name) => !named.has(name)) };
}

/** Gives each job the files of its member. */
export function withShares(jobs: readonly Job[], members: readonly Member[] = []): readonly Job[] {
  if (!members[0]?.files) return jobs;
  const shares = new Map(members.map((member) => [member.get(FILES), member.files ?? []]));
  const withShare = (job: Job): Job => {
    const share = shares.get(job.parameters?.[FILES]) ?? [];
    const own = new Set([job.executable, job.stdout, job.stderr, ...job.outputs.map(({ name }) => name)]);
    const clash = share.find(({ name }) => own.has(name));
    if (clash)
      throw invalid(`${clash.name} is both a split file and the job's program or output`, "narrow the pattern");
    const alternatives = job.alternatives?.map(withShare);
    return { ...job, inputs: [...job.inputs, ...share], ...(alternatives && { alternatives }) };
  };
  return jobs.map(withShare);
}
