import { sumOf } from "../../model/collections.ts";
import type { QueryOptions } from "../../model/sources.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { mean, type Sample } from "../forecast.ts";
import type { Combination } from "../settings.ts";

/** One figure of one site, as a monitor gives it. */
export interface Reading {
  readonly site: string;
  readonly figure: string;
  readonly value: number;
  readonly measuredAt: EpochSeconds;
}

export interface ReadContext extends QueryOptions {
  /** The folder of the settings file, which its relative paths start from. */
  readonly directory: string;
  readonly deadlineSeconds: number;
  /** Anything measured before this is too old to use. */
  readonly oldestUsable: EpochSeconds;
}

const COMBINE: Readonly<Record<Combination, (values: readonly number[]) => number>> = {
  mean,
  sum: (values) => sumOf(values, (value) => value),
  min: (values) => values.reduce((a, b) => Math.min(a, b)),
  max: (values) => values.reduce((a, b) => Math.max(a, b)),
};

/** One reading from the samples of a site's several hosts, as old as the oldest of them; none from no samples. */
export function combineSamples(
  samples: readonly Sample[],
  { site, figure, combine, scale }: { site: string; figure: string; combine: Combination; scale: number },
  oldestUsable: EpochSeconds,
): Reading[] {
  const counted = preferUsable(samples, ([at]) => at, oldestUsable);
  if (counted.length === 0) return [];
  const value = COMBINE[combine](counted.map(([, value]) => value)) * scale;
  return [{ site, figure, value, measuredAt: COMBINE.min(counted.map(([at]) => at)) }];
}

/** One silent host must not spoil its site's figure. Where all are too old they stay, to be reported as such. */
export function preferUsable<Item>(
  items: readonly Item[],
  timeOf: (item: Item) => EpochSeconds,
  oldestUsable: EpochSeconds,
): readonly Item[] {
  const usable = items.filter((item) => timeOf(item) >= oldestUsable);
  return usable.length > 0 ? usable : items;
}

/** A finite decimal number. `Number` alone would also take a blank for 0, and hexadecimal. */
export function decimalIn(text: string | undefined): number | undefined {
  if (text === undefined || !/^[-+]?[\d.][\d.e+-]*$/i.test(text)) return undefined;
  return Number.isFinite(Number(text)) ? Number(text) : undefined;
}

/** In the year 5138, so any larger time is in milliseconds. */
export const LATEST_EPOCH_SECONDS = 1e11;
