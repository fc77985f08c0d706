import type { DescribedJobs } from "../../describe/recipe.ts";
import type { Decision } from "../../model/decision.ts";
import type { Task } from "../../model/task.ts";
import { jobIdOf } from "../../model/task.ts";
import { briefOf } from "../../tracker/record/view.ts";
import type { CommandEnv } from "../command-env.ts";
import type { BrokeringArguments } from "../flags/brokering.ts";
import { isWatched } from "../flags/watching.ts";
import { print, printAside, printError } from "../output.ts";
import { type DecidedJob, formatDecisions, formatRejections, jobLabel } from "../render/decisions.ts";
import { campaignTermsOf } from "./again.ts";
import { withTaskProgress } from "./follow.ts";
import { appendIdFile, keepIds } from "./id-file.ts";
import { rankOptionsOf, targetsSeen } from "./preview.ts";

export interface Submitted {
  /** One for each job, in order. Of one that needs no explaining, only a brief. */
  readonly tasks: readonly Task[];
  /** Under `--explain`, the latest for each task, listing every target. */
  readonly decisions: ReadonlyMap<string, Decision>;
  /** False if the file of `-o` could not be written. */
  readonly areIdsKept: boolean;
}

/** A task that failed without any site having kept a job for it. */
export function wasRefused({ state, uri }: Task): boolean {
  return uri === undefined && (state === "failed" || state === "blocked");
}

/** Submits the jobs, and reports as ARC's `arcsub` does unless `--json` is given. */
export async function submitJobs(
  { jobs, recipe, addition }: DescribedJobs,
  args: BrokeringArguments,
  env: CommandEnv,
): Promise<Submitted> {
  const { broker, jobList } = env;
  if (jobs.length === 0) return { tasks: [], decisions: new Map(), areIdsKept: true };
  // Finding out now that the file cannot be written leaves no job behind whose ID nobody has.
  if (args.jobidsToFile) await appendIdFile(args.jobidsToFile, []);

  const decisions = new Map<string, Decision>();
  const unsubscribe = broker.subscribe((event) => {
    if (args.explain && event.type === "decision") decisions.set(event.decision.id, event.decision);
  });
  const options = rankOptionsOf(args, env);
  const targets = args.explain && !args.json ? await targetsSeen(options, env) : undefined;
  const hold = args.hold || isWatched(args) || undefined;
  const tasks = await withTaskProgress(env, [], () =>
    broker.submit(jobs, {
      ...options,
      fresh: args.fresh && !targets,
      hold,
      recipe,
      explain: args.explain,
      collection: jobList.path,
      ...campaignTermsOf(args, env.configuration.directory),
      addition,
      partial: args.partial,
      pack: args.pack === undefined ? undefined : args.pack === "" || Number(args.pack),
      packCores: args.packCores,
    }),
  ).finally(unsubscribe);

  const accepted = tasks.filter((task) => !wasRefused(task));
  const areIdsKept = !args.jobidsToFile || (await keepIds(args.jobidsToFile, accepted.map(jobIdOf)));
  if (accepted.some(({ uri }) => uri === undefined)) await jobList.create();
  if (targets)
    (args.parsable ? printAside : print)(formatDecisions(decidedJobs({ tasks, decisions }), targets, args.long), "");
  if (args.parsable) for (const task of accepted) print(jobIdOf(task));
  else if (!args.json) printOutcome(tasks, args.campaign !== undefined && process.stdout.isTTY);
  explainRefusals(tasks);
  // A wait keeps these to its end.
  const kept = tasks.map((task) => (args.explain || wasRefused(task) ? task : briefOf(task)));
  return { tasks: kept, decisions, areIdsKept };
}

function decidedJobs({ tasks, decisions }: Omit<Submitted, "areIdsKept">): DecidedJob[] {
  return tasks.flatMap(({ id, job, decision: stored }) => {
    const decision = decisions.get(id) ?? stored;
    return decision ? [{ job, decision }] : [];
  });
}

function printOutcome(tasks: readonly Task[], isBrief: boolean): void {
  const accepted = tasks.filter((task) => !wasRefused(task));
  // Scripts read this line for the ID, and every command takes a held task's ID as it does a site's.
  for (const task of isBrief && tasks.length > 1 ? [] : accepted) print(`Job submitted with jobid: ${jobIdOf(task)}`);
  if (tasks.length === 1) return;
  print("", "Job submission summary:", "-".repeat(23), `${accepted.length} of ${tasks.length} jobs were submitted`);
  if (accepted.length < tasks.length) print("", "The following jobs were not submitted:");
  for (const [index, task] of tasks.entries()) {
    if (wasRefused(task)) print(` * Job nr. ${index + 1}: ${task.job.name ?? ""}`.trimEnd());
  }
}

export function explainRefusals(tasks: readonly Task[]): void {
  const explained = new Set<string>();
  for (const [index, task] of tasks.entries()) {
    if (!wasRefused(task)) continue;
    printError(`${jobLabel(task.job, index)}: ${task.reason}`);
    const rejections = task.decision?.rejected.length ? formatRejections(task.decision.rejected) : undefined;
    if (rejections && !explained.has(rejections)) printAside(rejections);
    if (rejections) explained.add(rejections);
  }
  if (tasks.some(wasRefused)) printError("One or multiple job descriptions was not submitted.");
}
