import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import * as v from "valibot";
import { readTextFile } from "../io/disk/files.ts";
import { COMMENTS } from "../io/text/comments.ts";
import { validate } from "../io/text/validate.ts";
import type { TaskSummary } from "../model/campaign.ts";
import { BrokerError } from "../model/errors.ts";
import type { Job } from "../model/job.ts";
import type { FindFiles, JobFlags, Recipe } from "../model/recipe.ts";
import type { Addition } from "../model/requests.ts";
import type { Table } from "./array.ts";
import { membersOf, readTable } from "./array.ts";
import { requireColumnIn, scriptJobs } from "./command.ts";
import { applyFlags } from "./flags.ts";
import type { Member } from "./members.ts";
import type { ParsedJobs } from "./parse.ts";
import { MAX_FILE_BYTES, MAX_JOBS, parseJobs, readJobFile } from "./parse.ts";
import { membersSharing, splitOf, withShares } from "./split.ts";
import { withStoredFiles } from "./stored-inputs.ts";

const text = v.optional(v.string());
const texts = v.optional(v.array(v.string()));
const flag = v.optional(v.boolean());

/** @internal */
export const recipeSchema = v.strictObject({
  directory: text,
  files: texts,
  texts,
  scripts: texts,
  array: text,
  parameters: text,
  table: text,
  split: text,
  perJob: text,
  copies: v.optional(v.number()),
  flags: v.optional(
    v.strictObject({
      ...{ cores: text, memory: text, time: text, gpus: text, container: text, input: texts, output: texts },
      ...{ require: texts, rank: text, taskType: text, deadline: text, pin: flag, dryrun: flag },
      ...{ checkpoint: texts, checkpointSignal: text, checkpointGrace: text, maxSegments: text },
      ...{ maxTime: text, maxMemory: text },
    } satisfies Record<keyof JobFlags, v.GenericSchema>),
  ),
  rows: v.optional(v.array(v.record(v.string(), v.string()))),
  root: text,
  digest: text,
} satisfies Record<keyof Recipe, v.GenericSchema>);

export interface ReadRecipe extends ParsedJobs {
  /** To be submitted with the jobs. */
  readonly recipe: Recipe;
}

/** `recipe` and `addition` are to be submitted with the jobs. */
export interface DescribedJobs extends ReadRecipe {
  readonly addition?: Addition;
  /** The campaign's tasks for the jobs that were left out. */
  readonly known: readonly TaskSummary[];
}

/** The jobs of a recipe, as `arcsub` reads them. Give the recipe that comes back to `submit`. */
export async function readRecipe(given: Recipe): Promise<ReadRecipe> {
  const { recipe, members } = await openRecipe(given, findNothing);
  return { ...(await jobsOfRecipe(recipe, members)), recipe };
}

/** @internal All that comes before its jobs are read. The recipe is as it is to be remembered. */
export async function openRecipe(given: Recipe, find: FindFiles) {
  const checked = { ...validate(recipeSchema, given, "recipe"), directory: resolve(given.directory ?? ".") };
  const [split, table] = [await splitOf(checked, find), await tableOf(checked)];
  const recipe = { ...withRowsSeen(await withDigest(checked), table?.rows), ...(split && { root: split.root }) };
  const members = split ? membersSharing(recipe, split.files) : membersOf(recipe.array, table);
  return { recipe, members, split, table };
}

/** @internal For where no files may be looked for. */
export function findNothing(): never {
  throw new BrokerError("unsupported", "split files are found only by arcsub, rerun and a broker's describe");
}

/** @internal What came through a pipe, as with `<(…)`, is gone. */
export function isPipe(path: string): boolean {
  return /^\/(dev\/(stdin|fd\/)|proc\/)/.test(path);
}

/** @internal */
export async function withDigest(recipe: Recipe): Promise<Recipe> {
  const { directory, files = [] } = recipe;
  if (files.length === 0 || files.some(isPipe)) return recipe;
  const texts: string[] = [];
  for (const file of files) texts.push(await readTextFile(nearby(directory, file), MAX_FILE_BYTES, COMMENTS.job));
  return { ...recipe, digest: hash("sha256", JSON.stringify(texts), "base64url").slice(0, 16) };
}

/** @internal */
export function tableOf({ directory, parameters, table }: Recipe): Promise<Table | undefined> {
  if (table !== undefined) return readTable({ parametersFile: "parameters", parameters: table });
  return readTable({ parametersFile: parameters && nearby(directory, parameters) });
}

/** @internal */
export function withRowsSeen(recipe: Recipe, rows?: readonly Member[]): Recipe {
  return rows && recipe.array !== undefined ? { ...recipe, rows: rows.map((row) => Object.fromEntries(row)) } : recipe;
}

/** @internal For these members, whatever its table and range say. Without `find`, nothing in storage is listed. */
export async function jobsOfRecipe(
  recipe: Recipe,
  members: readonly Member[] | undefined,
  find?: FindFiles,
): Promise<ParsedJobs> {
  const { directory, files = [], texts = [], scripts = [], flags = {}, copies = 1 } = recipe;
  const parsed: ParsedJobs[] = [];
  for (const file of files) parsed.push(await readJobFile(nearby(directory, file), { members }));
  for (const each of texts) parsed.push(await parseJobs(each, { members, file: directory ? "-e" : "description" }));
  const described = [...parsed.flatMap(({ jobs }) => jobs), ...scripts.flatMap((path) => scriptJobs(path, members))];
  for (const path of scripts.map((script) => nearby(directory, script))) {
    // A missing script has an error of its own.
    if (existsSync(path)) await requireColumnIn([path], members);
  }
  const jobs = described.map(applyFlags(flags));
  return {
    jobs: copiesOf(withShares(find ? await withStoredFiles(jobs, find) : jobs, members), copies),
    warnings: parsed.flatMap(({ warnings }) => warnings),
  };
}

/** Messages name a file as its user did, where that leads to it from here. */
function nearby(directory: string | undefined, path: string): string {
  return directory === undefined || directory === process.cwd() ? path : resolve(directory, path);
}

function copiesOf(jobs: readonly Job[], copies: number): Job[] {
  if (!Number.isInteger(copies) || copies < 1) {
    throw new BrokerError("invalid-input", "the number of instances must be a whole number above 0");
  }
  if (jobs.length * copies > MAX_JOBS) throw new BrokerError("limit-exceeded", `there are more than ${MAX_JOBS} jobs`);
  return jobs.flatMap((job) => Array.from({ length: copies }, () => job));
}
