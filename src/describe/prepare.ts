import { createReadStream } from "node:fs";
import { access, constants, stat } from "node:fs/promises";
import { posix, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { type Listing, listArchive } from "../io/disk/archive.ts";
import { isPattern } from "../io/text/patterns.ts";
import { isDefined } from "../model/collections.ts";
import { BrokerError, hasCode, messageOf } from "../model/errors.ts";
import type { InputFile, Job, OutputFile } from "../model/job.ts";
import { checkInputsDistinct, checkJob, namesFolder } from "./check.ts";
import { parseLocation } from "./locations.ts";
import { invalid } from "./source.ts";

/**
 * Makes jobs ready to send: the executable, stdin and image become inputs, stdout, stderr and the log become outputs, and
 * local inputs get their absolute paths, from `directory`, and their sizes. Preparing twice changes nothing more.
 */
export async function prepareJobs(jobs: readonly Job[], directory: string): Promise<Job[]> {
  const sizes = new Map<string, Promise<number | Listing>>();
  const programs = new Set<string>();
  const measured = async (input: InputFile, { executable }: Job): Promise<InputFile> => {
    if (input.source.kind !== "local") return input;
    const path = resolve(directory, input.source.path);
    const size = sizes.get(path) ?? sizeOfInput(path);
    sizes.set(path, size);
    const sizeBytes = await size;
    if (typeof sizeBytes !== "number") {
      const unpackTo = input.unpackTo ?? destinationOf(input.name, sizeBytes);
      return { ...input, source: { kind: "local", path }, sizeBytes: sizeBytes.sizeBytes, unpackTo };
    }
    if (namesFolder(input.name) && !input.unpackTo)
      throw invalid(`the input "${input.name}" names a directory, but ${path} is a file`);
    if (executable !== undefined && input.name === posix.normalize(executable) && !programs.has(path)) {
      programs.add(path);
      await requireUnixScript(path, input.name);
    }
    return { ...input, source: { kind: "local", path }, sizeBytes };
  };
  return completeJobs(jobs, measured);
}

/** As `prepareJobs`, but touches no file: each input, listed or implied, becomes what `locate` makes of it. */
export async function completeJobs(
  jobs: readonly Job[],
  locate: (input: InputFile, job: Job) => InputFile | Promise<InputFile> = (input) => input,
): Promise<Job[]> {
  const prepare = async (given: Job): Promise<Job> => {
    const job = withImageInput(given);
    checkJob(job);
    const inputs = await Promise.all(allInputs(job).map(async (input) => locate(input, job)));
    checkInputsDistinct(inputs);
    const alternatives = job.alternatives && (await Promise.all(job.alternatives.map(prepare)));
    // A list that was built item by item has room for many more, which a copy does not.
    const lists = { arguments: [...job.arguments], outputs: [...allOutputs(job)] };
    return { ...job, ...lists, inputs, ...(alternatives && { alternatives }) };
  };

  const prepared: Job[] = [];
  for (const job of jobs) {
    try {
      prepared.push(await prepare(job));
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      const label = job.name ?? (jobs.length > 1 ? prepared.length + 1 : undefined);
      if (label === undefined) throw error;
      throw new BrokerError(error.code, `job ${label}: ${error.message}`, { suggestion: error.suggestion });
    }
  }
  return prepared;
}

function allInputs({ inputs, executable, stdin }: Job): InputFile[] {
  const byName = new Map<string, InputFile>();
  for (const input of inputs) byName.set(posix.normalize(input.name), { ...input, name: posix.normalize(input.name) });
  for (const path of [stdin, executable]) {
    if (path === undefined || path.startsWith("/")) continue;
    const name = posix.normalize(path);
    const input = byName.get(name) ?? { name, source: { kind: "local", path: pathWithin(name, inputs) ?? path } };
    byName.set(name, path === executable ? { ...input, executable: true } : input);
  }
  return [...byName.values()];
}

/** Where a file of the job is here, if it lies in a folder that is sent under another name. */
function pathWithin(name: string, inputs: readonly InputFile[]): string | undefined {
  for (const { name: folder, source } of inputs) {
    const rest = posix.relative(posix.join("/", folder), `/${name}`);
    if (source.kind === "local" && !rest.startsWith("..") && !isPattern(source.path))
      return posix.join(source.path, rest);
  }
  return undefined;
}

/** A local image becomes an input, and `container` its name. */
function withImageInput(job: Job): Job {
  const { container, inputs } = job;
  if (container === undefined || /^(\/|(?!file:)[a-z]+:\/\/)/i.test(container)) return job;
  if (inputs.some(({ name }) => posix.normalize(name) === posix.normalize(container))) return job;
  const source = parseLocation(container);
  const name = posix.basename(container);
  return { ...job, container: name, inputs: [...inputs, { name, source }] };
}

/** Where `("data/*.csv" "")` or `("in" "../data/*.csv")` has its files appear: in `data`, or in `in`. */
function destinationOf(name: string, { pattern }: Listing): string {
  const folder = posix.join("/", name, ".");
  const wildcards = `/${pattern.join("/")}`;
  if (pattern.length > 0 && folder.endsWith(wildcards)) return folder.slice(1, -wildcards.length) || ".";
  if (pattern.length > 0 && /[*?]/.test(name))
    throw invalid(`the input ${name} differs from its source's pattern`, "name a folder for the matches");
  return folder.slice(1) || ".";
}

function allOutputs({ outputs, stdout, stderr, logDirectory }: Job): OutputFile[] {
  const listed = new Set(outputs.map(({ name }) => posix.normalize(name)));
  const implied = new Set([stdout, stderr, logDirectory].filter(isDefined).map(posix.normalize));
  const missing = [...implied].filter((name) => !listed.has(name) && !name.startsWith("/"));
  // Only an ARC site has a log to put there.
  const isLog = (name: string): boolean => logDirectory !== undefined && name === posix.normalize(logDirectory);
  return [...outputs, ...missing.map((name) => ({ name, ...(isLog(name) && { optional: true }) }))];
}

/** The size of a file, or what a folder or pattern holds. */
async function sizeOfInput(path: string): Promise<number | Listing> {
  const listing = await listArchive(path).catch((cause: unknown) => {
    throw cause instanceof BrokerError ? cause : invalid(`cannot read the input ${path}: ${messageOf(cause)}`);
  });
  if (listing) return listing;
  const [status] = await Promise.all([stat(path), access(path, constants.R_OK)]).catch((cause: unknown) => {
    if (!hasCode(cause, "ENOENT", "ENOTDIR")) throw invalid(`cannot read the input ${path}: ${messageOf(cause)}`);
    throw new BrokerError("not-found", `the input ${path} does not exist`, {
      suggestion: "paths start at the current directory, and a program that the node has needs its full path",
    });
  });
  if (status.isFile()) return status.size;
  throw invalid(`the input ${path} is not a regular file`);
}

/** The kernel takes the CR for part of the #! line, and the node then says only "not found". Perl's switches bear it. */
async function requireUnixScript(path: string, name: string): Promise<void> {
  if (!/^#!(?!.*perl -).*\r/.test(await text(createReadStream(path, { end: 255 })))) return;
  throw invalid(
    `the script ${name} has Windows line ends, so it cannot start`,
    "save it with LF ends, or run dos2unix",
  );
}
