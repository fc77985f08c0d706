import { createReadStream } from "node:fs";
import { access, constants, stat } from "node:fs/promises";
import { posix, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { isDefined } from "../model/collections.ts";
import { BrokerError, hasCode, messageOf } from "../model/errors.ts";
import type { InputFile, Job, OutputFile } from "../model/job.ts";
import { checkJob } from "./check.ts";
import { invalid } from "./source.ts";

/**
 * Makes jobs ready to send: the executable and stdin become inputs, stdout, stderr and the log become outputs, and
 * local inputs get their absolute paths, from `directory`, and their sizes. Preparing twice changes nothing more.
 */
export async function prepareJobs(jobs: readonly Job[], directory: string): Promise<Job[]> {
  const sizes = new Map<string, Promise<number>>();
  const programs = new Set<string>();
  const measured = async (input: InputFile, { executable }: Job): Promise<InputFile> => {
    if (input.source.kind !== "local") return input;
    const path = resolve(directory, input.source.path);
    const size = sizes.get(path) ?? sizeOfInput(path);
    sizes.set(path, size);
    const sizeBytes = await size;
    if (executable !== undefined && input.name === posix.normalize(executable) && !programs.has(path)) {
      programs.add(path);
      await requireUnixScript(path);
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
  const prepare = async (job: Job): Promise<Job> => {
    checkJob(job);
    const inputs = await Promise.all(allInputs(job).map(async (input) => locate(input, job)));
    const alternatives = job.alternatives && (await Promise.all(job.alternatives.map(prepare)));
    return { ...job, inputs, outputs: allOutputs(job), ...(alternatives && { alternatives }) };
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
    const input = byName.get(name) ?? { name, source: { kind: "local", path } };
    byName.set(name, path === executable ? { ...input, executable: true } : input);
  }
  return [...byName.values()];
}

function allOutputs({ outputs, stdout, stderr, logDirectory }: Job): OutputFile[] {
  const listed = new Set(outputs.map(({ name }) => posix.normalize(name)));
  const implied = new Set([stdout, stderr, logDirectory].filter(isDefined).map(posix.normalize));
  const missing = [...implied].filter((name) => !listed.has(name) && !name.startsWith("/"));
  return [...outputs, ...missing.map((name) => ({ name }))];
}

async function sizeOfInput(path: string): Promise<number> {
  const [status] = await Promise.all([stat(path), access(path, constants.R_OK)]).catch((cause: unknown) => {
    if (!hasCode(cause, "ENOENT", "ENOTDIR")) throw invalid(`cannot read the input ${path}: ${messageOf(cause)}`);
    throw new BrokerError("not-found", `the input ${path} does not exist`, {
      suggestion: "paths start at the current directory, and a program that the node has needs its full path",
    });
  });
  if (status.isFile()) return status.size;
  throw invalid(
    `the input ${path} is not a regular file`,
    status.isDirectory() ? "list its files, or send an archive" : undefined,
  );
}

/** The kernel takes the CR for part of the #! line, and the node then says only "not found". Perl's switches bear it. */
async function requireUnixScript(path: string): Promise<void> {
  if (!/^#!(?!.*perl -).*\r/.test(await text(createReadStream(path, { end: 255 })))) return;
  throw invalid(
    `the script ${path} has Windows line ends, so it cannot start`,
    "save it with LF ends, or run dos2unix",
  );
}
