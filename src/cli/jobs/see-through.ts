import type { FetchOptions } from "../../broker/broker.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { pause } from "../../io/pacing/pause.ts";
import { shellWord } from "../../io/text/shell.ts";
import { byId, chunksOf, groupBy } from "../../model/collections.ts";
import { failureOf } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import type { FetchTerms, TaskSearch } from "../../model/requests.ts";
import { idsOf, jobIdOf, type Task } from "../../model/task.ts";
import { MINUTE, systemClock } from "../../model/time.ts";
import { withThoseLeft } from "../../tracker/results/fetch.ts";
import type { CommandEnv } from "../command-env.ts";
import { print, printAside, printError, printWarning } from "../output.ts";
import { formatProgress } from "../render/campaigns.ts";
import { formatLocalTime, statusOf } from "../render/status.ts";
import { briefsOf, pagesOf, suggestPacking, TASKS_PER_PAGE } from "./campaign.ts";
import { fetchJobs } from "./fetch.ts";
import { FetchedResults } from "./fetched.ts";
import { withTaskProgress } from "./follow.ts";
import { withNotices } from "./notify.ts";
import { type JobResult, printFailures } from "./report.ts";

export interface WaitArguments {
  readonly fetch?: string;
  readonly maxFailures?: number;
  readonly notify?: string;
  readonly json?: boolean;
  readonly campaign?: string;
  /** Goes on with the tasks that the campaign gains meanwhile, as by a rerun. */
  readonly takesAdded?: boolean;
}

/** Sites delete results after some days, so those of a long campaign are fetched as they come. */
const FETCH_EVERY_SECONDS = 10;
const LOG_EVERY_SECONDS = { first: 30, atMost: 10 * MINUTE };
const FAILURES_NAMED = 20;
const DOUBT_REMEDY =
  "doubtful jobs may still be running, so they were not sent again; if they are lost, give them up with arcclean --force and submit them anew";

/** Waits for the tasks, fetches their results if asked to, and says how they ended. */
export function seeThrough(tasks: readonly Task[], args: WaitArguments, env: CommandEnv): Promise<JobResult[]> {
  const campaigns = [...new Set(tasks.flatMap(({ campaign }) => campaign ?? []))];
  return withNotices(args.notify, campaigns, env, () => waitAndFetch(tasks, campaigns, args, env));
}

async function waitAndFetch(
  tasks: readonly Task[],
  campaigns: readonly string[],
  args: WaitArguments,
  env: CommandEnv,
): Promise<JobResult[]> {
  const fetched = new FetchedResults(Boolean(args.json));
  const over = new AbortController();
  const { broker } = env;
  const signal = AbortSignal.any([env.signal, over.signal]);

  // Someone who has named a campaign, and is looking on, wants a summary and no line for each job.
  const isQuiet = args.json || (args.campaign !== undefined && process.stdout.isTTY);
  const fetchSome = (terms: FetchOptions): Promise<JobResult[]> =>
    fetchJobs(String(args.fetch), { ...terms, isQuiet }, env);

  const lookUp = { tasks: (search: TaskSearch) => broker.tasks({ ...search, signal }) };
  async function wait(): Promise<Task[]> {
    const ended: (readonly Task[])[] = [];
    for (let some = tasks; some.length > 0; ) {
      const known = some;
      const waitFor = (ids: readonly string[]) => broker.wait(ids, { maxFailures: args.maxFailures, known, signal });
      ended.push(await withThoseLeft(lookUp, idsOf(some), waitFor));
      if (!args.takesAdded) break;
      const awaited = new Set([tasks, ...ended].flatMap(idsOf));
      some = (await briefsOf(args.campaign, env)).filter(({ id }) => !awaited.has(id));
    }
    return ended.flat();
  }
  const meanwhile = mapInParallel(
    [
      () => logProgress(campaigns, env, signal),
      () =>
        args.fetch === undefined
          ? Promise.resolve()
          : fetchAsTheyFinish({ tasks, campaigns, fetched }, fetchSome, env, signal),
    ],
    // Whatever they could not do is done, or reported, once the wait is over.
    (step) => step().catch((error) => (signal.aborted ? undefined : env.warn(failureOf(error)))),
  );
  const waited = await withTaskProgress(env, tasks, wait).finally(async () => {
    over.abort();
    await meanwhile;
    if (env.signal.aborted) await printWhatIsLeft(campaigns, args, env);
  });

  if (args.fetch !== undefined) {
    // By campaign too, so that the results of rows which have left its table are put apart even if nothing is left to fetch.
    const rest = waited.filter(({ id }) => !fetched.has(id));
    for (const some of rest.length > 0 ? chunksOf(rest, TASKS_PER_PAGE) : [[]]) {
      const expected = some.filter(({ state }) => state === "finished");
      const late = await fetchSome({ refs: idsOf(some), expected, campaign: args.campaign });
      printFailures(late);
      fetched.add(late);
    }
  }
  const results = waited.map((task) => fetched.resultOf(task));
  const retired = byId(
    (await mapInParallel(campaigns, (campaign) => broker.summaries({ campaign, retired: "only" }))).flat(),
  );
  const current = results.filter(({ task }) => !retired.has(task.id));
  const ended = current.map(({ task }) => task);
  printTroubles(ended, campaigns, args);
  for (const campaign of campaigns) await suggestPacking(campaign, env);
  if (args.json) return current;
  if (isQuiet) fetched.printWhere();
  const counts = [...groupBy(ended, ({ state }) => state)].map(([state, all]) => `${all.length} ${state}`);
  if (ended.length > 0) print(`Jobs ended: ${counts.join(", ")}`);
  return current;
}

async function printWhatIsLeft(names: readonly string[], args: WaitArguments, { broker }: CommandEnv): Promise<void> {
  printWarning({
    message: `stopped waiting, but the jobs go on; ${resumption(names, args)} takes up the wait, and arckill stops them`,
  });
  for (const campaign of names) {
    const [{ counts, paused } = {}] = await broker.campaigns({ campaign }).catch(() => []);
    if (!counts?.held || paused) continue;
    const held = `${formatCount(counts.held, "job")} ${counts.held === 1 ? "is" : "are"} still held here`;
    printWarning({ message: `${held}; arcbroker send ${campaign} sends them all now` });
  }
}

function resumption([campaign = "", ...others]: readonly string[], { fetch }: WaitArguments): string {
  const fetching = fetch === undefined ? "" : ` --fetch ${shellWord(fetch)}`;
  return `arcbroker wait ${others.length > 0 ? "CAMPAIGN" : campaign}${fetching}`;
}

function printTroubles(ended: readonly Task[], campaigns: readonly string[], args: WaitArguments): void {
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
      `${formatCount(paused, "job")} not sent, as too many failed; mend them and use arcbroker rerun, or go on with ${resumption(campaigns, args)} --max-failures N`,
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
  { tasks, campaigns, fetched }: { tasks: readonly Task[]; campaigns: readonly string[]; fetched: FetchedResults },
  fetchSome: (terms: FetchTerms) => Promise<JobResult[]>,
  env: CommandEnv,
  stop: AbortSignal,
): Promise<void> {
  const untried = new Set(idsOf(tasks));
  for (;;) {
    await pause(FETCH_EVERY_SECONDS, stop);
    for (const campaign of campaigns) {
      for await (const page of pagesOf(env, { campaign, states: ["finished"], signal: stop })) {
        const refs = idsOf(page.toReversed()).filter((id) => untried.has(id));
        const results = refs.length > 0 ? await fetchSome({ refs }) : [];
        fetched.add(results.filter(({ failure }) => !failure));
        for (const id of refs) untried.delete(id);
      }
    }
  }
}
