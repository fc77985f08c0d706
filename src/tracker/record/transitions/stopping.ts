import type { Decision } from "../../../model/decision.ts";
import { hasEnded, type JobStatus } from "../../../model/status.ts";
import type { LiveProgress } from "../../../sites/site.ts";
import { type AttemptRecord, type Stop, type TaskRecord, whileLive, withLeftover } from "../record.ts";
import type { Change } from "../repository.ts";
import type { Report } from "../site-job.ts";
import { closed, ended, isOwnFailure, seenRunning, unheard } from "./observing.ts";
import { targetIdOf, trimmed } from "./placing.ts";
import { nextTry, type Rules } from "./rules.ts";

/** The process that stored a stop may have died before it sent the kill. */
const KILL_AGAIN_SECONDS = 10;

export function stopping(
  { now }: Rules,
  purpose: Stop["purpose"],
  reason: string,
  keep?: boolean,
): (record: TaskRecord) => TaskRecord {
  return (record) => ({
    ...record,
    claim: undefined,
    retryAt: undefined,
    stop: { purpose, reason, keep, askedAt: now() },
  });
}

/** A move is only for a job that has not begun. The other stops are wanted whatever it is doing. */
export function sparesBegunJob({ purpose }: Stop): boolean {
  return purpose === "move" || purpose === "take-back";
}

export function moving(rules: Rules, record: TaskRecord, decision: Decision): TaskRecord {
  const [best] = decision.action === "move" ? decision.ranked : [];
  const what = best ? `moved to ${targetIdOf(best)}` : "taken back";
  const reason = `${what} by ${decision.policy.name}${decision.reason ? `: ${decision.reason}` : ""}`;
  return {
    ...stopping(rules, best ? "move" : "take-back", reason)(record),
    decision: trimmed(decision),
    destination: best && targetIdOf(best),
    moves: (record.moves ?? 0) + 1,
  };
}

/** What the latest look at a job that is being stopped does to its task. */
export function pursued(rules: Rules, report: Report, progress: LiveProgress | undefined): Change {
  const { status, failure } = report;
  const pursue = (record: TaskRecord, attempt: AttemptRecord): TaskRecord | undefined => {
    const { stop } = record;
    if (!stop) return undefined;
    const end = endOf(stop, status, progress);
    if (end) return stopped(rules, { record, attempt, stop }, end);
    if (status || (progress ?? "unknown") !== "unknown") return stillThere(rules, record, stop, progress);
    // We could not ask, which is no silence on the site's part.
    if (failure?.code === "credentials") return undefined;
    return { ...(unheard(rules, record) ?? record), retryAt: nextTry(rules, attempt.silentSince) };
  };
  return [report.record, whileLive(report.attempt, pursue)];
}

/** A later `askedAt` has the kill sent again. */
function stillThere(rules: Rules, record: TaskRecord, stop: Stop, progress?: LiveProgress): TaskRecord | undefined {
  if (sparesBegunJob(stop) && progress !== "not-started") {
    return progress === "started" ? seenRunning(rules, record) : undefined;
  }
  const isOverdue = rules.now() - stop.askedAt >= KILL_AGAIN_SECONDS;
  return isOverdue ? { ...record, stop: { ...stop, askedAt: rules.now() } } : undefined;
}

/** How the job ended, if it is certain that it has. */
function endOf(stop: Stop, status: JobStatus | undefined, progress: LiveProgress | undefined): JobStatus | undefined {
  const published = status && hasEnded(status.state) ? status : undefined;
  if (progress === "finished") {
    return published?.state === "Finished"
      ? published
      : { ...status, state: "Finished", rawState: "FINISHED", errors: [] };
  }
  if (progress === "ended") return published ?? { ...status, state: "Killed", rawState: "KILLED" };
  // Only live evidence shows whether a killed job had run to its end, so a move waits until it has been asked for.
  return progress === "unknown" || !sparesBegunJob(stop) ? published : undefined;
}

function stopped(
  rules: Rules,
  { record, attempt, stop }: { record: TaskRecord; attempt: AttemptRecord; stop: Stop },
  status: JobStatus,
): TaskRecord {
  const { purpose, reason, keep } = stop;
  const ranItsCourse = status.state === "Finished" || isOwnFailure(status);
  if (ranItsCourse && (sparesBegunJob(stop) || purpose === "cancel")) {
    const kept = ended(rules, record, status, false);
    const mayLackOutputs = kept.state === "finished" && record.job.outputs.some(({ destination }) => destination);
    return mayLackOutputs
      ? { ...kept, reason: "a kill came as it ended, so check that its outputs were stored" }
      : kept;
  }
  const left = { ...closed(rules, record, { status, endReason: reason }), reason };
  if (purpose === "cancel") return { ...left, state: "cancelled" };
  if (purpose === "fail") return { ...left, state: "failed" };
  const free = discarding(rules, left, attempt, keep);
  if (purpose === "take-back") return { ...free, state: "held" };
  return { ...free, state: "submitting", destination: record.destination, claim: rules.claim() };
}

/** Parts the task from its last job, which has ended, and has that removed from its site unless it is to be kept. */
export function discarding({ now }: Rules, record: TaskRecord, attempt: AttemptRecord, keep?: boolean): TaskRecord {
  const attempts = record.attempts.map((each) =>
    each.marker === attempt.marker ? { ...each, discarded: true } : each,
  );
  return keep ? { ...record, attempts } : withLeftover({ ...record, attempts }, attempt, now());
}
