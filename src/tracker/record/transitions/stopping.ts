import type { Decision } from "../../../model/decision.ts";
import type { Job } from "../../../model/job.ts";
import { hasEnded, type JobStatus } from "../../../model/status.ts";
import type { LiveProgress } from "../../../sites/site.ts";
import {
  type AttemptRecord,
  jobOf,
  type Stop,
  type TaskRecord,
  whileLive,
  withCourse,
  withLeftover,
} from "../record.ts";
import type { Change } from "../repository.ts";
import type { Report } from "../site-job.ts";
import type { RunEnd } from "./ending.ts";
import { ended, isOwnFailure } from "./ending.ts";
import { seenRunning, unheard } from "./observing.ts";
import { targetIdOf, trimmed } from "./placing.ts";
import { heldFor, nextTry, type Rules, toBeSent } from "./rules.ts";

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
    delay: undefined,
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
    course: { ...record.course, destination: best && targetIdOf(best), moves: (record.course.moves ?? 0) + 1 },
  };
}

/** What the latest look at a job that is being stopped does to its task. */
export function pursued(rules: Rules, report: Report, progress: LiveProgress | undefined): Change {
  const { status, failure, missing } = report;
  const pursue = (record: TaskRecord, attempt: AttemptRecord): TaskRecord | undefined => {
    const { stop } = record;
    if (!stop) return undefined;
    const end = endOf(jobOf(record, attempt), stop, status, progress);
    if (end) return stopped(rules, { record, attempt, stop }, { status: end, missing });
    if (status || (progress ?? "unknown") !== "unknown") return stillThere(rules, record, stop, progress);
    // We could not ask, which is no silence on the site's part.
    if (failure?.code === "credentials") return undefined;
    return { ...(unheard(rules, record) ?? record), stop: { ...stop, retryAt: nextTry(rules, attempt.silentSince) } };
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
function endOf(
  job: Job,
  stop: Stop,
  status: JobStatus | undefined,
  progress: LiveProgress | undefined,
): JobStatus | undefined {
  const published = status && hasEnded(status.state) ? status : undefined;
  if (progress === "finished") {
    // A kill may have come before the outputs reached storage. Only the site's own verdict says that they did.
    if (job.outputs.some(({ destination }) => destination)) return published;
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
  end: RunEnd,
): TaskRecord {
  const { purpose, reason, keep } = stop;
  if (purpose === "abandon") {
    const status = { ...attempt.status, state: "Failed", rawState: "FAILED" } as const;
    return ended(rules, record, { status, mayRetry: true });
  }
  // Where outputs are missing, the kill may have cost them.
  const ranItsCourse = (end.status.state === "Finished" && !end.missing?.length) || isOwnFailure(end.status);
  const isCancelled = purpose === "cancel";
  if (ranItsCourse && (sparesBegunJob(stop) || isCancelled)) {
    return ended(rules, record, { ...end, isCancelled, mayRetry: !isCancelled && record.hold });
  }
  const left = ended(rules, record, { ...end, stoppedFor: reason });
  if (isCancelled) return left;
  if (purpose === "fail") return { ...left, state: "failed" };
  const free = discarding(rules, left, attempt, keep);
  if (purpose === "take-back") return heldFor(free);
  return toBeSent(rules, withCourse(free, { destination: record.course.destination }));
}

/** Parts the task from its last job, which has ended, and has that removed from its site unless it is to be kept. */
export function discarding({ now }: Rules, record: TaskRecord, attempt: AttemptRecord, keep?: boolean): TaskRecord {
  const attempts = record.attempts.map((each) =>
    each.marker === attempt.marker ? { ...each, discarded: true } : each,
  );
  return keep ? { ...record, attempts } : withLeftover({ ...record, attempts }, attempt, now());
}
