import type { Decision, Estimate, PolicyStamp } from "../model/decision.ts";
import type { Outcome } from "../model/history.ts";
import type { Identity } from "../model/identity.ts";
import type { Job } from "../model/job.ts";
import type { Target } from "../model/target.ts";
import type { EpochSeconds } from "../model/time.ts";
import type { PolicyNeed } from "../policy/policy.ts";

/** A job of ours, with all that a policy may know of it. */
export interface ScheduledJob {
  readonly id: string;
  readonly job: Job;
  readonly owner: string;
  /** As in `Outcome`. */
  readonly kind: string;
  /** When the user handed it in. */
  readonly createdAt: EpochSeconds;
  readonly estimate?: Estimate;
  /** Bytes of its remote inputs that each site has cached, by site. */
  readonly cachedBytes?: Readonly<Record<string, number>>;
  /** As in `PolicyJob`. */
  readonly leftSites?: readonly string[];
  readonly isPack?: boolean;
  /** Sites, or target IDs, that it must not go to, each with the reason. */
  readonly excluded?: Readonly<Record<string, string>>;
}

/** A job of ours that a site has. */
export interface PlacedJob extends ScheduledJob {
  readonly targetId: string;
  readonly placedAt: EpochSeconds;
  /** Absent while it is queued. */
  readonly startedAt?: EpochSeconds;
  readonly fractionDone?: number;
  /** False for a pinned job, one that is out of moves, and one of somebody else's. */
  readonly movable: boolean;
}

/** What has changed since the scheduler was last told. */
export interface News {
  /** Replaces the whole view of the grid. */
  readonly targets?: readonly Target[];
  /** Jobs at sites: new to the scheduler, or replacing what it knew of them. */
  readonly placed?: readonly PlacedJob[];
  /** IDs of jobs that no longer wait or run anywhere. */
  readonly gone?: readonly string[];
  /** Oldest first. */
  readonly outcomes?: readonly Outcome[];
}

export interface DecisionBatch {
  readonly now: EpochSeconds;
  /** Jobs that join those which the scheduler already holds. */
  readonly arrivals: readonly ScheduledJob[];
  /** Set only where someone will come back for the held jobs. */
  readonly mayHold?: boolean;
  readonly mayMove?: boolean;
  /** How many ranked and rejected targets each decision lists. `Infinity` lists them all. */
  readonly listed: number;
  readonly identity?: Identity;
}

/**
 * Matching and ranking applied to a batch: order, place, hold and move. It does no I/O and reads no clock, so the
 * commands, the agent and the simulator all drive the same one. It counts each decision as carried out until news
 * says otherwise, which is how a batch spreads.
 */
export interface Scheduler {
  readonly policy: PolicyStamp;
  /** What the script declares. With `cachedBytes` among them, callers should fill that field of each job in. */
  readonly needs: readonly PolicyNeed[];
  /** Whether the policy ever moves a job or takes one back. */
  readonly moves: boolean;
  learn(news: News): void;
  /**
   * In the order in which to carry them out. Every arrival gets one; a job that stays held gets no further one.
   * Rounds that are asked for without waiting are played in order, and cost less than they would one by one.
   * After a failure, only `close` is of any use.
   */
  decide(round: DecisionBatch): Promise<readonly Decision[]>;
  /** Forgets all news and decisions, which is far cheaper than starting another sandbox. */
  reset(): void;
  close(): Promise<void>;
}
