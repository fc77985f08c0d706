import type { Call } from "../call/call.ts";
import { updatedBy } from "../call/refs.ts";
import { reportTroubles } from "../call/troubles.ts";
import { liveAttempt, type TaskRecord, withLastAttempt } from "../record/record.ts";
import type { Report } from "../record/site-job.ts";
import { type SiteJob, siteJobsOf } from "../record/site-job.ts";
import { reported } from "../record/transitions/observing.ts";
import { withOutputsChecked } from "../results/outputs.ts";
import { warnOfBlackHoles } from "./blame.ts";
import { readProgressFiles } from "./progress-file.ts";

const MAX_MEASURED_JOBS = 100;

/** Brings the tasks up to date with their sites, and gives them all back in order. */
export async function poll(call: Call, records: readonly TaskRecord[], mayRetry: boolean): Promise<TaskRecord[]> {
  // Jobs that are being sent or stopped are looked after by those steps.
  const siteJobs = siteJobsOf(records).filter(
    ({ record, attempt }) => (attempt.phase === "released" || attempt.endedAt !== undefined) && !record.stop,
  );
  const reports = await withOutputsChecked(call, await call.sites.statusesOf(siteJobs));
  const changed = await call.repository.change(reports.map((report) => reported(call, report, mayRetry)));
  reportTroubles(call, changed);
  await warnOfBlackHoles(call, changed);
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
  await call.sites.perJob(due.slice(0, MAX_MEASURED_JOBS), ({ attempt, uri }) =>
    call.sites.ask(attempt, async (site) => site.measureFetches?.(uri, call.signal)),
  );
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
