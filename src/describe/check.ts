import { posix } from "node:path";
import { compileRank, compileRequirement } from "../expression/expression.ts";
import { isDefined } from "../model/collections.ts";
import type { Job } from "../model/job.ts";
import { invalid } from "./source.ts";
import { requireWritable } from "./values.ts";

/** Linux's limit on a path. */
const MAX_NAME_LENGTH = 4096;

/** Refuses what a site would refuse, or would act on outside the job's directory. */
export function checkJob(job: Job): void {
  checkTexts({ ...job, alternatives: undefined });
  checkCores(job);
  checkFileNames(job);
  for (const [name] of job.environment) {
    if (!/^[^\s=]+$/.test(name)) throw invalid(`"${name}" cannot name an environment variable`);
  }
  for (const requirement of job.requirements ?? []) compileRequirement(requirement);
  if (job.rank !== undefined) compileRank(job.rank);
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
    ...job.inputs.flatMap(({ name, source }) => (source.kind === "parent" ? [name, source.file] : [name])),
    ...job.outputs.map(({ name }) => name.replace(/^@/, "")).filter((name) => name !== "/"),
  ];
  for (const name of names.filter(isDefined)) {
    if (name.length > MAX_NAME_LENGTH) throw invalid(`a file name is longer than ${MAX_NAME_LENGTH} characters`);
    if (name.startsWith("/") || name.split("/").includes("..")) {
      throw invalid(
        `"${name}" is outside the job's directory`,
        'give a plain name; an input takes its path second, as in (name "../path")',
      );
    }
    if (/[\n\r]/.test(name)) throw invalid(`the file name ${JSON.stringify(name)} spans lines`);
  }
  checkInputsDistinct(job.inputs.map(({ name }) => posix.normalize(name)));
}

function checkInputsDistinct(names: readonly string[]): void {
  const files = new Set<string>();
  for (const name of names) {
    if (name === "." || name.endsWith("/"))
      throw invalid(`the input "${name}" names a directory`, "list its files one by one");
    if (files.has(name)) throw invalid(`two inputs are named ${name}`);
    files.add(name);
  }
  for (const name of names) {
    for (let folder = posix.dirname(name); folder !== "."; folder = posix.dirname(folder)) {
      if (files.has(folder)) throw invalid(`the input ${folder} is both a file and the directory of ${name}`);
    }
  }
}
