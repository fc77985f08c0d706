import type { TaskResult } from "../../model/task.ts";
import type { Call } from "../call/call.ts";
import { type TaskRecord, whileLive } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { liveSiteJobsOf, type SiteJob, siteJobOf, siteJobsOf } from "../record/site-job.ts";
import { closedAgain, isResumable, reopened } from "../record/transitions/requests.ts";
import type { TaskFailures } from "./act.ts";
import { act, failuresByTask, sift } from "./act.ts";

export function resume(call: Call, refs: readonly string[]): Promise<TaskResult[]> {
  return act(call, refs, resumeRecords);
}

export function renew(call: Call, refs: readonly string[]): Promise<TaskResult[]> {
  return act(call, refs, renewRecords);
}

export function pin(call: Call, refs: readonly string[], pinned: boolean): Promise<TaskResult[]> {
  return act(call, refs, (_, records) => pinRecords(call, records, pinned));
}

/** The attempt is reopened first, so that nothing sends the task elsewhere while its site may be running it again. */
async function resumeRecords(call: Call, records: readonly TaskRecord[]): Promise<TaskFailures> {
  const { fit, conflicts } = sift(
    records,
    (record) => !isResumable(record) && "only a job that failed at its site can be resumed",
  );
  const jobs = liveSiteJobsOf(
    await call.repository.change(fit.map((seen) => [seen, (record) => reopened(call, record)])),
  );
  const failures = failuresByTask(jobs, await call.sites.act("resume", jobs));

  const before = new Map(fit.map((record) => [record.id, record]));
  const refused = jobs.filter(
    ({ record }) => (failures.get(record.id)?.code ?? "outcome-unknown") !== "outcome-unknown",
  );
  const close = ({ record, attempt }: SiteJob): Change => [
    record,
    whileLive(attempt, (current) => closedAgain(current, before.get(record.id) ?? record)),
  ];
  await call.repository.change(refused.map(close));
  return new Map([...conflicts, ...failures]);
}

async function renewRecords(call: Call, records: readonly TaskRecord[]): Promise<TaskFailures> {
  const { fit, conflicts } = sift(records, (record) => !siteJobOf(record) && "it has no job at a site");
  const siteJobs = siteJobsOf(fit);
  return new Map([...conflicts, ...failuresByTask(siteJobs, await call.sites.act("renew", siteJobs))]);
}

async function pinRecords(call: Call, records: readonly TaskRecord[], pinned: boolean): Promise<TaskFailures> {
  const { fit, conflicts } = sift(
    records,
    ({ brokering }) => !pinned && !brokering && "another client submitted it, so it cannot be moved",
  );
  await call.repository.change(
    fit.map((record) => [record, (current) => ({ ...current, job: { ...current.job, pinned } })]),
  );
  return conflicts;
}
