import type { SoftwareOperator } from "../../model/software.ts";
import { invalid } from "../source.ts";

export type FieldValue = string | readonly FieldValue[];

/** A stretch of a string: a table's cell, or else what the file spells out. */
export interface Piece {
  readonly text: string;
  readonly column?: string;
}

/** A relation with its variables filled in. */
export interface Field {
  /** In lower case, without underscores. */
  readonly name: string;
  readonly operator: SoftwareOperator;
  readonly values: readonly FieldValue[];
  readonly offset: number;
  /** The pieces of each string in the values, if a cell went into any. */
  readonly pieces?: readonly (readonly Piece[])[];
}

export function columnsIn({ pieces = [] }: Field): string[] {
  return [...new Set(pieces.flat().flatMap(({ column }) => column ?? []))];
}

export function joined(pieces: readonly Piece[]): string {
  return pieces.map(({ text }) => text).join("");
}

const isText = (value: FieldValue): value is string => typeof value === "string";

export function one({ values }: Field): string {
  const [value] = values;
  if (value === undefined) throw invalid("the value is missing");
  if (values.length === 1 && isText(value)) return value;
  throw invalid(
    "takes one value",
    values.every(isText) ? `write "${values.join(" ")}" in one pair of quotes` : 'is a ")" missing?',
  );
}

export function list({ values }: Field): readonly string[] {
  if (values.every(isText)) return values;
  throw invalid("takes a list of strings, without parentheses", "put a value that holds parentheses in quotes");
}

/** `shape` shows one row, as in `(name value)`. */
export function rows({ values }: Field, shape: string, width: number, maxWidth = width): (readonly string[])[] {
  return values.map((row, index) => {
    if (!isText(row) && row.every(isText) && row.length >= width && row.length <= maxWidth) return row;
    throw invalid(`entry ${index + 1} is not of the form ${shape}`, 'write "" for an empty value');
  });
}
