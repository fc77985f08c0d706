import type { Call } from "../call/call.ts";
import { sweepSpool } from "../inputs/spool.ts";
import { placeAgain } from "../placing/place.ts";
import { isDelayed, needsPlace, type TaskRecord } from "../record/record.ts";
import { type SiteJob, siteJobsOf } from "../record/site-job.ts";
import { continued, notFetched, whileAwaited } from "../record/transitions/continuing.ts";
import { fetchSegment } from "../results/segments.ts";

export function awaitsCheckpoint({ now }: Call, record: TaskRecord): boolean {
  return record.delay?.kind === "checkpoint" && !isDelayed(record, now());
}

/** Fetches the checkpoints that these tasks wait for, and sends each on. Gives the tasks that changed. */
export async function continueSegments(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const due = siteJobsOf(records.filter((record) => awaitsCheckpoint(call, record)));
  if (due.length === 0) return [];
  // Each is stored as it comes, since a checkpoint may take hours.
  const changed = (await call.sites.perJob(due, (segment) => takeCheckpoint(call, segment))).flat();
  await placeAgain(
    call,
    changed.filter((record) => needsPlace(record) && record.claim),
  );
  await sweepSpool(call);
  return changed;
}

async function takeCheckpoint(call: Call, segment: SiteJob): Promise<TaskRecord[]> {
  const { record, attempt } = segment;
  const { value, failure } = await call.sites.ask(attempt, (site) => fetchSegment(call, site, segment));
  if (failure) call.warn("checkpoint-unfetched", `cannot fetch a checkpoint from ${attempt.site}: ${failure.message}`);
  const take = whileAwaited(attempt, (current) =>
    failure ? notFetched(call, current, attempt, failure) : continued(call, current, attempt, value),
  );
  return call.repository.change([[record, take]]);
}
