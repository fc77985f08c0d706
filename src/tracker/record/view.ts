import type { Outcome } from "../../model/history.ts";
import { createJob } from "../../model/job.ts";
import type { JobStatus } from "../../model/status.ts";
import { type Attempt, isFinal, type Task } from "../../model/task.ts";
import type { Clock, EpochSeconds } from "../../model/time.ts";
import {
  type AttemptRecord,
  isOnHold,
  jobOf,
  lastAttempt,
  liveAttempt,
  nextSegment,
  type TaskRecord,
  unfetchedSegment,
} from "./record.ts";
import { siteJobOf } from "./site-job.ts";

/** An estimate alone never says that a job is done. */
const MOST_ESTIMATED_FRACTION = 0.99;
const EMPTY_JOB = createJob({ name: undefined });

/** What users and other programs see of a record. */
export function taskOf(record: TaskRecord, now: EpochSeconds): Task {
  const { id, owner, job, state, decision, collection, campaign, createdAt, updatedAt } = record;
  return {
    id,
    owner,
    job,
    state,
    reason: record.stop ? `being stopped: ${record.stop.reason}` : (record.reason ?? reasonForHolding(record)),
    isRefused: record.course.isRefused,
    uri: siteJobOf(record)?.uri,
    attempts: record.attempts.map(attemptOf),
    decision,
    fractionDone: shownFractionOf(record, now),
    segment: segmentOf(record),
    secondsSoFar: job.checkpoint && wholeSegmentsOf(record).seconds + presentSecondsOf(record, now),
    collection,
    campaign,
    createdAt,
    updatedAt,
  };
}

/** For whoever keeps very many tasks until all have ended: how and where each stands, and of its job only the name. */
export function briefOf(task: Task): Task {
  const { id, owner, job, state, reason, uri, segment, campaign, createdAt, updatedAt } = task;
  const attempts = task.attempts
    .slice(-1)
    .map(({ site, queue, endpoint, submittedAt }) => ({ site, queue, endpoint, submittedAt, reason: "" }));
  const named = { ...EMPTY_JOB, name: job.name };
  return { id, owner, job: named, state, reason, uri, segment, campaign, attempts, createdAt, updatedAt };
}

/** Whoever reports on the others needs all of them. */
export function briefIfFinished(task: Task): Task {
  return task.state === "finished" ? briefOf(task) : task;
}

function reasonForHolding({ state, delay, packing }: TaskRecord): string | undefined {
  if (state !== "held") return undefined;
  if (delay?.kind === "pack") return "its pack has yet to be sent";
  if (delay?.kind === "checkpoint") return "its checkpoint has yet to be fetched";
  if (delay?.kind === "policy") return "the policy keeps it here for now";
  return `it has yet to be ${packing ? "put in a pack" : "placed"}`;
}

function attemptOf(attempt: AttemptRecord): Attempt {
  const { site, queue, endpoint, uri, delegationId, submittedAt, reason, status, endedAt, endReason, cause } = attempt;
  const { segment, asked } = attempt;
  return {
    site,
    queue,
    endpoint,
    uri,
    delegationId,
    submittedAt,
    reason,
    status,
    endedAt,
    endReason,
    cause,
    segment,
    asked,
  };
}

export function segmentOf(record: TaskRecord): number | undefined {
  const attempt = lastAttempt(record);
  const isItsLast = attempt && !attempt.discarded && (isFinal(record.state) || unfetchedSegment(record));
  return isItsLast ? attempt.segment : nextSegment(record);
}

/** The last segment that left a checkpoint, fetched or not, and how long the task had run by its end. */
export function wholeSegmentsOf(record: TaskRecord): { segment: number; seconds: number } {
  const { segment = 0, seconds = 0 } = record.checkpoint ?? {};
  const latest = unfetchedSegment(record);
  return latest
    ? { segment: segment + 1, seconds: seconds + (runSecondsOf(latest.status) ?? 0) }
    : { segment, seconds };
}

/** Of the run that is under way, or that the task ended with, unless that is a whole segment. */
export function presentSecondsOf(record: TaskRecord, now: EpochSeconds): number {
  const { startedAt = now, endedAt, endsSegment, discarded, status } = lastAttempt(record) ?? {};
  if (endedAt === undefined) return Math.max(0, now - startedAt);
  return isFinal(record.state) && !endsSegment && !discarded ? (runSecondsOf(status) ?? 0) : 0;
}

/** An estimate says nothing of a job that has outrun it, or of one whose segments are not counted beforehand. */
function shownFractionOf(record: TaskRecord, now: EpochSeconds): number | undefined {
  const fraction = fractionDoneOf(record, now);
  const isEstimate = record.state !== "finished" && record.fractionDone === undefined;
  return isEstimate && (record.job.checkpoint || fraction === MOST_ESTIMATED_FRACTION) ? undefined : fraction;
}

/** What the job itself last reported, or else its elapsed time over its estimate. */
export function fractionDoneOf(record: TaskRecord, now: EpochSeconds): number | undefined {
  if (record.state === "finished") return 1;
  const attempt = liveAttempt(record);
  if (attempt?.startedAt === undefined || isOnHold(record)) return undefined;
  if (record.fractionDone !== undefined) return record.fractionDone;
  if (!attempt.expectedSeconds) return undefined;
  return Math.min(MOST_ESTIMATED_FRACTION, Math.max(0, now - attempt.startedAt) / attempt.expectedSeconds);
}

export function outcomeOf(record: TaskRecord, attempt: AttemptRecord): Outcome | undefined {
  const { result, endedAt, site, queue, speed, cpuType, transferSeconds, status } = attempt;
  if (!result || endedAt === undefined || queue === undefined || !record.brokering) return undefined;
  // What a packed task met with in the queue, or at its site's hands, is its pack's outcome.
  if (attempt.packId && result === "site-failed") return undefined;
  const startedAt = attempt.packId ? undefined : attempt.startedAt;
  const job = jobOf(record, attempt);
  return {
    taskId: record.id,
    owner: record.owner,
    kind: record.kind,
    cores: job.cores ?? 1,
    requestedSeconds: job.wallSeconds,
    estimatorSeconds: record.decision?.estimate?.estimatorSeconds,
    site,
    queue,
    speed,
    cpuType,
    result,
    siteWasFull: attempt.siteWasFull,
    createdAt: record.createdAt,
    startedAt,
    endedAt,
    waitSeconds: startedAt && Math.max(0, startedAt - attempt.submittedAt - (transferSeconds ?? 0)),
    transferSeconds,
    runSeconds: runSecondsOf(status),
  };
}

/** When we happened to look says little about how long a job ran, so only the site's figures count. */
export function runSecondsOf({ usedWallSeconds, startedAt, endedAt }: Partial<JobStatus> = {}): number | undefined {
  return usedWallSeconds ?? (startedAt && endedAt && endedAt - startedAt);
}

export function tasksOf({ now }: { readonly now: Clock }, records: readonly TaskRecord[]): Task[] {
  return records.map((record) => taskOf(record, now()));
}
