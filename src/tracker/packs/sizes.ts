import * as v from "valibot";
import { isDefined, sumOf } from "../../model/collections.ts";
import { type Job, requestedSecondsOf } from "../../model/job.ts";
import { HOUR, MINUTE } from "../../model/time.ts";

/** Shorter packs would spend much of their time being started. */
const SHORTEST_SECONDS = 20;
/** Longer ones would save nothing more, and keep their results waiting. */
const LONGEST_SECONDS = HOUR;
const FEWEST_OF_UNKNOWN_LENGTH = 4;
const MAX_PACK_SIZE = 1_000;
/** For unpacking inputs and gathering outputs. */
const MARGIN_SECONDS = 5 * MINUTE;

export interface PackingFacts {
  /** How many tasks are yet to be packed. */
  readonly remaining: number;
  /** How many packs can run side by side. */
  readonly width: number;
  /** How long one task takes, if that is known. */
  readonly taskSeconds?: number;
  /** The most that every matching queue allows. */
  readonly queueSeconds?: number;
}

/**
 * The size of the packs of one wave. A wave takes half of what remains, so the packs shrink as the work runs out, and
 * the last of them end at nearly the same time, however the sites' speeds differ.
 */
export function packSize({
  remaining,
  width,
  taskSeconds,
  queueSeconds = Number.POSITIVE_INFINITY,
}: PackingFacts): number {
  const half = Math.ceil(remaining / (2 * width));
  if (taskSeconds === undefined) return Math.min(MAX_PACK_SIZE, Math.max(FEWEST_OF_UNKNOWN_LENGTH, half));
  const fitting = (seconds: number): number => Math.floor(seconds / Math.max(taskSeconds, 0.1));
  const most = Math.min(MAX_PACK_SIZE, fitting(Math.min(LONGEST_SECONDS, queueSeconds / 2)));
  return Math.max(1, Math.min(most, Math.max(fitting(SHORTEST_SECONDS), half)));
}

/** The time to ask for. A pack that proves too slow for it stops between two tasks, so too little loses no work. */
export function packSeconds(jobs: readonly Job[], { taskSeconds, queueSeconds }: PackingFacts): number | undefined {
  const limits = jobs.map(requestedSecondsOf).filter(isDefined);
  const stated = limits.length === jobs.length ? sumOf(limits, Number) : undefined;
  const expected = taskSeconds === undefined ? undefined : Math.max(2 * jobs.length * taskSeconds, ...limits);
  const wanted = [stated, expected].filter(isDefined).map((seconds) => Math.ceil(seconds + MARGIN_SECONDS));
  const bounds = [...wanted, queueSeconds].filter(isDefined);
  return bounds.length > 0 ? Math.min(...bounds) : undefined;
}

const SIZES = `must be a whole number from 1 to ${MAX_PACK_SIZE}, if it is a number`;

export const packSchema = v.union(
  [v.boolean(), v.pipe(v.number(), v.integer(SIZES), v.minValue(1, SIZES), v.maxValue(MAX_PACK_SIZE, SIZES))],
  SIZES,
);
