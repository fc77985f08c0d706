export type {
  Broker,
  CallOptions,
  CampaignQuery,
  DescribeOptions,
  DiscoverOptions,
  Discovery,
  FetchOptions,
  PreviewOptions,
  RankOptions,
  ReadOptions,
  RerunOptions,
  ResubmitOptions,
  SubmitOptions,
  SummaryQuery,
  TaskQuery,
} from "./broker/broker.ts";
export { createBroker } from "./broker/create-broker.ts";
export type { BrokerOptions } from "./broker/options.ts";
export { type ParsedJobs, type ParseOptions, parseJobs } from "./describe/parse.ts";
export { type DescribedJobs, type ReadRecipe, readRecipe } from "./describe/recipe.ts";
export type { Campaign, FailureGroup, ForgetReport, TaskSummary } from "./model/campaign.ts";
export type { Decision, Estimate, Mismatch, RankedTarget, RejectedTarget } from "./model/decision.ts";
export { BrokerError, type ErrorCode, type Failure, type Warning } from "./model/errors.ts";
export type { BrokerEvent } from "./model/events.ts";
export type { Outcome } from "./model/history.ts";
export type { Credentials } from "./model/identity.ts";
export { createJob, type InputFile, type Job, type OutputFile } from "./model/job.ts";
export type { Recipe } from "./model/recipe.ts";
export type { RerunChange, RerunReport } from "./model/rerun.ts";
export type { SiteSelection } from "./model/selection.ts";
export type { InformationSource, Monitor } from "./model/sources.ts";
export type { JobState, JobStatus, RunCause } from "./model/status.ts";
export { createTarget, type Figure, type Figures, type Target } from "./model/target.ts";
export type {
  AgentOptions,
  Attempt,
  FetchResult,
  ForeignJob,
  Task,
  TaskFile,
  TaskResult,
  TaskState,
} from "./model/task.ts";
export type { RegisteredTaskType, TaskType } from "./model/task-type.ts";
export type { CampaignUsage, TaskUsage } from "./model/usage.ts";
export type {
  Components,
  Move,
  ParameterDeclaration,
  Policy,
  PolicyContext,
  PolicyJob,
  PolicyTarget,
} from "./policy/policy.ts";
export { type ConnectOptions, connectBroker } from "./serve/client/remote-broker.ts";
export type { IndexedTask, Store, StoredDocument, StoredTask, TaskFilter } from "./tracker/record/store/store.ts";
