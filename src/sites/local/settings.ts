import * as v from "valibot";

export const LocalSiteName = v.pipe(
  v.string(),
  v.regex(/^[a-z0-9][\w.-]{0,62}$/i, "a local site's name is up to 63 letters, digits, dots, hyphens and underscores"),
);

const SLOTS = "expected a whole number from 1 to 100000";
const SPEED = "expected a number above 0";

export const LocalSiteSettings = v.strictObject({
  /** The machine's number of cores, unless given. */
  slots: v.optional(v.pipe(v.number(SLOTS), v.integer(SLOTS), v.minValue(1, SLOTS), v.maxValue(100_000, SLOTS))),
  speed: v.optional(v.pipe(v.number(SPEED), v.finite(SPEED), v.gtValue(0, SPEED))),
  /** Used when a command names no site. */
  default: v.optional(v.boolean()),
});

export type LocalSiteSettings = v.InferOutput<typeof LocalSiteSettings>;

export const localSettingsEntries = {
  local: v.optional(v.record(LocalSiteName, LocalSiteSettings), {}),
};
