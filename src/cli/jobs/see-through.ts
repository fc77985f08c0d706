import { mapInParallel } from "../../io/pacing/parallel.ts";
import { pause } from "../../io/pacing/pause.ts";
import { groupBy } from "../../model/collections.ts";
import { failureOf } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import { idsOf, type Task } from "../../model/task.ts";
import { MINUTE, systemClock } from "../../model/time.ts";
import type { CommandEnv } from "../command-env.ts";
import { print, printAside, printError, printWarning } from "../output.ts";
import { formatProgress } from "../render/campaigns.ts";
import { formatLocalTime, jobIdOf, statusOf } from "../render/status.ts";
import { suggestPacking } from "./campaign.ts";
import { fetchResults, hasResults } from "./fetch.ts";
import { withTaskProgress } from "./follow.ts";
import { cleanJobs, type JobResult, printFailures, succeeded } from "./report.ts";
import { foldersFor, holdsAllOf, releaseFolder } from "./result-folders.ts";

export interface WaitArguments {
  readonly fetch?: string;
  readonly maxFailures?: number;
  readonly json?: boolean;
}

/** Sites delete results after some days, so those of a long campaign are fetched as they come. */
const FETCH_EVERY_SECONDS = 10;
const LOG_EVERY_SECONDS = { first: 30, atMost: 10 * MINUTE };
const FAILURES_NAMED = 20;
const DOUBT_REMEDY =
  "doubtful jobs may still be running, so they were not sent again; if they are lost, give them up with arcclean --force and submit them anew";

/** Waits for the tasks, fetches their results if asked to, and says how they ended. */
export async function seeThrough(tasks: readonly Task[], args: WaitArguments, env: CommandEnv): Promise<JobResult[]> {
  if (tasks.length === 0) return [];
  const campaigns = [...new Set(tasks.flatMap(({ campaign }) => campaign ?? []))];
  const fetched = new Map<string, JobResult>();
  const over = new AbortController();
  const { broker } = env;
  const signal = AbortSignal.any([env.signal, over.signal]);

  const wait = () => broker.wait(idsOf(tasks), { maxFailures: args.maxFailures, signal });
  const meanwhile = mapInParallel(
    [
      () => logProgress(campaigns, env, signal),
      () => fetchAsTheyFinish({ tasks, campaigns, fetched }, args, env, signal),
    ],
    // Whatever they could not do is done, or reported, once the wait is over.
    (step) => step().catch((error) => (signal.aborted ? undefined : env.warn(failureOf(error)))),
  );
  const waited = await withTaskProgress(env, tasks, wait).finally(async () => {
    over.abort();
    await meanwhile;
    if (env.signal.aborted)
      printWarning({
        message: `stopped waiting, but the jobs go on; ${resumption(campaigns)} takes up the wait, and arckill stops them`,
      });
  });

  const ended = waited.map((task) => fetched.get(task.id)?.task ?? task);
  printTroubles(ended, campaigns);
  const rest = ended.filter(({ id }) => !fetched.has(id));
  const late = args.fetch === undefined ? [] : await fetchAndClean(rest, args.fetch, args, env);
  printFailures(late);
  for (const result of late) fetched.set(result.task.id, result);
  for (const campaign of campaigns) await suggestPacking(campaign, env);
  const counts = [...groupBy(ended, ({ state }) => state)].map(([state, all]) => `${all.length} ${state}`);
  if (!args.json) print(`Jobs ended: ${counts.join(", ")}`);
  return ended.map((task) => fetched.get(task.id) ?? { task });
}

function resumption([campaign = "", ...others]: readonly string[]): string {
  return `arcbroker wait ${others.length > 0 ? "CAMPAIGN" : campaign}`;
}

function printTroubles(ended: readonly Task[], campaigns: readonly string[]): void {
  const troubled = ended.filter(({ state }) => state !== "finished" && state !== "held" && state !== "waiting");
  for (const task of troubled.slice(0, FAILURES_NAMED)) {
    const name = task.state === "doubtful" ? [task.job.name, jobIdOf(task)].join(" ").trim() : task.job.name;
    printError(`${name ?? jobIdOf(task)} ${task.state}: ${task.reason ?? statusOf(task).rawState}`);
  }
  if (troubled.length > FAILURES_NAMED)
    printError(`and ${troubled.length - FAILURES_NAMED} more, which arcbroker status ${campaigns[0]} shows`);
  if (ended.some(({ state }) => state === "doubtful")) printError(DOUBT_REMEDY);
  const paused = ended.filter(({ state }) => state === "held").length;
  if (paused > 0) {
    printError(
      `${formatCount(paused, "job")} not sent, as too many failed; mend them and use arcbroker rerun, or go on with ${resumption(campaigns)} --max-failures N`,
    );
  }
}

/** A terminal has a line of its own for this. */
async function logProgress(campaigns: readonly string[], { broker }: CommandEnv, signal: AbortSignal): Promise<void> {
  for (
    let seconds = LOG_EVERY_SECONDS.first;
    !process.stderr.isTTY;
    seconds = Math.min(2 * seconds, LOG_EVERY_SECONDS.atMost)
  ) {
    await pause(seconds, signal);
    for (const name of campaigns) {
      const [campaign] = await broker.campaigns({ campaign: name, signal });
      if (campaign) printAside(`${formatLocalTime(systemClock())} ${formatProgress(campaign)}`);
    }
  }
}

/** Adds to `fetched` the tasks that it has fetched and cleaned. It ends at a pause, so that no download is cut short. */
async function fetchAsTheyFinish(
  {
    tasks,
    campaigns,
    fetched,
  }: { tasks: readonly Task[]; campaigns: readonly string[]; fetched: Map<string, JobResult> },
  args: WaitArguments,
  env: CommandEnv,
  stop: AbortSignal,
): Promise<void> {
  const untried = new Set(idsOf(tasks));
  while (args.fetch !== undefined) {
    await pause(FETCH_EVERY_SECONDS, stop);
    for (const campaign of campaigns) {
      const finished = await env.broker.tasks({ campaign, states: ["finished"], signal: stop });
      const due = finished.toReversed().filter(({ id }) => untried.delete(id));
      for (const result of await fetchAndClean(due, args.fetch, args, env)) {
        if (!result.failure) fetched.set(result.task.id, result);
      }
    }
  }
}

async function fetchAndClean(
  ended: readonly Task[],
  directory: string,
  { json }: WaitArguments,
  env: CommandEnv,
): Promise<JobResult[]> {
  const options = { directory, useJobName: true, json, onClash: "rename" } as const;
  const canBeHad = (task: Task): boolean =>
    hasResults(task) || holdsAllOf(task, String(foldersFor([task], options).get(task)));
  const lost = ended.filter((task) => task.state === "finished" && !canBeHad(task));
  const fetched = await fetchResults(ended.filter(canBeHad), options, env);
  // A failed job stays at its site, where arccat -l and arcresume need it.
  const finished = fetched.filter(({ task, failure }) => task.state === "finished" && !failure);
  const cleaned = await cleanJobs(succeeded(finished), env);
  printFailures(cleaned);
  const gone = new Set(idsOf(succeeded(cleaned)));
  finished.filter(({ task }) => gone.has(task.id)).forEach(releaseFolder);
  return [...fetched, ...lost.map(nothingToFetch)];
}

function nothingToFetch(task: Task): JobResult {
  const cause = task.uri === undefined ? task.reason : "its site has deleted its results";
  return { task, failure: { code: "not-found", message: `${task.job.name ?? "the job"} finished, but ${cause}` } };
}
