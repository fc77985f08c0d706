import * as v from "valibot";
import { durationSchema, sizeSchema } from "../../io/text/quantities.ts";
import { versionSchema } from "../../io/text/validate.ts";
import { DAY } from "../../model/time.ts";
import { BLACK_HOLES, MAX_JOBS } from "./scenario.ts";

export const MAX_SITES = 10_000;
const MAX_CORES = 10_000_000;
const MAX_POSITION = 1e12;
const MAX_FRONT_ENDS = 16;
const MAX_INPUT_BYTES = 1024 ** 4;
const MAX_BROKERS = 32;
const MAX_SECONDS = 3650 * DAY;

const between = (min: number, max: number) => {
  const message = ({ received }: v.BaseIssue<unknown>): string =>
    `must be a number from ${min} to ${max}, not ${received}`;
  return v.pipe(v.number(message), v.minValue(min, message), v.maxValue(max, message));
};
const whole = (min: number, max: number) => v.pipe(between(min, max), v.integer("must be a whole number"));
const seconds = (min: number) => v.pipe(durationSchema, whole(min, MAX_SECONDS));
const text = v.pipe(v.string(), v.trim(), v.nonEmpty("must not be empty"));
const utcOffset = between(-12, 14);

const site = v.strictObject({
  name: text,
  cores: whole(1, MAX_CORES),
  speed: v.pipe(
    v.number(),
    v.minValue(10, "is in per cent, so it must be at least 10; write 100 for the speed of the log's own machine"),
    v.maxValue(100_000),
  ),
  region: v.optional(v.union([text, utcOffset], "must be a region's name or its hours from UTC")),
  busy: v.optional(
    v.strictObject({ ourCores: whole(1, MAX_CORES), backlog: whole(0, MAX_CORES), jobLength: seconds(1) }),
  ),
  blackHole: v.optional(v.picklist(BLACK_HOLES, `must be "${BLACK_HOLES.join('" or "')}"`)),
  linkMbps: v.optional(between(0.1, 1_000_000)),
  frontEnds: v.optional(whole(1, MAX_FRONT_ENDS)),
  hidesStarts: v.optional(v.boolean()),
});

const siteList = v.pipe(v.array(site), v.nonEmpty("must list a site"), v.maxLength(MAX_SITES));
const siteFile = v.strictObject({ machines: v.optional(text), recording: v.optional(text) });

const outageList = v.array(v.strictObject({ site: text, start: seconds(0), length: seconds(1) }));
const randomOutages = v.strictObject({ every: seconds(3600), length: seconds(1) });

const absence = v.pipe(
  v.strictObject({ start: seconds(0), length: seconds(1), every: v.optional(seconds(1), DAY) }),
  v.check(({ length, every }) => length < every, '"length" must be less than "every", or the client never comes back'),
);

/** Unlike a union, this reports what is wrong inside the form that the user chose. */
function listOr<List extends v.GenericSchema, Other extends v.GenericSchema>(list: List, other: Other) {
  return v.lazy((input) => (Array.isArray(input) ? list : other));
}

/** Bimal and Raju's five regions, with the hours from UTC of India, Mexico, the eastern USA, China and Nepal. */
const DEFAULT_REGIONS = { IND: 5.5, MEX: -6, USA: -5, CHN: 8, NEP: 5.75 };

export const scenarioSchema = v.strictObject({
  version: versionSchema(1),
  description: v.optional(v.string()),

  trace: v.optional(text),
  records: v.optional(
    v.pipe(
      v.strictTuple([whole(1, MAX_POSITION), whole(1, MAX_POSITION)], "must be [FROM, TO]"),
      v.check(([from, to]) => from <= to, "FROM must not be greater than TO"),
    ),
  ),
  queueLimits: v.optional(v.record(v.pipe(v.string(), v.digits("must be a queue's number")), seconds(1)), {}),
  defaultRequest: v.optional(seconds(1), DAY),
  ourUsers: v.optional(v.strictObject({ modulo: whole(1, 1_000_000), remainder: v.optional(whole(0, 1_000_000), 0) })),
  generate: v.optional(
    v.strictObject({
      jobs: whole(1, MAX_JOBS),
      users: v.optional(whole(1, 100_000), 20),
      load: v.optional(between(0.01, 10), 0.7),
    }),
  ),

  sites: listOr(siteList, siteFile),
  refresh: seconds(1),
  regions: v.optional(v.record(text, utcOffset), DEFAULT_REGIONS),
  home: v.optional(v.union([text, utcOffset])),

  backfilling: v.optional(v.boolean(), false),
  fairShare: v.optional(v.boolean(), false),
  usageHalfLife: v.optional(seconds(60), 7 * DAY),
  oneAccount: v.optional(v.boolean(), false),
  killAtLimit: v.optional(v.boolean(), false),
  inputSize: v.optional(v.pipe(sizeSchema, between(0, MAX_INPUT_BYTES)), 0),
  submitDelay: v.optional(seconds(0), 0),
  cancelDelay: v.optional(seconds(0), 0),
  showDelay: v.optional(seconds(0), 0),
  away: v.optional(absence),
  shareChange: v.optional(v.strictObject({ every: seconds(3600), factor: between(1, 1000) })),
  localLoad: v.optional(between(0, 1), 0),
  outages: v.optional(listOr(outageList, randomOutages), []),
  brokers: v.optional(whole(1, MAX_BROKERS), 1),
});

export type ScenarioFile = v.InferOutput<typeof scenarioSchema>;
export type ScenarioInput = v.InferInput<typeof scenarioSchema>;
