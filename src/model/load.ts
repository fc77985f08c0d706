import { sumOf } from "./collections.ts";
import type { Load, Target } from "./target.ts";

export function loadOf({ totalSlots, freeSlots, runningJobs, waitingJobs, preparingJobs }: Load): Load {
  return { totalSlots, freeSlots, runningJobs, waitingJobs, preparingJobs };
}

/** Adds up what is known. Matching takes `totalSlots` as a limit, so that one is unknown if any part's is. */
export function totalLoadOf(parts: readonly Load[]): Load {
  const total = (name: keyof Load): number | undefined =>
    parts.some((part) => part[name] !== undefined) ? sumOf(parts, (part) => part[name] ?? 0) : undefined;
  return {
    totalSlots: parts.every(({ totalSlots }) => totalSlots !== undefined) ? total("totalSlots") : undefined,
    freeSlots: total("freeSlots"),
    runningJobs: total("runningJobs"),
    waitingJobs: total("waitingJobs"),
    preparingJobs: total("preparingJobs"),
  };
}

/** How many brokers lie between us and the queue. */
export function hopsTo({ via }: Pick<Target, "via">): number {
  return via?.length ?? 0;
}
