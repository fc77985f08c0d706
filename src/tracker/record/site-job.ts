import type { Failure } from "../../model/errors.ts";
import type { JobStatus } from "../../model/status.ts";
import { type AttemptRecord, lastAttempt, type TaskRecord } from "./record.ts";

/** A task together with the job that it has, or last had, at a site. */
export interface SiteJob {
  readonly record: TaskRecord;
  readonly attempt: AttemptRecord;
  readonly uri: string;
}

export function siteJobOf(record: TaskRecord): SiteJob | undefined {
  return siteJobIn(record, lastAttempt(record));
}

function siteJobIn(record: TaskRecord, attempt: AttemptRecord | undefined): SiteJob | undefined {
  return attempt?.uri === undefined || attempt.discarded ? undefined : { record, attempt, uri: attempt.uri };
}

export function siteJobsOf(records: readonly TaskRecord[]): SiteJob[] {
  return records.flatMap((record) => siteJobOf(record) ?? []);
}

/** With the jobs of earlier attempts, which stay at their sites until the task is cleaned. */
export function allSiteJobsOf(records: readonly TaskRecord[]): SiteJob[] {
  return records.flatMap((record) => record.attempts.flatMap((attempt) => siteJobIn(record, attempt) ?? []));
}

export function liveSiteJobsOf(records: readonly TaskRecord[]): SiteJob[] {
  return siteJobsOf(records).filter(({ attempt }) => attempt.endedAt === undefined);
}

export function urisOf(siteJobs: readonly Pick<SiteJob, "uri">[]): string[] {
  return siteJobs.map(({ uri }) => uri);
}

/** What came of asking about one site job. With neither a status nor a failure, the site does not know the job. */
export interface Report extends SiteJob {
  readonly status?: JobStatus;
  readonly failure?: Failure;
  /** For a job whose program ran to a successful end: the outputs that it declared and did not leave. */
  readonly missing?: readonly string[];
}
