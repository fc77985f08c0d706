import { withoutUndefined } from "../../../model/collections.ts";
import type { ResubmitTerms } from "../../../model/requests.ts";
import type { JobStatus } from "../../../model/status.ts";
import { type ForeignJob, isFinal } from "../../../model/task.ts";
import {
  type Brokering,
  lastAttempt,
  liveAttempt,
  type TaskRecord,
  unfetchedSegment,
  withLastAttempt,
  withLeftover,
} from "../record.ts";
import { siteJobOf } from "../site-job.ts";
import { CANCELLED } from "./ending.ts";
import { canGoOnWith, withLimits } from "./mending.ts";
import { heard } from "./observing.ts";
import type { Rules } from "./rules.ts";
import { heldFor, toBeSent } from "./rules.ts";
import { discarding, stopping } from "./stopping.ts";

// What an owner's requests do to a task.

/** What is left out stays as it was when the task was submitted. */
export interface Resubmission extends Partial<Brokering>, ResubmitTerms {
  /** For adopted tasks, which have no brokering of their own. */
  readonly fallback?: Brokering;
}

/** A job that some other client submitted. */
export interface FoundJob extends ForeignJob {
  readonly endpoint: string;
  readonly status?: JobStatus;
}

export const REMOVED_ELSEWHERE = "it was removed by another command, such as arcget or arcclean";
const RESUBMITTED = "resubmitted by its owner";

export function cancelling(rules: Rules, record: TaskRecord, reason = CANCELLED): TaskRecord | undefined {
  if (isFinal(record.state)) return undefined;
  if (record.packedIn) return { ...record, packedIn: { ...record.packedIn, isCancelled: true } };
  const attempt = liveAttempt(record);
  if (attempt?.uri !== undefined) return stopping(rules, "cancel", reason)(record);
  // Whoever is creating the job will fail to store its URI, and so will never release it.
  const unsent = attempt
    ? withLeftover({ ...record, attempts: record.attempts.slice(0, -1) }, attempt, rules.now())
    : record;
  return { ...unsent, state: "cancelled", reason, claim: undefined, delay: undefined };
}

export function objectionToResubmitting(record: TaskRecord): string | undefined {
  if (!record.brokering) return "another client submitted it, and its description or local inputs are not to be had";
  if (record.packedIn) return "it is in a pack; cancel it first";
  if (record.state === "waiting") return "it is waiting for other jobs";
  return liveAttempt(record)?.phase === "creating" ? "it is being submitted" : undefined;
}

export function resubmitted(
  rules: Rules,
  record: TaskRecord,
  { where, keep, fromStart, ...given }: Resubmission,
): TaskRecord | undefined {
  if (objectionToResubmitting(record) || !record.brokering) return undefined;
  const attempt = lastAttempt(record);
  const { work, goesOn } = workToResubmit(record, fromStart, given.jobs?.[record.id] !== undefined);
  const renewed: TaskRecord = {
    ...record,
    ...withLimits(work, given),
    mended: undefined,
    checkpoint: goesOn ? record.checkpoint : undefined,
    brokering: { ...record.brokering, ...withoutUndefined({ selection: given.selection, policy: given.policy }) },
    course: {
      excluded: attempt && where === "other-site" ? { [attempt.site]: "the job is to go to another site" } : undefined,
      onlySite: where === "same-site" ? attempt?.site : undefined,
    },
    // Whoever asked for holding at first may have long stopped waiting.
    hold: record.hold ? undefined : record.hold,
    delay: undefined,
    reason: RESUBMITTED,
  };
  if (liveAttempt(record)) return stopping(rules, "resubmit", RESUBMITTED, keep)(renewed);
  if (isFinal(record.state) && record.awaits) return { ...renewed, state: "waiting", reason: undefined };
  if (goesOn && unfetchedSegment(record)) return heldFor(renewed, { kind: "checkpoint" });
  const free = attempt && !attempt.discarded ? discarding(rules, renewed, attempt, keep) : renewed;
  return toBeSent(rules, free);
}

/** Only files that are given now make a task start over. A mend that has been waiting all along does not. */
function workToResubmit(record: TaskRecord, fromStart: boolean | undefined, isGivenNow: boolean) {
  const work = record.mended ?? record;
  const hasCheckpoint = Boolean(record.checkpoint ?? unfetchedSegment(record));
  if (!hasCheckpoint || fromStart || record.state === "finished") return { work, goesOn: false };
  if (canGoOnWith(record, work)) return { work, goesOn: true };
  return isGivenNow ? { work, goesOn: false } : { work: record, goesOn: true };
}

export function adopted(rules: Rules, draft: TaskRecord, found: FoundJob): TaskRecord {
  const { uri, endpoint, job, delegationId, status, submittedAt = draft.createdAt } = found;
  const site = URL.canParse(endpoint) ? new URL(endpoint).hostname : endpoint;
  const attempt = {
    site,
    queue: job.queue,
    targetId: job.queue && `${site}/${job.queue}`,
    endpoint,
    uri,
    delegationId,
    submittedAt,
    reason: "submitted by another client",
    marker: draft.id,
    phase: "released",
  } as const;
  const record: TaskRecord = { ...draft, state: "queued", attempts: [attempt], createdAt: submittedAt };
  return (status && heard(rules, record, { status })) ?? record;
}

export function isResumable(record: TaskRecord): boolean {
  // A segment starts again only from a whole checkpoint.
  if (record.packing || record.job.checkpoint) return false;
  return record.state === "failed" && siteJobOf(record)?.attempt.status?.state === "Failed";
}

export function reopened({ now }: Rules, record: TaskRecord): TaskRecord | undefined {
  if (!isResumable(record)) return undefined;
  const ending = {
    endedAt: undefined,
    endReason: undefined,
    result: undefined,
    cause: undefined,
    status: undefined,
    errorTail: undefined,
  };
  const fields = { ...ending, startedAt: undefined, seenRunning: undefined, resumedAt: now() };
  return { ...withLastAttempt(record, fields), state: "queued", reason: undefined };
}

/** Undoes `reopened`, where the site will not resume the job. */
export function closedAgain(record: TaskRecord, earlier: TaskRecord): TaskRecord {
  // Without its result, the failure is not counted in the history a second time.
  const fields = { ...lastAttempt(earlier), result: undefined, resumedAt: undefined };
  return { ...withLastAttempt(record, fields), state: "failed", reason: earlier.reason };
}
