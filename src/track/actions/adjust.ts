import type { Call } from "../../tasks/call.ts";
import { lastAttempt, type TaskRecord, whileLive, withLastAttempt } from "../../tasks/record.ts";
import type { Change } from "../../tasks/repository.ts";
import { actOnJobs } from "../../tasks/site-client.ts";
import { liveSiteJobsOf, siteJobOf, siteJobsOf } from "../../tasks/site-job.ts";
import { failuresByTask, sift, type TaskFailures } from "./results.ts";

/** The attempt is reopened first, so that nothing sends the task elsewhere while its site may be running it again. */
export async function resume(call: Call, records: readonly TaskRecord[]): Promise<TaskFailures> {
  const isResumable = (record: TaskRecord): boolean => record.state === "failed" && siteJobOf(record) !== undefined;
  const { fit, conflicts } = sift(
    records,
    (record) => !isResumable(record) && "only a job that failed at its site can be resumed",
  );
  const reopening = { endedAt: undefined, endReason: undefined, result: undefined, status: undefined };
  const reopen = (record: TaskRecord): TaskRecord | undefined =>
    isResumable(record)
      ? {
          ...withLastAttempt(record, {
            ...reopening,
            startedAt: undefined,
            seenRunning: undefined,
            resumedAt: call.now(),
          }),
          state: "queued",
          reason: undefined,
        }
      : undefined;
  const reopened = liveSiteJobsOf(await call.repository.change(fit.map((record) => [record, reopen])));
  const failures = failuresByTask(reopened, await actOnJobs(call, "resume", reopened));

  const before = new Map(fit.map((record) => [record.id, record]));
  const refused = reopened.filter(
    ({ record }) => (failures.get(record.id)?.code ?? "outcome-unknown") !== "outcome-unknown",
  );
  await call.repository.change(
    refused.map(({ record, attempt }): Change => {
      const { reason, ...earlier } = before.get(record.id) ?? record;
      // Without its result, the failure is not counted in the history a second time.
      const fields = { ...lastAttempt(earlier), result: undefined, resumedAt: undefined };
      return [
        record,
        whileLive(attempt, (current) => ({ ...withLastAttempt(current, fields), state: "failed", reason })),
      ];
    }),
  );
  return new Map([...conflicts, ...failures]);
}

export async function renew(call: Call, records: readonly TaskRecord[]): Promise<TaskFailures> {
  const { fit, conflicts } = sift(records, (record) => !siteJobOf(record) && "it has no job at a site");
  const siteJobs = siteJobsOf(fit);
  return new Map([...conflicts, ...failuresByTask(siteJobs, await actOnJobs(call, "renew", siteJobs))]);
}

export async function pin(call: Call, records: readonly TaskRecord[], pinned: boolean): Promise<TaskFailures> {
  const { fit, conflicts } = sift(
    records,
    ({ brokering }) => !pinned && !brokering && "another client submitted it, so it cannot be moved",
  );
  await call.repository.change(
    fit.map((record) => [record, (current) => ({ ...current, job: { ...current.job, pinned } })]),
  );
  return conflicts;
}
