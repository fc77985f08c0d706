import * as v from "valibot";
import { durationSchema, MEGABYTE, sizeSchema } from "../../io/text/quantities.ts";
import { DAY, HOUR, MINUTE } from "../../model/time.ts";

/** Longer ones would overflow a timer. */
const period = v.pipe(durationSchema, v.gtValue(0), v.maxValue(DAY));
const count = (least: number) => v.pipe(v.number(), v.integer(), v.minValue(least));
const megabitsPerSecond = v.pipe(v.number(), v.gtValue(0));

const tracking = v.strictObject({
  /** A path or a `postgres://` URL. */
  store: v.optional(v.string()),
  spool: v.optional(v.string()),
  snapshotLimit: v.optional(sizeSchema, 16 * MEGABYTE),
  saveLimit: v.optional(sizeSchema, 2048 * MEGABYTE),
  interval: v.optional(period, 30),
  waitInterval: v.optional(period, 2),
  lease: v.optional(period, MINUTE),
  maxMoves: v.optional(count(0), 3),
  maxRetries: v.optional(count(0), 2),
  retryPause: v.optional(durationSchema, 30),
  doubtfulAfter: v.optional(durationSchema, 30 * MINUTE),
  stuckAfter: v.optional(durationSchema, HOUR),
  giveUpAfter: v.optional(durationSchema, DAY),
  proxyWarning: v.optional(durationSchema, 2 * HOUR),
  pollsPerRound: v.optional(count(1), 4_000),
  transfersPerSite: v.optional(count(1), 8),
});

const link = v.pipe(
  v.strictObject({
    sites: v.pipe(v.array(v.string()), v.minLength(1)),
    capacityMbps: megabitsPerSecond,
    shareMbps: megabitsPerSecond,
  }),
  v.check(({ capacityMbps, shareMbps }) => shareMbps <= capacityMbps, "shareMbps is more than capacityMbps"),
);

/** The tracker's tables in the settings file. Durations come out in seconds and sizes in bytes. */
export const trackerSettingsEntries = {
  tracking: v.optional(tracking, {}),
  links: v.optional(v.record(v.string(), link), {}),
};

export type TrackerSettings = v.InferOutput<v.ObjectSchema<typeof trackerSettingsEntries, undefined>>;
