import * as v from "valibot";
import { BrokerError, failureOf } from "../../model/errors.ts";
import { DAY, type EpochSeconds, HOUR, MINUTE } from "../../model/time.ts";

/** As ARC counts it. */
export const MEGABYTE = 1024 ** 2;

/** Longer than any real quantity, and short enough that no pattern below can be slow. */
const MAX_LENGTH = 100;

const WEEK = 7 * DAY;
const MONTH = 30 * DAY;
const YEAR = 365 * DAY;

/** From the largest to the smallest. */
const TIME_UNITS: readonly (readonly [spelling: RegExp, seconds: number])[] = [
  [/^(y|yrs?|years?)$/, YEAR],
  [/^(mo|months?)$/, MONTH],
  [/^(w|wks?|weeks?)$/, WEEK],
  [/^(d|days?)$/, DAY],
  [/^(h|hrs?|hours?)$/, HOUR],
  [/^(m|mins?|minutes?)$/, MINUTE],
  [/^(s|secs?|seconds?)$/, 1],
  [/^(ms|milliseconds?)$/, 0.001],
];

const DECIMAL = String.raw`(\d+(?:\.\d*)?|\.\d+)`;
const BARE_NUMBER = new RegExp(`^${DECIMAL}$`);
const WORDED_TERM = new RegExp(String.raw`${DECIMAL} ?([a-z]*)(?:\.?(?:,? and |, ?| )|\.$)?`, "gy");
const CLOCK = /^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]?\d):([0-5]?\d)$/;
const isoTerms = (letters: string): string => [...letters].map((letter) => `(?:${DECIMAL}${letter})?`).join("");
const ISO_PERIOD = new RegExp(`^p(?=t?\\d)${isoTerms("ymwd")}t?${isoTerms("hms")}$`);
const SIZE = new RegExp(`^${DECIMAL} ?(?:([kmgt])(?:i?b?|[a-z]{3}bytes?)|(b|bytes?))?$`);

/** Reads `90`, `1.5h`, `1 day, 2 hours`, `1h30`, `01:30:00`, `2-12:00:00` or `PT90M` as seconds. */
export function parseDuration(text: string, bareUnitSeconds = 1): number {
  const tidy = tidied(text);
  if (BARE_NUMBER.test(tidy)) return Number(tidy) * bareUnitSeconds;
  const seconds =
    weightedSum(CLOCK.exec(tidy), [DAY, HOUR, MINUTE, 1]) ??
    weightedSum(ISO_PERIOD.exec(tidy), [YEAR, MONTH, WEEK, DAY, HOUR, MINUTE, 1]) ??
    wordedDuration(tidy);
  if (seconds !== undefined) return seconds;
  if (/^\d+:\d+$/.test(tidy)) {
    throw unreadable(text, "could be hours and minutes or minutes and seconds", `"${tidy}:00" or "0:${tidy}"`);
  }
  throw unreadable(text, "is not a duration", '"90 min", "1.5 h" or "01:30:00"');
}

function weightedSum(match: RegExpExecArray | null, weights: readonly number[]): number | undefined {
  return match ? weights.reduce((sum, weight, index) => sum + weight * Number(match[index + 1] ?? 0), 0) : undefined;
}

function wordedDuration(text: string): number | undefined {
  const terms = [...text.matchAll(WORDED_TERM)];
  if (terms.length === 0 || terms.map(([term]) => term).join("") !== text) return undefined;
  let seconds = 0;
  let unit = -1;
  for (const [index, [, amount, word = ""]] of terms.entries()) {
    // As in ARC, the 30 of "1h30" is in the next smaller unit.
    const isImplied = word === "" && index > 0 && index === terms.length - 1;
    unit = isImplied ? unit + 1 : TIME_UNITS.findIndex(([spelling]) => spelling.test(word));
    const unitSeconds = TIME_UNITS[unit]?.[1];
    if (unitSeconds === undefined) return undefined;
    seconds += Number(amount) * unitSeconds;
  }
  return seconds;
}

/** Reads `512`, `2 GB`, `2G` or `1.5GiB` as bytes. Every prefix is a power of 1024. */
export function parseSize(text: string, bareUnitBytes = 1): number {
  const match = SIZE.exec(tidied(text));
  if (!match) throw unreadable(text, "is not a size", '"2000 MB" or "1.5 GB"');
  const [, amount, prefix, plainBytes] = match;
  if (prefix) return Number(amount) * 1024 ** ("kmgt".indexOf(prefix) + 1);
  return Number(amount) * (plainBytes ? 1 : bareUnitBytes);
}

const ISO_INSTANT =
  /^(\d{4})[-/]?(\d\d)[-/]?(\d\d)(?:[t ]?(\d\d):?(\d\d)(?::?(\d\d)(\.\d+)?)?)? ?(?:(z|utc|gmt)|([+-]\d\d):?(\d\d)?)?$/;
const ASCTIME_OR_RFC_1123 = /^[a-z]{3}( [a-z]{3} \d\d? [\d:]{8} \d{4}|, \d\d [a-z]{3} \d{4} [\d:]{8} gmt)$/;

/** Reads an ISO 8601, asctime or RFC 1123 date and time. One without a zone is in local time. */
export function parseInstant(text: string): EpochSeconds {
  const tidy = tidied(text);
  const milliseconds = ASCTIME_OR_RFC_1123.test(tidy) ? Date.parse(tidy) : isoMilliseconds(tidy);
  if (Number.isNaN(milliseconds)) throw unreadable(text, "is not a date and time", '"2030-01-31 18:00"');
  return milliseconds / 1000;
}

function isoMilliseconds(text: string): number {
  const [, year, month, day, hour = "00", minute = "00", second = "00", fraction = "", utc, hours, minutes = "00"] =
    ISO_INSTANT.exec(text) ?? [];
  const date = `${year}-${month}-${day}`;
  // Date.parse would turn 30 February into a day in March.
  if (new Date(date).getUTCDate() !== Number(day)) return Number.NaN;
  const offset = hours ? `${hours}:${minutes}` : "";
  return Date.parse(`${date}T${hour}:${minute}:${second}${fraction}${utc ? "Z" : offset}`);
}

function tidied(text: string): string {
  return text.length > MAX_LENGTH ? "" : text.trim().replace(/\s+/g, " ").toLowerCase();
}

function unreadable(text: string, problem: string, examples: string): BrokerError {
  return new BrokerError("invalid-input", `"${text.slice(0, MAX_LENGTH)}" ${problem}`, {
    suggestion: `write it like ${examples}`,
  });
}

function quantitySchema(parse: (text: string) => number): v.GenericSchema<number | string, number> {
  return v.pipe(
    v.union([v.number(), v.string()]),
    v.rawTransform(({ dataset, addIssue, NEVER }) => {
      try {
        return parse(String(dataset.value));
      } catch (error) {
        addIssue({ message: failureOf(error).message });
        return NEVER;
      }
    }),
  );
}

/** Seconds, from a number of seconds or from text such as `"5 min"`. */
export const durationSchema = quantitySchema(parseDuration);

/** Bytes, from a number of bytes or from text such as `"2 GB"`. */
export const sizeSchema = quantitySchema(parseSize);
