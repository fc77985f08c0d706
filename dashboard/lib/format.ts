import type { TaskSummary } from "../../src/model/campaign.ts";
import type { SourceLocation } from "../../src/model/errors.ts";
import { DAY, HOUR, MINUTE } from "../../src/model/time.ts";
import { now } from "./service.ts";

const TIME_UNITS = [
  ["d", DAY],
  ["h", HOUR],
  ["min", MINUTE],
] as const;

// Small scores differ only in their decimals, and large counts must stay exact.
const numbers = new Intl.NumberFormat("en", {
  maximumFractionDigits: 0,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
  signDisplay: "negative",
});

const EXIT_MEANINGS = new Map([
  [126, "a command could not be run, perhaps for lack of permission"],
  [127, "a command or library was not found"],
]);
const SIGNAL_MEANINGS = new Map([
  [4, "it used an instruction that the processor lacks (SIGILL)"],
  [6, "it aborted itself (SIGABRT)"],
  [7, "it crashed with a bus error (SIGBUS)"],
  [8, "it crashed with an arithmetic error (SIGFPE)"],
  [9, "it was killed, often for using too much memory (SIGKILL)"],
  [11, "it crashed with a segmentation fault (SIGSEGV)"],
  [15, "it was told to stop, often at its time limit (SIGTERM)"],
  [24, "it used up its CPU time (SIGXCPU)"],
]);

export function formatNumber(number?: number): string {
  return number !== undefined && Number.isFinite(number) ? numbers.format(number).replace("-", "−") : "–";
}

export function formatAmount(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** In the largest unit in which it rounds to at least two. */
export function formatRoughly(seconds: number): string {
  const [unit, length] = TIME_UNITS.find(([, length]) => seconds >= 1.5 * length) ?? ["s", 1];
  return `${Math.max(0, Math.round(seconds / length))} ${unit}`;
}

/** The time of day, with the date unless that is today's. */
export function formatClock(at: number, withSeconds = false): string {
  const date = new Date(at * 1000);
  const isToday = date.toDateString() === new Date(now() * 1000).toDateString();
  const time = date.toLocaleTimeString("en-GB", { timeStyle: withSeconds ? "medium" : "short" });
  return isToday ? time : `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short" })} ${time}`;
}

export function placeOf({ site, queue }: { site: string; queue?: string }): string {
  return queue ? `${site}/${queue}` : site;
}

/** The service's messages are clauses. One that begins with a name, such as a site's, keeps that as it is. */
export function sentence(clause: string): string {
  const text = clause.replace(/^[a-z](?=[a-z']*(?:[ ,:]|$))/, (letter) => letter.toUpperCase());
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

export function describeError({ message, location }: { message: string; location?: SourceLocation }): string {
  if (!location?.line) return sentence(message);
  return `Line ${location.line}${location.file === "parameters" ? " of the table" : ""}: ${message}`;
}

/** Adds what the exit code means, where it is one that shells and batch systems give a meaning. */
export function explainCause(cause: string, code = Number(/^exit code (\d+)$/.exec(cause)?.[1])): string {
  // A shell adds 128 to a signal's number, and ARC 256.
  const meaning = EXIT_MEANINGS.get(code) ?? SIGNAL_MEANINGS.get(code - 128) ?? SIGNAL_MEANINGS.get(code - 256);
  return meaning ? `${cause}: ${meaning}` : cause;
}

export function nameOf({ name, row }: TaskSummary): string {
  return name || `Row ${row}`;
}

export function parametersOf({ parameters = {} }: TaskSummary): string {
  return Object.entries(parameters)
    .flatMap(([name, value]) => (name === "INDEX" ? [] : `${name}=${value}`))
    .join("  ");
}
