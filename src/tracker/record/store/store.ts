import type { TaskSummary } from "../../../model/campaign.ts";
import type { Outcome } from "../../../model/history.ts";
import type { TaskState } from "../../../model/task.ts";

export interface StoredTask {
  /** ASCII. Later tasks have IDs that sort later, byte by byte. */
  readonly id: string;
  /** Above 0 when added, and one more with each update. */
  readonly version: number;
  readonly body: string;
}

/** A task with all that it must be found by. The body means nothing to a store. */
export interface IndexedTask extends StoredTask {
  readonly owner: string;
  readonly state: TaskState;
  /** Distinct strings of at most 300 characters. */
  readonly labels: readonly string[];
  /** For a store that keeps `summaries`. */
  readonly summary?: TaskSummary;
  readonly runs?: readonly Run[];
}

/** `time` and `memory` are lost for that limit. The last two are whole packs, whose tasks have runs of their own. */
export type RunFate = "kept" | "time" | "memory" | "lost" | "pack" | "lost-pack";

/** What an attempt that has ended asked for and used. */
export interface Run {
  readonly marker: string;
  readonly campaign: string;
  readonly site: string;
  readonly fate: RunFate;
  /** The ID of the pack that it is, or was a part of. */
  readonly pack?: string;
  readonly cores: number;
  readonly askedSeconds?: number;
  /** Per core. */
  readonly askedMemoryMb?: number;
  readonly wallSeconds?: number;
  readonly cpuSeconds?: number;
  readonly memoryMb?: number;
}

/** The runs that differ only in what they used. Their times are summed, and their memory is the most. */
export interface RunTally extends Omit<Run, "marker" | "campaign"> {
  readonly runs: number;
  /** Of those, the ones whose wall time is known. */
  readonly measured: number;
  readonly longestSeconds?: number;
}

/** A task must meet every condition given, and meets a list by matching any of its members. */
export interface TaskFilter {
  readonly owner?: string;
  readonly ids?: readonly string[];
  readonly labels?: readonly string[];
  readonly states?: readonly TaskState[];
  /** Only IDs that sort before this one. */
  readonly before?: string;
  /** Only IDs that sort after this one. */
  readonly after?: string;
  /** By default the newest come first. */
  readonly oldestFirst?: boolean;
  readonly limit?: number;
}

export interface StoredDocument {
  readonly key: string;
  /** 1 when created, and one more with each change. */
  readonly version: number;
  /** Plain JSON. */
  readonly value: unknown;
}

/** The tasks of one campaign that share a state, a site, a cause and a standing. */
export interface Tally extends Pick<TaskSummary, "campaign" | "state" | "site" | "cause" | "standing"> {
  readonly tasks: number;
  readonly firstCreatedAt: number;
  readonly lastEndedAt?: number;
}

export interface SummaryFilter extends Pick<TaskFilter, "ids" | "states" | "after" | "limit"> {
  readonly owner: string;
  readonly campaigns?: readonly string[];
  readonly site?: string;
  readonly cause?: string;
  /** A task's ID, or words that are each a part of its name or of `parameter=value`, in any letter case. */
  readonly search?: string;
  readonly withoutCleaned?: boolean;
  /** Retired tasks match only where this, or `ids`, is given. */
  readonly retired?: "too" | "only";
  /** By default the oldest come first. */
  readonly newestFirst?: boolean;
  /** Passes over so many that match. */
  readonly offset?: number;
}

export interface StateCount {
  readonly state: TaskState;
  readonly tasks: number;
  /** Of those. */
  readonly cleaned: number;
}

/** The tasks that share a state, and the steps of time since 1970 in which they were created, started and ended. */
export interface Cohort {
  readonly state: TaskState;
  readonly created: number;
  readonly started?: number;
  readonly ended?: number;
  readonly tasks: number;
}

/** The latest summary of each task that was stored, written with the task. Removing the task marks it as cleaned. */
export interface Summaries {
  tallies(owner: string, campaign: string | undefined): Promise<readonly Tally[]>;
  cohorts(owner: string, campaign: string, stepSeconds: number): Promise<readonly Cohort[]>;
  /** Of all the runs that were ever written with the campaign's tasks, or of those with these fates. */
  runs?(owner: string, campaign: string, fates?: readonly RunFate[]): Promise<readonly RunTally[]>;
  find(filter: SummaryFilter): Promise<readonly TaskSummary[]>;
  /** As `find`, at a small part of the cost. */
  ids(filter: SummaryFilter): Promise<readonly string[]>;
  count(filter: SummaryFilter): Promise<readonly StateCount[]>;
  /** Sets the tasks' standing. No later write undoes `retired`, nor `outdated` while the task stays finished. */
  mark?(ids: readonly string[], standing: "retired" | "outdated" | undefined): Promise<void>;
  /** Drops the summaries of the campaigns whose tasks were all removed this long ago. */
  forget(ageSeconds: number): Promise<void>;
  /** Drops the summaries of one campaign's removed tasks now. */
  drop?(owner: string, campaign: string): Promise<void>;
}

/**
 * Where tasks are kept. Each method is atomic, and durable once it resolves, also when many processes call at once.
 * A failure is a `BrokerError` with the code `store-failed`.
 */
export interface Store {
  /** Adds all the tasks, or adds none and gives false if some stored task has one of `unlessLabels`. */
  add(tasks: readonly IndexedTask[], unlessLabels?: readonly string[]): Promise<boolean>;
  /** @internal As `add`, for tasks that need not all be in memory at once. */
  addPages?(pages: Iterable<readonly IndexedTask[]>, unlessLabels?: readonly string[]): Promise<boolean>;
  /** Replaces each task whose stored version is one less than the given one, and gives their IDs. */
  update(tasks: readonly IndexedTask[]): Promise<readonly string[]>;
  /** Removes each task whose stored version is the given one, and gives their IDs. */
  remove(tasks: readonly Pick<StoredTask, "id" | "version">[]): Promise<readonly string[]>;
  find(filter: TaskFilter): Promise<readonly StoredTask[]>;
  /** @internal As `find`, without the bodies. */
  versions?(filter: TaskFilter): Promise<readonly Pick<StoredTask, "id" | "version">[]>;
  /** @internal Of these labels, those that some task has. */
  labelsInUse?(labels: readonly string[]): Promise<readonly string[]>;
  count(owner: string): Promise<Partial<Record<TaskState, number>>>;
  /** Everyone who has a task. */
  owners(): Promise<readonly string[]>;

  /** Appends, and drops all but the latest `keep`. */
  addOutcomes(outcomes: readonly Outcome[], keep: number): Promise<void>;
  /** The latest `limit`, oldest first. */
  outcomes(limit: number): Promise<readonly Outcome[]>;

  /** Small values that all users of the store share, such as claims and task types. Sorted by key. */
  documents(keyPrefix: string): Promise<readonly StoredDocument[]>;
  /** Writes, or with `undefined` deletes, if the stored version is `expectedVersion`: 0 for a key that is absent. */
  putDocument(key: string, value: unknown, expectedVersion: number): Promise<boolean>;

  /** Without them, a broker cannot report on campaigns or pause them. */
  readonly summaries?: Summaries;

  close(): Promise<void>;
}
