import { BrokerError, type Failure } from "./errors.ts";
import { formatCount } from "./format.ts";
import type { RunCause } from "./status.ts";
import type { RaisedLimits, TaskState } from "./task.ts";
import type { EpochSeconds } from "./time.ts";
import type { CampaignUsage, TaskUsage } from "./usage.ts";

export type StateCounts = Readonly<Partial<Record<TaskState, number>>>;

/**
 * `stopping`: it has been cancelled, which its site has yet to confirm. `outdated`: it finished on an earlier version of
 * an input than the last rerun found. `retired`: its row has left the table, or a later task has replaced it, and it no
 * longer counts in its campaign. `on-hold`: its site's batch system holds it.
 */
export const STANDINGS = ["stopping", "outdated", "retired", "on-hold"] as const;

export type Standing = (typeof STANDINGS)[number];

/** What is kept of a task for its campaign's tally, also after the task has been cleaned away. */
export interface TaskSummary {
  readonly id: string;
  readonly campaign: string;
  /** The tasks that were submitted together share it, with those that a rerun has added to them. */
  readonly batch?: string;
  /** Its index in a job array, its row in a table of parameters, or else its place in its batch, from 1. */
  readonly row: number;
  readonly name?: string;
  readonly parameters?: Readonly<Record<string, string>>;
  readonly state: TaskState;
  /** Where it is, or where it ended. */
  readonly site?: string;
  /** Of its job there. */
  readonly uri?: string;
  /** Why it failed or is blocked, in words that are the same for all tasks that met the same end. */
  readonly cause?: string;
  /** The kind of that end, where it was a run's. */
  readonly runCause?: RunCause;
  readonly exitCode?: number;
  /** The last lines of a failed task's standard error, once someone has asked for them. */
  readonly errorTail?: string;
  readonly createdAt: EpochSeconds;
  readonly startedAt?: EpochSeconds;
  readonly endedAt?: EpochSeconds;
  /** By its site's own figures, and over all its segments. */
  readonly runSeconds?: number;
  /** As in `Task`. */
  readonly segment?: number;
  /** The segment that left its last whole checkpoint, and how long it had run by then. */
  readonly checkpoint?: { readonly segment: number; readonly seconds: number };
  readonly usage?: TaskUsage;
  /** How often it has been sent to a site, if more than once. */
  readonly attempts?: number;
  readonly isPinned?: boolean;
  readonly isPacked?: boolean;
  /** No site took it when it was submitted. */
  readonly isRefused?: boolean;
  readonly isCleaned?: boolean;
  /** It was cleaned by force before its end was seen, so it may still be running. */
  readonly isUnconfirmed?: boolean;
  readonly standing?: Standing;

  /** Tells it from the other jobs of its row, when the job file is read again. */
  readonly likeness?: string;
  /** The size and version of each input that is local, or was found in storage, by its name in the job. */
  readonly inputs?: Readonly<Record<string, string>>;
  readonly raised?: RaisedLimits;
  /** A rerun has given it files that it will use if it is sent again. */
  readonly isMended?: boolean;
  readonly gathering?: Gathering;
}

/** The tasks of one campaign whose names match a pattern. */
export interface ParentSet {
  /** As the job names them. */
  readonly ref: string;
  readonly campaign: string;
  readonly pattern: string;
}

/** Of a task whose parents are whichever tasks its sets have by the time that all have ended. */
export interface Gathering {
  readonly sets: readonly ParentSet[];
  readonly partial?: boolean;
  /** The parents that it names one by one have delivered, and it now awaits those of its sets. */
  readonly isBegun?: boolean;
  /** Tells which runs of which parents it was given. */
  readonly basis?: string;
}

export interface FailureGroup {
  readonly cause: string;
  readonly count: number;
  readonly sites: readonly string[];
  /** The first fifty. */
  readonly rows: readonly number[];
  /** The first three tasks, with the ends of their standard error. */
  readonly examples: readonly TaskSummary[];
  /** For tasks that ran out of time or memory: what to give `rerun`. */
  readonly remedy?: { readonly wallSeconds?: number; readonly memoryMb?: number };
}

/** Running tasks that have taken far longer than those that have finished. */
export interface Stragglers {
  readonly count: number;
  /** Nine in ten of the finished ones took no longer. */
  readonly usualSeconds: number;
  /** The ten that have run longest. */
  readonly examples: readonly TaskSummary[];
}

/** A process that looks after tasks. */
export interface Watcher {
  readonly kind: "agent" | "wait";
  readonly host: string;
  /** Absent for an agent that runs from cron, between its rounds. */
  readonly pid?: number;
}

/** The tasks that were submitted under one name. */
export interface Campaign {
  readonly name: string;
  readonly createdAt: EpochSeconds;
  /** When its last task ended, once all have. */
  readonly endedAt?: EpochSeconds;
  readonly total: number;
  readonly counts: StateCounts;
  readonly sites: Readonly<Record<string, StateCounts>>;
  /** Those among `counts` that have been cancelled, which their sites have yet to confirm. */
  readonly stopping?: StateCounts;
  /** How many of the queued tasks their sites' batch systems hold. */
  readonly onHold?: number;
  /** When a site is to delete the first result that has not been fetched. Present where the campaign was asked for by name. */
  readonly expiresAt?: EpochSeconds;
  /** How many finished tasks used an earlier version of an input than the last rerun found. */
  readonly outdated?: number;
  /** How many tasks are left out of all these figures, as their rows have left the table. */
  readonly retired?: number;
  /** By how long its tasks have run, and how many at a time. */
  readonly secondsLeft?: number;
  /** Why its held tasks are not being sent. */
  readonly paused?: string;
  /** Present where campaigns were asked for by name or pattern. */
  readonly watchers?: readonly Watcher[];
  /** The most common cause of failure. */
  readonly mainCause?: string;
  /** The ten most common causes. Present where the campaign was asked for by name. */
  readonly failures?: readonly FailureGroup[];
  /** These three are present there too, and only where there is something to say. */
  readonly usage?: CampaignUsage;
  readonly stragglers?: Stragglers;
  /** The first twenty tasks with a checkpoint that have not ended. */
  readonly segmented?: readonly TaskSummary[];
}

/** How long the task has run, over all its segments. Absent before its first start. */
export function secondsSoFar(summary: TaskSummary, now: EpochSeconds): number | undefined {
  const { startedAt, endedAt = now, runSeconds, checkpoint } = summary;
  if (runSeconds !== undefined || startedAt === undefined) return runSeconds ?? checkpoint?.seconds;
  return Math.max(0, endedAt - startedAt) + (summary.endedAt === undefined ? (checkpoint?.seconds ?? 0) : 0);
}

/** How many of a campaign's tasks there were at one time, and how far they had come. */
export interface ProgressPoint {
  readonly at: EpochSeconds;
  readonly total: number;
  readonly running: number;
  readonly finished: number;
  /** Blocked ones included. */
  readonly failed: number;
  readonly cancelled: number;
}

/** What a campaign held when it was to be forgotten. */
export interface ForgetReport {
  readonly total: number;
  /** How many of its tasks had not ended. */
  readonly open: number;
  /** How many had finished, with results that nobody had fetched. */
  readonly unfetched: number;
  /** The tasks that could not be removed, by ID. The campaign is remembered for as long as there are any. */
  readonly left: readonly { readonly task: string; readonly failure: Failure }[];
}

/** Empty where forgetting the campaign loses no work. */
export function lossesOf({ open, unfetched }: Pick<ForgetReport, "open" | "unfetched">): string {
  return [
    ...(unfetched > 0 ? [formatCount(unfetched, "unfetched result")] : []),
    ...(open > 0 ? [`${formatCount(open, "task")} under way`] : []),
  ].join(" and ");
}

const NAME = /^[\p{L}\p{N}][\p{L}\p{N}._+-]{0,99}$/u;

export function requireCampaignName(name: string): void {
  if (NAME.test(name)) return;
  throw new BrokerError("invalid-input", `${JSON.stringify(name)} cannot be the name of a campaign`, {
    suggestion: "use up to 100 letters, digits and . _ + -, and begin with a letter or digit",
  });
}

export function isPattern(name: string): boolean {
  return /[*?]/.test(name);
}
