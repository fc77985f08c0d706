import * as v from "valibot";
import { readTomlFile } from "../../io/disk/toml.ts";
import { validate, versionSchema } from "../../io/text/validate.ts";

const VERSION = 1;
const MAX_BYTES = 4 * 2 ** 20;

const text = v.pipe(v.string(), v.nonEmpty("must not be empty"));
const count = v.pipe(v.number(), v.integer(), v.minValue(0));
const names = v.union([
  v.pipe(
    text,
    v.transform((name) => [name]),
  ),
  v.pipe(v.array(text), v.nonEmpty()),
]);

/** Changes the recorded queues of that name, or else adds one. */
const siteSchema = v.strictObject({
  totalSlots: v.optional(count),
  freeSlots: v.optional(count),
  runningJobs: v.optional(count),
  waitingJobs: v.optional(count),
  speed: v.optional(v.pipe(v.number(), v.finite(), v.gtValue(0))),
  priority: v.optional(count),
  figures: v.optional(v.record(v.string(), v.pipe(v.number(), v.finite())), {}),
});

const expectationSchema = v.pipe(
  v.strictObject({
    /** For each job. */
    first: v.optional(text),
    order: v.optional(names),
    rejected: v.optional(names),
    /** For the batch. */
    counts: v.optional(v.pipe(v.record(v.string(), count), v.minEntries(1))),
  }),
  v.minEntries(1, "needs first, order, rejected or counts"),
);

const caseSchema = v.strictObject({
  name: text,
  /** A recording or a folder of them, relative to this file. */
  grid: v.optional(text),
  sites: v.optional(v.record(v.string(), siteSchema), {}),
  /** The text of a job file. */
  job: v.optional(text, "&(executable=/bin/true)"),
  copies: v.optional(v.pipe(count, v.minValue(1), v.maxValue(10_000)), 1),
  parameters: v.optional(v.record(v.string(), v.union([v.number(), v.string(), v.boolean()])), {}),
  expect: expectationSchema,
});

const fileSchema = v.strictObject({
  version: versionSchema(VERSION),
  case: v.pipe(v.array(caseSchema, "write each as [[case]]"), v.nonEmpty(), v.maxLength(1000)),
});

export type PolicyCase = v.InferOutput<typeof caseSchema>;

export async function readCases(file: string): Promise<PolicyCase[]> {
  return validate(fileSchema, await readTomlFile(file, MAX_BYTES), file).case;
}
