import type { Estimate } from "../../model/decision.ts";
import type { Emit } from "../../model/events.ts";
import type { Outcome } from "../../model/history.ts";
import type { Job } from "../../model/job.ts";
import type { Target } from "../../model/target.ts";
import type { Clock } from "../../model/time.ts";
import type { Grid } from "./grid.ts";
import type { TrackerSettings } from "./settings.ts";
import type { Store } from "./store/store.ts";

/** Asked before more is stored for an owner. Throws `limit-exceeded` where they have no room for it. */
export type Charge = (owner: string, bytes: number) => Promise<void>;

/** What is known of jobs beyond their descriptions. */
export interface Forecasts {
  /** Defaults to the task type, or else the executable. */
  readonly kindOf?: (job: Job) => string | undefined | Promise<string | undefined>;
  /** One result per job, in order. */
  readonly estimate?: (jobs: readonly Job[], targets: readonly Target[]) => Promise<readonly (Estimate | undefined)[]>;
  /** Hears how each attempt went, once. */
  readonly learn?: (outcomes: readonly Outcome[]) => Promise<void>;
  /** For each job, the bytes of its remote inputs by the site that has them cached. Asked if the policy needs it. */
  readonly findCachedBytes?: (
    jobs: readonly Job[],
    targets: readonly Target[],
    caller: Caller,
  ) => Promise<readonly (Readonly<Record<string, number>> | undefined)[]>;
}

export interface TrackerContext {
  readonly store: Store;
  /** Where snapshots of inputs are kept. */
  readonly spoolDirectory: string;
  /** Where a watcher saves results before their sites delete them. */
  readonly savedDirectory?: string;
  /** Has the ledger of the folders that results were fetched to. */
  readonly home?: string;
  readonly charge?: Charge;
  /** The callers never change what they are given, so a record that was read once may serve them all. */
  readonly sharesRecords?: boolean;
  readonly forecasts: Forecasts;
  readonly settings: TrackerSettings;
  readonly now: Clock;
  readonly emit: Emit;
}

export interface Caller {
  readonly owner: string;
  readonly grid: Grid;
  readonly signal?: AbortSignal;
}
