import * as v from "valibot";
import { isDefined, maxOf, sumOf } from "../../model/collections.ts";
import { type Job, requestedSecondsOf } from "../../model/job.ts";
import { HOUR, MINUTE } from "../../model/time.ts";
import { MAX_PACK_CORES } from "./widths.ts";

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
  /** How many tasks each runs at once. By default one. */
  readonly lanes?: number;
  /** The speed of the slowest of them, over their mean. By default 1. */
  readonly slowestPace?: number;
  /** Those packs take all of the only queue, so no later wave could share the work out any better. */
  readonly isAll?: boolean;
  /** How long one task takes, if that is known. */
  readonly taskSeconds?: number;
  /** The most that every matching queue allows. */
  readonly queueSeconds?: number;
}

/**
 * The size of the packs of one wave. A wave takes half of what remains, so the packs shrink as the work runs out, and
 * the last of them end at nearly the same time. It takes less where a slow site's pack would outlast all the rest.
 */
export function packSize(facts: PackingFacts): number {
  const { remaining, width, lanes = 1 } = facts;
  const size = Math.min(MAX_PACK_SIZE, lanes * tasksPerLane(facts));
  // Lanes that one wide pack leaves idle are lost to the others.
  return lanes > 1 ? Math.min(size, Math.max(lanes, Math.ceil(remaining / width))) : size;
}

function tasksPerLane({
  remaining,
  width,
  lanes = 1,
  slowestPace = 1,
  isAll,
  taskSeconds,
  queueSeconds = Number.POSITIVE_INFINITY,
}: PackingFacts): number {
  const share = Math.ceil((remaining * (isAll ? 1 : Math.min(0.5, slowestPace))) / (width * lanes));
  if (taskSeconds === undefined) return Math.max(FEWEST_OF_UNKNOWN_LENGTH, share);
  const fitting = (seconds: number): number => Math.floor(seconds / Math.max(taskSeconds, 0.1));
  const most = fitting(Math.min(LONGEST_SECONDS, queueSeconds / 2));
  return Math.max(1, Math.min(most, Math.max(fitting(SHORTEST_SECONDS), share)));
}

/** The time to ask for. A pack that proves too slow for it stops between two tasks, so too little loses no work. */
export function packSeconds(
  jobs: readonly Job[],
  { lanes = 1, taskSeconds, queueSeconds }: PackingFacts,
): number | undefined {
  const limits = jobs.map(requestedSecondsOf).filter(isDefined);
  // The longest task may be the last to begin.
  const stated =
    limits.length === jobs.length ? (sumOf(limits, Number) + (lanes - 1) * maxOf(limits, Number)) / lanes : undefined;
  const expected =
    taskSeconds === undefined ? undefined : Math.max(2 * Math.ceil(jobs.length / lanes) * taskSeconds, ...limits);
  const wanted = [stated, expected].filter(isDefined).map((seconds) => Math.ceil(seconds + MARGIN_SECONDS));
  const bounds = [...wanted, queueSeconds].filter(isDefined);
  return bounds.length > 0 ? Math.min(...bounds) : undefined;
}

const WIDTHS = `must be a whole number from 1 to ${MAX_PACK_CORES}`;

export const packCoresSchema = v.pipe(
  v.number(),
  v.integer(WIDTHS),
  v.minValue(1, WIDTHS),
  v.maxValue(MAX_PACK_CORES, WIDTHS),
);

const SIZES = `must be a whole number from 1 to ${MAX_PACK_SIZE}, if it is a number`;

export const packSchema = v.union(
  [v.boolean(), v.pipe(v.number(), v.integer(SIZES), v.minValue(1, SIZES), v.maxValue(MAX_PACK_SIZE, SIZES))],
  SIZES,
);
