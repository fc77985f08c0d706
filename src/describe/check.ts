import { posix } from "node:path";
import { compileRank, compileRequirement } from "../expression/expression.ts";
import { alternativesOf } from "../io/text/patterns.ts";
import { isPattern } from "../model/campaign.ts";
import { isDefined } from "../model/collections.ts";
import type { InputFile, Job } from "../model/job.ts";
import { checkCeilings, checkCheckpoint } from "./long-runs.ts";
import { invalid } from "./source.ts";
import { requireWritable } from "./values.ts";

/** Linux's limit on a path. */
const MAX_NAME_LENGTH = 4096;

/** Refuses what a site would refuse, or would act on outside the job's directory. */
export function checkJob(job: Job): void {
  checkTexts({ ...job, alternatives: undefined });
  checkCores(job);
  checkFileNames(job);
  checkCheckpoint(job);
  checkCeilings(job);
  for (const [name] of job.environment) {
    if (!/^[^\s=]+$/.test(name)) throw invalid(`"${name}" cannot name an environment variable`);
  }
  for (const requirement of job.requirements ?? []) compileRequirement(requirement);
  if (job.rank !== undefined) compileRank(job.rank);
}

/** Such a job can be ranked, but to submit it is a slip: it would finish at once, and look like a success. */
export function requireWork(jobs: readonly Job[]): void {
  const isIdle = ({ executable, inputs, outputs, alternatives = [] }: Job): boolean =>
    alternatives.some(isIdle) ||
    !(
      executable ||
      inputs.some(({ source }) => source.kind === "remote") ||
      outputs.some(({ destination }) => destination)
    );
  const index = jobs.findIndex(isIdle);
  if (index < 0) return;
  const label = jobs[index]?.name ?? (jobs.length > 1 ? index + 1 : undefined);
  throw invalid(
    `${label === undefined ? "the job" : `job ${label}`} has no executable, and moves no file`,
    'name its program, as in (executable="run.sh")',
  );
}

function checkTexts(value: unknown): void {
  if (typeof value === "string") requireWritable(value);
  else if (typeof value === "object" && value !== null) Object.values(value).forEach(checkTexts);
}

function checkCores({ cores = 1, coresPerNode = 1 }: Job): void {
  if (cores % coresPerNode === 0) return;
  throw invalid(`${cores} cores do not divide into nodes of ${coresPerNode}`, "make count a multiple of countpernode");
}

function checkFileNames(job: Job): void {
  // These may name something that the node itself has, such as /bin/sh or /dev/null.
  const relative = [job.executable, job.stdin].filter((name) => !name?.startsWith("/"));
  const names = [
    ...relative,
    ...[job.stdout, job.stderr].filter((name) => name !== "/dev/null"),
    job.logDirectory,
    job.progressFile,
    ...(job.checkpoint ?? []),
    ...job.inputs.flatMap(({ name, source }) => (source.kind === "parent" ? [name, source.file] : [name])),
    ...job.inputs.map(({ unpackTo }) => unpackTo),
    ...job.outputs.map(({ name }) => name.replace(/^@/, "")).filter((name) => name !== "/"),
  ];
  // The launcher gives an input its name, where a site could not.
  const inputNames = new Set(job.inputs.map(({ name }) => name));
  for (const name of names.filter(isDefined)) {
    if (name.length > MAX_NAME_LENGTH) throw invalid(`a file name is longer than ${MAX_NAME_LENGTH} characters`);
    if (name.startsWith("/") || name.split("/").includes("..")) {
      throw invalid(
        `"${name}" is outside the job's directory`,
        'give a plain name; an input takes its path second, as in (name "../path")',
      );
    }
    if (/[\n\r]/.test(name) && !inputNames.has(name))
      throw invalid(`the file name ${JSON.stringify(name)} spans lines`);
  }
  checkPatterns(job);
  checkInputsDistinct(job.inputs);
}

function checkPatterns({ inputs, outputs }: Job): void {
  const paths = [...inputs, ...outputs].map(({ name }) => name);
  const deep = inputs
    .flatMap(({ name, source }) => [name, source.kind === "local" ? source.path : ""])
    .find((path) => path.includes("**"));
  for (const { name } of outputs) alternativesOf(name);
  if (deep)
    throw invalid(`** in ${deep} would match in one folder only`, "name the folder, or write */ for each level");
  const sent = outputs.find(({ name, destination }) => destination && /[*?]/.test(name));
  if (sent) throw invalid(`the pattern ${sent.name} cannot have a destination`, "leave it empty, or name a folder");
  // A-REX's `failureallowed` would also hide a transfer that failed.
  const unsure = outputs.find(({ optional, destination, name }) => optional && destination && !name.endsWith("/"));
  if (unsure)
    throw invalid(`the optional output ${unsure.name} cannot have a destination`, "send a folder, which may be empty");
  const own = paths.find((name) => /^\.arcbroker(\/|$)/.test(posix.normalize(name)));
  if (own) throw invalid(`the name ${own} is kept for arcbroker's own files`);
}

export function checkInputsDistinct(inputs: readonly InputFile[]): void {
  const byName = new Map<string, InputFile>();
  for (const input of inputs) {
    const name = posix.normalize(input.name);
    const { source } = input;
    if (namesFolder(name) && (source.kind === "parent" ? !isPattern(source.parent) : source.kind === "remote")) {
      throw invalid(`the input "${name}" names a directory`, "only a local one can be sent whole, so list its files");
    }
    if (byName.has(name)) throw invalid(`two inputs are named ${name}`);
    byName.set(name, input);
  }
  for (const name of byName.keys()) {
    for (let folder = posix.dirname(name); folder !== "."; folder = posix.dirname(folder)) {
      const { source, sizeBytes, unpackTo } = byName.get(folder) ?? {};
      // Until it is measured, a local source may prove to be a folder.
      const isFile = source && !unpackTo && (source.kind !== "local" || sizeBytes !== undefined);
      if (isFile) throw invalid(`the input ${folder} is both a file and the directory of ${name}`);
    }
  }
}

export function namesFolder(name: string): boolean {
  return name === "." || name.endsWith("/");
}
