import type { Outcome } from "../../model/history.ts";
import type { Attempt, Task } from "../../model/task.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { type AttemptRecord, jobOf, liveAttempt, type TaskRecord } from "./record.ts";
import { siteJobOf } from "./site-job.ts";

/** An estimate alone never says that a job is done. */
const MOST_ESTIMATED_FRACTION = 0.99;

/** What users and other programs see of a record. */
export function taskOf(record: TaskRecord, now: EpochSeconds): Task {
  const { id, owner, job, state, decision, collection, campaign, createdAt, updatedAt } = record;
  return {
    id,
    owner,
    job,
    state,
    reason: record.stop ? `being stopped: ${record.stop.reason}` : record.reason,
    uri: siteJobOf(record)?.uri,
    attempts: record.attempts.map(attemptOf),
    decision,
    fractionDone: fractionDoneOf(record, now),
    collection,
    campaign,
    createdAt,
    updatedAt,
  };
}

function attemptOf(attempt: AttemptRecord): Attempt {
  const { site, queue, endpoint, uri, delegationId, submittedAt, reason, status, endedAt, endReason } = attempt;
  return { site, queue, endpoint, uri, delegationId, submittedAt, reason, status, endedAt, endReason };
}

/** What the job itself last reported, or else its elapsed time over its estimate. */
export function fractionDoneOf(record: TaskRecord, now: EpochSeconds): number | undefined {
  if (record.state === "finished") return 1;
  const attempt = liveAttempt(record);
  if (attempt?.startedAt === undefined) return undefined;
  if (record.fractionDone !== undefined) return record.fractionDone;
  if (!attempt.expectedSeconds) return undefined;
  return Math.min(MOST_ESTIMATED_FRACTION, Math.max(0, now - attempt.startedAt) / attempt.expectedSeconds);
}

export function outcomeOf(record: TaskRecord, attempt: AttemptRecord): Outcome | undefined {
  const { result, endedAt, site, queue, speed, cpuType, transferSeconds, status } = attempt;
  if (!result || endedAt === undefined || queue === undefined || !record.brokering) return undefined;
  const job = jobOf(record, attempt);
  const { startedAt } = attempt;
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
    // When we happened to look says little about how long a job ran, so only the site's figures count.
    runSeconds: status?.usedWallSeconds ?? (status?.startedAt && status.endedAt && status.endedAt - status.startedAt),
  };
}
