import type { EpochSeconds } from "./time.ts";

/** Why a target cannot take a job. */
export interface Mismatch {
  readonly code: string;
  readonly message: string;
  readonly asked?: string | number;
  readonly offered?: string | number;
}

export interface RejectedTarget extends Mismatch {
  readonly site: string;
  readonly queue: string;
}

/** A site that gets none of our jobs while any other will take them. */
export interface AvoidedSite extends Pick<Mismatch, "code" | "message"> {
  readonly site: string;
  /** From then on it gets one job at a time, until one keeps running. */
  readonly until?: EpochSeconds;
}

export interface RankedTarget {
  readonly site: string;
  readonly queue: string;
  /** Higher is better. */
  readonly score: number;
  /** The parts of the score, as the policy names them. */
  readonly components?: Readonly<Record<string, number>>;
  /** Where each of those came from, in words, under the same name. */
  readonly sources?: Readonly<Record<string, string>>;
}

/** Says exactly which script decided. */
export interface PolicyStamp {
  readonly name: string;
  /** SHA-256 of the script, in hexadecimal. */
  readonly hash: string;
}

/** How long a job should run. */
export interface Estimate {
  /** On a core of speed 1. */
  readonly seconds: number;
  /** Actual seconds on the CPU types that the estimator knows; these take precedence. */
  readonly byCpuType?: Readonly<Record<string, number>>;
  /** What the task type's estimator gave for speed 1, before finished jobs corrected it. */
  readonly estimatorSeconds?: number;
  /** Where the figure came from, in words. */
  readonly source: string;
}

/** What the scheduler chose for one job, and why. */
export interface Decision {
  /** The task's ID, or the job's position in a batch that is only ranked. */
  readonly id: string;
  /** `place` and `move` go to the first ranked target; `hold` keeps the job, or takes it back; `reject` is final. */
  readonly action: "place" | "move" | "hold" | "reject";
  readonly reason?: string;
  readonly at: EpochSeconds;
  readonly policy: PolicyStamp;
  /** Index into the job's `alternatives`, where its main description matched nothing. */
  readonly alternative?: number;
  readonly estimate?: Estimate;
  /** Best first. Like the next two, it holds only as many as the caller asked for. */
  readonly ranked: readonly RankedTarget[];
  /** Targets that match, but were not offered the job, as all are for a held one. Not every policy scores them. */
  readonly passedOver?: readonly RankedTarget[];
  readonly rejected: readonly RejectedTarget[];
  /** How many targets each code rejected, unlisted ones included. */
  readonly rejectedCounts: Readonly<Record<string, number>>;
}
