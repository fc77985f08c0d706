import type { JobStatus } from "../model/status.ts";
import type { Call } from "../tasks/call.ts";
import { lastAttempt, liveAttempt, type TaskRecord, whileLive, withLastAttempt } from "../tasks/record.ts";
import { updatedBy } from "../tasks/refs.ts";
import type { Change } from "../tasks/repository.ts";
import { askSite, markDown, perJob, perSite } from "../tasks/site-client.ts";
import { type SiteJob, siteJobsOf, urisOf } from "../tasks/site-job.ts";
import { heard, unheard } from "../tasks/transitions/observing.ts";
import { readProgressFiles } from "./progress-file.ts";

const MAX_MEASURED_JOBS = 100;

export interface Report extends SiteJob {
  readonly status?: JobStatus;
  /** We could not ask, which is no silence on the site's part. */
  readonly isPaused: boolean;
}

/** Asks each site about all its jobs at once. */
export function askStatuses(call: Call, siteJobs: readonly SiteJob[]): Promise<Report[]> {
  return perSite(siteJobs, async (address, group) => {
    const { value, failure } = await askSite(call, address, (site) => site.status(urisOf(group), call.signal));
    if (failure) {
      markDown(call, address, failure);
      call.warn("site-silent", `no news of the jobs at ${address.site}: ${failure.message}`);
    }
    const isPaused = failure?.code === "credentials";
    return group.map((siteJob) => ({ ...siteJob, status: value?.get(siteJob.uri), isPaused }));
  });
}

/** Brings the tasks up to date with their sites, and gives them all back in order. */
export async function poll(call: Call, records: readonly TaskRecord[], mayRetry: boolean): Promise<TaskRecord[]> {
  // Jobs that are being sent or stopped are looked after by those steps.
  const siteJobs = siteJobsOf(records).filter(
    ({ record, attempt }) => (attempt.phase === "released" || attempt.endedAt !== undefined) && !record.stop,
  );
  const reports = await askStatuses(call, siteJobs);
  const changed = await call.repository.change(reports.map((report) => changeFrom(call, report, mayRetry)));
  reportTroubles(call, changed);
  await measureFetches(call, siteJobs, changed);
  const current = updatedBy(records, changed);
  return withLatestFigures(updatedBy(current, await readProgressFiles(call, current)), reports);
}

/** Of the jobs with remote inputs that this poll saw end. */
async function measureFetches(call: Call, polled: readonly SiteJob[], changed: readonly TaskRecord[]): Promise<void> {
  const finished = new Set(changed.filter(({ state }) => state === "finished").map(({ id }) => id));
  const due = polled.filter(
    ({ record, attempt }) =>
      finished.has(record.id) &&
      attempt.endedAt === undefined &&
      record.job.inputs.some(({ source }) => source.kind === "remote"),
  );
  await perJob(call, due.slice(0, MAX_MEASURED_JOBS), ({ attempt, uri }) =>
    askSite(call, attempt, async (site) => site.measureFetches?.(uri, call.signal)),
  );
}

function changeFrom(call: Call, { record, attempt, status, isPaused }: Report, mayRetry: boolean): Change {
  if (attempt.endedAt !== undefined) {
    // Sites publish the details of an end late, and remove the results in time. Neither changes how the task ended.
    const agrees = status && (status.state === "Deleted" || status.state === attempt.status?.state);
    const isNews = agrees && JSON.stringify(status) !== JSON.stringify(attempt.status);
    return [record, (current) => (isNews && current === record ? withLastAttempt(record, { status }) : undefined)];
  }
  const observe = (current: TaskRecord): TaskRecord | undefined => {
    if (current.stop || isPaused) return undefined;
    return status ? heard(call, current, status, mayRetry) : unheard(call, current);
  };
  return [record, whileLive(attempt, observe)];
}

/** Figures such as the time used change on every poll, and are not worth a write. */
function withLatestFigures(records: readonly TaskRecord[], reports: readonly Report[]): TaskRecord[] {
  const statuses = new Map(reports.map(({ uri, status }) => [uri, status]));
  return records.map((record) => {
    const attempt = liveAttempt(record);
    const status = statuses.get(attempt?.uri ?? "");
    return status && status.rawState === attempt?.status?.rawState ? withLastAttempt(record, { status }) : record;
  });
}

export function reportTroubles(call: Call, changed: readonly TaskRecord[]): void {
  for (const record of changed) {
    const site = lastAttempt(record)?.site;
    if (record.state === "doubtful") {
      call.warn("doubtful", `jobs at ${site} are doubtful: it has long said nothing of them, and they may be running`);
    } else if (record.reason && !record.stop && (record.state === "queued" || record.state === "running")) {
      call.warn("stuck", `task ${record.id}: ${record.reason}`);
    }
  }
}
