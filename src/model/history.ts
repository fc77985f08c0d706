import type { EpochSeconds } from "./time.ts";

/** How one attempt of ours went. Policies learn from these. */
export interface Outcome {
  readonly taskId: string;
  readonly owner: string;
  /** Jobs of one kind are expected to take about as long: the task type, or else the executable. */
  readonly kind: string;
  readonly cores: number;
  readonly requestedSeconds?: number;
  /** As in `Estimate`. */
  readonly estimatorSeconds?: number;
  readonly site: string;
  readonly queue: string;
  readonly speed?: number;
  readonly cpuType?: string;
  /** `job-failed` is the job's own doing, such as a non-zero exit; only `site-failed` counts against the site. */
  readonly result: "finished" | "job-failed" | "site-failed";
  readonly endedAt: EpochSeconds;
  readonly waitSeconds?: number;
  readonly transferSeconds?: number;
  readonly runSeconds?: number;
}
