import { resolve } from "node:path";
import * as v from "valibot";
import { validate } from "../io/text/validate.ts";
import { BrokerError } from "../model/errors.ts";
import type { Job } from "../model/job.ts";
import type { JobFlags, Recipe } from "../model/recipe.ts";
import type { Table } from "./array.ts";
import { membersOf, readTable } from "./array.ts";
import { requireColumnIn, scriptJobs } from "./command.ts";
import { applyFlags } from "./flags.ts";
import type { Member } from "./members.ts";
import type { ParsedJobs } from "./parse.ts";
import { MAX_JOBS, parseJobs, readJobFile } from "./parse.ts";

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
} satisfies Record<keyof Recipe, v.GenericSchema>);

export interface ReadRecipe extends ParsedJobs {
  /** To be submitted with the jobs. */
  readonly recipe: Recipe;
}

/** The jobs of a recipe, as `arcsub` reads them. Give the recipe that comes back to `submit`. */
export async function readRecipe(given: Recipe): Promise<ReadRecipe> {
  const recipe = { ...validate(recipeSchema, given, "recipe"), directory: resolve(given.directory ?? ".") };
  const table = await tableOf(recipe);
  return { ...(await jobsOfRecipe(recipe, membersOf(recipe.array, table))), recipe: withRowsSeen(recipe, table?.rows) };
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

/** @internal For these members, whatever its table and range say. */
export async function jobsOfRecipe(recipe: Recipe, members: readonly Member[] | undefined): Promise<ParsedJobs> {
  const { directory, files = [], texts = [], scripts = [], flags = {}, copies = 1 } = recipe;
  const parsed: ParsedJobs[] = [];
  for (const file of files) parsed.push(await readJobFile(nearby(directory, file), { members }));
  for (const each of texts) parsed.push(await parseJobs(each, { members, file: directory ? "-e" : "description" }));
  const described = [...parsed.flatMap(({ jobs }) => jobs), ...scripts.flatMap((path) => scriptJobs(path, members))];
  for (const script of scripts) await requireColumnIn(nearby(directory, script), members);
  return {
    jobs: copiesOf(described.map(applyFlags(flags)), copies),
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
