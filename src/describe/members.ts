import type { InputFile } from "../model/job.ts";

/** The variables of one member of a job array: INDEX, and its row's cells by the names of their columns. */
export interface Member extends ReadonlyMap<string, string> {
  /** Its share of the files that are split. `FILES` then has their names, as words of a shell. */
  readonly files?: readonly InputFile[];
}

export const FILES = "FILES";

/** What `$(FILES)` gives where it is an argument by itself. Absent for any other variable. */
export function argumentsFor({ files }: Member, variable: string): string[] | undefined {
  if (variable.toUpperCase() !== FILES) return undefined;
  // A program would take such a name for an option.
  return files?.map(({ name }) => (name.startsWith("-") ? `./${name}` : name));
}

const WORD = /^[\p{L}_][\p{L}\d_ -]*$/u;

export function columnsOf(member: Member = new Map()): string[] {
  return member.files ? [] : [...member.keys()].filter((name) => name !== "INDEX");
}

/** A table's headings are often capitalised differently from the template. */
export function nameIn(member: Member, variable: string): string | undefined {
  return member.has(variable)
    ? variable
    : [...member.keys()].find((name) => name.toLowerCase() === variable.toLowerCase());
}

/** Whether the first row of the members' table could be values too. It is not, where words stand over a column of none. */
export function mayLackNames(members: readonly Member[]): boolean {
  const names = columnsOf(members[0]);
  const headsOthers = (name: string) => members.every((member) => !WORD.test(member.get(name) ?? ""));
  return names.length > 0 && !(names.every((name) => WORD.test(name)) && names.some(headsOthers));
}

export function unusedTable(members: readonly Member[], remedy: string): [message: string, suggestion: string] {
  return [
    `the job uses no column of the table, whose first row (${columnsOf(members[0]).join(", ")}) is read as their names`,
    `begin the table with a row of names and ${remedy}, or use --array for numbers alone`,
  ];
}
