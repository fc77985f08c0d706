import type { Readable } from "node:stream";
import type { DescribedJobs } from "../describe/recipe.ts";
import type { Campaign, ForgetReport, TaskSummary } from "../model/campaign.ts";
import type { Decision } from "../model/decision.ts";
import type { Failure } from "../model/errors.ts";
import type { BrokerEvent } from "../model/events.ts";
import type { Credentials } from "../model/identity.ts";
import type { Job } from "../model/job.ts";
import type { Recipe } from "../model/recipe.ts";
import type { FetchTerms, ForgetTerms, ResubmitTerms, SubmitTerms, TaskSearch, WaitTerms } from "../model/requests.ts";
import type { RerunReport, RerunTerms } from "../model/rerun.ts";
import type { SiteSelection } from "../model/selection.ts";
import type { Target } from "../model/target.ts";
import type { AgentOptions, FetchResult, ForeignJob, Task, TaskFile, TaskResult, TaskState } from "../model/task.ts";
import type { RegisteredTaskType, TaskType } from "../model/task-type.ts";

export interface CallOptions {
  /** Whose tasks the call sees. Defaults to the broker's own user. */
  readonly owner?: string;
  /** Used for this call in place of the owner's usual ones. */
  readonly credentials?: Credentials;
  readonly signal?: AbortSignal;
}

export interface DiscoverOptions extends CallOptions, SiteSelection {
  /** Asks the sites again, whatever is cached. */
  readonly fresh?: boolean;
}

export interface Discovery {
  readonly targets: readonly Target[];
  /** The sources that gave no answer. */
  readonly failures: readonly (Failure & { readonly source: string })[];
}

export interface RankOptions extends DiscoverOptions {
  /** `name`, `name:arguments`, `vo/name`, or the path of a script. */
  readonly policy?: string;
}

export interface PreviewOptions extends RankOptions {
  /** For local inputs that are on another machine: no file is looked at, and the jobs' own `sizeBytes` stand. */
  readonly inputsElsewhere?: boolean;
}

export interface SubmitOptions extends RankOptions, SubmitTerms {}

export interface DescribeOptions extends CallOptions, Pick<SubmitTerms, "campaign" | "partial"> {}

export interface TaskQuery extends CallOptions, TaskSearch {}

export interface CampaignQuery extends CallOptions, Pick<TaskQuery, "campaign"> {
  /** Asks the sites first, unless an agent is doing so. */
  readonly refresh?: boolean;
}

export interface SummaryQuery extends CallOptions, Pick<TaskQuery, "campaign" | "states"> {
  readonly site?: string;
  readonly cause?: string;
  /** A task's ID or URI, or words that are each a part of its name or of `parameter=value`, in any letter case. */
  readonly search?: string;
  /** Takes the tasks whose rows have left the table, which are otherwise left out. */
  readonly retired?: "too" | "only";
  /** Pages through the tasks, oldest first: at most `limit`, newer than the task whose ID is `after`. */
  readonly limit?: number;
  readonly after?: string;
}

export interface ResubmitOptions extends RankOptions, ResubmitTerms {}

export interface RerunOptions extends CallOptions, RerunTerms, Pick<RankOptions, "policy"> {}

export interface FetchOptions extends CallOptions, FetchTerms {
  /** Hears of each task as soon as all its files are on the disk. */
  readonly onFetched?: (result: FetchResult) => void;
  /** @internal Tasks that were seen to finish. Any that another command has cleaned must be in the directory already. */
  readonly expected?: readonly Task[];
}

export interface WaitOptions extends CallOptions, WaitTerms {
  /** @internal The tasks that the refs name. Of those that finish, the answer may then have only a brief. */
  readonly known?: readonly Task[];
}

export interface ReadOptions extends CallOptions {
  /** Gives only so many bytes from the end, up to 1 MB. Unless the site is a peer, the rest of a file does not travel. */
  readonly lastBytes?: number;
}

/** A `ref` is a task's ID or any URI that it ever had. A broker never prints, exits or touches global state. */
export interface Broker {
  discover(options?: DiscoverOptions): Promise<Discovery>;
  /**
   * Reads a recipe as `arcsub` does, with its split files and its folders in storage. Given a campaign, it leaves out the
   * jobs that this has already, and it is a conflict if their description or inputs have changed.
   */
  describe(recipe: Recipe, options?: DescribeOptions): Promise<DescribedJobs>;
  /** The decisions that `submit` would take now, in the jobs' order, with every target listed. */
  rank(jobs: readonly Job[], options?: PreviewOptions): Promise<readonly Decision[]>;
  /** One task per job, in order. A job that no site takes gives a failed task, not an error. */
  submit(jobs: readonly Job[], options?: SubmitOptions): Promise<readonly Task[]>;

  tasks(query?: TaskQuery): Promise<readonly Task[]>;
  /** How many of the owner's tasks are in each state. */
  count(options?: CallOptions): Promise<Readonly<Partial<Record<TaskState, number>>>>;
  /** Newest first. */
  campaigns(query?: CampaignQuery): Promise<readonly Campaign[]>;
  /** A few facts on each task, at little cost. They are kept for 90 days after the task is cleaned. */
  summaries(query?: SummaryQuery): Promise<readonly TaskSummary[]>;
  /** Does the agent's work for these tasks until each is final, or stays doubtful or paused without its owner's help. */
  wait(refs: readonly string[], options?: WaitOptions): Promise<readonly Task[]>;

  cancel(refs: readonly string[], options?: CallOptions): Promise<readonly TaskResult[]>;
  /** Removes ended tasks from their sites and forgets them. `force` also forgets those whose site is silent. */
  clean(refs: readonly string[], options?: CallOptions & { readonly force?: boolean }): Promise<readonly TaskResult[]>;
  /** Stops each task's present job, and once that is certain brokers the task again. */
  resubmit(refs: readonly string[], options?: ResubmitOptions): Promise<readonly TaskResult[]>;
  /**
   * Brings a campaign in line with its job files, tables and inputs as they now are. Failed tasks run again, those that
   * have yet to be sent take today's files, new rows get tasks, and the tasks of rows that are gone are stopped.
   */
  rerun(campaign: string, options?: RerunOptions): Promise<RerunReport>;
  /** Stops a campaign's tasks, and removes all trace of it from the sites, the spool and the tallies. It takes no pattern. */
  forget(campaign: string, options?: CallOptions & ForgetTerms): Promise<ForgetReport>;
  resume(refs: readonly string[], options?: CallOptions): Promise<readonly TaskResult[]>;
  renew(refs: readonly string[], options?: CallOptions): Promise<readonly TaskResult[]>;
  pin(refs: readonly string[], pinned: boolean, options?: CallOptions): Promise<readonly TaskResult[]>;
  /** Starts tracking the owner's jobs at these sites that are not tracked yet, and returns them. */
  sync(options?: DiscoverOptions & Pick<SubmitOptions, "collection">): Promise<readonly Task[]>;
  /** Starts tracking those of these jobs that are not tracked yet, and returns them. They are never moved. */
  adopt(
    jobs: readonly ForeignJob[],
    options?: CallOptions & Pick<SubmitOptions, "collection">,
  ): Promise<readonly Task[]>;

  files(ref: string, options?: CallOptions): Promise<readonly TaskFile[]>;
  read(ref: string, path: string, options?: ReadOptions): Promise<Readable>;
  /** The site's own log of the task's present job. */
  log(ref: string, options?: ReadOptions): Promise<Readable>;
  /** Copies the task's files into `directory`. */
  download(ref: string, directory: string, options?: CallOptions): Promise<readonly TaskFile[]>;
  /**
   * Fills a new or empty `directory` with the task's inputs as its node had them, and gives the path of a script that
   * runs it there. A service's client cannot.
   */
  layOut(ref: string, directory: string, options?: CallOptions): Promise<string>;
  /** Brings each ended task that the options choose into a folder of its own under `directory`. It is safe to repeat. */
  fetch(directory: string, options?: FetchOptions): Promise<readonly FetchResult[]>;

  /** The registry that all owners share, with the types of subscribed VOs. */
  taskTypes(options?: CallOptions): Promise<readonly RegisteredTaskType[]>;
  /** Adds or replaces one. A named owner can replace and remove only their own. */
  addTaskType(type: TaskType, options?: CallOptions): Promise<void>;
  removeTaskType(name: string, options?: CallOptions): Promise<void>;

  /** Polls, releases, moves, retries and renews, for every owner whose credentials it can get. */
  runAgent(options?: AgentOptions): Promise<void>;
  /** Whether some agent, in any process, is looking after the owner's tasks. Given `ids`, a `wait` for them counts. */
  hasAgent(options?: CallOptions & { readonly ids?: readonly string[] }): Promise<boolean>;

  /** Returns the function that ends the subscription. */
  subscribe(listener: (event: BrokerEvent) => void): () => void;
  close(): Promise<void>;
}
