import { withFields } from "../../../model/collections.ts";
import type { JobStatus } from "../../../model/status.ts";
import { asDeleted, limitReached } from "../../../model/status.ts";
import { idsOf, isFinal, type TaskState } from "../../../model/task.ts";
import type { PackedRun } from "../../../sites/launcher/pack.ts";
import { packedUri } from "../../../sites/launcher/packed-tasks.ts";
import type { AttemptRecord } from "../record.ts";
import { askedBy, isOnHold, lastAttempt, liveAttempt, type TaskRecord, withCourse } from "../record.ts";
import type { Change } from "../repository.ts";
import { siteJobOf } from "../site-job.ts";
import type { RunEnd } from "./ending.ts";
import { CANCELLED, ended } from "./ending.ts";
import { grown } from "./growing.ts";
import { failed } from "./placing.ts";
import type { Rules } from "./rules.ts";
import { heldFor } from "./rules.ts";

// A pack is stored as `waiting`, then its tasks are made to point at it, and only then is it held for placing. Whoever
// finds a waiting pack without a live claim cancels it first, and frees its tasks after. So no task is in two packs that run.

const KILLED: JobStatus = { state: "Killed", rawState: "KILLED" };
/** As in pack.sh. */
const CANCELLED_STATUS = 130;

export function awaitingPack(draft: TaskRecord, packing: number | true): TaskRecord {
  return heldFor(withFields(draft, { packing }));
}

export function assembling(rules: Rules, draft: TaskRecord, members: readonly TaskRecord[]): TaskRecord {
  const isWidened = members.some(({ job, packCores }) => !packCores && (job.cores ?? 1) < (draft.job.cores ?? 1));
  return { ...draft, state: "waiting", pack: { members: idsOf(members), isWidened }, claim: rules.claim() };
}

export function joining(seen: TaskRecord, packId: string): Change {
  return [
    seen,
    (record) =>
      record.version === seen.version ? heldFor({ ...record, packedIn: { id: packId } }, { kind: "pack" }) : undefined,
  ];
}

export function assembled(pack: TaskRecord, isWhole: boolean): TaskRecord | undefined {
  if (pack.state !== "waiting") return undefined;
  return isWhole ? heldFor({ ...pack, claim: undefined }) : { ...pack, state: "cancelled", claim: undefined };
}

export type PackLog = ReadonlyMap<number, PackedRun>;

/** What is known of one task of a pack. */
export interface PackNews extends Pick<RunEnd, "missing" | "mayRetry"> {
  readonly pack?: TaskRecord;
  readonly log: PackLog;
  /** The task's place in the pack. */
  readonly number: number;
}

/** What a task's pack, and its log, do to the task. Without a pack, it is held again. */
export function followingPack(rules: Rules, record: TaskRecord, news: PackNews): TaskRecord | undefined {
  const { packedIn } = record;
  const { pack, log, number, missing, mayRetry } = news;
  if (!packedIn) return undefined;
  const run = log.get(number);
  if (pack && siteJobOf(pack) && run?.endedAt !== undefined) {
    const { isCancelled } = packedIn;
    const end = { status: statusOfRun(run), missing, isCancelled, mayRetry: !isCancelled && (mayRetry || record.hold) };
    const stop = isCancelled && run.exitCode === CANCELLED_STATUS && { status: KILLED, stoppedFor: CANCELLED };
    return ended(rules, withOwnAttempt(record, pack, news), stop || end);
  }
  if (!pack || isFinal(pack.state)) return leftByPack(rules, record, news);

  const site = liveAttempt(pack)?.site;
  const state = stateWithin(pack, run);
  const onHold = isOnHold(pack) || undefined;
  if (state === record.state && site === packedIn.site && onHold === packedIn.isOnHold) return undefined;
  const isTroubled = pack.state === "doubtful" || onHold;
  const reason = isTroubled ? pack.reason : site && `it is in a pack of ${pack.pack?.members.length} at ${site}`;
  const place = { ...packedIn, site, isOnHold: onHold, startedAt: run?.startedAt };
  const moved = { ...record, state, reason, delay: undefined, packedIn: place };
  return state === "held" ? heldFor(moved, { kind: "pack" }) : moved;
}

function stateWithin(pack: TaskRecord, run: PackedRun | undefined): TaskState {
  if (!liveAttempt(pack)) return "held";
  if (pack.state === "doubtful") return "doubtful";
  return run ? "running" : "queued";
}

function statusOfRun({ startedAt, endedAt = startedAt, cause, ...figures }: PackedRun): JobStatus {
  const facts = { ...figures, startedAt, endedAt, usedWallSeconds: endedAt - startedAt };
  if (cause) return { ...facts, rawState: "FAILED", ...limitReached(cause) };
  if (figures.exitCode === 0) return { ...facts, state: "Finished", rawState: "FINISHED" };
  return { ...facts, state: "Failed", rawState: "FAILED", blame: "job" };
}

/** The task's part in its pack's last attempt, for `ended` to close. Only a run that reached its end has left files. */
function withOwnAttempt(record: TaskRecord, pack: TaskRecord, { log, number }: PackNews): TaskRecord {
  const shared = lastAttempt(pack);
  if (!shared) return record;
  const { site, queue, endpoint, submittedAt, reason, speed, cpuType, keptSeconds } = shared;
  const { startedAt, endedAt } = log.get(number) ?? {};
  const attempt: AttemptRecord = {
    ...{ site, queue, endpoint, submittedAt, reason, speed, cpuType, keptSeconds, startedAt },
    uri: shared.uri && endedAt !== undefined ? packedUri(shared.uri, number) : undefined,
    marker: `${shared.marker}-${number}`,
    packId: pack.id,
    asked: askedBy(record.job),
    phase: "released",
  };
  return { ...record, decision: pack.decision, attempts: [...record.attempts, attempt] };
}

/** A pack's end is the end of the run that it had begun. If it failed before it began any, that counts for all. */
function leftByPack(rules: Rules, record: TaskRecord, news: PackNews): TaskRecord {
  const { pack, log, number } = news;
  const { status, endReason } = (pack && lastAttempt(pack)) ?? {};
  const isCancelled = record.packedIn?.isCancelled;
  const wasCutShort = log.has(number) || (log.size === 0 && pack?.state !== "cancelled" && !isCancelled);
  if (pack && status && wasCutShort && !status.neverStarted) {
    const own = withOwnAttempt(record, pack, news);
    if (!isCancelled && pack.state !== "cancelled") return cutShort(rules, own, status, news);
    const stoppedFor = isCancelled ? CANCELLED : `its pack was stopped: ${endReason}`;
    const stopped = ended(rules, own, { status: KILLED, stoppedFor });
    return isCancelled ? stopped : heldFor(stopped);
  }
  const free = { ...record, packedIn: undefined, delay: undefined, decision: pack?.decision };
  if (isCancelled) return { ...free, state: "cancelled", reason: CANCELLED };
  // A pack that no site took stands for its tasks.
  if (pack?.state === "failed" && log.size === 0)
    return withCourse(failed(free, String(pack.reason)), { isRefused: pack.course.isRefused });
  return heldFor({ ...free, reason: undefined });
}

function cutShort(rules: Rules, record: TaskRecord, ofPack: JobStatus, { pack, log, number }: PackNews): TaskRecord {
  const size = pack?.pack?.members.length ?? 1;
  if (ofPack.cause === "memory" && log.size === 0 && size > 1) return amongTooLarge(rules, record, size);
  const lanes = (pack?.job.cores ?? 1) / (record.job.cores ?? 1);
  if (ofPack.cause === "memory" && lanes > 1) {
    // Any of the tasks that ran may have taken too much, which a narrow pack will tell.
    const end = { status: KILLED, stoppedFor: "its pack ran out of memory" };
    return heldFor({ ...ended(rules, record, end), packCores: 1 });
  }
  if (ofPack.cause !== "time" || !log.has(number))
    return ended(rules, record, { status: statusOfCutRun(ofPack), mayRetry: true });
  // A pack's deadline is no fault of the site's. Nor is it the task's, until it has had several packs' whole time.
  const retries = (record.course.retries ?? 0) + Number(number < lanes);
  const status = { rawState: "FAILED", ...limitReached("time") };
  if (retries > rules.settings.tracking.maxRetries) return ended(rules, record, { status });
  return heldFor(withCourse(ended(rules, record, { status, stoppedFor: "its pack ran out of time" }), { retries }));
}

/** Some task of the pack needs more memory, and its site kept nothing that says which. All get more, or smaller packs will tell. */
function amongTooLarge(rules: Rules, record: TaskRecord, size: number): TaskRecord {
  const stopped = ended(rules, record, { status: KILLED, stoppedFor: "its pack ran out of memory" });
  return heldFor(grown(stopped, "memory") ?? { ...stopped, packing: Math.ceil(size / 2) });
}

/** A pack has its tasks' memory, but its time and its exit code are its own, and no fault of theirs. */
function statusOfCutRun({ state, cause, errors, exitCode, tokenExpired, resultsExpireAt }: JobStatus): JobStatus {
  if (state === "Deleted") return asDeleted({ resultsExpireAt });
  const failure = { state: "Failed", rawState: "FAILED", tokenExpired } as const;
  if (cause === "memory") return { ...failure, blame: "job", cause, errors };
  const words =
    state === "Finished" ? "finished, and left no result" : `failed: ${errors?.[0] ?? `exit code ${exitCode}`}`;
  return { ...failure, blame: "site", errors: [`its pack ${words}`] };
}
