// What the scheduler and its engine, which runs in the sandbox beside the script, say to each other.
import type { Mismatch } from "../../model/decision.ts";
import type { Outcome } from "../../model/history.ts";
import type { Target } from "../../model/target.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { Components, ParameterValues, PolicyJob, PolicyTarget, Sources } from "../../policy/policy.ts";

/** The engine adds the rest. */
export type TargetFields = Omit<PolicyTarget, "index" | "published" | "ours">;
/** What scripts are not shown of a target, but a rank expression may read. */
export type TargetDetails = Pick<Target, "endpoint" | "runtimeEnvironments">;
export type JobFields = Omit<PolicyJob, (typeof LASTING_JOB_FIELDS)[number]>;

/** Those that stay as they are, whichever of its descriptions a job goes by. */
export const LASTING_JOB_FIELDS = ["id", "createdAt", "target", "placedAt", "startedAt", "fractionDone"] as const;

/** All that changes about a target from one publication to the next, as a rule. */
export const LOAD_FIELDS = [
  "publishedAt",
  "fetchedAt",
  "freeSlots",
  "runningJobs",
  "waitingJobs",
  "preparingJobs",
] as const;

/** In a row, JSON turns an unknown figure into `null`. */
type Cell = number | null | undefined;

export type LoadRow = readonly [
  targetIndex: number,
  publishedAt: EpochSeconds,
  fetchedAt: EpochSeconds,
  freeSlots: Cell,
  runningJobs: Cell,
  waitingJobs: Cell,
  preparingJobs: Cell,
];

export type PlacementRow = readonly [
  jobId: string,
  targetId: string,
  placedAt: EpochSeconds,
  movable: boolean,
  startedAt: Cell,
  fractionDone: Cell,
];

/** The targets that match some jobs, as a mask, and whether others may do so later. */
export type MatchRow = readonly [matchId: number, mask: string, mayWiden: boolean];

/** A target to pass over while another will do. */
export interface AvoidanceRow {
  readonly index: number;
  readonly reason: Mismatch;
  /** From then on it gets one job at a time, until one keeps running. */
  readonly until?: EpochSeconds;
  /** Where it binds only some jobs. */
  readonly owner?: string;
  readonly kind?: string;
}

export type JobRow = readonly [
  id: string,
  shapeIndex: number,
  createdAt: EpochSeconds,
  name: string | null | undefined,
];

/** All but the name of a job. The members of an array share one, which spares the sandbox most of its parsing. */
export interface JobShape {
  readonly fields: JobFields;
  /** One for the main description and one for each alternative; none for a job that will not be ranked again. */
  readonly matchIds: readonly number[];
  readonly alternatives?: readonly JobFields[];
  readonly pinned?: boolean;
}

export interface Configuration {
  readonly parameters: ParameterValues;
  readonly seed: number;
  readonly utcOffsetHours: number;
}

export interface RoundOrders {
  readonly now: EpochSeconds;
  /** The IDs of jobs that earlier steps have defined. */
  readonly arrivals: readonly string[];
  readonly mayHold: boolean;
  readonly mayMove: boolean;
  readonly listed: number;
}

export type Step =
  | { readonly type: "reset"; readonly configuration: Configuration }
  | { readonly type: "expressions"; readonly program: string }
  | { readonly type: "details"; readonly details: readonly TargetDetails[] }
  | { readonly type: "news" }
  | { readonly type: "targets"; readonly targets: readonly TargetFields[] }
  | { readonly type: "loads"; readonly rows: readonly LoadRow[] }
  | { readonly type: "avoidances"; readonly rows: readonly AvoidanceRow[] }
  | { readonly type: "forget-matches" }
  | { readonly type: "matches"; readonly rows: readonly MatchRow[] }
  | { readonly type: "jobs"; readonly shapes: readonly JobShape[]; readonly rows: readonly JobRow[] }
  | { readonly type: "placements"; readonly rows: readonly PlacementRow[] }
  | { readonly type: "gone"; readonly rows: readonly string[] }
  | { readonly type: "outcomes"; readonly now: EpochSeconds; readonly rows: readonly Outcome[] }
  | { readonly type: "round"; readonly orders: RoundOrders };

/** A decision as the engine reports it. */
export interface RawDecision {
  readonly id: string;
  readonly action: "place" | "move" | "take-back" | "hold" | "reject";
  readonly reason?: string;
  /** 0 for the main description, 1 for the first alternative, and so on. */
  readonly description?: number;
  /** Best first. */
  readonly best?: readonly Scored[];
  readonly passedOver?: readonly Scored[];
  /** For a held job: `passedOver` is that of the decision before. */
  readonly isAsLast?: boolean;
  /** Where more are to be listed than `best` holds: index, rank and score of every target, unsorted. */
  readonly all?: readonly number[];
  readonly dropped?: readonly (readonly [targetIndex: number, reason: Mismatch])[];
  readonly droppedCounts?: readonly (readonly [code: string, count: number])[];
}

export interface Scored {
  readonly index: number;
  readonly score: number;
  /** The value of the job's rank expression, where that comes before the score. */
  readonly rank?: number;
  readonly components?: Components;
  readonly sources?: Sources;
}

/** A long answer comes in pages. A `null` ends each round. */
export interface Page {
  readonly rawDecisions: readonly (RawDecision | null)[];
  readonly more: boolean;
}

/** How many targets have their scores explained, at most. */
export const MAX_EXPLAINED = 50;
export const MAX_TEXT_CHARACTERS = 500;
