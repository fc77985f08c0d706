import type { Readable } from "node:stream";
import type { Campaign, TaskSummary } from "../../model/campaign.ts";
import type { Decision } from "../../model/decision.ts";
import type { Job } from "../../model/job.ts";
import type { TaskSearch } from "../../model/requests.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { AgentOptions, Task, TaskResult, TaskState } from "../../model/task.ts";
import type { SessionFile } from "../../sites/site.ts";
import type { Advisor } from "../placing/decide.ts";
import type { Caller } from "../record/context.ts";
import type { Brokering } from "../record/record.ts";
import type { FoundJob, Resubmission } from "../record/transitions/requests.ts";
import type { CampaignSearch, SummarySearch } from "./campaigns.ts";
import type { Overview } from "./overview.ts";
import type { SubmitRequest } from "./submit.ts";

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
  adopt(caller: Caller, jobs: readonly FoundJob[], collection?: string): Promise<readonly Task[]>;
  sync(caller: Caller, selection: SiteSelection, collection?: string): Promise<readonly Task[]>;

  /** In the order of `refs`, or else newest first. */
  tasks(caller: Caller, search?: TaskSearch): Promise<readonly Task[]>;
  count(caller: Pick<Caller, "owner">): Promise<Readonly<Partial<Record<TaskState, number>>>>;
  campaigns(caller: Caller, search?: CampaignSearch): Promise<readonly Campaign[]>;
  summaries(caller: Caller, search?: SummarySearch): Promise<readonly TaskSummary[]>;
  overview<Result>(caller: Caller, use: (overview: Overview) => Promise<Result>): Promise<Result>;
  wait(caller: Caller, refs: readonly string[], maxFailures?: number): Promise<readonly Task[]>;

  cancel(caller: Caller, refs: readonly string[]): Promise<readonly TaskResult[]>;
  clean(caller: Caller, refs: readonly string[], options?: { force?: boolean }): Promise<readonly TaskResult[]>;
  resubmit(caller: Caller, refs: readonly string[], options?: Resubmission): Promise<readonly TaskResult[]>;
  resume(caller: Caller, refs: readonly string[]): Promise<readonly TaskResult[]>;
  renew(caller: Caller, refs: readonly string[]): Promise<readonly TaskResult[]>;
  pin(caller: Caller, refs: readonly string[], pinned: boolean): Promise<readonly TaskResult[]>;

  files(caller: Caller, ref: string): Promise<readonly SessionFile[]>;
  read(caller: Caller, ref: string, path: string, lastBytes?: number): Promise<Readable>;
  log(caller: Caller, ref: string, lastBytes?: number): Promise<Readable>;
  download(caller: Caller, ref: string, directory: string): Promise<readonly SessionFile[]>;

  runAgent(run?: AgentOptions): Promise<void>;
  hasAgent(caller: Pick<Caller, "owner">, ids?: readonly string[]): Promise<boolean>;
}
