import * as v from "valibot";
import { jobSchema } from "../../describe/job-schema.ts";
import type { Campaign, FailureGroup, ProgressPoint, TaskSummary } from "../../model/campaign.ts";
import { STANDINGS } from "../../model/campaign.ts";
import type { AvoidedSite, Decision, Estimate } from "../../model/decision.ts";
import type { Warning } from "../../model/errors.ts";
import type { Identity } from "../../model/identity.ts";
import type { RerunChange } from "../../model/rerun.ts";
import { RERUN_ACTIONS } from "../../model/rerun.ts";
import { JOB_STATES, type JobStatus, RUN_CAUSES } from "../../model/status.ts";
import type { QueueLimits, Target } from "../../model/target.ts";
import { type Attempt, TASK_STATES, type Task } from "../../model/task.ts";
import type { RegisteredTaskType } from "../../model/task-type.ts";
import type { Amounts, CampaignUsage, TaskUsage } from "../../model/usage.ts";
import { BULK_ACTIONS, type BulkAction } from "./bulk-actions.ts";
import { isErrorCode, STATUSES } from "./statuses.ts";

// The model as replies carry it. The objects are open, since later releases may add fields.

/** Makes the compiler refuse a schema that lacks one of the type's fields. */
type Entries<Type> = { readonly [Key in keyof Type]-?: v.GenericSchema<unknown, Type[Key]> };

const text = v.optional(v.string());
const number = v.optional(v.number());
const flag = v.optional(v.boolean());
const texts = v.optional(v.array(v.string()));
const numbers = v.record(v.string(), v.number());
const instant = v.pipe(v.number(), v.description("Seconds since 1970"));
const location = v.optional(v.object({ file: text, line: number, column: number }));

export const failureSchema = v.object({
  code: v.picklist(Object.keys(STATUSES).filter(isErrorCode)),
  message: v.string(),
});
const complaint = { code: v.string(), message: v.string() };

export const warningSchema = v.object({ ...complaint, location } satisfies Entries<Warning>);

export const problemSchema = v.object({
  error: v.object({ ...complaint, location, suggestion: text }),
  warnings: v.optional(v.array(warningSchema)),
});

export const identitySchema = v.object({
  subject: text,
  authority: text,
  vos: v.array(v.string()),
  expiresAt: v.optional(instant),
} satisfies Entries<Identity>);

const place = { site: v.string(), queue: v.string() };
const amount = v.optional(v.union([v.string(), v.number()]));

const estimateSchema = v.object({
  seconds: v.number(),
  byCpuType: v.optional(numbers),
  estimatorSeconds: number,
  source: v.string(),
} satisfies Entries<Estimate>);

const rankedSchema = v.object({
  ...place,
  score: v.number(),
  components: v.optional(numbers),
  sources: v.optional(v.record(v.string(), v.string())),
});

export const decisionSchema = v.object({
  id: v.string(),
  action: v.picklist(["place", "move", "hold", "reject"]),
  reason: text,
  at: instant,
  policy: v.object({ name: v.string(), hash: v.string() }),
  alternative: number,
  estimate: v.optional(estimateSchema),
  ranked: v.array(rankedSchema),
  passedOver: v.optional(v.array(rankedSchema)),
  rejected: v.array(v.object({ ...place, ...complaint, asked: amount, offered: amount })),
  rejectedCounts: numbers,
} satisfies Entries<Decision>);

const statusSchema = v.object({
  state: v.picklist(JOB_STATES),
  rawState: v.string(),
  blame: v.optional(v.picklist(["job", "site"])),
  cause: v.optional(v.picklist(RUN_CAUSES)),
  neverStarted: flag,
  tokenExpired: flag,
  exitCode: number,
  errors: texts,
  name: text,
  owner: text,
  queue: text,
  waitingPosition: number,
  cores: number,
  stdin: text,
  stdout: text,
  stderr: text,
  submittedAt: number,
  startedAt: number,
  endedAt: number,
  usedWallSeconds: number,
  usedCpuSeconds: number,
  usedMemoryMb: number,
  resultsExpireAt: number,
  proxyExpiresAt: number,
} satisfies Entries<JobStatus>);

const amountsSchema = v.object({ wallSeconds: number, memoryMb: number } satisfies Entries<Amounts>);
const usageEntries = { cpuSeconds: number, asked: amountsSchema, largest: amountsSchema };

const attemptSchema = v.object({
  site: v.string(),
  queue: text,
  endpoint: v.string(),
  uri: text,
  delegationId: text,
  submittedAt: instant,
  reason: v.string(),
  status: v.optional(statusSchema),
  endedAt: v.optional(instant),
  endReason: text,
  cause: statusSchema.entries.cause,
  segment: number,
  asked: v.optional(v.object({ cores: number, ...amountsSchema.entries })),
} satisfies Entries<Attempt>);

export const stateSchema = v.picklist(TASK_STATES);

export const countsSchema = v.record(stateSchema, v.number());

export const taskSchema = v.object({
  id: v.string(),
  owner: v.string(),
  job: jobSchema,
  collection: text,
  campaign: text,
  state: stateSchema,
  reason: text,
  isRefused: flag,
  uri: text,
  attempts: v.array(attemptSchema),
  decision: v.optional(decisionSchema),
  fractionDone: number,
  segment: number,
  secondsSoFar: number,
  createdAt: instant,
  updatedAt: instant,
} satisfies Entries<Task>);

const raisedLimit = v.optional(v.object({ from: number, to: v.number() }));
const raisedSchema = v.object({ wallSeconds: raisedLimit, memoryMb: raisedLimit });

export const summarySchema = v.object({
  id: v.string(),
  campaign: v.string(),
  batch: text,
  row: v.number(),
  name: text,
  parameters: v.optional(v.record(v.string(), v.string())),
  state: stateSchema,
  site: text,
  cause: text,
  exitCode: number,
  uri: text,
  errorTail: text,
  createdAt: instant,
  startedAt: v.optional(instant),
  endedAt: v.optional(instant),
  attempts: number,
  isPinned: flag,
  isPacked: flag,
  isRefused: flag,
  isCleaned: flag,
  isUnconfirmed: flag,
  standing: v.optional(v.picklist(STANDINGS)),
  runSeconds: number,
  runCause: statusSchema.entries.cause,
  segment: number,
  checkpoint: v.optional(v.object({ segment: v.number(), seconds: v.number() })),
  usage: v.optional(v.object({ ...usageEntries, coreSeconds: number, cores: v.number() } satisfies Entries<TaskUsage>)),
  likeness: text,
  isMended: flag,
  inputs: v.optional(v.record(v.string(), v.string())),
  raised: v.optional(raisedSchema),
  gathering: v.optional(
    v.object({
      sets: v.array(v.object({ ref: v.string(), campaign: v.string(), pattern: v.string() })),
      partial: flag,
      isBegun: flag,
      basis: text,
    }),
  ),
} satisfies Entries<TaskSummary>);

const failureGroupSchema = v.object({
  cause: v.string(),
  count: v.number(),
  sites: v.array(v.string()),
  rows: v.array(v.number()),
  examples: v.array(summarySchema),
  remedy: v.optional(amountsSchema),
} satisfies Entries<FailureGroup>);

const campaignUsageSchema = v.object({
  ...usageEntries,
  coreSeconds: v.number(),
  lostCoreSeconds: v.number(),
  sites: numbers,
  unmeasured: number,
} satisfies Entries<CampaignUsage>);

export const campaignSchema = v.object({
  name: v.string(),
  createdAt: instant,
  endedAt: v.optional(instant),
  total: v.number(),
  counts: countsSchema,
  sites: v.record(v.string(), countsSchema),
  stopping: v.optional(countsSchema),
  onHold: number,
  expiresAt: number,
  outdated: number,
  retired: number,
  secondsLeft: number,
  paused: text,
  watchers: v.optional(v.array(v.object({ kind: v.picklist(["agent", "wait"]), host: v.string(), pid: number }))),
  mainCause: text,
  failures: v.optional(v.array(failureGroupSchema)),
  usage: v.optional(campaignUsageSchema),
  stragglers: v.optional(v.object({ count: v.number(), usualSeconds: v.number(), examples: v.array(summarySchema) })),
  segmented: v.optional(v.array(summarySchema)),
} satisfies Entries<Campaign>);

export const rerunChangeSchema = v.object({
  action: v.picklist(RERUN_ACTIONS),
  id: text,
  uri: text,
  row: v.number(),
  name: text,
  changedValues: v.optional(v.record(v.string(), v.string())),
  changedInputs: texts,
  changedFields: texts,
  goesOnAfter: number,
  startsOver: text,
  failure: v.optional(failureSchema),
} satisfies Entries<RerunChange>);

export const progressPointSchema = v.object({
  at: instant,
  total: v.number(),
  running: v.number(),
  finished: v.number(),
  failed: v.number(),
  cancelled: v.number(),
} satisfies Entries<ProgressPoint>);

export const avoidedSiteSchema = v.object({
  site: v.string(),
  ...complaint,
  until: v.optional(instant),
} satisfies Entries<AvoidedSite>);

export const bulkActionSchema = v.picklist(Object.keys(BULK_ACTIONS) as BulkAction[]);

export const bulkSchema = v.object({
  id: v.string(),
  action: bulkActionSchema,
  campaign: text,
  total: v.number(),
  done: v.pipe(v.number(), v.description("Tasks dealt with so far, well or not")),
  passedOver: v.pipe(v.number(), v.description("Of those, the ones whose state had changed before their turn came")),
  failed: v.number(),
  problems: v.pipe(v.array(v.object({ message: v.string(), count: v.number() })), v.description("The first five")),
  startedAt: instant,
  endedAt: v.optional(instant),
});

export type Bulk = v.InferOutput<typeof bulkSchema>;

const software = v.object({ name: v.string(), version: text, family: text });

const nodeTypeSchema = v.object({
  nodes: number,
  cores: number,
  memoryMb: number,
  architecture: text,
  operatingSystem: v.optional(software),
  cpuModel: text,
  cpuMhz: number,
  inbound: flag,
  outbound: flag,
  benchmarks: v.optional(numbers),
});

const limitsSchema = v.object({
  maxWallSeconds: number,
  minWallSeconds: number,
  defaultWallSeconds: number,
  maxCpuSeconds: number,
  minCpuSeconds: number,
  maxTotalCpuSeconds: number,
  maxMemoryMb: number,
  maxVirtualMemoryMb: number,
  maxDiskMb: number,
  maxSlotsPerJob: number,
  maxTotalJobs: number,
  maxRunningJobs: number,
  maxWaitingJobs: number,
  maxUserRunningJobs: number,
  maxLifetimeSeconds: number,
} satisfies Entries<QueueLimits>);

export const targetSchema = v.object({
  id: v.string(),
  ...place,
  endpoint: v.string(),
  source: v.string(),
  publishedAt: instant,
  fetchedAt: instant,
  notes: texts,
  health: text,
  servingState: text,
  downtime: v.optional(v.object({ start: number, end: number })),
  trustedAuthorities: texts,
  allowedVos: texts,
  totalSlots: number,
  freeSlots: number,
  runningJobs: number,
  waitingJobs: number,
  preparingJobs: number,
  speed: number,
  nodeTypes: v.array(nodeTypeSchema),
  limits: limitsSchema,
  runtimeEnvironments: v.array(software),
  middleware: v.optional(software),
  batchSystem: text,
  networks: texts,
  freeDiskMb: number,
  totalDiskMb: number,
  cacheMb: number,
  gpus: number,
  gpuEnvironment: v.optional(v.object({ name: v.string(), argument: text })),
  containers: flag,
  utcOffsetHours: number,
  priority: number,
  figures: v.record(v.string(), v.optional(v.object({ value: v.number(), measuredAt: instant, source: v.string() }))),
}) satisfies v.GenericSchema<unknown, Target>;

export const registeredTypeSchema = v.object({
  name: v.string(),
  description: text,
  executable: text,
  runtimeEnvironments: texts,
  seconds: number,
  script: text,
  addedBy: v.string(),
  origin: v.picklist(["registry", "channel"]),
  refinements: v.array(v.object({ cpuType: text, runs: v.number(), factor: v.number() })),
} satisfies Entries<RegisteredTaskType>);
