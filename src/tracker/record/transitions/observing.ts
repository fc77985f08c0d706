import { withoutUndefined } from "../../../model/collections.ts";
import { formatDuration } from "../../../model/format.ts";
import { asDeleted, hasEnded, type JobState, type JobStatus } from "../../../model/status.ts";
import { MINUTE } from "../../../model/time.ts";
import { type AttemptRecord, liveAttempt, type TaskRecord, whileLive, withLastAttempt } from "../record.ts";
import type { Change } from "../repository.ts";
import type { Report } from "../site-job.ts";
import type { RunEnd } from "./ending.ts";
import { ended, hasExpired, resultsLost } from "./ending.ts";
import type { Rules } from "./rules.ts";

// What a site's word, or its silence, does to a task. Each gives nothing where nothing changes.

const BEGUN: readonly JobState[] = ["Running", "Finishing"];
/** States that say nothing of whether the job has begun. */
const VAGUE: readonly JobState[] = ["Hold", "Other", "Undefined"];
/** States that a healthy job soon leaves. */
const PASSING: readonly JobState[] = [...VAGUE, "Accepted", "Submitting"];
/** For this long, a site may go on publishing the failure from which a job was resumed. */
const RESUME_LAG_SECONDS = 5 * MINUTE;
/** A denial that is to be expected need only outlast a slip of the site's. */
const EXPIRY_PATIENCE_SECONDS = 20;
/** Long enough for the hold to be seen, and for its cause to pass. */
const HOLD_PATIENCE_SECONDS = 5 * MINUTE;

/**
 * Silence loses no job: the task stays as it is, and past the grace period it is called doubtful. `isDenied` is for a
 * site that answers, and says that it has no such job.
 */
export function unheard({ now, settings }: Rules, record: TaskRecord, isDenied = false): TaskRecord | undefined {
  const attempt = liveAttempt(record);
  if (!attempt) return undefined;
  const { site, silentSince = now() } = attempt;
  const silent = withLastAttempt(record, { silentSince, isDenied: isDenied || undefined });
  const isNews = !attempt.silentSince || isDenied !== Boolean(attempt.isDenied);
  const seconds = now() - silentSince;
  const mayHaveExpired = isDenied && attempt.submittedAt + (attempt.keptSeconds ?? Number.POSITIVE_INFINITY) <= now();
  const patience = Math.min(
    settings.tracking.doubtfulAfter,
    mayHaveExpired ? EXPIRY_PATIENCE_SECONDS : Number.POSITIVE_INFINITY,
  );
  const denial = denialBy(attempt, mayHaveExpired);
  if (seconds < patience && record.state !== "doubtful") {
    return isNews ? { ...silent, reason: isDenied ? `this state may be stale: ${denial}` : record.reason } : undefined;
  }
  const reason = isDenied ? denial : `${site} has said nothing of the job for ${formatDuration(seconds)}`;
  return isNews || record.state !== "doubtful" ? { ...silent, state: "doubtful", reason } : undefined;
}

function denialBy({ site, keptSeconds = 0 }: AttemptRecord, mayHaveExpired: boolean): string {
  if (mayHaveExpired) {
    const likely = `it keeps results for ${formatDuration(keptSeconds)}, and has probably deleted these`;
    return `${site} says that it has no such job; ${likely}, unless the job was sent under another identity`;
  }
  return `${site} says that it has no such job; either it was sent under another identity, or the site has lost it`;
}

export function heard(rules: Rules, record: TaskRecord, news: RunEnd): TaskRecord | undefined {
  const { status } = news;
  const attempt = liveAttempt(record);
  if (!attempt || predatesResume(rules, attempt, status)) return undefined;
  if (hasEnded(status.state)) return ended(rules, record, news);
  const now = rules.now();
  const isNews = status.rawState !== attempt.status?.rawState;
  const statusSince = isNews ? now : (attempt.statusSince ?? now);
  const hasBegun = isBegun(record, attempt, status);
  const state = status.state !== "Hold" && hasBegun ? "running" : "queued";
  const reason = troubleOf(rules, record, status, now - statusSince);
  if (news.mayRetry && isLostToHold(rules, record, status, now - statusSince)) {
    return { ...withLastAttempt(record, { status }), stop: { purpose: "abandon", reason: reason ?? "", askedAt: now } };
  }
  if (!isNews && !attempt.silentSince && state === record.state && reason === record.reason) return undefined;
  const firstSeenAt = attempt.startedAt ?? now - (status.usedWallSeconds ?? 0);
  const startedAt = hasBegun ? (status.startedAt ?? firstSeenAt) : undefined;
  return {
    ...withLastAttempt(record, { status, statusSince, startedAt, silentSince: undefined, resumedAt: undefined }),
    state,
    reason,
  };
}

function isBegun({ stop }: TaskRecord, { seenRunning, startedAt }: AttemptRecord, { state }: JobStatus): boolean {
  // ARC calls a job that is being killed running, even one that never left its queue.
  const isVague = VAGUE.includes(state) || stop !== undefined;
  return seenRunning || (isVague ? startedAt !== undefined : BEGUN.includes(state));
}

function troubleOf({ settings }: Rules, record: TaskRecord, status: JobStatus, seconds: number): string | undefined {
  const site = liveAttempt(record)?.site;
  if (status.state === "Hold" && status.errors?.length) return `it is on hold at ${site}: ${status.errors[0]}`;
  const isStuck = PASSING.includes(status.state) && seconds >= settings.tracking.stuckAfter && !record.job.dryRun;
  return isStuck ? `it is stuck at ${site} in the state ${status.rawState}` : undefined;
}

function isLostToHold({ settings }: Rules, { brokering }: TaskRecord, status: JobStatus, seconds: number): boolean {
  if (!brokering || status.state !== "Hold" || !status.blame) return false;
  return status.blame === "job" || seconds >= Math.min(settings.tracking.stuckAfter, HOLD_PATIENCE_SECONDS);
}

export function seenRunning({ now }: Rules, record: TaskRecord): TaskRecord | undefined {
  const attempt = liveAttempt(record);
  if (!attempt || (attempt.seenRunning && !attempt.silentSince)) return undefined;
  const fields = { seenRunning: true, startedAt: attempt.startedAt ?? now(), silentSince: undefined };
  return { ...withLastAttempt(record, fields), state: "running", reason: undefined };
}

function predatesResume({ now }: Rules, { resumedAt }: AttemptRecord, { state, endedAt = 0 }: JobStatus): boolean {
  return resumedAt !== undefined && state === "Failed" && endedAt < resumedAt && now() - resumedAt < RESUME_LAG_SECONDS;
}

/** What a poll does to a task. */
export function reported(rules: Rules, report: Report, mayRetry: boolean): Change {
  const { record, attempt, status, failure, missing } = report;
  if (attempt.endedAt !== undefined)
    return [record, (current) => (current === record ? afterTheEnd(rules, report) : undefined)];
  const observe = (current: TaskRecord): TaskRecord | undefined => {
    // Without a credential we could not ask, which is no silence on the site's part.
    if (current.stop || failure?.code === "credentials") return undefined;
    if (status && !hasEnded(status.state) && status.neverStarted && current.brokering) {
      return { ...current, stop: { purpose: "move", reason: status.errors?.[0] ?? "", askedAt: rules.now() } };
    }
    return status
      ? heard(rules, current, { status, missing, mayRetry: mayRetry || current.hold })
      : unheard(rules, current, failure === undefined);
  };
  return [record, whileLive(attempt, observe)];
}

/** Sites publish the details of an end late, and remove the results in time. */
function afterTheEnd(rules: Rules, { record, attempt, status, failure }: Report): TaskRecord | undefined {
  // No site is asked for the status of a packed task, so silence says nothing of one.
  if (!status) return !failure && !attempt.packId && hasExpired(rules, attempt) ? resultsLost(record) : undefined;
  if (status.state === "Deleted" && record.course.isSaved) return undefined;
  if (status.state === "Deleted" && attempt.status?.state !== "Deleted") {
    const deleted = withLastAttempt(record, {
      status: asDeleted({ ...attempt.status, ...withoutUndefined(status) }),
    });
    return resultsLost(deleted) ?? deleted;
  }
  const agrees = status.state !== "Deleted" && status.state === attempt.status?.state;
  const isNews = agrees && JSON.stringify(status) !== JSON.stringify(attempt.status);
  return isNews ? withLastAttempt(record, { status }) : undefined;
}
