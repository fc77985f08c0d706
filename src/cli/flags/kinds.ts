import { BrokerError } from "../../model/errors.ts";

/** A flag that takes one value. As in ARC, the last one counts if it is given twice. */
export function value(letter: string | undefined, describe: string) {
  return { alias: letter ?? [], type: "string", requiresArg: true, describe, coerce: last<string> } as const;
}

/** A flag that takes one number above zero. */
export function figure(letter: string | undefined, describe: string) {
  return { ...value(letter, describe), coerce: positiveNumber } as const;
}

/** A flag that takes a whole number, which may be zero. */
export function count(letter: string | undefined, describe: string) {
  return { ...value(letter, describe), coerce: wholeNumber } as const;
}

/** A flag that takes one value each time it is given. */
export function repeatable(letter: string | undefined, describe: string) {
  return { alias: letter ?? [], type: "string", array: true, requiresArg: true, describe } as const;
}

export function toggle(letter: string | undefined, describe: string) {
  return { alias: letter ?? [], type: "boolean", describe } as const;
}

function last<Value>(given: Value | [...Value[], Value]): Value {
  return Array.isArray(given) ? (given.at(-1) as Value) : given;
}

function positiveNumber(given: string | [...string[], string]): number {
  const number = Number(last(given));
  if (number > 0 && Number.isFinite(number)) return number;
  throw new BrokerError("invalid-input", `expected a number above 0, not "${last(given)}"`);
}

function wholeNumber(given: string | [...string[], string]): number {
  if (/^\d{1,9}$/.test(last(given))) return Number(last(given));
  throw new BrokerError("invalid-input", `expected a whole number, not "${last(given)}"`);
}
