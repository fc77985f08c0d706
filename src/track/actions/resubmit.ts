import { childrenOf, handOver } from "../../files/handover.ts";
import { inputProblemsOf } from "../../files/inputs.ts";
import { placeAgain } from "../../pipeline/place.ts";
import { removeLeftovers } from "../../submit/leftovers.ts";
import { killStopping, settleStops } from "../../submit/stop.ts";
import type { Call } from "../../tasks/call.ts";
import { TASK_OVERHEAD_BYTES } from "../../tasks/codec.ts";
import { lastAttempt, type TaskRecord } from "../../tasks/record.ts";
import { reload } from "../../tasks/refs.ts";
import { liveSiteJobsOf } from "../../tasks/site-job.ts";
import { objectionToResubmitting, type Resubmission, resubmitted } from "../../tasks/transitions/requests.ts";
import { withFullDescriptions } from "./adopt.ts";
import { failuresByTask, sift, type TaskFailures } from "./results.ts";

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
  const { fit, conflicts } = sift(
    records,
    (record) => problems.get(record.id)?.message ?? objectionToResubmitting(record),
  );
  // Each task gains an attempt, and keeps the options.
  await call.charge?.(call.owner, fit.length * (TASK_OVERHEAD_BYTES + JSON.stringify(options).length));
  const changed = await call.repository.change(
    fit.map((seen) => [
      seen,
      (record) =>
        lastAttempt(record)?.marker === lastAttempt(seen)?.marker ? resubmitted(call, record, options) : undefined,
    ]),
  );
  const killFailures = failuresByTask(liveSiteJobsOf(changed), await killStopping(call, changed));
  await settleStops(call, changed, (free) => placeAgain(call, free));
  const current = await reload(call, fit);
  await removeLeftovers(call, current);
  const unsent = sift(current, ({ stop, state, reason }) => {
    if (stop) return "its site has yet to confirm the kill; the next command or the agent will send it on";
    return state === "failed" && reason;
  });
  return new Map([...conflicts, ...unsent.conflicts, ...killFailures]);
}
