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
  if (seconds < settings.tracking.doubtfulAfter && record.state !== "doubtful") {
    return isNews
      ? { ...silent, reason: isDenied ? `this state may be stale: ${denialBy(site)}` : record.reason }
      : undefined;
  }
  const reason = isDenied ? denialBy(site) : `${site} has said nothing of the job for ${formatDuration(seconds)}`;
  return isNews || record.state !== "doubtful" ? { ...silent, state: "doubtful", reason } : undefined;
}

function denialBy(site: string): string {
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
  // ARC calls a job that is being killed running, even one that never left its queue.
  const isVague = VAGUE.includes(status.state) || record.stop !== undefined;
  const hasBegun = isVague ? attempt.startedAt !== undefined : BEGUN.includes(status.state);
  const state = hasBegun || attempt.seenRunning ? "running" : "queued";
  const isStuck = PASSING.includes(status.state) && now - statusSince >= rules.settings.tracking.stuckAfter;
  const reason =
    isStuck && !record.job.dryRun ? `it is stuck at ${attempt.site} in the state ${status.rawState}` : undefined;
  if (!isNews && !attempt.silentSince && state === record.state && reason === record.reason) return undefined;
  const firstSeenAt = attempt.startedAt ?? now - (status.usedWallSeconds ?? 0);
  const startedAt = state === "running" ? (status.startedAt ?? firstSeenAt) : undefined;
  return {
    ...withLastAttempt(record, { status, statusSince, startedAt, silentSince: undefined, resumedAt: undefined }),
    state,
    reason,
  };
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
  if (!status) return !failure && hasExpired(rules, attempt) ? resultsLost(record) : undefined;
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
