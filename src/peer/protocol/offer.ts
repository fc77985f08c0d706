import * as v from "valibot";
import { LIMIT_NAMES } from "../../model/target.ts";
import { brokerNameSchema } from "../settings.ts";

/** The most brokers that a job or an offer passes through. */
export const MAX_HOPS = 8;
export const MAX_OFFERS = 20_000;

const text = v.pipe(v.string(), v.maxLength(1000));
const amount = v.pipe(v.number(), v.finite(), v.minValue(0));
const maybeText = v.optional(text);
const maybeAmount = v.optional(amount);
const software = v.object({ name: text, version: maybeText, family: maybeText });

const nodeType = v.object({
  ...v.entriesFromList(["nodes", "cores", "memoryMb", "cpuMhz"], maybeAmount),
  ...v.entriesFromList(["architecture", "cpuModel"], maybeText),
  ...v.entriesFromList(["inbound", "outbound"], v.optional(v.boolean())),
  operatingSystem: v.optional(software),
  benchmarks: v.optional(v.record(text, amount)),
});

const load = v.entriesFromList(["totalSlots", "freeSlots", "runningJobs", "waitingJobs", "preparingJobs"], maybeAmount);
const listOf = <Item extends v.GenericSchema>(item: Item) => v.pipe(v.array(item), v.readonly());

/**
 * A target as it travels. What is left out holds only for the broker that found it: its address, its preferences,
 * and whose credentials the site accepts. Parsing a target with this schema therefore also strips those.
 */
export const offerSchema = v.object({
  site: v.pipe(text, v.nonEmpty()),
  queue: text,
  /** From the broker that makes the offer to the one that has the resource. */
  via: v.pipe(v.array(brokerNameSchema), v.minLength(1), v.maxLength(MAX_HOPS), v.readonly()),
  parts: v.optional(listOf(v.object({ id: text, ...load }))),
  publishedAt: amount,
  ...load,
  ...v.entriesFromList(["health", "servingState", "batchSystem"], maybeText),
  ...v.entriesFromList(["freeDiskMb", "totalDiskMb", "cacheMb", "gpus"], maybeAmount),
  containers: v.optional(v.boolean()),
  speed: v.optional(v.pipe(amount, v.gtValue(0))),
  downtime: v.optional(v.object({ start: maybeAmount, end: maybeAmount })),
  nodeTypes: listOf(nodeType),
  limits: v.object(v.entriesFromList(LIMIT_NAMES, maybeAmount)),
  runtimeEnvironments: listOf(software),
  middleware: v.optional(software),
  networks: v.optional(listOf(text)),
  utcOffsetHours: v.optional(v.pipe(v.number(), v.minValue(-24), v.maxValue(24))),
  figures: v.record(text, v.object({ value: v.pipe(v.number(), v.finite()), measuredAt: amount, source: text })),
});

export type Offer = v.InferOutput<typeof offerSchema>;

/** What a provider says of itself. */
export const descriptionSchema = v.object({
  policy: text,
  takesParallelJobs: v.boolean(),
  /** That it holds for all its consumers, and that have not ended. */
  jobCount: amount,
  /** From release to end, of recent jobs that finished. */
  meanTurnaroundSeconds: maybeAmount,
});

export type Description = v.InferOutput<typeof descriptionSchema>;

export function idOf({ site, queue }: Pick<Offer, "site" | "queue">): string {
  return `${site}/${queue}`;
}
