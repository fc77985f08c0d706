import * as v from "valibot";
import { SELECTION, TERMS } from "../../broker/terms.ts";
import { taskTypeSchema } from "../../config/task-type.ts";
import { jobSchema } from "../../describe/job-schema.ts";
import { recipeSchema } from "../../describe/recipe.ts";
import {
  avoidedSiteSchema,
  bulkSchema,
  campaignSchema,
  countsSchema,
  decisionSchema,
  failureSchema,
  identitySchema,
  progressPointSchema,
  registeredTypeSchema,
  rerunChangeSchema,
  summarySchema,
  targetSchema,
  taskSchema,
  warningSchema,
} from "./model.ts";
import * as requests from "./requests.ts";

export const PREFIX = "/v1";

/** One route. The server, the client and the OpenAPI document are all made from these. */
export interface Operation {
  readonly method: "GET" | "POST" | "PUT" | "DELETE";
  /** Under the prefix, with OpenAPI's `{name}` for a field of the input. */
  readonly path: string;
  readonly summary: string;
  /** The fields of the path, and those of the query for a GET or else of the JSON body. */
  readonly input: v.StrictObjectSchema<v.ObjectEntries, undefined>;
  /** The body is a file's bytes, and no part of the input. */
  readonly takesBytes?: true;
  /** A schema for JSON, or else a media type. */
  readonly reply: v.GenericSchema | string;
}

const nothing = v.strictObject({});
const named = v.strictObject({ refs: requests.refs });
const ref = v.pipe(v.string(), v.description("A task's ID, or any URI that it ever had"));
const one = v.strictObject({ ref });

function reply<Entries extends v.ObjectEntries>(entries: Entries) {
  return v.object({ ...entries, warnings: v.optional(v.array(warningSchema)) });
}

const tasks = v.array(taskSchema);
const page = reply({ tasks, next: v.optional(v.pipe(v.string(), v.description("Present while more may follow"))) });
const result = v.object({
  task: taskSchema,
  failure: v.optional(failureSchema),
  changedInputs: v.optional(v.array(v.string())),
});
const results = reply({ results: v.array(result) });
const credentials = reply({ identity: v.optional(identitySchema) });

function action<Input extends Operation["input"]>(name: string, summary: string, input: Input) {
  return { method: "POST", path: `/tasks/${name}`, summary, input, reply: results } as const;
}

export const OPERATIONS = {
  account: {
    method: "GET",
    path: "/account",
    summary: "Who the token's holder is, and which grid credential the service has of theirs",
    input: nothing,
    reply: reply({ owner: v.string(), identity: v.optional(identitySchema), hasAgent: v.boolean() }),
  },
  requestDelegation: {
    method: "POST",
    path: "/credentials/request",
    summary: "A certificate request for a key that stays in the service. Sign a proxy for it, and PUT that",
    input: nothing,
    reply: reply({ request: v.pipe(v.string(), v.description("PKCS #10, in PEM")) }),
  },
  delegate: {
    method: "PUT",
    path: "/credentials",
    summary: "Leave a grid credential with the service, in place of any earlier one",
    input: requests.credentialsRequest,
    reply: credentials,
  },
  withdraw: {
    method: "DELETE",
    path: "/credentials",
    summary: "Remove the grid credential from the service",
    input: nothing,
    reply: credentials,
  },

  sites: {
    method: "GET",
    path: "/sites",
    summary: "The queues, with their load and figures",
    input: v.strictObject(SELECTION),
    reply: reply({
      targets: v.array(targetSchema),
      failures: v.array(v.object({ source: v.string(), ...failureSchema.entries })),
    }),
  },
  avoided: {
    method: "GET",
    path: "/sites/avoided",
    summary: "The sites that get none of the user's jobs for having failed some, and why",
    input: nothing,
    reply: reply({ avoided: v.array(avoidedSiteSchema) }),
  },
  policies: {
    method: "GET",
    path: "/policies",
    summary: "The policies that a request can name",
    input: nothing,
    reply: reply({
      default: v.string(),
      policies: v.array(v.object({ name: v.string(), origin: v.string(), description: v.optional(v.string()) })),
    }),
  },
  rank: {
    method: "POST",
    path: "/rank",
    summary: "Where jobs would go, and why. Submits nothing, and needs no files",
    input: requests.rankRequest,
    reply: reply({ decisions: v.array(decisionSchema) }),
  },

  check: {
    method: "POST",
    path: "/check",
    summary: "How a description is read, and which files must come with it. Submits nothing, and asks no site",
    input: v.pick(requests.rankRequest, ["description", "array", "parameters"]),
    reply: reply({
      count: v.number(),
      jobs: v.pipe(v.array(jobSchema), v.description("The first three")),
      localInputs: v.array(v.string()),
    }),
  },

  upload: {
    method: "POST",
    path: "/uploads",
    summary: "Send a file that a submission will name",
    input: nothing,
    takesBytes: true,
    reply: reply({ id: v.string(), sizeBytes: v.number() }),
  },
  submit: {
    method: "POST",
    path: "/tasks",
    summary: "Broker and submit jobs. A job that no site takes gives a failed task, not an error",
    input: requests.submitRequest,
    reply: reply({ tasks, decisions: v.optional(v.array(decisionSchema)) }),
  },
  adopt: {
    method: "POST",
    path: "/tasks/adopt",
    summary: "Track jobs that another client sent to the service's sites",
    input: requests.adoptRequest,
    reply: reply({ tasks }),
  },
  sync: {
    method: "POST",
    path: "/tasks/sync",
    summary: "Find untracked jobs at the sites, and track them",
    input: requests.syncRequest,
    reply: reply({ tasks }),
  },

  list: { method: "GET", path: "/tasks", summary: "Tasks, newest first", input: requests.searchRequest, reply: page },
  search: {
    method: "POST",
    path: "/tasks/search",
    summary: "As GET /tasks, for more refs than a URL holds",
    input: requests.searchRequest,
    reply: page,
  },
  counts: {
    method: "GET",
    path: "/counts",
    summary: "How many tasks are in each state",
    input: nothing,
    reply: reply({ counts: v.record(v.string(), v.number()) }),
  },
  campaigns: {
    method: "GET",
    path: "/campaigns",
    summary: "Campaigns, newest first. One that is asked for by its name comes with its failures",
    input: requests.campaignsRequest,
    reply: reply({ campaigns: v.array(campaignSchema) }),
  },
  rerun: {
    method: "POST",
    path: "/campaigns/rerun",
    summary: "Run a campaign's failed tasks again, and bring it in line with a mended description, table or inputs",
    input: requests.rerunRequest,
    reply: reply({ changes: v.array(rerunChangeSchema), outdated: v.number() }),
  },
  forget: {
    method: "POST",
    path: "/campaigns/forget",
    summary: "Stop a campaign's tasks, and remove it from the sites, the spool and the tallies",
    input: v.strictObject({ campaign: v.string(), ...TERMS.forget }),
    reply: reply({
      total: v.number(),
      open: v.number(),
      unfetched: v.number(),
      left: v.array(v.object({ task: v.string(), failure: failureSchema })),
    }),
  },
  recipes: {
    method: "GET",
    path: "/campaigns/recipes",
    summary: "What each batch of a campaign was read from, for a client that works out a rerun from its own files",
    input: v.strictObject({ campaign: v.string() }),
    reply: reply({ recipes: v.record(v.string(), recipeSchema) }),
  },
  revise: {
    method: "POST",
    path: "/campaigns/revise",
    summary: "Carry out the rerun that such a client has worked out",
    input: requests.reviseRequest,
    reply: reply({ results: v.array(v.pick(rerunChangeSchema, ["id", "uri", "failure", "changedInputs"])) }),
  },
  progress: {
    method: "GET",
    path: "/progress",
    summary: "One campaign, and how far it had come at up to 130 times in its life",
    input: v.strictObject({ campaign: v.string() }),
    reply: reply({ campaign: campaignSchema, points: v.array(progressPointSchema) }),
  },
  summaries: {
    method: "GET",
    path: "/summaries",
    summary: "A few facts on each task, oldest first, also after it has been cleaned",
    input: requests.summariesRequest,
    reply: reply({ summaries: v.array(summarySchema), next: page.entries.next }),
  },
  summaryCounts: {
    method: "GET",
    path: "/summaries/counts",
    summary: "How many of the tasks that match are in each state, and how many of those have been cleaned",
    input: requests.filterRequest,
    reply: reply({ counts: countsSchema, cleaned: countsSchema }),
  },
  task: {
    method: "GET",
    path: "/tasks/{ref}",
    summary: "One task, with its attempts and its latest decision",
    input: v.strictObject({ ref, refresh: requests.searchRequest.entries.refresh }),
    reply: reply({ task: taskSchema }),
  },
  resolve: {
    method: "GET",
    path: "/resolve",
    summary: "Where the job that once had this URI is now",
    input: v.strictObject({ uri: ref }),
    reply: reply({ id: v.string(), state: taskSchema.entries.state, uri: v.optional(v.string()) }),
  },
  wait: {
    method: "POST",
    path: "/tasks/wait",
    summary: "Answer once the tasks have ended, watching them closely meanwhile",
    input: requests.waitRequest,
    reply: reply({ tasks }),
  },

  cancel: action("cancel", "Stop tasks", named),
  clean: action("clean", "Remove ended tasks from their sites, and forget them", requests.cleanRequest),
  resubmit: action("resubmit", "Stop tasks and broker them again", requests.resubmitRequest),
  resume: action("resume", "Continue failed jobs where they stopped", named),
  renew: action("renew", "Give jobs the present credential", named),
  pin: action("pin", "Keep tasks from being moved", named),
  unpin: action("unpin", "Let tasks be moved again", named),
  copied: {
    method: "POST",
    path: "/tasks/copied",
    summary:
      "Say that all the results of these tasks have been fetched, so that they stay finished when their sites delete them",
    input: named,
    reply: reply({}),
  },
  startBulk: {
    method: "POST",
    path: "/bulk",
    summary: "Act on all tasks that match now. Answers once the request is stored, and does the work afterwards",
    input: requests.bulkRequest,
    reply: reply({ bulk: bulkSchema }),
  },
  bulks: {
    method: "GET",
    path: "/bulk",
    summary: "The bulk actions that are under way or have just ended, oldest first",
    input: nothing,
    reply: reply({ bulks: v.array(bulkSchema) }),
  },

  files: {
    method: "GET",
    path: "/tasks/{ref}/files",
    summary: "The files in a task's directory",
    input: one,
    reply: reply({ files: v.array(v.object({ path: v.string(), sizeBytes: v.optional(v.number()) })) }),
  },
  file: {
    method: "GET",
    path: "/tasks/{ref}/file",
    summary: "One file of a task",
    input: v.strictObject({ ref, path: v.string(), ...TERMS.read }),
    reply: "application/octet-stream",
  },
  log: {
    method: "GET",
    path: "/tasks/{ref}/log",
    summary: "The site's log of a task's present job",
    input: v.strictObject({ ref, ...TERMS.log }),
    reply: "application/octet-stream",
  },
  archive: {
    method: "GET",
    path: "/archive",
    summary: "The files of the tasks that match, as one tar archive. Its MISSING.txt names what was not to be had",
    input: requests.filterRequest,
    reply: "application/octet-stream",
  },
  ticket: {
    method: "POST",
    path: "/tickets",
    summary: "A link to one download, for a browser. It needs no token, and works once, within a minute",
    input: requests.ticketRequest,
    reply: reply({ path: v.pipe(v.string(), v.description("Relative to the service's root")) }),
  },

  taskTypes: {
    method: "GET",
    path: "/task-types",
    summary: "The registry of task types, which all users share",
    input: nothing,
    reply: reply({ taskTypes: v.array(registeredTypeSchema) }),
  },
  addTaskType: {
    method: "POST",
    path: "/task-types",
    summary: "Add a task type, which has either `seconds` or `script`, or replace one's own",
    input: v.strictObject({ taskType: taskTypeSchema }),
    reply: reply({}),
  },
  removeTaskType: {
    method: "DELETE",
    path: "/task-types/{name}",
    summary: "Remove one's own task type",
    input: v.strictObject({ name: v.string() }),
    reply: reply({}),
  },

  events: {
    method: "GET",
    path: "/events",
    summary: "Server-sent events: `task`, `decision` and `warning`",
    input: nothing,
    reply: "text/event-stream",
  },
  metrics: {
    method: "GET",
    path: "/metrics",
    summary: "Prometheus metrics: a user's own, or the service's for a monitor or the operator",
    input: nothing,
    reply: "text/plain",
  },
} as const satisfies Record<string, Operation>;

export type OperationName = keyof typeof OPERATIONS;

/** As a client sends it. */
export type RequestOf<Name extends OperationName> = Frozen<v.InferInput<(typeof OPERATIONS)[Name]["input"]>>;

/** As a handler gets it. */
export type InputOf<Name extends OperationName> = v.InferOutput<(typeof OPERATIONS)[Name]["input"]>;

export type ReplyOf<Name extends OperationName> = (typeof OPERATIONS)[Name]["reply"] extends infer Reply extends
  v.GenericSchema
  ? Frozen<v.InferOutput<Reply>>
  : Response;

type Frozen<Value> = { readonly [Key in keyof Value]: Frozen<Value[Key]> };
