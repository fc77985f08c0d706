import type { Readable } from "node:stream";
import type { Decision, Estimate } from "../model/decision.ts";
import type { Failure } from "../model/errors.ts";
import type { Emit } from "../model/events.ts";
import type { Outcome } from "../model/history.ts";
import type { Job } from "../model/job.ts";
import type { SiteSelection } from "../model/selection.ts";
import type { Target } from "../model/target.ts";
import type { Task, TaskState } from "../model/task.ts";
import type { Clock, EpochSeconds } from "../model/time.ts";
import type { SessionFile } from "../sites/site.ts";
import type { Grid } from "../tasks/grid.ts";
import type { TrackerSettings } from "../tasks/settings.ts";
import type { Store } from "../tasks/store/store.ts";

/** Asked before more is stored for an owner. Throws `limit-exceeded` where they have no room for it. */
export type Charge = (owner: string, bytes: number) => Promise<void>;

export interface TrackerContext {
  readonly store: Store;
  /** Where snapshots of inputs are kept. */
  readonly spoolDirectory: string;
  readonly charge?: Charge;
  readonly settings: TrackerSettings;
  readonly now: Clock;
  readonly emit: Emit;
  /** Asked on every round of the agent, which leaves alone the owners for whom it gives nothing. */
  readonly gridOf: (owner: string) => Promise<Grid | undefined>;
  /** Whom an agent announces itself for even before they have a task. */
  readonly agentOwners?: () => Promise<readonly string[]>;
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

export interface Caller {
  readonly owner: string;
  readonly grid: Grid;
  /** Asked on every round of a `wait`, which may outlast the credential that it began with. */
  readonly currentGrid?: () => Promise<Grid>;
  readonly signal?: AbortSignal;
}

/** Stored with each task and used again by other processes, so any path in it must be absolute. */
export interface Brokering {
  readonly selection: SiteSelection;
  /** `name:arguments`. */
  readonly policy: string;
}

export interface SubmitRequest extends Brokering {
  /** Lets the policy keep jobs in the client. By default it may only while an agent is alive. */
  readonly hold?: boolean;
  readonly idempotencyKey?: string;
  readonly collection?: string;
  /** Makes `decision` events list every target, instead of the best few. */
  readonly explain?: boolean;
}

/** What is left out stays as it was when the task was submitted. */
export interface Resubmission extends Partial<Brokering> {
  /** For adopted tasks, which have no brokering of their own. */
  readonly fallback?: Brokering;
  readonly where?: "same-site" | "other-site";
  /** Leaves the old job's files at its site. */
  readonly keep?: boolean;
}

export interface TaskSearch {
  /** Task IDs, any URIs that the tasks ever had, or job names. Those that name nothing are passed over. */
  readonly refs?: readonly string[];
  readonly states?: readonly TaskState[];
  readonly limit?: number;
  readonly before?: string;
  readonly refresh?: boolean;
}

export interface ActionResult {
  readonly task: Task;
  readonly failure?: Failure;
}

/** A job that some other client submitted. */
export interface ForeignJob {
  readonly uri: string;
  readonly endpoint: string;
  readonly job: Job;
  readonly submittedAt?: EpochSeconds;
  readonly delegationId?: string;
}

export interface AgentRun {
  readonly once?: boolean;
  readonly intervalSeconds?: number;
  readonly outputDirectory?: string;
  readonly signal?: AbortSignal;
}

/** Asking again under one `id` replaces the earlier decision. */
export type Advisor = (id: string, job: Job, targets: readonly Target[]) => Promise<Decision>;

/**
 * The task methods of `Broker`, which says what each one means. Jobs come in prepared. An action throws `not-found`,
 * before it does anything, if one of its refs names no task.
 */
export interface Tracker {
  /** Ranks the jobs of a client that submits them itself, and stores nothing. */
  advise(caller: Caller, policy: string, use: (ask: Advisor) => Promise<void>): Promise<void>;
  rank(caller: Caller, jobs: readonly Job[], brokering: Brokering): Promise<readonly Decision[]>;
  submit(caller: Caller, jobs: readonly Job[], submission: SubmitRequest): Promise<readonly Task[]>;
  /** Tracks these jobs as pinned tasks, and returns those that were not tracked before. */
  adopt(caller: Caller, jobs: readonly ForeignJob[], collection?: string): Promise<readonly Task[]>;
  sync(caller: Caller, selection: SiteSelection, collection?: string): Promise<readonly Task[]>;

  /** In the order of `refs`, or else newest first. */
  tasks(caller: Caller, search?: TaskSearch): Promise<readonly Task[]>;
  count(caller: Pick<Caller, "owner">): Promise<Readonly<Partial<Record<TaskState, number>>>>;
  wait(caller: Caller, refs: readonly string[]): Promise<readonly Task[]>;

  cancel(caller: Caller, refs: readonly string[]): Promise<readonly ActionResult[]>;
  clean(caller: Caller, refs: readonly string[], options?: { force?: boolean }): Promise<readonly ActionResult[]>;
  resubmit(caller: Caller, refs: readonly string[], options?: Resubmission): Promise<readonly ActionResult[]>;
  resume(caller: Caller, refs: readonly string[]): Promise<readonly ActionResult[]>;
  renew(caller: Caller, refs: readonly string[]): Promise<readonly ActionResult[]>;
  pin(caller: Caller, refs: readonly string[], pinned: boolean): Promise<readonly ActionResult[]>;

  files(caller: Caller, ref: string): Promise<readonly SessionFile[]>;
  read(caller: Caller, ref: string, path: string): Promise<Readable>;
  log(caller: Caller, ref: string): Promise<Readable>;
  download(caller: Caller, ref: string, directory: string): Promise<readonly SessionFile[]>;

  runAgent(run?: AgentRun): Promise<void>;
  hasAgent(caller: Pick<Caller, "owner">, ids?: readonly string[]): Promise<boolean>;
}
