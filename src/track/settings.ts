import * as v from "valibot";
import { DAY, HOUR, MINUTE } from "../model/time.ts";

const seconds = v.pipe(v.number(), v.minValue(0));
const bytes = v.pipe(v.number(), v.minValue(0));
const count = (least: number) => v.pipe(v.number(), v.integer(), v.minValue(least));
const megabitsPerSecond = v.pipe(v.number(), v.gtValue(0));

const tracking = v.strictObject({
  /** A path or a `postgres://` URL. */
  store: v.optional(v.string()),
  spool: v.optional(v.string()),
  snapshotLimit: v.optional(bytes, 16 * 1024 ** 2),
  interval: v.optional(seconds, 30),
  waitInterval: v.optional(seconds, 2),
  lease: v.optional(seconds, MINUTE),
  cronInterval: v.optional(seconds, 15 * MINUTE),
  maxMoves: v.optional(count(0), 3),
  maxRetries: v.optional(count(0), 2),
  retryPause: v.optional(seconds, 30),
  doubtfulAfter: v.optional(seconds, 30 * MINUTE),
  stuckAfter: v.optional(seconds, HOUR),
  giveUpAfter: v.optional(seconds, DAY),
  proxyWarning: v.optional(seconds, 2 * HOUR),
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
