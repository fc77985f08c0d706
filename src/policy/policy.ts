import type { Estimate, Mismatch } from "../model/decision.ts";
import type { Outcome } from "../model/history.ts";
import type { Job } from "../model/job.ts";
import type { Target } from "../model/target.ts";
import type { EpochSeconds } from "../model/time.ts";

/** The newest version of this interface. */
export const POLICY_API_VERSION = 1;

/** The fields of a job that a script may read. Arguments, environment and URLs can hold secrets, so it may not. */
export const VISIBLE_JOB_FIELDS = [
  "name",
  "executable",
  "wallSeconds",
  "cpuSeconds",
  "cpuSecondsPerCore",
  "benchmark",
  "memoryMb",
  "virtualMemoryMb",
  "diskMb",
  "coresPerNode",
  "gpus",
  "exclusive",
  "architecture",
  "queue",
  "priority",
  "rank",
  "deadline",
  "taskType",
] as const satisfies readonly (keyof Job)[];

export interface PolicyJob extends Pick<Job, (typeof VISIBLE_JOB_FIELDS)[number]> {
  readonly id: string;
  readonly owner: string;
  /** As in `Outcome`. */
  readonly kind: string;
  readonly createdAt: EpochSeconds;
  readonly cores: number;
  /** True if it runs in a container. The image's name is not shown, as it may be a URL with a secret. */
  readonly hasContainer?: boolean;
  /** True for a pack, which was cut to a size that lets every site work on its campaign. */
  readonly isPack?: boolean;
  /** The wall time asked for, or else the CPU time per core. */
  readonly requestedSeconds?: number;
  readonly estimate?: Estimate;
  /** Absent where it has none. */
  readonly runtimeEnvironments?: readonly string[];
  /** Of the inputs that we upload; absent where there are none. */
  readonly localInputBytes?: number;
  /** Of the inputs that the site fetches, as far as their sizes are known. */
  readonly remoteInputBytes?: number;
  /** By site. It is filled in only for a policy that needs `cachedBytes`. */
  readonly cachedBytes?: Readonly<Record<string, number>>;

  /** The sites out of whose queues it has been moved or taken back; absent where there are none. */
  readonly leftSites?: readonly string[];

  /** Where it is, once it is placed. */
  readonly target?: PolicyTarget;
  readonly placedAt?: EpochSeconds;
  readonly startedAt?: EpochSeconds;
  readonly fractionDone?: number;
}

export type Load = Pick<Target, "freeSlots" | "runningJobs" | "waitingJobs">;

/** Our own jobs on one target. */
export interface OwnLoad {
  /** In the order in which they were placed. */
  readonly queued: ReadonlySet<PolicyJob>;
  readonly running: ReadonlySet<PolicyJob>;
  /** Those of either kind that were placed too late for the site's figures to include them. */
  readonly unpublished: ReadonlySet<PolicyJob>;
  readonly runningCores: number;
  /** Sums over `queued`, by `runSeconds`, which spare a script a walk through a long queue. */
  readonly queuedCores: number;
  readonly queuedSeconds: number;
  readonly queuedCoreSeconds: number;
}

/** A target whose `freeSlots`, `runningJobs` and `waitingJobs` count the jobs that we have sent since it published. */
export interface PolicyTarget
  extends Omit<Target, "endpoint" | "source" | "notes" | "trustedAuthorities" | "runtimeEnvironments"> {
  /** Its position in `context.targets`, which lasts until the next `refresh`. */
  readonly index: number;
  /** As the site gave it. */
  readonly published: Load;
  readonly ours: OwnLoad;
}

export type ParameterValue = number | string | boolean;
export type ParameterValues = Readonly<Record<string, ParameterValue | undefined>>;

export interface ParameterDeclaration {
  /** A `duration` is written as `90s` or `2h`, and reaches the script in seconds. */
  readonly type: "number" | "duration" | "string" | "boolean";
  readonly default?: ParameterValue;
  readonly description?: string;
  readonly min?: number;
  readonly max?: number;
  readonly choices?: readonly string[];
}

/**
 * `cachedBytes` has the sites asked which inputs they hold. `history` fills `context.history`. `rank` says that the
 * script weighs the job's rank expression itself, which otherwise comes before its score.
 */
export const POLICY_NEEDS = ["cachedBytes", "history", "rank"] as const;
export type PolicyNeed = (typeof POLICY_NEEDS)[number];

export interface PolicyContext<Parameters = ParameterValues, State = undefined> {
  readonly now: EpochSeconds;
  /** Of the user's own time zone. */
  readonly utcOffsetHours: number;
  readonly parameters: Parameters;
  /** What `setup` returned. */
  readonly state: State;
  /** What `mode` returned for this round. */
  readonly mode?: string;
  /** The whole grid, in the order of discovery. */
  readonly targets: readonly PolicyTarget[];
  /** The jobs that are held or have just arrived, and are not placed yet. */
  readonly waiting: ReadonlySet<PolicyJob>;
  /** How our latest jobs went, oldest first. */
  readonly history: readonly Outcome[];
  readonly mayHold: boolean;
  readonly mayMove: boolean;
  /** From 0 up to 1, and the same for the same seed. */
  random(): number;
  /** How long the job should run there: its estimate, else its request, else an hour, over the target's speed. */
  runSeconds(job: PolicyJob, target: PolicyTarget): number;
  /** The value there of the job's rank expression, where it has one and the target has the figures. */
  rank(job: PolicyJob, target: PolicyTarget): number | undefined;
}

export type Components = Readonly<Record<string, number>>;

/** Where each of the components came from, in words, under the same name. */
export type Sources = Readonly<Record<string, string>>;

export interface Move {
  /** Without one, the job is taken back, and is ranked again with the waiting jobs. */
  readonly to?: PolicyTarget;
  readonly reason: string;
}

/** What a script says about itself. */
export interface PolicyDeclaration {
  /** The version of this interface that it was written for; 1 if it does not say. */
  readonly apiVersion?: number;
  readonly name?: string;
  readonly description?: string;
  readonly parameters?: Readonly<Record<string, ParameterDeclaration>>;
  /** A target that lacks a mandatory figure is rejected before the script sees it. */
  readonly figures?: { readonly mandatory?: readonly string[]; readonly optional?: readonly string[] };
  readonly needs?: readonly PolicyNeed[];
  /** No job passes one that `release` holds. */
  readonly strictOrder?: boolean;
  /** Offers the script every target that the job is not barred from, whatever the job asks for. */
  readonly skipMatching?: boolean;
  /** Has no effect. */
  readonly pure?: boolean;
}

/** The default export of a policy script. Only `score` is required; the hooks are listed in the order of a round. */
export interface Policy<Parameters = ParameterValues, State = undefined> extends PolicyDeclaration {
  /** Makes `context.state`, the one place for what the script remembers. */
  setup?(parameters: Parameters): State;
  /** Hears of each job of ours that has ended, oldest first. */
  learn?(outcome: Outcome, context: PolicyContext<Parameters, State>): void;
  /** Starts a round that has news of the targets or of our jobs. */
  refresh?(context: PolicyContext<Parameters, State>): void;
  /** For a policy that has several ways of working. The waiting jobs are ordered afresh when the answer changes. */
  mode?(context: PolicyContext<Parameters, State>): string;
  /** The order in which `move` is asked: lower goes first, and of equals the oldest. */
  moveOrder?(job: PolicyJob, context: PolicyContext<Parameters, State>): number;
  /** Asked of each queued job that may be moved. `targets` match it, and may include its own. */
  move?(job: PolicyJob, targets: readonly PolicyTarget[], context: PolicyContext<Parameters, State>): Move | undefined;
  /** Lower goes first, and equals go in the order of arrival. Asked on arrival and after each `refresh`. */
  order?(job: PolicyJob, context: PolicyContext<Parameters, State>): number;
  filter?(job: PolicyJob, target: PolicyTarget, context: PolicyContext<Parameters, State>): Mismatch | undefined;
  /** Which of the targets may have the job now; with none, it is held. Asked only where jobs may be held. */
  release?(
    job: PolicyJob,
    targets: readonly PolicyTarget[],
    context: PolicyContext<Parameters, State>,
  ): readonly PolicyTarget[];
  /** Sees all the targets that are about to be scored for the job. */
  prepare?(job: PolicyJob, targets: readonly PolicyTarget[], context: PolicyContext<Parameters, State>): void;
  /** Higher wins, and of equals the first discovered. Named components are added up. */
  score(job: PolicyJob, target: PolicyTarget, context: PolicyContext<Parameters, State>): number | Components;
  /** The figures behind a score. It is asked only about the targets that the user will see. */
  explain?(job: PolicyJob, target: PolicyTarget, context: PolicyContext<Parameters, State>): Components;
  /**
   * Where the figures of `explain` came from. A script that has this hook is also asked to prepare, score and explain the
   * targets that `release` or `move` passed over, so that a decision shows them all, even one to hold the job.
   */
  sources?(job: PolicyJob, target: PolicyTarget, context: PolicyContext<Parameters, State>): Sources;
  /** A decision has taken the job off the target's queue. */
  removed?(job: PolicyJob, target: PolicyTarget, context: PolicyContext<Parameters, State>): void;
  /** A decision has put the job on the target's queue. */
  placed?(job: PolicyJob, target: PolicyTarget, context: PolicyContext<Parameters, State>): void;
}
