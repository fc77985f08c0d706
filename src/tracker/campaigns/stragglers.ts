import { type Stragglers, secondsSoFar, type TaskSummary } from "../../model/campaign.ts";
import type { EpochSeconds } from "../../model/time.ts";

const FEWEST_FINISHED = 3;
const USUAL_SHARE = 0.9;
const TIMES_AS_LONG = 3;
/** An end may take this long to be seen. */
const LEAST_EXCESS_SECONDS = 30;
const LISTED = 10;

export function stragglersAmong(
  running: readonly TaskSummary[],
  finished: readonly TaskSummary[],
  now: EpochSeconds,
): Stragglers | undefined {
  const times = finished.flatMap((task) => secondsSoFar(task, now) ?? []).sort((a, b) => a - b);
  const usualSeconds = times[Math.ceil(USUAL_SHARE * times.length) - 1];
  if (usualSeconds === undefined || times.length < FEWEST_FINISHED) return undefined;
  const ageOf = (task: TaskSummary): number => secondsSoFar(task, now) ?? 0;
  const bound = Math.max(TIMES_AS_LONG * usualSeconds, usualSeconds + LEAST_EXCESS_SECONDS);
  const late = running.filter((task) => ageOf(task) > bound).sort((a, b) => ageOf(b) - ageOf(a));
  return late.length > 0 ? { count: late.length, usualSeconds, examples: late.slice(0, LISTED) } : undefined;
}
