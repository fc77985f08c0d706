import { formatDuration } from "../../../model/format.ts";
import { isQuickFailure } from "../../../model/history.ts";
import { hasEnded, type JobState, type JobStatus } from "../../../model/status.ts";
import { MINUTE } from "../../../model/time.ts";
import {
  type AttemptRecord,
  lastAttempt,
  liveAttempt,
  type TaskRecord,
  whileLive,
  withExcluded,
  withLastAttempt,
} from "../record.ts";
import type { Change } from "../repository.ts";
import type { Report } from "../site-job.ts";
import { outcomeOf } from "../view.ts";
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

/** `mayRetry` is whether anything will come back to send the task elsewhere. */
export function heard(rules: Rules, record: TaskRecord, status: JobStatus, mayRetry: boolean): TaskRecord | undefined {
  const attempt = liveAttempt(record);
  if (!attempt || predatesResume(rules, attempt, status)) return undefined;
  if (hasEnded(status.state)) return ended(rules, record, status, mayRetry);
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
  return { ...withLastAttempt(record, { status, statusSince, startedAt, silentSince: undefined }), state, reason };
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

export function isOwnFailure({ state, blame, exitCode }: JobStatus): boolean {
  return state === "Failed" && (blame ? blame === "job" : Boolean(exitCode));
}

/** Ends the live attempt, and with it all that was being done about it. */
export function closed({ now }: Rules, record: TaskRecord, fields: Partial<AttemptRecord>): TaskRecord {
  const attempt = liveAttempt(record);
  const { startedAt, endedAt = now(), usedWallSeconds } = fields.status ?? {};
  const derivedStart = usedWallSeconds === undefined ? attempt?.startedAt : endedAt - usedWallSeconds;
  return {
    ...withLastAttempt(record, { endedAt, startedAt: startedAt ?? derivedStart, silentSince: undefined, ...fields }),
    stop: undefined,
    claim: undefined,
    retryAt: undefined,
    destination: undefined,
  };
}

export function ended(rules: Rules, record: TaskRecord, status: JobStatus, mayRetry: boolean): TaskRecord {
  const site = liveAttempt(record)?.site ?? "its site";
  const end = (state: TaskRecord["state"], reason?: string, result?: AttemptRecord["result"]): TaskRecord => ({
    ...closed(rules, record, { status, result, endReason: reason }),
    state,
    reason,
  });
  if (status.state === "Finished") return end("finished", undefined, "finished");
  if (status.state === "Killed") return end("cancelled", `it was killed at ${site}`);
  if (status.state === "Deleted") return end("failed", `${site} has deleted the job and its results`);
  const cause = status.errors?.[0] ?? (status.exitCode ? `exit code ${status.exitCode}` : "no reason given");
  if (status.neverStarted && record.brokering) {
    return { ...end("submitting", `its inputs did not reach it at ${site}: ${cause}`), claim: rules.claim() };
  }
  const isRetriable = (mayRetry || record.hold) && canBeRetried(rules, record);
  if (status.tokenExpired) return withNewToken(end("failed", `${cause} (at ${site})`), isRetriable);
  if (!isOwnFailure(status)) {
    const failed = end("failed", `${site} failed the job: ${cause}`, "site-failed");
    return isRetriable ? retried(failed, site) : failed;
  }
  const failed = end("failed", `${cause} (at ${site})`, "job-failed");
  if (!isRetriable || !hasFailedQuickly(failed)) return failed;
  return {
    ...failed,
    state: "held",
    reason: `${failed.reason}; the next jobs will show whose fault that is`,
    awaitsBlame: true,
  };
}

/** The site is not at fault, and may have the task again. */
function withNewToken(failed: TaskRecord, isRetriable: boolean | undefined): TaskRecord {
  return isRetriable ? { ...failed, state: "held", retries: (failed.retries ?? 0) + 1 } : failed;
}

function canBeRetried({ settings }: Rules, { brokering, job, pack, retries = 0 }: TaskRecord): boolean {
  // Of a pack, only the tasks that had not ended run again.
  return brokering !== undefined && !pack && !job.pinned && !job.dryRun && retries < settings.tracking.maxRetries;
}

function hasFailedQuickly(record: TaskRecord): boolean {
  const attempt = lastAttempt(record);
  const outcome = attempt && outcomeOf(record, attempt);
  return outcome !== undefined && isQuickFailure(outcome);
}

/** Holds the task for any site but the one that failed it, which its reason names. */
function retried(record: TaskRecord, site: string): TaskRecord {
  const { reason = `${site} failed the job`, retries = 0 } = record;
  return { ...withExcluded(record, site, reason), state: "held", retries: retries + 1, onlySite: undefined };
}

/** Settles a quick failure at `site`, now that it is known whose fault it was. */
export function blamed(record: TaskRecord, site: string, blame: "site" | "job"): TaskRecord | undefined {
  const attempt = lastAttempt(record);
  if (record.state !== "held" || !record.awaitsBlame || attempt?.site !== site) return undefined;
  const settled = { ...record, awaitsBlame: undefined };
  if (blame === "job") return { ...settled, state: "failed", reason: attempt.endReason };
  const reason = `${site} is a black hole: ${attempt.endReason}`;
  return retried({ ...withLastAttempt(settled, { result: "site-failed", endReason: reason }), reason }, site);
}

/** What a poll does to a task. */
export function reported(rules: Rules, { record, attempt, status, failure }: Report, mayRetry: boolean): Change {
  if (attempt.endedAt !== undefined) {
    // Sites publish the details of an end late, and remove the results in time. Neither changes how the task ended.
    const agrees = status && (status.state === "Deleted" || status.state === attempt.status?.state);
    const isNews = agrees && JSON.stringify(status) !== JSON.stringify(attempt.status);
    return [record, (current) => (isNews && current === record ? withLastAttempt(record, { status }) : undefined)];
  }
  const observe = (current: TaskRecord): TaskRecord | undefined => {
    // Without a credential we could not ask, which is no silence on the site's part.
    if (current.stop || failure?.code === "credentials") return undefined;
    if (status && !hasEnded(status.state) && status.neverStarted && current.brokering) {
      return { ...current, stop: { purpose: "move", reason: status.errors?.[0] ?? "", askedAt: rules.now() } };
    }
    return status ? heard(rules, current, status, mayRetry) : unheard(rules, current, failure === undefined);
  };
  return [record, whileLive(attempt, observe)];
}
