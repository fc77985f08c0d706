import type { Argv, InferredOptionTypes } from "yargs";
import { servicesNamed } from "../../config/client-conf.ts";
import { createUrlMatcher } from "../../config/url-pattern.ts";
import { matchesWildcard } from "../../expression/wildcard.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { closestName } from "../../io/text/suggest.ts";
import { isPattern } from "../../model/campaign.ts";
import { byId } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { JOB_STATES } from "../../model/status.ts";
import { TASK_STATES, type Task } from "../../model/task.ts";
import type { GlobalArguments } from "../command.ts";
import type { CommandEnv } from "../command-env.ts";
import { connectionFlags, jobListFlag } from "../flags/connection.ts";
import { repeatable, toggle } from "../flags/kinds.ts";
import { printNotice } from "../output.ts";
import { withProgress } from "../progress.ts";
import { statusOf } from "../render/status.ts";
import { readIdFile } from "./id-file.ts";

const group = "Choosing jobs:";

const selectionFlags = {
  all: { ...toggle("a", "All jobs"), group },
  "jobids-from-file": { ...repeatable("i", "A file of job IDs or names"), group },
  campaign: { ...repeatable(undefined, "All jobs of this campaign; * and ? match several"), group },
  cluster: { ...repeatable("c", "All jobs at this site"), group },
  rejectmanagement: { ...repeatable("r", "No jobs at this site"), group },
  status: { ...repeatable("s", "Only jobs in this state"), group },
} as const;

/** ARC 7's name for `-c`. To `arcresub` it names where the jobs should go instead. */
export const jobsAtSiteFlag = { "computing-element": { ...repeatable("C", "As -c"), group } } as const;

export function withJobSelection(parser: Argv<GlobalArguments>) {
  return parser
    .positional("jobs", {
      type: "string",
      array: true,
      describe: "Job IDs (any that a task ever had) or job names, which may have * and ?",
    })
    .options({ ...selectionFlags, ...jobListFlag, ...connectionFlags });
}

export type SelectionArguments = GlobalArguments &
  InferredOptionTypes<typeof selectionFlags & typeof jobListFlag> &
  Partial<InferredOptionTypes<typeof jobsAtSiteFlag>> & {
    readonly jobs?: string[];
    readonly word?: boolean;
    readonly takesRefused?: boolean;
    /** Hears of each name or ID that fits no job, in place of the user. */
    onMissing?(ref: string): void;
  };

export interface Selected {
  readonly tasks: readonly Task[];
  /** How many jobs were asked about, before `--status` narrowed them. */
  readonly queried: number;
}

/** The jobs that the arguments name, as last stored, and whatever their state. */
export async function storedJobs(args: SelectionArguments, env: CommandEnv): Promise<Task[]> {
  const isExcluded = isAtAnyOf([...(args.rejectmanagement ?? []), ...env.clientConf.rejectManagement], env);
  return (await candidatesOf(args, env)).filter((task) => !isExcluded(task));
}

/** The jobs that the arguments name, as their sites report them now. */
export async function selectJobs(args: SelectionArguments, env: CommandEnv): Promise<Selected> {
  return refreshJobs(await storedJobs(args, env), args, env);
}

export async function refreshJobs(
  candidates: readonly Task[],
  args: SelectionArguments,
  env: CommandEnv,
): Promise<Selected> {
  const { broker, signal } = env;
  if (candidates.length === 0) return { tasks: [], queried: 0 };

  const refs = candidates.map((task) => task.id);
  const refreshed = await withProgress(
    () => `Asking the sites about ${refs.length} jobs`,
    broker.tasks({ refs, refresh: true, signal }),
  );
  const byId = new Map(refreshed.map((task) => [task.id, task]));
  const tasks = refs.flatMap((id) => byId.get(id) ?? []);
  for (const state of args.status ?? []) warnIfMisspelt(state, tasks, env);
  const states = args.status?.map((state) => state.toLowerCase());
  return { tasks: states ? tasks.filter((task) => isInAny(task, states)) : tasks, queried: tasks.length };
}

/** Sites may have states of their own, so one that we do not know is no error. */
function warnIfMisspelt(state: string, tasks: readonly Task[], { warn }: CommandEnv): void {
  const meant = closestName(state, [...JOB_STATES, ...TASK_STATES]);
  const typed = state.toLowerCase();
  if (!meant || meant.toLowerCase() === typed || tasks.some((task) => isInAny(task, [typed]))) return;
  warn({ code: "unknown-state", message: `no job is in the state ${state}; did you mean "${meant}"?` });
}

async function candidatesOf(args: SelectionArguments, env: CommandEnv): Promise<Task[]> {
  const fromFiles = await Promise.all((args["jobids-from-file"] ?? []).map(readIdFile));
  const refs = [...(args.jobs ?? []), ...fromFiles.flat()];
  const sites = [...(args.cluster ?? []), ...(args["computing-element"] ?? [])];
  if (args.campaign) return ofCampaigns(args.campaign, refs, sites, args, env);
  // An empty ID file names nothing, and must not widen to every job.
  const namesJobs = refs.length > 0 || sites.length > 0 || fromFiles.length > 0;
  const wantsAll = args.all || (!namesJobs && (args.status !== undefined || args.joblist !== undefined));
  if (!wantsAll && refs.length === 0 && sites.length === 0) {
    const suggestion = fromFiles.length > 0 ? "the file given with -i names none" : "name some, or use -a for all";
    throw new BrokerError("invalid-input", "No jobs given", { suggestion });
  }

  const named = refs.length > 0 ? await findNamed(refs, args, env) : [];
  const listed = wantsAll || sites.length > 0 ? await env.jobList.allTasks() : [];
  // As to ARC, a job that no site took was never submitted.
  const submitted = listed.filter(({ isRefused }) => !isRefused || args.takesRefused);
  const chosen = wantsAll ? submitted : listed.filter(isAtAnyOf(sites, env));
  return [...new Map([...named, ...chosen].map((task) => [task.id, task])).values()];
}

/** Names and sites narrow a campaign, where otherwise they add up. */
async function ofCampaigns(
  campaigns: readonly string[],
  refs: readonly string[],
  sites: readonly string[],
  args: SelectionArguments,
  env: CommandEnv,
): Promise<Task[]> {
  const found = await mapInParallel(campaigns, (campaign) => env.broker.tasks({ campaign, signal: env.signal }));
  const namesJobs = refs.length > 0 || args["jobids-from-file"] !== undefined;
  const named = namesJobs ? byId(await findNamed(refs, args, env)) : undefined;
  const isHere = sites.length > 0 ? isAtAnyOf(sites, env) : () => true;
  return [...byId(found.flat()).values()].reverse().filter((task) => isHere(task) && (named?.has(task.id) ?? true));
}

async function findNamed(refs: readonly string[], args: SelectionArguments, { jobList }: CommandEnv): Promise<Task[]> {
  const found = await jobList.findTasks(refs);
  const all = refs.some((ref) => isPattern(ref) && !found.has(ref)) ? await jobList.allTasks() : [];
  return refs.flatMap((ref) => {
    const matching = (): Task[] => all.filter(({ job: { name } }) => name !== undefined && matchesWildcard(name, ref));
    const tasks = found.get(ref) ?? (isPattern(ref) ? matching() : []);
    if (tasks.length === 0) (args.onMissing ?? ((missing) => warnOfMissing(args, missing)))(ref);
    return tasks;
  });
}

export function warnOfMissing({ json, word }: SelectionArguments, ref: string): void {
  printNotice({ json: json || word }, `Warning: Job not found in job list: ${ref}`);
}

function isAtAnyOf(sites: readonly string[], { clientConf }: CommandEnv): (task: Task) => boolean {
  const addresses = sites.flatMap((name) => servicesNamed(clientConf, name)?.map(({ url }) => url) ?? name);
  // Jobs are at a site's REST endpoint, whichever of its addresses the user knows it by.
  const matches = createUrlMatcher(
    addresses.map((url) => /^(?:ldap:\/\/|local:\/{0,2})([^:/?]+)/.exec(url)?.[1] ?? url),
  );
  return (task) => matches(task.attempts.at(-1)?.endpoint ?? "");
}

function isInAny(task: Task, lowerCaseStates: readonly string[]): boolean {
  const { state, rawState } = statusOf(task);
  return [state, rawState, task.state].some((name) => lowerCaseStates.includes(name.toLowerCase()));
}

/** For commands that report on one job, and ask no site. */
export async function tasksNamed(ref: string, { jobList }: CommandEnv): Promise<readonly Task[]> {
  const tasks = (await jobList.findTasks([ref])).get(ref);
  if (!tasks) throw new BrokerError("not-found", `no job is known as ${ref}`);
  return tasks;
}
