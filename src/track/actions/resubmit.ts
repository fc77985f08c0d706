import { childrenOf, handOver } from "../../files/handover.ts";
import { inputProblemsOf } from "../../files/inputs.ts";
import { TASK_OVERHEAD_BYTES } from "../../files/quota.ts";
import { withoutUndefined } from "../../model/collections.ts";
import { isFinal } from "../../model/task.ts";
import { removeLeftovers } from "../../submit/leftovers.ts";
import { followUp } from "../../submit/send.ts";
import { discarding, killStopping, stopping } from "../../submit/stop.ts";
import type { Call } from "../../tasks/call.ts";
import { lastAttempt, liveAttempt, type TaskRecord } from "../../tasks/record.ts";
import { reload } from "../../tasks/refs.ts";
import { liveSiteJobsOf } from "../../tasks/site-job.ts";
import type { Resubmission } from "../tracker.ts";
import { withFullDescriptions } from "./adopt.ts";
import { failuresByTask, sift, type TaskFailures } from "./results.ts";

const REASON = "resubmitted by its owner";

export async function resubmit(call: Call, named: readonly TaskRecord[], options: Resubmission): Promise<TaskFailures> {
  await handOver(
    call,
    await childrenOf(
      call,
      named.filter(({ state }) => state === "finished"),
    ),
  );
  const records = await withFullDescriptions(call, named, options);
  const problems = await inputProblemsOf(call, records);
  const { fit, conflicts } = sift(records, (record) => problems.get(record.id)?.message ?? objectionTo(record));
  // Each task gains an attempt, and keeps the options.
  await call.charge?.(call.owner, fit.length * (TASK_OVERHEAD_BYTES + JSON.stringify(options).length));
  const changed = await call.repository.change(
    fit.map((seen) => [
      seen,
      (record) =>
        lastAttempt(record)?.marker === lastAttempt(seen)?.marker ? again(call, record, options) : undefined,
    ]),
  );
  const killFailures = failuresByTask(liveSiteJobsOf(changed), await killStopping(call, changed));
  await followUp(call, changed);
  const current = await reload(call, fit);
  await removeLeftovers(call, current);
  const unsent = sift(current, ({ stop, state, reason }) => {
    if (stop) return "its site has yet to confirm the kill; the next command or the agent will send it on";
    return state === "failed" && reason;
  });
  return new Map([...conflicts, ...unsent.conflicts, ...killFailures]);
}

function objectionTo(record: TaskRecord): string | undefined {
  if (!record.brokering) return "another client submitted it, and its description or local inputs are not to be had";
  if (record.state === "waiting") return "it is waiting for other jobs";
  return liveAttempt(record)?.phase === "creating" ? "it is being submitted" : undefined;
}

function again(call: Call, record: TaskRecord, { where, keep, ...given }: Resubmission): TaskRecord | undefined {
  if (objectionTo(record) || !record.brokering) return undefined;
  const attempt = lastAttempt(record);
  const renewed: TaskRecord = {
    ...record,
    brokering: { ...record.brokering, ...withoutUndefined({ selection: given.selection, policy: given.policy }) },
    excluded: attempt && where === "other-site" ? { [attempt.site]: "the job is to go to another site" } : undefined,
    onlySite: where === "same-site" ? attempt?.site : undefined,
    // Whoever asked for holding at first may have long stopped waiting.
    hold: record.hold ? undefined : record.hold,
    candidates: undefined,
    targetsAtFirst: undefined,
    destination: undefined,
    strandedSince: undefined,
    retryAt: undefined,
    moves: undefined,
    retries: undefined,
    fetchedTo: undefined,
    reason: REASON,
  };
  if (liveAttempt(record)) return stopping(call, "resubmit", REASON, keep)(renewed);
  if (isFinal(record.state) && record.awaits) return { ...renewed, state: "waiting", reason: undefined };
  const free = attempt && !attempt.discarded ? discarding(call, renewed, attempt, keep) : renewed;
  return { ...free, state: "submitting", claim: call.claim() };
}
