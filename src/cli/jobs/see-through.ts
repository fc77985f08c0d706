import { groupBy } from "../../model/collections.ts";
import { idsOf, type Task } from "../../model/task.ts";
import type { CommandEnv } from "../command-env.ts";
import { print, printError, printWarning } from "../output.ts";
import { jobIdOf, statusOf } from "../render/status.ts";
import { fetchResults, hasResults } from "./fetch.ts";
import { withTaskProgress } from "./follow.ts";
import { cleanJobs, type JobResult, printFailures, succeeded } from "./report.ts";

export interface WaitArguments {
  readonly fetch?: string;
  readonly json?: boolean;
}

const INTERRUPTED_WAIT =
  "stopped waiting, but the jobs go on; arcget fetches them, arckill stops them, and arcbroker agent sends any held here";
const DOUBT_REMEDY =
  "doubtful jobs may still be running, so they were not sent again; if they are lost, give them up with arcclean --force and submit them anew";

/** Waits for the tasks, fetches their results if asked to, and says how they ended. */
export async function seeThrough(tasks: readonly Task[], args: WaitArguments, env: CommandEnv): Promise<JobResult[]> {
  if (tasks.length === 0) return [];
  const { broker, signal } = env;
  const ended = await withTaskProgress(env, tasks, () => broker.wait(idsOf(tasks), { signal })).finally(() => {
    if (signal.aborted) printWarning({ message: INTERRUPTED_WAIT });
  });
  for (const task of ended.filter(({ state }) => state !== "finished")) {
    const name = task.state === "doubtful" ? [task.job.name, jobIdOf(task)].join(" ").trim() : task.job.name;
    printError(`${name ?? jobIdOf(task)} ${task.state}: ${task.reason ?? statusOf(task).rawState}`);
  }
  if (ended.some(({ state }) => state === "doubtful")) printError(DOUBT_REMEDY);

  const fetched = args.fetch === undefined ? [] : await fetchAndClean(ended, args.fetch, args, env);
  const counts = [...groupBy(ended, ({ state }) => state)].map(([state, all]) => `${all.length} ${state}`);
  if (!args.json) print(`Jobs ended: ${counts.join(", ")}`);
  const results = new Map(fetched.map((result) => [result.task.id, result]));
  return ended.map((task) => results.get(task.id) ?? { task });
}

async function fetchAndClean(
  ended: readonly Task[],
  directory: string,
  { json }: WaitArguments,
  env: CommandEnv,
): Promise<JobResult[]> {
  const fetched = await fetchResults(
    ended.filter(hasResults),
    { directory, useJobName: true, json, onClash: "rename" },
    env,
  );
  const lost = ended.filter((task) => task.state === "finished" && !hasResults(task));
  const results = [...fetched, ...lost.map(nothingToFetch)];
  printFailures(results);
  // A failed job stays at its site, where arccat -l and arcresume need it.
  const finished = succeeded(fetched).filter(({ state }) => state === "finished");
  printFailures(await cleanJobs(finished, env));
  return results;
}

function nothingToFetch(task: Task): JobResult {
  const cause = task.uri === undefined ? task.reason : "its site has deleted its results";
  return { task, failure: { code: "not-found", message: `${task.job.name ?? "the job"} finished, but ${cause}` } };
}
