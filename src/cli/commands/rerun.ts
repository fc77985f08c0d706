import { MEGABYTE, parseDuration, parseSize } from "../../io/text/quantities.ts";
import { byId, sumOf } from "../../model/collections.ts";
import { formatCount, formatSome } from "../../model/format.ts";
import type { Job } from "../../model/job.ts";
import { idsOf, type Task, type TaskResult, type TaskState } from "../../model/task.ts";
import { MINUTE } from "../../model/time.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { connectionFlags, delegationFlags, jobListFlag } from "../flags/connection.ts";
import { policyFlag } from "../flags/descriptions.ts";
import { toggle, value } from "../flags/kinds.ts";
import { CAMPAIGN_ARGUMENT, requireCampaigns } from "../jobs/campaign.ts";
import { describeAgain } from "../jobs/recipes.ts";
import { changedInputsOf, reportResults, succeeded } from "../jobs/report.ts";
import { print, printWarning } from "../output.ts";
import { withProgress } from "../progress.ts";

const ROWS_NAMED = 10;

export default defineCommand({
  options: (parser) =>
    parser
      .positional("campaign", { ...CAMPAIGN_ARGUMENT, demandOption: true })
      .options({
        walltime: value(undefined, "Give them this much time, such as 90 (minutes) or 2h"),
        memory: value(undefined, "Give them this much memory for each core, such as 4000 (MB) or 4GB"),
        "keep-files": toggle(undefined, "Use the job file and inputs as they were, not as they are now"),
        cancelled: toggle(undefined, "Run the cancelled jobs again too"),
        ...policyFlag,
        ...jobListFlag,
        ...connectionFlags,
        ...delegationFlags,
      })
      .example("$0 rerun scan", "After mending the script, the job file or the table")
      .example("$0 rerun scan --walltime 4h --keep-files", "The same work, with more time"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const { broker, signal } = env;
      const wallSeconds = args.walltime === undefined ? undefined : parseDuration(args.walltime, MINUTE);
      const memoryMb = args.memory === undefined ? undefined : Math.ceil(parseSize(args.memory, MEGABYTE) / MEGABYTE);
      const states: TaskState[] = ["failed", "blocked", ...(args.cancelled ? (["cancelled"] as const) : [])];
      const campaigns = await requireCampaigns(args.campaign, env, true);
      const tasks = (await broker.tasks({ campaign: args.campaign, states, signal })).toReversed();
      const cleaned = sumOf(campaigns, ({ counts }) => sumOf(states, (state) => counts[state] ?? 0)) - tasks.length;
      if (cleaned > 0)
        printWarning({ message: `${formatCount(cleaned, "job")} cannot be run again, having been cleaned away` });

      const jobs = args.keepFiles ? undefined : await describeAgain(tasks, env);
      const results = await withProgress(
        () => `Submitting ${formatCount(tasks.length, "job")} again`,
        broker.resubmit(idsOf(tasks), { jobs, wallSeconds, memoryMb, policy: args.broker, signal }),
      );
      if (!args.json) print(...changesIn(tasks, results, args.keepFiles));
      const withChanges = results.map((result) => ({ ...result, details: { changedInputs: result.changedInputs } }));
      return reportResults(args, withChanges, { "run again": succeeded(results).length }) || Number(cleaned > 0);
    }),
});

function changesIn(before: readonly Task[], results: readonly TaskResult[], keepsFiles?: boolean): string[] {
  if (before.length === 0) return ["No job has failed."];
  const files = changedInputsOf(results);
  if (keepsFiles) return [files ? `Changed since, and sent as they were: ${files}` : "No input has changed."];
  const old = byId(before);
  const edits = results.flatMap(({ task: { id, job } }) => {
    const { INDEX = "", ...values } = job.parameters ?? {};
    const was = old.get(id)?.job.parameters;
    return Object.entries(values).flatMap(([name, now]) =>
      was?.[name] === now ? [] : `${name}=${now} in row ${INDEX}`,
    );
  });
  const fields = new Set(results.flatMap(({ task }) => changedFields(old.get(task.id)?.job, task.job)));
  return [
    files ? `Changed inputs: ${files}` : "No input has changed.",
    ...(edits.length > 0 ? [`Changed parameters: ${formatSome(edits, ROWS_NAMED)}`] : []),
    ...(fields.size > 0 ? [`Changed in the description: ${[...fields].join(", ")}`] : []),
  ];
}

function changedFields(before: Partial<Job> = {}, after: Job): string[] {
  const [old, renewed] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...old.keys(), ...renewed.keys()])].filter(
    (name) =>
      name !== "inputs" && name !== "parameters" && JSON.stringify(old.get(name)) !== JSON.stringify(renewed.get(name)),
  );
}
