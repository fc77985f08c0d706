import { groupBy } from "../../model/collections.ts";
import { formatCount, formatSome } from "../../model/format.ts";
import type { FetchResult } from "../../model/task.ts";
import { idsOf, jobIdOf, type Task, type TaskResult } from "../../model/task.ts";
import type { GlobalArguments } from "../command.ts";
import type { CommandEnv } from "../command-env.ts";
import { print, printError, printJson, printNotice, printWarning } from "../output.ts";

const INPUTS_NAMED = 10;

export function succeeded(results: readonly TaskResult[]): Task[] {
  return results.flatMap(({ task, failure }) => (failure ? [] : [task]));
}

export function reportNoJobs(args: GlobalArguments, message = "No jobs"): number {
  printNotice(args, message);
  if (args.json) printJson({ jobs: [] });
  return 1;
}

/** Says which of the chosen jobs a command leaves alone, as their state does not suit it. */
export function warnOfSkipped(skipped: readonly Task[]): void {
  for (const [state, { length }] of groupBy(skipped, (task) => task.state)) {
    printWarning({ message: `skipping ${formatCount(length, `${state} job`)}` });
  }
}

export interface JobResult extends FetchResult {
  readonly details?: object;
}

export function printFailures(results: readonly TaskResult[]): void {
  for (const { task, failure } of results) if (failure) printError(`${jobIdOf(task)}: ${failure.message}`);
}

/** Prints each failure and ARC's closing line, such as `Jobs processed: 2, deleted: 2`. Returns the exit code. */
export function reportResults(
  args: GlobalArguments,
  results: readonly JobResult[],
  counts: Readonly<Record<string, number | undefined>>,
  withoutResult = 0,
): number {
  printFailures(results);
  if (args.json) {
    const jobs = results.map(({ task, failure, details }) => ({
      id: jobIdOf(task),
      task: task.id,
      ...details,
      failure,
    }));
    printJson({ jobs });
  } else {
    const parts = Object.entries(counts).flatMap(([what, count]) => (count === undefined ? [] : `${what}: ${count}`));
    print([`Jobs processed: ${results.length + withoutResult}`, ...parts].join(", "));
  }
  return results.some(({ failure }) => failure) ? 1 : 0;
}

/** Removes the tasks from their sites, our store and ARC's job list. */
export async function cleanJobs(
  tasks: readonly Task[],
  env: CommandEnv,
  force = false,
): Promise<readonly TaskResult[]> {
  if (tasks.length === 0) return [];
  const results = await env.broker.clean(idsOf(tasks), { force, signal: env.signal });
  await env.jobList.remove(succeeded(results));
  return results;
}

/** The first few, in a phrase. Empty where none has changed. */
export function changedInputsOf(results: readonly TaskResult[]): string {
  return formatSome([...new Set(results.flatMap(({ changedInputs = [] }) => changedInputs))], INPUTS_NAMED);
}
