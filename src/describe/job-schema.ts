import * as v from "valibot";
import { CHECKPOINT_SIGNALS, type Job } from "../model/job.ts";
import { MAX_AMOUNT, MAX_PRIORITY } from "./values.ts";

const LAST_INSTANT = Date.UTC(9999, 11, 31) / 1000;

const name = v.pipe(v.string(), v.nonEmpty());
const texts = v.array(v.string());
const amount = v.pipe(v.number(), v.minValue(0), v.maxValue(MAX_AMOUNT));
const whole = v.pipe(amount, v.integer());
const count = v.pipe(whole, v.minValue(1));
const instant = v.pipe(v.number(), v.minValue(0), v.maxValue(LAST_INSTANT));
// Without flags, which the OpenAPI document could not express.
const REMOTE_URL = /^(?![Ff][Ii][Ll][Ee]:)[A-Za-z][A-Za-z\d+.-]*:\/\/[^/]/;
const url = v.pipe(v.string(), v.regex(REMOTE_URL, "must be the URL of a remote service"));
const record = v.record(v.string(), v.string());

const remoteFile = v.strictObject({
  kind: v.literal("remote"),
  url,
  options: v.optional(record),
  replicas: v.optional(v.array(url)),
  delegationId: v.optional(name),
});

const input = v.strictObject({
  name,
  source: v.variant("kind", [
    v.strictObject({ kind: v.literal("local"), path: name, options: v.optional(record) }),
    remoteFile,
    v.strictObject({ kind: v.literal("parent"), parent: name, file: name }),
  ]),
  executable: v.optional(v.boolean()),
  sizeBytes: v.optional(v.pipe(v.number(), v.safeInteger(), v.minValue(0))),
  modifiedAt: v.optional(v.number()),
  unpackTo: v.optional(name),
});

const software = v.strictObject({
  name,
  version: v.optional(name),
  family: v.optional(name),
  operator: v.optional(v.picklist(["=", "!=", "<", "<=", ">", ">="]), "="),
  arguments: v.optional(texts),
});

const listOf = <Item extends v.GenericSchema>(item: Item) => v.optional(v.array(item), []);

const variant = {
  name: v.optional(v.string()),
  executable: v.optional(name),
  arguments: listOf(v.string()),
  environment: listOf(v.strictTuple([v.string(), v.string()])),
  literal: v.optional(v.boolean()),
  expanded: v.optional(v.array(v.strictObject({ argument: whole, start: whole, end: whole }))),
  container: v.optional(name),
  stdin: v.optional(name),
  stdout: v.optional(name),
  stderr: v.optional(name),
  logDirectory: v.optional(name),
  inputs: listOf(input),
  outputs: listOf(v.strictObject({ name, destination: v.optional(remoteFile), optional: v.optional(v.boolean()) })),

  wallSeconds: v.optional(amount),
  cpuSeconds: v.optional(amount),
  cpuSecondsPerCore: v.optional(amount),
  benchmark: v.optional(v.strictObject({ name, score: v.pipe(amount, v.gtValue(0)) })),
  memoryMb: v.optional(amount),
  virtualMemoryMb: v.optional(amount),
  diskMb: v.optional(amount),
  cacheMb: v.optional(amount),
  cores: v.optional(count),
  coresPerNode: v.optional(count),
  gpus: v.optional(whole),
  exclusive: v.optional(v.boolean()),
  architecture: v.optional(name),
  network: v.optional(name),
  nodeAccess: v.optional(v.picklist(["inbound", "outbound", "both"])),
  runtimeEnvironments: listOf(software),
  middleware: listOf(software),
  operatingSystems: listOf(software),
  queue: v.optional(name),
  excludedQueues: v.optional(texts),

  lifetimeSeconds: v.optional(amount),
  notBefore: v.optional(instant),
  reruns: v.optional(whole),
  priority: v.optional(v.pipe(whole, v.maxValue(MAX_PRIORITY))),
  dryRun: v.optional(v.boolean()),
  notifications: v.optional(v.array(v.strictObject({ email: name, states: texts }))),
  accountingUrls: v.optional(v.array(url)),
  credentialServers: v.optional(v.array(url)),
  accessControl: v.optional(v.string()),
  delegationId: v.optional(v.string()),
  otherAttributes: v.optional(
    v.record(
      v.picklist(["action", "join", "hostname", "jobid", "clientsoftware", "savestate", "replicacollection"]),
      v.string(),
    ),
  ),

  requirements: v.optional(texts),
  rank: v.optional(v.string()),
  deadline: v.optional(instant),
  taskType: v.optional(v.string()),
  parameters: v.optional(record),
  progressFile: v.optional(v.string()),
  pinned: v.optional(v.boolean()),
  after: v.optional(texts),

  checkpoint: v.optional(v.pipe(v.array(name), v.minLength(1))),
  checkpointSignal: v.optional(v.picklist(CHECKPOINT_SIGNALS)),
  checkpointGraceSeconds: v.optional(amount),
  maxSegments: v.optional(count),
  maxWallSeconds: v.optional(amount),
  maxMemoryMb: v.optional(amount),
} satisfies Record<Exclude<keyof Job, "alternatives">, v.GenericSchema>;

/** The shape of a `Job` from outside, whose lists may be left out. `prepareJobs` checks what the fields say. */
export const jobSchema = v.strictObject({
  ...variant,
  alternatives: v.optional(v.pipe(v.array(v.strictObject(variant)), v.maxLength(255))),
}) satisfies v.GenericSchema<unknown, Job>;
