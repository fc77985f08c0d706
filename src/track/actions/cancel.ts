import { childrenOf, handOver } from "../../files/handover.ts";
import { isFinal } from "../../model/task.ts";
import { killStopping, settleStops, stopping } from "../../submit/stop.ts";
import type { Call } from "../../tasks/call.ts";
import { liveAttempt, type TaskRecord, withLeftover } from "../../tasks/record.ts";
import { liveSiteJobsOf } from "../../tasks/site-job.ts";
import { failuresByTask, sift, type TaskFailures } from "./results.ts";

/** Enough for a quick site. A slower one's word is collected by the next command. */
const PATIENCE_SECONDS = 2;
const REASON = "cancelled by its owner";

/** The wish is stored, so a kill that fails now is sent again until the site confirms it. */
export async function cancel(call: Call, records: readonly TaskRecord[]): Promise<TaskFailures> {
  const { fit, conflicts } = sift(records, ({ state }) => isFinal(state) && `it is ${state} already`);
  const changed = await call.repository.change(fit.map((record) => [record, (current) => cancelling(call, current)]));
  const failures = await killStopping(call, changed);
  await settleStops(call, changed, PATIENCE_SECONDS, async () => undefined);
  await handOver(call, await childrenOf(call, changed));
  return new Map([...conflicts, ...failuresByTask(liveSiteJobsOf(changed), failures)]);
}

function cancelling(call: Call, record: TaskRecord): TaskRecord | undefined {
  if (isFinal(record.state)) return undefined;
  const attempt = liveAttempt(record);
  if (attempt?.uri !== undefined) return stopping(call, "cancel", REASON)(record);
  // Whoever is creating the job will fail to store its URI, and so will never release it.
  const unsent = attempt
    ? withLeftover({ ...record, attempts: record.attempts.slice(0, -1) }, attempt, call.now())
    : record;
  return { ...unsent, state: "cancelled", reason: REASON, claim: undefined };
}
