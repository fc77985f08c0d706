import * as v from "valibot";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError, type ErrorCode } from "../../model/errors.ts";
import { JOB_STATES, RUN_CAUSES } from "../../model/status.ts";
import { MAX_JOBS_PER_CREATE } from "../../sites/site.ts";
import { brokerNameSchema, DETAILS, MAX_ROUNDS, periodSchema, ROLES } from "../settings.ts";
import { AUTHENTICATIONS } from "./negotiation.ts";
import { descriptionSchema, MAX_OFFERS, offerSchema } from "./offer.ts";

export const PROTOCOL_VERSION = 1;
export const MAX_MESSAGE_BYTES = 64 * MEGABYTE;
export const MAX_IDS_PER_MESSAGE = 1000;
/** The HTTP status that tells the sender to open the connection again. */
export const NOT_CONNECTED = 428;

const amount = v.pipe(v.number(), v.finite(), v.minValue(0));
const text = v.pipe(v.string(), v.maxLength(10_000));
const upTo = <Item extends v.GenericSchema>(most: number, item: Item) => v.pipe(v.array(item), v.maxLength(most));

/** The consumer's marker of the attempt, which makes every message about the job safe to repeat. */
const jobIdSchema = v.pipe(v.string(), v.regex(/^[a-z\d-]{1,100}$/i, "is not the ID of a job"));
const ids = upTo(MAX_IDS_PER_MESSAGE, jobIdSchema);
/** Stands for one of the consumer's users, without naming them. */
const account = v.pipe(v.string(), v.maxLength(100));

const limits = v.object({ jobs: amount, inputBytes: amount, wallSeconds: amount });
const terms = v.object({
  role: v.picklist(ROLES),
  heartbeatSeconds: periodSchema,
  authentication: v.picklist(AUTHENTICATIONS),
  gives: limits,
  gets: limits,
});

const PASSED_CODES: readonly ErrorCode[] = [
  "invalid-input",
  "limit-exceeded",
  "not-found",
  "conflict",
  "credentials",
  "unsupported",
  "unreachable",
  "refused",
];

/** Any other failure is the sender's own trouble, which may pass. */
export const failureSchema = v.object({
  code: v.fallback(v.picklist(PASSED_CODES), "unreachable"),
  message: v.string(),
});

const status = v.object({
  state: v.fallback(v.picklist(JOB_STATES), "Other"),
  rawState: text,
  blame: v.optional(v.picklist(["job", "site"])),
  cause: v.optional(v.picklist(RUN_CAUSES)),
  neverStarted: v.optional(v.boolean()),
  errors: v.optional(v.pipe(v.array(v.string()), v.readonly())),
  ...v.entriesFromList(["name", "queue", "stdin", "stdout", "stderr"], v.optional(v.string())),
  ...v.entriesFromList(
    ["exitCode", "waitingPosition", "cores", "submittedAt", "startedAt", "endedAt", "resultsExpireAt"],
    v.optional(v.number()),
  ),
  ...v.entriesFromList(["usedWallSeconds", "usedCpuSeconds", "usedMemoryMb"], v.optional(v.number())),
});

const resourceData = {
  detail: v.picklist(DETAILS),
  /** Names the list as it is after this message. */
  edition: text,
  /** The edition that an increment changes. A full copy has none. */
  base: v.optional(text),
  offers: upTo(MAX_OFFERS, offerSchema),
  removed: upTo(MAX_OFFERS, text),
  description: descriptionSchema,
};

const newJob = v.object({
  id: jobIdSchema,
  jsdl: v.string(),
  /** The ID of the offer that the consumer chose. Without it, the provider chooses among all. */
  target: v.optional(text),
  /** The brokers that the job has been through, ending with the sender. */
  path: upTo(100, brokerNameSchema),
});

const message = <const Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), ...entries });

const rounds = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(MAX_ROUNDS));

/** Unknown fields are ignored, so that one version can gain optional ones. */
const messageSchema = v.variant("type", [
  message("openConn", { terms, round: rounds, rounds }),
  message("notifyConn", { event: v.picklist(["close", "refusal", "error"]), reason: text }),
  message("heartbeat", {}),
  message("requestResourceData", {
    detail: v.picklist(DETAILS),
    have: v.optional(text),
    pushSeconds: v.optional(periodSchema),
  }),
  message("sendResourceData", resourceData),
  v.variant("phase", [
    message("submitJob", { phase: v.literal("create"), account, jobs: upTo(MAX_JOBS_PER_CREATE, newJob) }),
    message("submitJob", {
      phase: v.literal("release"),
      id: jobIdSchema,
      /** Inputs that the provider may have been sent for another job. */
      shared: v.optional(v.array(v.object({ position: amount, digest: v.pipe(v.string(), v.regex(/^[\da-f]{64}$/)) }))),
    }),
    message("submitJob", { phase: v.literal("resume"), ids }),
  ]),
  v.variant("about", [
    message("queryJob", { about: v.literal("list"), account }),
    message("queryJob", { about: v.literal("status"), ids }),
    message("queryJob", { about: v.picklist(["progress", "files"]), id: jobIdSchema }),
  ]),
  message("notifyJob", {
    jobs: upTo(MAX_IDS_PER_MESSAGE, v.object({ id: jobIdSchema, account, state: status.entries.state })),
  }),
  message("cancelJob", { ids, remove: v.optional(v.boolean()) }),
]);

export const REPLIES = {
  done: v.object({}),
  openConn: v.variant("verdict", [
    v.object({ verdict: v.literal("accept"), connection: v.pipe(v.string(), v.regex(/^[\w-]{1,100}$/)) }),
    v.object({ verdict: v.literal("counter"), terms }),
    v.object({ verdict: v.literal("refuse"), reason: text }),
  ]),
  requestResourceData: message("sendResourceData", resourceData),
  sendResourceData: v.object({ needsFullCopy: v.boolean() }),
  /** Of any message about many jobs: those for which it failed. */
  failures: v.object({ failures: v.array(v.object({ id: jobIdSchema, ...failureSchema.entries })) }),
  /** The positions, among the job's inputs, of those yet to be uploaded. With none, the job is released. */
  release: v.object({ missing: v.array(amount) }),
  list: v.object({ ids: v.array(jobIdSchema) }),
  status: v.object({ jobs: v.array(v.object({ id: jobIdSchema, status })) }),
  progress: v.object({
    progress: v.fallback(v.picklist(["not-started", "started", "finished", "ended", "unknown"]), "unknown"),
  }),
  files: v.object({ files: v.array(v.object({ path: text, sizeBytes: v.optional(amount) })) }),
};

export type Message = v.InferOutput<typeof messageSchema>;
export type MessageOf<Type extends Message["type"]> = Extract<Message, { type: Type }>;
export type Reply<Name extends keyof typeof REPLIES> = v.InferOutput<(typeof REPLIES)[Name]>;
export type NewJob = v.InferOutput<typeof newJob>;
export type ResourceData = MessageOf<"sendResourceData">;

export function readMessage(document: unknown): Message {
  const { version } = validate(v.object({ version: v.number() }), document);
  if (version === PROTOCOL_VERSION) return validate(messageSchema, document);
  throw new BrokerError(
    "unsupported",
    `this broker speaks version ${PROTOCOL_VERSION} of the protocol, not ${version}`,
  );
}
