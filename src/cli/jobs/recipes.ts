import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { prepareJobs } from "../../describe/prepare.ts";
import { unlessMissing } from "../../io/disk/files.ts";
import { groupBy } from "../../model/collections.ts";
import { messageOf } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import type { Job } from "../../model/job.ts";
import { partsOfId, type Task } from "../../model/task.ts";
import { sourcesOf } from "../../tracker/record/sources.ts";
import { parseUnlessDamaged } from "../../tracker/record/store/json.ts";
import type { CommandEnv } from "../command-env.ts";
import { type DescriptionArguments, descriptionFlags } from "../flags/descriptions.ts";
import { readJobs } from "./read.ts";

// A recipe is what arcsub was asked to read for one batch. It lets rerun read the same files again.

const VERSION = 1;
/** A batch's ID begins with its time, and these letters of it change every 25 days. */
const PERIOD_LETTERS = 3;
const PERIODS_KEPT = 8;

interface Recipe {
  readonly version: number;
  readonly directory: string;
  readonly size: number;
  readonly args: DescriptionArguments;
}

function pathOf({ configuration }: CommandEnv, batch: string): string {
  return join(configuration.home, "recipes", batch.slice(0, PERIOD_LETTERS), `${batch}.json`);
}

/** The jobs are on their way by now, so a failure is only a warning. */
export async function keepRecipe(tasks: readonly Task[], args: DescriptionArguments, env: CommandEnv): Promise<void> {
  if (!tasks[0]) return;
  const path = pathOf(env, partsOfId(tasks[0].id).batch);
  const given = Object.entries(args).filter(([name]) => name === "files" || name in descriptionFlags);
  const recipe = {
    version: VERSION,
    directory: env.configuration.directory,
    size: tasks.length,
    args: Object.fromEntries(given),
  };
  try {
    const isNewPeriod = await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(path, JSON.stringify(recipe), { mode: 0o600 });
    const root = dirname(dirname(path));
    const old = isNewPeriod ? (await readdir(root)).sort().slice(0, -PERIODS_KEPT) : [];
    for (const period of old) await rm(join(root, period), { recursive: true });
  } catch (error) {
    env.warn({ code: "recipe-not-kept", message: `rerun will not find this batch's job files: ${messageOf(error)}` });
  }
}

/** The tasks' jobs as their files now describe them, by task ID. Where that cannot be told, a task's stored job stands. */
export async function describeAgain(tasks: readonly Task[], env: CommandEnv): Promise<Record<string, Job>> {
  const jobs: Record<string, Job> = {};
  for (const [batch, members] of groupBy(tasks, ({ id }) => partsOfId(id).batch)) {
    const text = await unlessMissing(readFile(pathOf(env, batch), "utf8"));
    const recipe: Recipe | undefined = parseUnlessDamaged(text);
    const read = recipe?.version === VERSION ? await follow(recipe, members, env) : "its job files are not known here";
    if (typeof read === "string") {
      env.warn({
        code: "description-kept",
        message: `the jobs keep their descriptions, and only their inputs are read again, as ${read}`,
      });
    }
    const chosen = typeof read === "string" ? members.map(({ job }) => job) : read;
    const prepared = await prepareJobs(chosen, recipe?.directory ?? env.configuration.directory);
    for (const [index, job] of prepared.entries()) jobs[String(members[index]?.id)] = job;
  }
  return jobs;
}

/** One job for each task, or why the batch that the files now give cannot be matched with the old one. */
async function follow(
  { directory, size, args }: Recipe,
  tasks: readonly Task[],
  env: CommandEnv,
): Promise<Job[] | string> {
  const located = (path: string): string => resolve(directory, path);
  const files = {
    files: args.files?.map(located),
    jobdescrfile: args.jobdescrfile?.map(located),
    parameters: args.parameters && located(args.parameters),
  };
  const batch = await unlessMissing(readJobs({ ...args, ...files }, env));
  if (!batch) return "a job file or table of theirs is gone";
  if (batch.length !== size) return `their files now give ${formatCount(batch.length, "job")}, not ${size}`;
  if (batch.some((job) => job.after || sourcesOf(job).some(({ kind }) => kind === "parent")))
    return "they are part of a workflow";
  const rows = new Set(batch.map(valuesOf));
  const jobs = tasks.flatMap(({ id }) => batch[partsOfId(id).position] ?? []);
  const hasMoved = ({ job }: Task, index: number): boolean =>
    valuesOf(job) !== valuesOf(jobs[index]) && rows.has(valuesOf(job));
  return tasks.some(hasMoved) ? "the rows of their table have changed places" : jobs;
}

function valuesOf({ parameters: { INDEX, ...values } = {} }: Partial<Job> = {}): string {
  return JSON.stringify(values);
}
