import { type EpochSeconds, MINUTE } from "./time.ts";

/** How many of the latest outcomes a command tells its policy of. */
export const OUTCOMES_TOLD = 1_000;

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
  /** Whether the site published a queue, or no free slot, when the job was sent. */
  readonly siteWasFull?: boolean;
  /** When the user handed the task in. The tasks of one batch share it. */
  readonly createdAt?: EpochSeconds;
  readonly startedAt?: EpochSeconds;
  readonly endedAt: EpochSeconds;
  /** When we learnt of its end. */
  readonly seenAt?: EpochSeconds;
  readonly waitSeconds?: number;
  readonly transferSeconds?: number;
  readonly runSeconds?: number;
}

/** A job that fails sooner than this after its start may never have had a chance. */
export const QUICK_SECONDS = 5 * MINUTE;

/** One whose start nobody saw or reported cannot have run for long. */
export function isQuickFailure({ result, endedAt, startedAt = endedAt, runSeconds }: Outcome): boolean {
  return result === "job-failed" && (runSeconds ?? endedAt - startedAt) < QUICK_SECONDS;
}
