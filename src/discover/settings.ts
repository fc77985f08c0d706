import * as v from "valibot";
import { durationSchema, MEGABYTE, sizeSchema } from "../io/text/quantities.ts";
import { DAY, HOUR, MINUTE } from "../model/time.ts";

const positiveDuration = v.pipe(durationSchema, v.gtValue(0));
const slots = v.pipe(v.number(), v.integer(), v.minValue(1));

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

const TIME_ZONE_FORMS = 'expected a name such as "Europe/Oslo", or a number of hours from -12 to 14';

const siteOverridesSchema = v.strictObject({
  speed: v.optional(v.pipe(v.number(), v.finite(), v.gtValue(0))),
  priority: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(99))),
  timeZone: v.optional(
    v.pipe(
      v.union([v.string(), v.number()], TIME_ZONE_FORMS),
      v.check((zone) => (typeof zone === "string" ? isTimeZone(zone) : zone >= -12 && zone <= 14), TIME_ZONE_FORMS),
    ),
  ),
  maxWallTime: v.optional(positiveDuration),
  maxCpuTime: v.optional(positiveDuration),
  /** Per core; in MB once read. */
  maxMemory: v.optional(
    v.pipe(
      sizeSchema,
      v.minValue(MEGABYTE, 'a bare number counts bytes; write it like "4 GB"'),
      v.transform((bytes) => bytes / MEGABYTE),
    ),
  ),
  maxSlotsPerJob: v.optional(slots),
  totalSlots: v.optional(slots),
  gpus: v.optional(v.pipe(v.number(), v.integer(), v.minValue(0))),
  gpuEnvironment: v.optional(
    v.strictObject({ name: v.pipe(v.string(), v.nonEmpty()), argument: v.optional(v.string()) }),
  ),
  allowedVos: v.optional(v.pipe(v.array(v.string()), v.nonEmpty())),
});

export type SiteOverrides = v.InferOutput<typeof siteOverridesSchema>;

export const discoverySettingsEntries = {
  discovery: v.optional(
    v.strictObject({
      deadline: v.optional(v.pipe(positiveDuration, v.maxValue(DAY))),
      cacheTime: v.optional(durationSchema, MINUTE),
      registryCacheTime: v.optional(durationSchema, HOUR),
    }),
    {},
  ),
  /** By lower-case `site` or `site/queue`. */
  sites: v.optional(
    v.pipe(
      v.record(v.string(), siteOverridesSchema),
      v.transform((sites) =>
        Object.fromEntries(Object.entries(sites).map(([name, site]) => [name.toLowerCase(), site])),
      ),
    ),
    {},
  ),
};

export type DiscoverySettings = v.InferOutput<v.StrictObjectSchema<typeof discoverySettingsEntries, undefined>>;
