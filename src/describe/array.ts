import { readTextFile } from "../io/disk/files.ts";
import { BrokerError } from "../model/errors.ts";
import type { Member } from "./members.ts";
import { MAX_FILE_BYTES, MAX_JOBS } from "./parse.ts";
import { invalid } from "./source.ts";

export interface ArrayOptions {
  /** Such as `1-100`, `0-90:10` or `1,5,10-12`. With a table, it picks rows by their number. */
  readonly range?: string;
  /** A CSV file whose first row names the variables. */
  readonly parametersFile?: string;
  /** That file's content, where it is not to be read here. */
  readonly parameters?: string;
}

export interface Table {
  readonly file: string;
  readonly rows: readonly Member[];
}

/** The variables of each member, for `parseJobs`; `undefined` where no array is asked for. Each has an INDEX. */
export async function arrayMembers(options: ArrayOptions): Promise<Member[] | undefined> {
  return membersOf(options.range, await readTable(options));
}

export async function readTable({ parametersFile: file, parameters }: ArrayOptions): Promise<Table | undefined> {
  if (file === undefined) return undefined;
  if (/\.(xls[xmb]?|ods|numbers)$/i.test(file)) throw invalid(`${file} is a workbook`, "save its sheet as CSV");
  const { parseTable } = await import("./table.ts");
  const text = parameters?.replace(/^\uFEFF/, "") ?? (await readTextFile(file, MAX_FILE_BYTES));
  return { file, rows: parseTable(text, file) };
}

export function membersOf(range: string | undefined, table: Table | undefined): Member[] | undefined {
  const indices = range === undefined ? undefined : parseRange(range);
  if (!table) return indices?.map((index) => memberOf(index));
  const { file, rows } = table;
  return (indices ?? rows.map((_, position) => String(position + 1))).map((index) => {
    const row = rows[Number(index) - 1];
    if (!row) throw invalid(`${file} has no row ${index}`, `its rows are 1-${rows.length}`);
    return memberOf(index, row);
  });
}

/** A column named INDEX takes the index's place. */
export function memberOf(index: string, row: Member = new Map()): Member {
  return Object.assign(new Map([["INDEX", index], ...row]), row.files && { files: row.files });
}

/** Zeros in front of a part's first index give the width of them all. */
export function parseRange(range: string): string[] {
  const indices = new Map<number, string>();
  let visited = 0;
  for (const part of range.split(",")) {
    const [, first, last = first, step = "1"] =
      /^(\d{1,15})(?: ?(?:[-–]|\.\.) ?(\d{1,15})(?::(\d{1,15}))?)?$/.exec(part.trim()) ?? [];
    if (first === undefined || Number(last) < Number(first) || Number(step) === 0) {
      throw invalid(`"${part}" is not a range of indices`, "write it like 1-100, 0-90:10 or 1,5,10-12");
    }
    for (let index = Number(first); index <= Number(last); index += Number(step)) {
      if (++visited > MAX_JOBS) throw new BrokerError("limit-exceeded", `an array has more than ${MAX_JOBS} members`);
      indices.set(index, String(index).padStart(first.length, "0"));
    }
  }
  return [...indices.values()];
}
