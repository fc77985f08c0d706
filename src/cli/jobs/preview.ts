import type { RankOptions } from "../../broker/broker.ts";
import { choosePolicy } from "../../broker/brokering.ts";
import type { Target } from "../../model/target.ts";
import type { CommandEnv } from "../command-env.ts";
import type { BrokeringArguments } from "../flags/brokering.ts";
import { selectionOf } from "../flags/sites.ts";
import { print, printJson } from "../output.ts";
import { withProgress } from "../progress.ts";
import { type DecidedJob, decisionDocument, formatDecisions } from "../render/decisions.ts";
import { readJobs } from "./read.ts";

export function rankOptionsOf(
  args: Partial<BrokeringArguments> & Parameters<typeof selectionOf>[0],
  { signal, configuration, inform }: CommandEnv,
): RankOptions {
  const { spec, origin } = choosePolicy(args.broker, configuration);
  inform(`the policy is ${spec}, from ${origin}`);
  return { ...selectionOf(args), policy: args.broker, fresh: args.fresh, signal };
}

/** Shows what a submission would do. Exits 1 where it would leave a job unsubmitted. */
export async function preview(args: BrokeringArguments, env: CommandEnv): Promise<number> {
  const { jobs } = await readJobs(args, env);
  const options = rankOptionsOf(args, env);
  const [decisions, targets] = await withProgress(
    () => "Asking the sites",
    Promise.all([env.broker.rank(jobs, options), args.json && !args.dumpdescription ? [] : targetsSeen(options, env)]),
  );
  const decided = jobs.flatMap((job, index) => (decisions[index] ? [{ job, decision: decisions[index] }] : []));

  if (args.dumpdescription) await dump(decided, { targets, directory: env.configuration.directory }, args.json);
  else if (args.json) printJson({ jobs: decided.map(decisionDocument) });
  else print(formatDecisions(decided, targets, args.long));
  return decisions.some(({ action }) => action === "reject") ? 1 : 0;
}

/** For showing each queue's load. The decision itself shares these queries, or their cached answers. */
export async function targetsSeen(options: RankOptions, { broker }: CommandEnv): Promise<readonly Target[]> {
  return (await broker.discover(options)).targets;
}

async function dump(
  decided: readonly DecidedJob[],
  context: { readonly targets: readonly Target[]; readonly directory: string },
  json = false,
): Promise<void> {
  const { descriptionToSend } = await import("../../broker/description-to-send.ts");
  const jobs = [];
  for (const one of decided) {
    const sent = await descriptionToSend(one.job, one.decision, context);
    if (json) jobs.push({ ...decisionDocument(one), description: sent?.description });
    else if (sent) print(`Job description to be sent to ${sent.site}:`, sent.description);
    else print(formatDecisions([one], context.targets));
  }
  if (json) printJson({ jobs });
}
