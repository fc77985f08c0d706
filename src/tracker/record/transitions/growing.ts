import { formatAmounts } from "../../../model/usage.ts";
import { jobOf, lastAttempt, type TaskRecord, type Work } from "../record.ts";
import { runSecondsOf } from "../view.ts";
import { type Limits, limitsOf, withLimits } from "./mending.ts";

// Requests that grow, up to their job's ceilings.

export const GROWING = {
  time: { limit: "wallSeconds", ceiling: "maxWallSeconds" },
  memory: { limit: "memoryMb", ceiling: "maxMemoryMb" },
} as const;

export type Shortage = keyof typeof GROWING;

export function doubled(amount: number, ceiling = Number.POSITIVE_INFINITY): number {
  return Math.min(Math.ceil(2 * amount), ceiling);
}

/** The task with more of what its last run was killed for, if it may have more. */
export function grown(record: TaskRecord, shortage: Shortage): TaskRecord | undefined {
  const attempt = lastAttempt(record);
  const job = jobOf(record, attempt ?? {});
  const { limit, ceiling: name } = GROWING[shortage];
  const ceiling = job[name];
  if (!ceiling || !record.brokering || record.pack) return undefined;
  // A job that asked for nothing met its site's default. Only for time does what it used tell what that is.
  const had = limitsOf(job)[limit] || (shortage === "time" ? runSecondsOf(attempt?.status) : undefined);
  if (had && had >= ceiling) return undefined;
  const limits = { [limit]: doubled(had || ceiling, ceiling) };
  return { ...raisedTo(record, limits), reason: `${record.reason}; it runs again with ${formatAmounts(limits)}` };
}

/** Mended work that asks for more keeps that. */
export function raisedTo(record: TaskRecord, limits: Limits): TaskRecord {
  const raise = (work: Work): Work => {
    const own = limitsOf(work.job);
    const higher = (name: keyof Limits) => ((limits[name] ?? 0) > (own[name] ?? 0) ? limits[name] : undefined);
    return withLimits(work, { wallSeconds: higher("wallSeconds"), memoryMb: higher("memoryMb") });
  };
  return { ...record, ...raise(record), mended: record.mended && raise(record.mended) };
}
