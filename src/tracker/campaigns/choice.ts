import { parseRange } from "../../describe/array.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatSome } from "../../model/format.ts";
import type { RerunTerms } from "../../model/rerun.ts";
import { RUN_CAUSES } from "../../model/status.ts";

/** Which tasks a rerun is limited to, if it is. A task that has finished has no cause, and is taken only if outdated. */
export function choiceOf({ cause, rows }: RerunTerms): ((task: TaskSummary) => boolean) | undefined {
  if (cause === undefined && rows === undefined) return undefined;
  const numbers = rows === undefined ? undefined : new Set(parseRange(rows).map(Number));
  return (task) =>
    (numbers?.has(task.row) ?? true) && (cause === undefined || task.state === "finished" || failedBy(cause, task));
}

function failedBy(wanted: string, { runCause, cause = "" }: TaskSummary): boolean {
  const wordsOf = (text: string): string =>
    ` ${text
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join(" ")} `;
  const kind = RUN_CAUSES.find((each) => wordsOf(each) === wordsOf(wanted));
  return kind && runCause ? kind === runCause : wordsOf(cause).includes(wordsOf(wanted));
}

/** Refuses a choice that can only be a slip. */
export function requireChoice({ cause, rows, outdated, keepFiles }: RerunTerms, tasks: readonly TaskSummary[]): void {
  if (outdated && keepFiles)
    throw new BrokerError("invalid-input", "outdated results cannot be made anew from the files as they were");
  if (rows !== undefined && !tasks.some(choiceOf({ rows }) ?? Boolean))
    throw new BrokerError("not-found", `no task has a row among ${rows}`);
  if (cause === undefined || tasks.some((task) => failedBy(cause, task))) return;
  const causes = [...new Set(tasks.flatMap((task) => (task.cause ? JSON.stringify(task.cause) : [])))];
  throw new BrokerError("not-found", `no task has failed by ${JSON.stringify(cause)}`, {
    suggestion: causes.length > 0 ? `the causes are ${formatSome(causes, 5)}` : undefined,
  });
}
