import { CsvError, parse } from "csv-parse/sync";
import { BrokerError } from "../model/errors.ts";
import type { Member } from "./members.ts";
import { MAX_JOBS } from "./parse.ts";

interface Row {
  readonly cells: readonly string[];
  readonly line: number;
  /** Its first cell is in quotes, and so is meant as a value. */
  readonly isQuoted: boolean;
}

const DELIMITERS = ["\t", ";", ","];

/** Excel's way to name the delimiter. */
const DELIMITER_LINE = /^sep=(.)$/im;

/** What editors, Markdown and database clients put among rows. */
const NO_VALUES: readonly (readonly [RegExp, string])[] = [
  [/^#/, "begins with #, as a comment or a spreadsheet's error does"],
  [/^[-=+|: ]*[-=]{3}[-=+|: ]*$/, "is a rule"],
  [/^\(\d+ rows?\)$/, "counts the others"],
];

/** 1,234.5 and 1.234,5, each also with spaces between thousands. */
const NUMBER_STYLES: readonly ((cell: string) => number)[] = [
  (cell) => Number(cell.replace(/[\s,]/g, "")),
  (cell) => Number(cell.replace(/[\s.]/g, "").replace(",", ".")),
];

/** Reads a table of parameters as a spreadsheet saves it. Every value stays the text that it is. */
export function parseTable(text: string, file: string): Member[] {
  const problem = (line: number | undefined, message: string, suggestion?: string) =>
    new BrokerError("invalid-input", message, { location: { file, line }, suggestion });
  const [header, ...rows] = readRows(withPlainLines(text), file);
  if (!header || rows.length === 0) throw problem(undefined, "the table needs a row of names and a row of values");
  if (rows.length > MAX_JOBS) throw tooManyRows(file);

  const names = header.cells.slice(0, header.cells.findLastIndex(Boolean) + 1);
  if (names.filter(Boolean).every((name) => NUMBER_STYLES.some((read) => Number.isFinite(read(name))))) {
    throw problem(header.line, "the first row holds numbers, not names", "add a row that names the columns");
  }
  const seen = new Set<string>();
  for (const name of names.filter(Boolean)) {
    if (seen.has(name)) throw problem(header.line, `two columns are named ${name}`);
    seen.add(name);
  }
  if (endsInTotals(rows)) throw problem(rows.at(-1)?.line, "this row holds the totals of the others", "remove it");
  return rows.map(({ cells, line, isQuoted }) => {
    const oddity = isQuoted ? undefined : NO_VALUES.find(([form]) => form.test(cells[0] ?? ""))?.[1];
    if (oddity) throw problem(line, `this row ${oddity}`, "remove it, or put its first value in quotes if it is one");
    // pandas and R label the rows in a first column that has no name.
    const nameless = cells.findIndex((cell, column) => column > 0 && cell !== "" && !names[column]);
    if (nameless >= 0) {
      const advice = `line ${header.line} must name every column, with no title above it, and a value that holds the delimiter needs quotes`;
      throw problem(line, `column ${nameless + 1} has a value and no name`, advice);
    }
    if (cells.length < names.length) throw problem(line, `this row has ${cells.length} of ${names.length} values`);
    if (names.every((name, column) => !name || cells[column] === name))
      throw problem(line, "this row repeats the names", "remove it");
    return new Map(names.flatMap((name, column) => (name ? [[name, cells[column] ?? ""] as const] : [])));
  });
}

/** Files that were joined have a byte order mark each, and DOS ends one with Ctrl-Z. */
function withPlainLines(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: it is meant.
  return text.replace(/\r\n?/g, "\n").replace(/^\uFEFF|^\x1a$/gm, "");
}

/** The label alone could be a real value, so a column must add up too. */
function endsInTotals(rows: readonly Row[]): boolean {
  const last = rows.at(-1)?.cells ?? [];
  if (rows.length < 3 || !/^(grand )?(totals?|sum):?$/i.test(last.find(Boolean) ?? "")) return false;
  return NUMBER_STYLES.some((read) => {
    const sums: number[] = [];
    for (const { cells } of rows.slice(0, -1)) {
      for (const [column, cell] of cells.entries()) sums[column] = (sums[column] ?? 0) + read(cell);
    }
    return sums.some((sum, column) => Math.abs(sum - read(last[column] ?? "")) < Math.abs(sum) * 1e-6);
  });
}

function readRows(text: string, file: string): Row[] {
  const firstLine = /^.*[^\s,;].*$/m.exec(text.slice(0, 4096))?.[0] ?? "";
  const declared = DELIMITER_LINE.exec(firstLine)?.[1];
  const unquoted = firstLine.replace(/"[^"]*"/g, "");
  const rows: Row[] = [];
  try {
    parse(text, {
      delimiter: declared ?? DELIMITERS.find((delimiter) => unquoted.includes(delimiter)) ?? ",",
      trim: true,
      relax_quotes: true,
      relax_column_count: true,
      raw: true,
      on_record: (record, { lines }) => {
        // With `raw`, a record is not what the library's types say.
        const { record: cells, raw } = record as unknown as { record: string[]; raw: string };
        const isQuoted = /^\s*"/.test(raw);
        // In a table of one column, "" is how an empty value differs from a blank line.
        const isEmptyValue = isQuoted && cells.length === 1 && rows.at(-1)?.cells.length === 1;
        if (!isEmptyValue && cells.every((cell) => /^[\s\u200B]*$/.test(cell))) return undefined;
        // Past the names, and any line that names the delimiter.
        if (rows.push({ cells, line: lines, isQuoted }) > MAX_JOBS + 2) throw tooManyRows(file);
        return undefined;
      },
    });
  } catch (cause) {
    if (!(cause instanceof CsvError)) throw cause;
    throw new BrokerError("invalid-input", cause.message, { cause, location: { file } });
  }
  return declared ? rows.slice(1) : rows;
}

function tooManyRows(file: string): BrokerError {
  return new BrokerError("limit-exceeded", `${file} has more than ${MAX_JOBS} rows`);
}
