import type { Measure } from "../../io/disk/measure.ts";
import type { Gathering } from "../../model/campaign.ts";
import type { Outcome } from "../../model/history.ts";
import { type Job, requestedSecondsOf } from "../../model/job.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { Attempt, RaisedLimits, Task } from "../../model/task.ts";
import type { EpochSeconds } from "../../model/time.ts";

/** Says that a running call is looking after something. */
export interface Claim {
  readonly holder: string;
  /** Where `pid` has a meaning. */
  readonly machine: string;
  readonly pid: number;
  /** It lapses then, unless its holder's heartbeat says otherwise. */
  readonly until: EpochSeconds;
}

export interface AttemptRecord extends Attempt {
  /** Unique, and sent with the job. */
  readonly marker: string;
  /** The job cannot start before `releasing`, which is entered by the same write that stores its URI. */
  readonly phase: "creating" | "releasing" | "released";
  /** When the credential that the site was last given expires. */
  readonly delegatedUntil?: EpochSeconds;
  readonly targetId?: string;
  readonly alternative?: number;
  readonly speed?: number;
  readonly cpuType?: string;
  /** As in `Outcome`. */
  readonly siteWasFull?: boolean;
  readonly expectedSeconds?: number;
  readonly transferSeconds?: number;
  /** How long its site says that it keeps results. */
  readonly keptSeconds?: number;
  readonly startedAt?: EpochSeconds;
  /** Live evidence showed it running, which outweighs a published state. */
  readonly seenRunning?: boolean;
  /** When the site's word for its state last changed. */
  readonly statusSince?: EpochSeconds;
  readonly silentSince?: EpochSeconds;
  /** The site answers, and says that it has no such job. Of no meaning without `silentSince`. */
  readonly isDenied?: boolean;
  readonly resumedAt?: EpochSeconds;
  /** Absent where the attempt says nothing about the job or the site, as when we stopped it. */
  readonly result?: Outcome["result"];
  /** The last lines of its standard error; empty where they cannot be had. */
  readonly errorTail?: string;
  /** The pack at whose job its files are. */
  readonly packId?: string;
  /** It ended in order to be continued, and left a checkpoint. */
  readonly endsSegment?: boolean;
  /** Its files are no longer the task's concern. */
  readonly discarded?: boolean;
}

/** The intent to stop the present attempt. It is stored before the kill is sent. */
export interface Stop {
  /** `abandon` is for a job that its batch system holds, and will never go on with. */
  readonly purpose: "move" | "take-back" | "resubmit" | "cancel" | "fail" | "abandon";
  readonly reason: string;
  readonly askedAt: EpochSeconds;
  /** Leaves the job's files at its site. */
  readonly keep?: boolean;
  /** Its site was silent, and is not asked again before then. */
  readonly retryAt?: EpochSeconds;
}

/** A job that may exist at a site, cannot run, and is to be removed. Without a URI, its marker must find it. */
export interface Leftover {
  readonly site: string;
  readonly endpoint: string;
  readonly marker: string;
  readonly uri?: string;
  readonly since: EpochSeconds;
}

interface Captured {
  /** The SHA-256 of an input that other tasks have too, by which each site is sent it only once. */
  readonly sharedAs?: string;
}

/** Its digest names it in the spool. */
export interface Snapshot extends Captured, Measure {}

/** By which a change to a file without a snapshot is noticed. */
export interface Fingerprint extends Captured {
  readonly host: string;
  readonly sizeBytes: number;
  readonly modifiedMs: number;
  /** The inode's time, which `cp -p` and `rsync` cannot set back. Records of format 1 lack it. */
  readonly changedMs?: number;
}

/** What a task has of the segments that it has been through. It is all in a spool, so no site can lose it. */
export interface Checkpoint {
  /** The last of them, and its attempt's marker. */
  readonly segment: number;
  readonly marker: string;
  /** An archive. Absent until a segment has written one of the checkpoint's files. */
  readonly state?: Snapshot;
  /** The segments' output streams, by their paths among the task's files. */
  readonly streams: Readonly<Record<string, Snapshot>>;
  readonly spool: string;
  /** When the first began, and how long they ran in all. */
  readonly startedAt?: EpochSeconds;
  readonly seconds: number;
}

/** Why a task is not going on now. Every held task has one. None is tried again before its `until`. */
export type Delay = { readonly until?: EpochSeconds } & (
  | /** Nothing keeps it: the next round places it, or puts it in a pack. */ { readonly kind: "turn" }
  | /** Its decision says more. */ { readonly kind: "policy" }
  | /** A step or a run failed for a cause that may pass. */ { readonly kind: "retry" }
  | /** No site can take it, or an input cannot be had. */ { readonly kind: "stranded"; readonly since: EpochSeconds }
  | /** It failed quickly, and others like it have yet to show whether its site is at fault. */ {
      readonly kind: "blame";
    }
  | /** It is in a pack that has not been sent. */ { readonly kind: "pack" }
  | /** Its last segment's checkpoint is still to be fetched. That has failed so often, ever since. */ {
      readonly kind: "checkpoint";
      readonly failures?: number;
      readonly since?: EpochSeconds;
    }
);

/** What has come of a task since its owner last sent it. A resubmission begins a new one. */
export interface Course {
  /** The ID of the target that a move is bound for. */
  readonly destination?: string;
  /** The one site that a resubmission may go to. */
  readonly onlySite?: string;
  /** Sites, or target IDs, that it must not go to, each with the reason. */
  readonly excluded?: Readonly<Record<string, string>>;
  /** Sites that have failed it, each with the reason. It goes back to one only if no other takes it. */
  readonly failedAt?: Readonly<Record<string, string>>;
  /** The IDs of some targets that have matched it. */
  readonly candidates?: readonly string[];
  /** How many targets there were when it was submitted. */
  readonly targetsAtFirst?: number;
  readonly moves?: number;
  readonly retries?: number;
  /** How many segments have ended, and how many of the last ones left the checkpoint as it was. */
  readonly segments?: number;
  readonly idleSegments?: number;
  readonly isRefused?: boolean;
  /** Its owner has a whole copy of its results, so nothing is lost when its site deletes them. */
  readonly isCopied?: boolean;
  /** A watcher has saved its results in the home folder, where they are read from. */
  readonly isSaved?: boolean;
  /** Where the agent put its outputs. */
  readonly fetchedTo?: string;
  /** The agent has failed to fetch its outputs ever since. Without `retryAt`, it has given up. */
  readonly fetchTrouble?: { readonly since: EpochSeconds; readonly retryAt?: EpochSeconds };
}

/** A job with the local inputs that it was given. */
export interface Work {
  readonly job: Job;
  /** By `sourceKey`. */
  readonly files?: Readonly<Record<string, Snapshot | Fingerprint>>;
  /** The host and folder of the spool that has its snapshots. */
  readonly spool?: string;
  readonly raised?: RaisedLimits;
}

/** All that is stored of a task. Only its last attempt can be one that has not ended. */
export interface TaskRecord extends Omit<Task, "attempts" | "uri" | "isRefused" | "segment" | "secondsSoFar">, Work {
  /** 0 until it is stored. */
  readonly version: number;
  readonly campaign: string;
  /** The batch that a rerun added it to. Any other task's ID names its batch. */
  readonly batch?: string;
  /** Its campaign is paused once more than this many tasks have failed. */
  readonly maxFailures?: number;
  readonly attempts: readonly AttemptRecord[];
  /** Absent for a job that another client submitted. */
  readonly brokering?: Brokering;
  readonly hold?: boolean;
  readonly idempotencyKey?: string;
  /** Of the jobs that came with the key. Release 1.0 stored none. */
  readonly batchDigest?: string;
  readonly kind: string;
  /** The IDs of the parents that it still waits for. */
  readonly awaits?: readonly string[];
  readonly gathering?: Gathering;
  /** Given while the task was on its way or at a site. It takes effect if the task has to be sent again. */
  readonly mended?: Work;
  readonly checkpoint?: Checkpoint;

  /** It goes to a site only inside a pack: of this many tasks, or with `true` of as many as suits the grid. */
  readonly packing?: number | true;
  /** How many cores its packs have, where that is not for us to choose. */
  readonly packCores?: number;
  /** The pack that it is in now. A task in a pack has no live attempt of its own. */
  readonly packedIn?: {
    readonly id: string;
    readonly site?: string;
    readonly isCancelled?: boolean;
    readonly isOnHold?: boolean;
    readonly startedAt?: EpochSeconds;
  };
  /** Makes the record a pack, which is placed as a task is, and is never shown to its owner. */
  readonly pack?: {
    readonly members: readonly string[];
    readonly isSettled?: boolean;
    /** It runs several tasks at once, by our choice and not its owner's. */
    readonly isWidened?: boolean;
  };

  readonly course: Course;
  readonly delay?: Delay;
  readonly claim?: Claim;
  readonly stop?: Stop;
  readonly leftovers?: readonly Leftover[];
  /** The leftovers are not looked for again before then. */
  readonly tidyAt?: EpochSeconds;
}

/** Gives the changed record, or nothing where the change does not apply, or no longer does. */
export type Transition = (record: TaskRecord) => TaskRecord | undefined;

export function lastAttempt(record: TaskRecord): AttemptRecord | undefined {
  return record.attempts.at(-1);
}

export function liveAttempt(record: TaskRecord): AttemptRecord | undefined {
  const attempt = lastAttempt(record);
  return attempt?.endedAt === undefined ? attempt : undefined;
}

/** When the site deletes its results. A site publishes the date only some time after the end. */
export function expiryOf({ status, endedAt, keptSeconds }: AttemptRecord): EpochSeconds | undefined {
  return status?.resultsExpireAt ?? (endedAt && keptSeconds ? endedAt + keptSeconds : undefined);
}

/** Whether its site's batch system holds it, or the pack that it is in. */
export function isOnHold(record: TaskRecord): boolean {
  return record.packedIn ? record.packedIn.isOnHold === true : liveAttempt(record)?.status?.state === "Hold";
}

export function withLastAttempt(record: TaskRecord, fields: Partial<AttemptRecord>): TaskRecord {
  const last = record.attempts.length - 1;
  const attempts = record.attempts.map((attempt, index) => (index === last ? { ...attempt, ...fields } : attempt));
  return { ...record, attempts };
}

/** The fence: a transition applies only while the attempt that its caller saw is still the live one. */
export function whileLive(
  seen: Pick<AttemptRecord, "marker">,
  transition: (record: TaskRecord, attempt: AttemptRecord) => TaskRecord | undefined,
): Transition {
  return (record) => {
    const attempt = liveAttempt(record);
    return attempt?.marker === seen.marker ? transition(record, attempt) : undefined;
  };
}

export function withLeftover(record: TaskRecord, attempt: AttemptRecord, now: EpochSeconds): TaskRecord {
  const { site, endpoint, marker, uri } = attempt;
  return { ...record, leftovers: [...(record.leftovers ?? []), { site, endpoint, marker, uri, since: now }] };
}

export function withCourse(record: TaskRecord, fields: Course): TaskRecord {
  return { ...record, course: { ...record.course, ...fields } };
}

export function withExcluded(record: TaskRecord, siteOrTarget: string, reason: string): TaskRecord {
  return withCourse(record, { excluded: { ...record.course.excluded, [siteOrTarget]: reason } });
}

/** Whether it is to be sent, alone or in a pack, and is on its way to no site yet. */
export function isUnplaced(record: TaskRecord): boolean {
  const { state, delay, packedIn } = record;
  return (state === "held" || state === "submitting") && !liveAttempt(record) && !packedIn && !isUnsettled(delay);
}

/** Whether what follows the task's last run has yet to be settled, which a round does by itself. */
export function isUnsettled(delay: Delay | undefined): boolean {
  return delay?.kind === "blame" || delay?.kind === "checkpoint";
}

/** Its last attempt, if that left a checkpoint which is only at its site so far. */
export function unfetchedSegment(record: TaskRecord): AttemptRecord | undefined {
  const attempt = lastAttempt(record);
  return attempt?.endsSegment && !attempt.discarded && attempt.marker !== record.checkpoint?.marker
    ? attempt
    : undefined;
}

/** For a job with a checkpoint. */
export function nextSegment({ job, checkpoint }: TaskRecord): number | undefined {
  return job.checkpoint && (checkpoint?.segment ?? 0) + 1;
}

export function askedBy(job: Job): NonNullable<Attempt["asked"]> {
  return { cores: job.cores, wallSeconds: requestedSecondsOf(job), memoryMb: job.memoryMb };
}

export function needsPlace(record: TaskRecord): boolean {
  return !record.packing && isUnplaced(record);
}

/** It has been cancelled, which its site has yet to confirm. */
export function isStopping({ stop, packedIn }: TaskRecord): boolean {
  return stop?.purpose === "cancel" || packedIn?.isCancelled === true;
}

export function isDelayed({ delay }: TaskRecord, now: EpochSeconds): boolean {
  return (delay?.until ?? 0) > now;
}

/** Whether it is on its way to a site, which any command will see through. */
export function isInTransit(record: TaskRecord): boolean {
  const attempt = liveAttempt(record);
  return attempt ? attempt.phase !== "released" && !record.stop : record.state === "submitting";
}

/** The description that an attempt was made from. */
export function jobOf({ job }: TaskRecord, { alternative }: Pick<AttemptRecord, "alternative">): Job {
  return (alternative === undefined ? undefined : job.alternatives?.[alternative]) ?? job;
}

/** Stored with each task and used again by other processes, so any path in it must be absolute. */
export interface Brokering {
  readonly selection: SiteSelection;
  /** `name:arguments`. */
  readonly policy: string;
}
