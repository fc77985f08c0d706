import { withoutUndefined } from "../model/collections.ts";
import type { Target } from "../model/target.ts";
import { type EpochSeconds, HOUR } from "../model/time.ts";
import { amend } from "./amend.ts";
import type { DiscoverySettings, SiteOverrides } from "./settings.ts";

const zoneOffsets = new WeakMap<SiteOverrides, { quarterHour: number; hours: number }>();

/** Lays `[sites."HOST"]`, and then `[sites."HOST/QUEUE"]`, over what a site publishes. */
export function applyOverrides(target: Target, sites: DiscoverySettings["sites"], now: EpochSeconds): Target {
  return [target.site, target.id].reduce((current, name) => {
    const overrides = Object.hasOwn(sites, name.toLowerCase()) && sites[name.toLowerCase()];
    return overrides ? withOverrides(current, overrides, now) : current;
  }, target);
}

function withOverrides(target: Target, overrides: SiteOverrides, now: EpochSeconds): Target {
  const utcOffsetHours = utcOffsetOf(overrides, now);
  const { speed, priority, totalSlots, allowedVos, gpus, gpuEnvironment } = overrides;
  const freeSlots = totalSlots && target.freeSlots && Math.min(target.freeSlots, totalSlots);
  const fields = withoutUndefined({
    speed,
    priority,
    totalSlots,
    freeSlots,
    allowedVos,
    utcOffsetHours,
    gpus,
    gpuEnvironment,
  });
  const limits = withoutUndefined({
    maxWallSeconds: overrides.maxWallTime,
    maxCpuSeconds: overrides.maxCpuTime,
    maxMemoryMb: overrides.maxMemory,
    maxSlotsPerJob: overrides.maxSlotsPerJob,
  });
  const notes = [...(target.notes ?? []), ...changes(target, fields), ...changes(target.limits, limits)];
  return amend(target, { ...fields, limits: { ...target.limits, ...limits }, ...(notes.length > 0 && { notes }) });
}

function changes(published: object, replacements: object): string[] {
  const before: Readonly<Record<string, unknown>> = { ...published };
  return Object.entries(replacements)
    .filter(([name, value]) => before[name] !== undefined && String(before[name]) !== String(value))
    .map(([name, value]) => `the settings change ${name} from ${before[name]} to ${value}`);
}

/** Summer time moves a zone, always on a quarter of an hour; and `Intl` is too slow to ask on every call. */
function utcOffsetOf(overrides: SiteOverrides, now: EpochSeconds): number | undefined {
  const { timeZone } = overrides;
  if (typeof timeZone !== "string") return timeZone;
  const quarterHour = Math.floor(now / (HOUR / 4));
  const known = zoneOffsets.get(overrides);
  if (known?.quarterHour === quarterHour) return known.hours;
  const text = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(now * 1000);
  const [, sign = "+", wholeHours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(text) ?? [];
  const hours = (sign === "-" ? -1 : 1) * (Number(wholeHours) + Number(minutes) / 60);
  zoneOffsets.set(overrides, { quarterHour, hours });
  return hours;
}
