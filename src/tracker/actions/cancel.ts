import type { TaskResult } from "../../model/task.ts";
import { idsOf, isFinal } from "../../model/task.ts";
import type { Call } from "../call/call.ts";
import { perSite } from "../call/site-client.ts";
import { followPacks, openPacks } from "../packs/following.ts";
import { KILL_PATIENCE_SECONDS, killStopping, settleStops } from "../placing/stop.ts";
import { liveAttempt, type TaskRecord } from "../record/record.ts";
import { liveSiteJobsOf, urisOf } from "../record/site-job.ts";
import { cancelling } from "../record/transitions/requests.ts";
import { childrenOf, handOver } from "../workflows/handover.ts";
import type { TaskFailures } from "./act.ts";
import { act, failuresByTask, sift } from "./act.ts";
import { refreshed } from "./search.ts";

export function cancel(call: Call, refs: readonly string[]): Promise<TaskResult[]> {
  return act(call, refs, cancelRecords, refreshedIfEnded);
}

/** All that matters of a job that is about to be killed is whether it has ended already. */
async function refreshedIfEnded(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const unended = await perSite(liveSiteJobsOf(records), async (address, jobs) => {
    const { value } = await call.sites.ask(address, async (site) => site.unended?.(urisOf(jobs), call.signal));
    return value ?? [];
  });
  const spared = new Set<string | undefined>(unended);
  return refreshed(
    call,
    records.filter((record) => !spared.has(liveAttempt(record)?.uri)),
  );
}

/** The wish is stored, so a kill that fails now is sent again until the site confirms it. */
export async function cancelRecords(call: Call, records: readonly TaskRecord[]): Promise<TaskFailures> {
  const { fit, conflicts } = sift(records, ({ state }) => isFinal(state) && `it is ${state} already`);
  const changed = await call.repository.change(fit.map((record) => [record, (current) => cancelling(call, current)]));
  const failures = await killStopping(call, changed);
  await settleStops(call, changed, async () => undefined, KILL_PATIENCE_SECONDS);
  if (changed.some(({ packedIn }) => packedIn)) await followPacks(call, await openPacks(call, idsOf(changed)));
  await handOver(call, await childrenOf(call, changed));
  return new Map([...conflicts, ...failuresByTask(liveSiteJobsOf(changed), failures)]);
}
