import { pause } from "../io/pause.ts";
import { groupBy } from "../model/collections.ts";
import { hasEnded, type JobStatus } from "../model/status.ts";
import type { Failures, LiveProgress } from "../sites/site.ts";
import type { Call } from "../tasks/call.ts";
import { type AttemptRecord, type Stop, type TaskRecord, whileLive, withLeftover } from "../tasks/record.ts";
import { reload } from "../tasks/refs.ts";
import type { Change } from "../tasks/repository.ts";
import { actOnJobs, liveProgressOf, nextTry, perJob } from "../tasks/site-client.ts";
import { liveSiteJobsOf } from "../tasks/site-job.ts";
import { closed, ended, isOwnFailure, seenRunning, unheard } from "../tasks/transitions/observing.ts";
import { askStatuses, type Report, reportTroubles } from "../track/poll.ts";

const MAX_PROBES_PER_SITE = 200;
/** The process that stored a stop may have died before it sent the kill. */
const KILL_AGAIN_SECONDS = 10;
const FIRST_PAUSE_SECONDS = 0.1;
const LONGEST_PAUSE_SECONDS = 1;

export function stopping(
  { now }: Call,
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
function sparesBegunJob({ purpose }: Stop): boolean {
  return purpose === "move" || purpose === "take-back";
}

/** Sends the kills for stops that have just been stored. */
export function killStopping(call: Call, records: readonly TaskRecord[]): Promise<Failures> {
  return actOnJobs(call, "kill", liveSiteJobsOf(records.filter(({ stop }) => stop)));
}

/** Waits a while for kills to take effect, and hands each lot of stopped tasks on as soon as it is confirmed. */
export async function settleStops(
  call: Call,
  records: readonly TaskRecord[],
  patienceSeconds: number,
  onStopped: (records: readonly TaskRecord[]) => Promise<void>,
): Promise<void> {
  const isAwaited = ({ stop, state, attempts }: TaskRecord): boolean =>
    stop !== undefined &&
    !(sparesBegunJob(stop) && state === "running") &&
    !call.down.has(attempts.at(-1)?.endpoint ?? "");
  const deadlineMs = performance.now() + patienceSeconds * 1000;
  let awaited = records.filter(({ stop }) => stop);
  for (let seconds = FIRST_PAUSE_SECONDS; awaited.length > 0; seconds = Math.min(2 * seconds, LONGEST_PAUSE_SECONDS)) {
    await onStopped((await pursueStops(call, awaited)).filter(({ stop }) => !stop));
    awaited = performance.now() < deadlineMs ? (await reload(call, awaited)).filter(isAwaited) : [];
    if (awaited.length > 0) await pause(seconds, call.signal);
  }
}

/** Looks once at the jobs that are being stopped, and gives the tasks that changed. */
export async function pursueStops(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const reports = await askStatuses(call, liveSiteJobsOf(records));
  // Asked after the status, so that it is never the older of the two.
  const probed = await perJob(call, worthProbing(reports), async (report) => {
    return [report, await liveProgressOf(call, report)] as const;
  });
  const progress = new Map(probed);
  const changed = await call.repository.change(reports.map((report) => changeFrom(call, report, progress.get(report))));
  const askedAt = new Map(records.map(({ id, stop }) => [id, stop?.askedAt]));
  const askedAgain = changed.filter(({ id, stop }) => stop?.askedAt !== askedAt.get(id));
  await killStopping(call, askedAgain);
  reportTroubles(call, changed);
  return changed;
}

function worthProbing(reports: readonly Report[]): Report[] {
  const isSettled = ({ record: { stop }, status }: Report): boolean =>
    !stop || (!sparesBegunJob(stop) && status !== undefined && hasEnded(status.state));
  const isRunning = ({ record }: Report): number => Number(record.state === "running");
  const open = reports.filter((report) => !isSettled(report)).sort((a, b) => isRunning(a) - isRunning(b));
  return [...groupBy(open, ({ attempt }) => attempt.endpoint).values()].flatMap((group) =>
    group.slice(0, MAX_PROBES_PER_SITE),
  );
}

function changeFrom(call: Call, report: Report, progress: LiveProgress | undefined): Change {
  const { status, isPaused } = report;
  const pursue = (record: TaskRecord, attempt: AttemptRecord): TaskRecord | undefined => {
    const { stop } = record;
    if (!stop) return undefined;
    const end = endOf(stop, status, progress);
    if (end) return stopped(call, { record, attempt, stop }, end);
    if (status || (progress ?? "unknown") !== "unknown") return stillThere(call, record, stop, progress);
    if (isPaused) return undefined;
    return { ...(unheard(call, record) ?? record), retryAt: nextTry(call, attempt.silentSince) };
  };
  return [report.record, whileLive(report.attempt, pursue)];
}

/** A later `askedAt` has the kill sent again. */
function stillThere(call: Call, record: TaskRecord, stop: Stop, progress?: LiveProgress): TaskRecord | undefined {
  if (sparesBegunJob(stop) && progress !== "not-started") {
    return progress === "started" ? seenRunning(call, record) : undefined;
  }
  const isOverdue = call.now() - stop.askedAt >= KILL_AGAIN_SECONDS;
  return isOverdue ? { ...record, stop: { ...stop, askedAt: call.now() } } : undefined;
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
  call: Call,
  { record, attempt, stop }: { record: TaskRecord; attempt: AttemptRecord; stop: Stop },
  status: JobStatus,
): TaskRecord {
  const { purpose, reason, keep } = stop;
  const ranItsCourse = status.state === "Finished" || isOwnFailure(status);
  if (ranItsCourse && (sparesBegunJob(stop) || purpose === "cancel")) {
    const kept = ended(call, record, status, false);
    const mayLackOutputs = kept.state === "finished" && record.job.outputs.some(({ destination }) => destination);
    return mayLackOutputs
      ? { ...kept, reason: "a kill came as it ended, so check that its outputs were stored" }
      : kept;
  }
  const left = { ...closed(call, record, { status, endReason: reason }), reason };
  if (purpose === "cancel") return { ...left, state: "cancelled" };
  if (purpose === "fail") return { ...left, state: "failed" };
  const free = discarding(call, left, attempt, keep);
  if (purpose === "take-back") return { ...free, state: "held" };
  return { ...free, state: "submitting", destination: record.destination, claim: call.claim() };
}

/** Parts the task from its last job, which has ended, and has that removed from its site unless it is to be kept. */
export function discarding({ now }: Call, record: TaskRecord, attempt: AttemptRecord, keep?: boolean): TaskRecord {
  const attempts = record.attempts.map((each) =>
    each.marker === attempt.marker ? { ...each, discarded: true } : each,
  );
  return keep ? { ...record, attempts } : withLeftover({ ...record, attempts }, attempt, now());
}
