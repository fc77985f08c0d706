import type { Decision } from "./decision.ts";
import type { Failure } from "./errors.ts";
import type { Job } from "./job.ts";
import type { JobStatus, RunCause } from "./status.ts";
import type { EpochSeconds } from "./time.ts";

export const TASK_STATES = [
  /** Waiting for the jobs that it depends on. */
  "waiting",
  /** In the client, until the policy places it. */
  "held",
  /** On its way to a site. */
  "submitting",
  "queued",
  "running",
  /** Its site has said nothing of it for the grace period, so it may or may not be running. */
  "doubtful",
  "finished",
  "failed",
  "cancelled",
  /** A job that it depends on did not finish. */
  "blocked",
] as const;

export type TaskState = (typeof TASK_STATES)[number];

/** One stay of a task at one site. */
export interface Attempt {
  readonly site: string;
  readonly queue?: string;
  readonly endpoint: string;
  /** The job ID that ARC's tools use. Absent until the site has answered. */
  readonly uri?: string;
  readonly delegationId?: string;
  readonly submittedAt: EpochSeconds;
  /** Why the task came here. */
  readonly reason: string;
  readonly status?: JobStatus;
  readonly endedAt?: EpochSeconds;
  /** Why the task left, if it did. */
  readonly endReason?: string;
  /** Absent where the run finished, or was stopped. */
  readonly cause?: RunCause;
  /** For a job with a checkpoint: which of its segments this was to be, from 1. */
  readonly segment?: number;
  /** What its job asked for. Release 1.0 stored none. */
  readonly asked?: Pick<Job, "cores" | "wallSeconds" | "memoryMb">;
}

/** A job as the user thinks of it: one stable ID, however often it moves. */
export interface Task {
  readonly id: string;
  readonly owner: string;
  readonly job: Job;
  /** The submitter's label for a group of tasks. The commands put the path of ARC's job list here. */
  readonly collection?: string;
  /** Every task that a broker gives has one. */
  readonly campaign?: string;
  readonly state: TaskState;
  /** Why it is in that state, where that is not obvious. */
  readonly reason?: string;
  /** No site took it when it was submitted, so its submitter was told of no job. */
  readonly isRefused?: boolean;
  /** Where it is now, or where it ended. */
  readonly uri?: string;
  /** Oldest first. */
  readonly attempts: readonly Attempt[];
  /** The latest one. */
  readonly decision?: Decision;
  readonly fractionDone?: number;
  /** For a job with a checkpoint: the segment that it is in, waits for or ended in, and how long it has run in all. */
  readonly segment?: number;
  readonly secondsSoFar?: number;
  readonly createdAt: EpochSeconds;
  readonly updatedAt: EpochSeconds;
}

export function isFinal(state: TaskState): boolean {
  return state === "finished" || state === "failed" || state === "cancelled" || state === "blocked";
}

/** Whether it has a job at a site, or else what earlier segments left. */
export function hasFiles({ uri, segment = 1 }: Task): boolean {
  return uri !== undefined || segment > 1;
}

/** Where a task's files have what one of its segments left. */
export function segmentFolder(segment: number): string {
  return `.segments/${segment}/`;
}

export function idsOf(tasks: readonly Pick<Task, "id">[]): string[] {
  return tasks.map(({ id }) => id);
}

/** What became of one task in an action on many. */
export interface TaskResult {
  readonly task: Task;
  readonly failure?: Failure;
  /** For a resubmission: the local inputs that are not as they were when the task was last given them. */
  readonly changedInputs?: readonly string[];
}

export interface TaskFile {
  readonly path: string;
  readonly sizeBytes?: number;
}

/** A job that another client submitted. */
export interface ForeignJob {
  readonly uri: string;
  readonly job: Job;
  readonly submittedAt?: number;
  readonly delegationId?: string;
}

export interface AgentOptions {
  readonly once?: boolean;
  readonly intervalSeconds?: number;
  /** Fetches each finished task's outputs into a folder under this one. */
  readonly outputDirectory?: string;
  /** Asked every `waitInterval`. The owners that it names get a round at once, besides the usual ones. */
  readonly dueOwners?: () => readonly string[];
  /** The agent runs until this aborts, and then resolves. */
  readonly signal?: AbortSignal;
}

/** A task's ID is its batch's, a hyphen, and its place in the batch from 0. */
export function partsOfId(id: string): { batch: string; position: number } {
  const [batch = "", position] = id.split("-");
  return { batch, position: Number(position) };
}

export const OPEN_STATES: readonly TaskState[] = TASK_STATES.filter((state) => !isFinal(state));

/** The limits that a task was given in place of its job's own, which were `from`. They hold until the job asks for others. */
export type RaisedLimits = Readonly<
  Partial<Record<"wallSeconds" | "memoryMb", { readonly from?: number; readonly to: number }>>
>;

/** What users and ARC's tools call the task: its present URI, or its ID until it has one. */
export function jobIdOf(task: Pick<Task, "id" | "uri">): string {
  return task.uri ?? task.id;
}

export function shortIdOf(task: Pick<Task, "id" | "uri">): string {
  return jobIdOf(task).replace(/^.*\//, "").replace("#", "-");
}

/** What came of fetching one task. */
export interface FetchResult extends TaskResult {
  /** Present once all its files are there, even if cleaning its job then failed. */
  readonly directory?: string;
  readonly files?: readonly TaskFile[];
  /** The folder lies apart from the current results, as the run failed or its row has left the table. */
  readonly isApart?: boolean;
  readonly isCleaned?: boolean;
}
