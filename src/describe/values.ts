import { codeOf } from "../io/text/characters.ts";
import { MEGABYTE, parseDuration, parseInstant, parseSize } from "../io/text/quantities.ts";
import { CHECKPOINT_SIGNALS, type Job } from "../model/job.ts";
import { type EpochSeconds, MINUTE } from "../model/time.ts";
import { invalid } from "./source.ts";

/** ARC keeps its numbers in 32 bits. */
export const MAX_AMOUNT = 2 ** 31 - 1;

export const MAX_PRIORITY = 100;

/** ARC's own value for a number that is not set. */
export const UNSET = -1;

function bounded(amount: number, text: string): number {
  if (amount > MAX_AMOUNT) throw invalid(`"${text}" is too large`);
  return amount;
}

/** 1.1 h is 3960.0000000000005 s in floating point, which must not become 3961. */
const roundedUp = (amount: number): number => Math.ceil(amount * (1 - 4 * Number.EPSILON));

function unambiguous(text: string): string {
  if (!/^[1-9]\d{0,2}\.\d{3}$/.test(text.trim())) return text;
  throw invalid(`the point in "${text}" could mark thousands`, "leave it out, or add a unit");
}

export function readSeconds(text: string, bareUnitSeconds = 1): number {
  return bounded(roundedUp(parseDuration(unambiguous(text), bareUnitSeconds)), text);
}

/** An instant, or a period from now in which a bare number is minutes. */
export function readDeadline(text: string, now: EpochSeconds): EpochSeconds {
  return /^(\d{4}[-/\d]{4}|[a-z]{3})/i.test(text.trim()) ? parseInstant(text) : now + readSeconds(text, MINUTE);
}

export function readMegabytes(text: string, bareUnitBytes: number): number {
  return bounded(roundedUp(parseSize(unambiguous(text), bareUnitBytes) / MEGABYTE), text);
}

export function readInteger(text: string, minimum = 0): number {
  if (!/^\+?\d+(\.0)?$/.test(text.trim())) throw invalid(`"${text}" is not a whole number`);
  if (Number(text) < minimum) throw invalid(`must be at least ${minimum}`);
  return bounded(Number(text), text);
}

export function unlessUnset<Value>(read: (text: string) => Value): (text: string) => Value | undefined {
  return (text) => (Number(text) === UNSET ? undefined : read(text));
}

export function readPriority(text: string): number {
  return Math.min(MAX_PRIORITY, readInteger(text));
}

export function readSignal(text: string): Job["checkpointSignal"] {
  const signal = CHECKPOINT_SIGNALS.find((name) => name === text.trim().toUpperCase().replace(/^SIG/, ""));
  if (signal) return signal;
  throw invalid(`"${text}" is not a signal that can be used`, `name one of ${CHECKPOINT_SIGNALS.join(", ")}`);
}

export function readFlag(text: string): boolean {
  if (/^(yes|true|on|1)$/i.test(text.trim())) return true;
  if (/^(no|false|off|0)$/i.test(text.trim())) return false;
  throw invalid(`"${text}" is neither yes nor no`);
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what XML 1.0 has no way to write.
const UNWRITABLE = /[\0-\x08\x0B\x0C\x0E-\x1F\uFFFE\uFFFF\p{Surrogate}]/u;

/** Jobs travel as XML, so text that XML cannot hold is refused. */
export function requireWritable(text: string): void {
  const character = UNWRITABLE.exec(text)?.[0];
  if (character === undefined) return;
  throw invalid(`${JSON.stringify(text.slice(0, 60))} holds the control character ${codeOf(character)}`);
}
