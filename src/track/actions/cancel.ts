import { childrenOf, handOver } from "../../files/handover.ts";
import { isFinal } from "../../model/task.ts";
import { killStopping, settleStops, stopping } from "../../submit/stop.ts";
import type { Session } from "../../tasks/call.ts";
import { liveAttempt, type TaskRecord, withLeftover } from "../../tasks/record.ts";
import { livePresencesOf } from "../../tasks/site-job.ts";
import { failuresByTask, sift, type TaskFailures } from "./results.ts";

/** Enough for a quick site. A slower one's word is collected by the next command. */
const PATIENCE_SECONDS = 2;
const REASON = "cancelled by its owner";

/** The wish is stored, so a kill that fails now is sent again until the site confirms it. */
export async function cancel(session: Session, records: readonly TaskRecord[]): Promise<TaskFailures> {
  const { fit, conflicts } = sift(records, ({ state }) => isFinal(state) && `it is ${state} already`);
  const changed = await session.ledger.change(fit.map((record) => [record, (current) => cancelling(session, current)]));
  const failures = await killStopping(session, changed);
  await settleStops(session, changed, PATIENCE_SECONDS, async () => undefined);
  await handOver(session, await childrenOf(session, changed));
  return new Map([...conflicts, ...failuresByTask(livePresencesOf(changed), failures)]);
}

function cancelling(session: Session, record: TaskRecord): TaskRecord | undefined {
  if (isFinal(record.state)) return undefined;
  const attempt = liveAttempt(record);
  if (attempt?.uri !== undefined) return stopping(session, "cancel", REASON)(record);
  // Whoever is creating the job will fail to store its URI, and so will never release it.
  const unsent = attempt
    ? withLeftover({ ...record, attempts: record.attempts.slice(0, -1) }, attempt, session.now())
    : record;
  return { ...unsent, state: "cancelled", reason: REASON, claim: undefined };
}
