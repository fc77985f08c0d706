import { formatSome } from "../../../model/format.ts";
import { isQuickFailure } from "../../../model/history.ts";
import { TO_BE_CONTINUED } from "../../../model/job.ts";
import type { JobStatus, RunCause } from "../../../model/status.ts";
import type { TaskState } from "../../../model/task.ts";
import type { AttemptRecord, TaskRecord } from "../record.ts";
import { expiryOf, lastAttempt, liveAttempt, withCourse, withExcluded, withLastAttempt } from "../record.ts";
import type { Report } from "../site-job.ts";
import { outcomeOf } from "../view.ts";
import { grown } from "./growing.ts";
import type { Rules } from "./rules.ts";
import { heldFor, toBeSent } from "./rules.ts";
// How a run ends, whether it had a job to itself or was one task of a pack.

/** What is known of a run that is over. */
export interface RunEnd extends Pick<Report, "missing"> {
  readonly status: JobStatus;
  /** Why we stopped it, unless it had run its course by then. What follows is then for the caller to say. */
  readonly stoppedFor?: string;
  /** Whether anything will come back to send the task again. */
  readonly mayRetry?: boolean;
  /** Its owner has cancelled it, too late to stop this run. */
  readonly isCancelled?: boolean;
}

export const CANCELLED = "cancelled by its owner";
export const OVERRAN = "it did not stop within its checkpoint's grace";

type Verdict = Pick<AttemptRecord, "result" | "cause" | "endReason" | "endsSegment"> & { readonly state: TaskState };

/** Every run ends here: this closes the live attempt, names its cause, and decides whether the task goes again. */
export function ended(rules: Rules, record: TaskRecord, end: RunEnd): TaskRecord {
  const attempt = liveAttempt(record);
  if (!attempt) return record;
  const { stoppedFor, mayRetry, isCancelled } = end;
  const { state, ...verdict } = verdictOn(attempt, end);
  const status = verdict.endsSegment ? asFinished(end.status) : end.status;
  const { endedAt = rules.now(), usedWallSeconds } = status;
  const startedAt = status.startedAt ?? (usedWallSeconds === undefined ? attempt.startedAt : endedAt - usedWallSeconds);
  const closed: TaskRecord = {
    ...withLastAttempt(record, { status, startedAt, endedAt, silentSince: undefined, ...verdict }),
    state,
    reason: verdict.endReason,
    course: { ...record.course, destination: undefined },
    stop: undefined,
    claim: undefined,
    delay: undefined,
    packedIn: undefined,
  };
  if (verdict.endsSegment)
    return isCancelled ? { ...closed, state: "cancelled", reason: CANCELLED } : heldFor(closed, { kind: "checkpoint" });
  if (state !== "failed" || stoppedFor !== undefined) return closed;
  const { cause } = verdict;
  const larger = !isCancelled && (cause === "time" || cause === "memory") && grown(closed, cause);
  if (larger) return mayRetry ? heldFor(larger) : toBeSent(rules, larger);
  if (status.neverStarted && record.brokering) return toBeSent(rules, closed);
  return mayRetry && canBeRetried(rules, record) ? retriedIfOfUse(closed) : closed;
}

/** To its site, a segment that asks to be continued has failed. */
function asFinished({ blame, errors, exitCode, ...figures }: JobStatus): JobStatus {
  return { ...figures, state: "Finished", rawState: "FINISHED" };
}

function verdictOn({ site, segment }: AttemptRecord, { status, missing = [], stoppedFor }: RunEnd): Verdict {
  const failed = (cause: RunCause, endReason: string, result?: Verdict["result"]): Verdict => ({
    state: "failed",
    cause,
    endReason,
    result,
  });
  if (stoppedFor !== undefined) return { state: "cancelled", endReason: stoppedFor };
  if (status.state === "Killed") return { state: "cancelled", endReason: `it was killed at ${site}` };
  if (status.state === "Deleted") return failed("expiry", expiryReason(site, status));
  if (status.state === "Finished") {
    if (missing.length === 0) return { state: "finished", result: "finished" };
    return failed("missing-output", missingReason(site, missing), "job-failed");
  }
  const words = status.errors?.[0] ?? (status.exitCode ? `exit code ${status.exitCode}` : "no reason given");
  if (status.neverStarted) return failed("site", `its inputs did not reach it at ${site}: ${words}`);
  if (status.tokenExpired) return failed("expiry", `${words} (at ${site})`);
  if (!isOwnFailure(status)) return failed("site", `${site} failed the job: ${words}`, "site-failed");
  const { cause = "exit-code" } = status;
  if (segment && cause === "exit-code" && status.exitCode === TO_BE_CONTINUED)
    return { state: "held", result: "finished", endsSegment: true, endReason: `segment ${segment} ended` };
  if (segment && cause === "time") return failed(cause, `${OVERRAN} (at ${site})`, "job-failed");
  return failed(cause, `${words} (at ${site})`, "job-failed");
}

export function isOwnFailure({ state, blame, cause, exitCode }: JobStatus): boolean {
  if (state !== "Failed") return false;
  return cause ? cause !== "site" : (blame ?? (exitCode ? "job" : "site")) === "job";
}

function missingReason(site: string, missing: readonly string[]): string {
  return `it did not write its output ${formatSome(missing, 5)} (at ${site})`;
}

export function expiryReason(site: string, { resultsExpireAt }: Partial<JobStatus> = {}): string {
  const when = resultsExpireAt ? ` on ${new Date(resultsExpireAt * 1000).toISOString().slice(0, 10)}` : "";
  return `${site} deleted the results${when}`;
}

function canBeRetried({ settings }: Rules, { brokering, job, pack, course: { retries = 0 } }: TaskRecord): boolean {
  // Of a pack, only the tasks that had not ended run again.
  return brokering !== undefined && !pack && !job.pinned && !job.dryRun && retries < settings.tracking.maxRetries;
}

function retriedIfOfUse(failed: TaskRecord): TaskRecord {
  const attempt = lastAttempt(failed);
  // With a new token, the same site may have it again.
  if (!attempt || attempt.status?.tokenExpired) return retried(failed);
  const { site, cause, segment, endReason = "" } = attempt;
  if (segment && cause === "time") return retried(failed);
  if (cause === "site") {
    return retried(
      withCourse(failed, { failedAt: { ...failed.course.failedAt, [site]: endReason }, onlySite: undefined }),
    );
  }
  const outcome = cause === "exit-code" || cause === "missing-output" ? outcomeOf(failed, attempt) : undefined;
  if (!outcome || !isQuickFailure(outcome)) return failed;
  return heldFor({ ...failed, reason: `${endReason}; the next jobs will show whose fault that is` }, { kind: "blame" });
}

function retried(record: TaskRecord): TaskRecord {
  return heldFor(withCourse(record, { retries: (record.course.retries ?? 0) + 1 }));
}

/** The checkpoint of its last segment cannot be had, so that segment is lost as if its site had failed it. */
export function segmentLost(rules: Rules, record: TaskRecord, reason: string): TaskRecord {
  const loss = { endsSegment: undefined, result: "site-failed", cause: "site", endReason: reason } as const;
  const failed: TaskRecord = { ...withLastAttempt(record, loss), state: "failed", reason, delay: undefined };
  return canBeRetried(rules, record) ? retriedIfOfUse(failed) : failed;
}

/** Settles a quick failure at `site`, now that it is known whose fault it was. */
export function blamed(record: TaskRecord, site: string, blame: "site" | "job"): TaskRecord | undefined {
  const attempt = lastAttempt(record);
  if (record.delay?.kind !== "blame" || attempt?.site !== site) return undefined;
  if (blame === "job") return { ...record, state: "failed", reason: attempt.endReason, delay: undefined };
  const reason = `${site} is a black hole: ${attempt.endReason}`;
  const blameless = withLastAttempt({ ...record, reason }, { result: "site-failed", cause: "site", endReason: reason });
  return retried(withCourse(withExcluded(blameless, site, reason), { onlySite: undefined }));
}

/** A task stays finished only while its results can be had. `missing` are outputs that its site does not list. */
export function resultsLost(record: TaskRecord, missing?: readonly string[]): TaskRecord | undefined {
  const attempt = lastAttempt(record);
  if (!attempt || record.state !== "finished" || record.course.isCopied || record.course.isSaved) return undefined;
  const reason = missing
    ? missingReason(attempt.site, missing)
    : expiryReason(attempt.site, { resultsExpireAt: expiryOf(attempt) });
  const cause = missing ? "missing-output" : "expiry";
  return { ...withLastAttempt(record, { cause, endReason: reason }), state: "failed", reason };
}

/** Whether a site that denies having a job is known to have deleted it. It might otherwise be another identity's. */
export function hasExpired({ now }: Rules, attempt: AttemptRecord): boolean {
  return (expiryOf(attempt) ?? Number.POSITIVE_INFINITY) <= now();
}
