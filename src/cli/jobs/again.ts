import { basename } from "node:path";
import type { DescribeOptions } from "../../broker/broker.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import { byId } from "../../model/collections.ts";
import { formatCount, formatSome } from "../../model/format.ts";
import type { SubmitTerms } from "../../model/requests.ts";
import { isFinal, jobIdOf, type Task } from "../../model/task.ts";
import type { CommandEnv } from "../command-env.ts";
import type { BrokeringArguments } from "../flags/brokering.ts";
import { print, printAside, printWarning } from "../output.ts";

// The same command again, and the commands that only look the same.

const NAMES_SHOWN = 5;

/** A workflow engine's hook submits one job at a time and reads its ID, and sends the same job again to retry it. */
function isFromHook({ parsable, array, parameters, split }: BrokeringArguments): boolean {
  return Boolean(parsable) && (array ?? parameters ?? split) === undefined;
}

/** Empty where no job is to be passed over. */
export function comparisonFor(args: BrokeringArguments): DescribeOptions {
  return args.again || isFromHook(args) ? {} : { campaign: args.campaign, partial: args.partial };
}

/** The jobs that hooks submit from one folder make one campaign. It is for their engine to give up on them. */
export function campaignTermsOf(
  args: BrokeringArguments,
  directory: string,
): Pick<SubmitTerms, "campaign" | "maxFailures"> {
  const { campaign, maxFailures } = args;
  if (campaign !== undefined || !isFromHook(args)) return { campaign, maxFailures };
  const folder = basename(directory).replace(/[^\p{L}\p{N}._+-]+/gu, "_");
  return {
    campaign: `workflow-${[...folder].slice(0, 60).join("")}`,
    maxFailures: maxFailures ?? Number.MAX_SAFE_INTEGER,
  };
}

/** Says which jobs were not sent again, and gives those of their tasks that have not been cleaned. */
export async function passOver(
  known: readonly TaskSummary[],
  args: BrokeringArguments,
  { broker, signal }: CommandEnv,
): Promise<Task[]> {
  if (known.length === 0) return [];
  const { campaign } = args;
  const fetched = known.filter(({ state, isCleaned }) => isCleaned && state === "finished").length;
  const line = `Passed over ${formatCount(known.length, "job")} that ${campaign} has already`;
  (args.json || args.parsable ? printAside : print)(
    line + (fetched > 0 ? `, ${fetched} of them finished and cleaned` : ""),
  );
  const failed = known.filter(hasFailed).map(({ name, id }) => name ?? id);
  if (failed.length > 0) {
    const names = formatSome(failed, NAMES_SHOWN);
    printWarning({
      message: `${failed.length} of them failed or were cancelled (${names}); arcbroker rerun ${campaign} mends that`,
    });
  }
  const wanted = byId(known);
  const tasks = (await broker.tasks({ campaign, signal })).filter(({ id }) => wanted.has(id));
  if (args.parsable) for (const task of tasks.toReversed()) print(jobIdOf(task));
  return tasks.toReversed();
}

export function hasFailed({ state }: Pick<Task, "state">): boolean {
  return isFinal(state) && state !== "finished";
}
