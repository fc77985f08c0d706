import type { TaskSummary } from "../../model/campaign.ts";
import { formatCount } from "../../model/format.ts";
import type { Task } from "../../model/task.ts";
import { isFinal, jobIdOf } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { type CommandEnv, withBroker } from "../command-env.ts";
import { type BrokeringArguments, withBrokeringFlags } from "../flags/brokering.ts";
import { isWatched } from "../flags/watching.ts";
import { comparisonFor, hasFailed, passOver } from "../jobs/again.ts";
import { type Detached, detach, outlastHangUp } from "../jobs/detach.ts";
import { preview } from "../jobs/preview.ts";
import { readJobs } from "../jobs/read.ts";
import type { JobResult } from "../jobs/report.ts";
import { seeThrough } from "../jobs/see-through.ts";
import { type Submitted, submitJobs, wasRefused } from "../jobs/submission.ts";
import { printAside, printJson, printWarning } from "../output.ts";
import { decisionDocument } from "../render/decisions.ts";

export default defineCommand({
  options: (parser) =>
    withBrokeringFlags(parser)
      .example("arcsub -Y example.org job.xrsl", "Broker over the sites of a registry")
      .example("arcsub -C ce1.example.org -C ce2.example.org --explain job.xrsl", "Over two sites, and say why")
      .example("arcsub --array 1-100 --fetch results job.xrsl", "Run 100 jobs, and fetch their outputs")
      .example("arcsub --campaign ana --split 'data/*.root' --per-job 10 job.xrsl", "A job for each ten files"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      if (args.dumpdescription) return preview(args, env);
      if (isWatched(args)) outlastHangUp();
      const { known, earlier, submitted } = await submitWhatIsNew(args, env);
      const accepted = submitted.tasks.filter((task) => !wasRefused(task));
      const campaign = (accepted[0] ?? known[0])?.campaign;
      // Standard output stays as ARC's, and scripts that watch standard error hear only of trouble.
      if (campaign && accepted.length > 1 && process.stderr.isTTY)
        printAside(`Follow it with: arcbroker status ${campaign}`);
      const { watcher, ended = [] } = await lookAfter([...earlier, ...accepted], args, env);

      if (args.json) {
        const jobs = documentsOf({ ...submitted, tasks: [...earlier, ...submitted.tasks] }, ended, args);
        printJson({ campaign, watcher, passedOver: known.length, jobs });
      }
      const allWell =
        ended.every(({ task, failure }) => task.state === "finished" && !failure) &&
        !known.some((task) => hasFailed(task) && (task.isCleaned || !isWatched(args)));
      return allWell && submitted.areIdsKept && accepted.length === submitted.tasks.length ? 0 : 1;
    }),
});

/** The jobs themselves are not given back, so that a wait does not keep them in memory. */
async function submitWhatIsNew(
  args: BrokeringArguments,
  env: CommandEnv,
): Promise<{ known: readonly TaskSummary[]; earlier: Task[]; submitted: Submitted }> {
  const described = await readJobs(args, env, comparisonFor(args));
  const earlier = await passOver(described.known, args, env);
  return { known: described.known, earlier, submitted: await submitJobs(described, args, env) };
}

async function lookAfter(
  tasks: readonly Task[],
  args: BrokeringArguments,
  env: CommandEnv,
): Promise<{ watcher?: Detached; ended?: JobResult[] }> {
  const campaign = tasks[0]?.campaign;
  if (args.detach) return campaign ? { watcher: await detach(campaign, args, env) } : {};
  if (isWatched(args)) return { ended: await seeThrough(tasks, { ...args, json: args.json || args.parsable }, env) };
  await warnOfUnsent(tasks, env);
  return {};
}

async function warnOfUnsent(tasks: readonly Task[], { broker, signal }: CommandEnv): Promise<void> {
  const unsent = tasks.filter(
    ({ uri, state }) => uri === undefined && state !== "queued" && state !== "running" && !isFinal(state),
  ).length;
  if (unsent === 0) return;
  const sender = (await broker.hasAgent({ signal })) ? "the agent" : "`arcbroker agent`, which is not running";
  printWarning({ message: `${formatCount(unsent, "job")} held here, to be sent by ${sender}` });
}

function documentsOf({ tasks, decisions }: Submitted, ended: readonly JobResult[], args: BrokeringArguments): object[] {
  const results = new Map(ended.map((result) => [result.task.id, result]));
  return tasks.map((submitted) => {
    const { task = submitted, details, failure } = results.get(submitted.id) ?? {};
    const { job, state, reason, uri } = task;
    const { site, queue } = (uri && task.attempts.at(-1)) || {};
    const decision = args.explain || wasRefused(task) ? (decisions.get(task.id) ?? task.decision) : undefined;
    const ids = wasRefused(task) ? {} : { id: jobIdOf(task), task: task.id };
    const explanation = decision && decisionDocument({ job, decision });
    return { name: job.name ?? "", ...explanation, ...ids, state, reason, site, queue, ...details, failure };
  });
}
