import { median, sumOf } from "../model/collections.ts";
import type { EpochSeconds } from "../model/time.ts";

export type Sample = readonly [at: EpochSeconds, value: number];

export interface Forecast {
  readonly value: number;
  /** The time of the newest sample. */
  readonly measuredAt: EpochSeconds;
  readonly predictor: string;
}

/** Older samples say little about the next one. */
export const SAMPLES_CONSIDERED = 60;

type Predictor = (past: readonly number[]) => number;

/** A tie goes to the earliest, so a series too short to judge by yields its last value. */
const PREDICTORS: Readonly<Record<string, Predictor>> = {
  "last value": (past) => mean(past.slice(-1)),
  "median of 3": (past) => median(past.slice(-3)),
  "median of 9": (past) => median(past.slice(-9)),
  "mean of 5": (past) => mean(past.slice(-5)),
  "mean of 20": (past) => mean(past.slice(-20)),
  "fast smoothing": (past) => smooth(past, 0.5),
  "slow smoothing": (past) => smooth(past, 0.15),
};

/** How much an error counts beside the one after it, so that the choice follows a link whose habits change. */
const ERROR_DECAY = 0.9;

/** The next value of a series, by the predictor that would have erred least on the series so far. */
export function forecast(samples: readonly Sample[]): Forecast | undefined {
  const recent = samples.toSorted(([a], [b]) => a - b).slice(-SAMPLES_CONSIDERED);
  const newest = recent.at(-1);
  if (!newest) return undefined;
  const values = recent.map(([, value]) => value);
  const { name, predict } = Object.entries(PREDICTORS)
    .map(([name, predict]) => ({ name, predict, error: pastError(predict, values) }))
    .reduce((best, next) => (next.error < best.error ? next : best));
  return { value: predict(values), measuredAt: newest[0], predictor: name };
}

function pastError(predict: Predictor, values: readonly number[]): number {
  return values
    .slice(1)
    .reduce((error, actual, i) => error * ERROR_DECAY + Math.abs(predict(values.slice(0, i + 1)) - actual), 0);
}

export function mean(values: readonly number[]): number {
  return sumOf(values, (value) => value) / values.length;
}

function smooth(values: readonly number[], gain: number): number {
  return values.reduce((level, value) => level + gain * (value - level));
}
