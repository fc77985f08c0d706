import type { EpochSeconds } from "./time.ts";

/** ARC's general job states, spelt as `arcstat` prints them. */
export const JOB_STATES = [
  "Undefined",
  "Accepted",
  "Preparing",
  "Submitting",
  "Hold",
  "Queuing",
  "Running",
  "Finishing",
  "Finished",
  "Killed",
  "Failed",
  "Deleted",
  "Other",
] as const;

export type JobState = (typeof JOB_STATES)[number];

/** Why a run gave no usable result. Only `site` is never the job's own doing. */
export const RUN_CAUSES = ["exit-code", "time", "memory", "missing-output", "site", "expiry"] as const;

export type RunCause = (typeof RUN_CAUSES)[number];

/** What a site says of one job. */
export interface JobStatus {
  readonly state: JobState;
  /** The site's own word for the state. */
  readonly rawState: string;
  /** For a failed job, or a held one that will never go on: whether running it elsewhere could help. */
  readonly blame?: "job" | "site";
  /** A site gives it where it killed the job for a limit. The tracker works out the others. */
  readonly cause?: RunCause;
  /** Its inputs did not reach it, so it never ran, and may be sent to the same site again. It need not have ended. */
  readonly neverStarted?: boolean;
  /** Storage refused its token, which had expired while it waited. The site did nothing wrong. */
  readonly tokenExpired?: boolean;
  readonly exitCode?: number;
  readonly errors?: readonly string[];
  readonly name?: string;
  readonly owner?: string;
  readonly queue?: string;
  readonly waitingPosition?: number;
  readonly cores?: number;
  readonly stdin?: string;
  readonly stdout?: string;
  readonly stderr?: string;
  readonly submittedAt?: EpochSeconds;
  readonly startedAt?: EpochSeconds;
  readonly endedAt?: EpochSeconds;
  readonly usedWallSeconds?: number;
  readonly usedCpuSeconds?: number;
  readonly usedMemoryMb?: number;
  readonly resultsExpireAt?: EpochSeconds;
  readonly proxyExpiresAt?: EpochSeconds;
}

export function hasEnded(state: JobState): boolean {
  return state === "Finished" || state === "Killed" || state === "Failed" || state === "Deleted";
}

/** The end of a job that was stopped for a limit of its own, in the same words at every kind of site. */
export function limitReached(cause: "time" | "memory"): Pick<JobStatus, "state" | "blame" | "cause" | "errors"> {
  const error = cause === "time" ? "The job exceeded its wall time" : "The job exceeded its memory limit";
  return { state: "Failed", blame: "job", cause, errors: [error] };
}

/** What is left to say of a job once its site has removed it. */
export function asDeleted(status?: Partial<JobStatus>): JobStatus {
  return { ...status, state: "Deleted", rawState: "WIPED" };
}
