import { stat } from "node:fs/promises";
import { basename, isAbsolute, normalize } from "node:path";
import { readFileBytes } from "../io/disk/files.ts";
import { didYouMean } from "../io/text/suggest.ts";
import { createJob, type InputFile, type Job } from "../model/job.ts";
import { parseLocation } from "./locations.ts";
import { argumentsFor, columnsOf, FILES, type Member, mayLackNames, nameIn, unusedTable } from "./members.ts";
import { MAX_FILE_BYTES } from "./parse.ts";
import { invalid } from "./source.ts";

// Jobs that have no job file.

const STREAMS = { stdout: "stdout.txt", stderr: "stderr.txt" };
const REFERENCE = /\$\(([^\s()]+)\)/g;
const HEADING = /^[\p{L}_][^./]*$/u;
const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

/** A path below the current directory keeps its name in the job; any other, and a URL, has its last part. */
export function inputNamed(location: string): InputFile {
  const source = parseLocation(location);
  const path = source.kind === "local" ? normalize(source.path) : undefined;
  const isBelow = path !== undefined && !isAbsolute(path) && path.split("/")[0] !== "..";
  return { name: isBelow ? path : basename(location.replace(source.kind === "remote" ? /\?.*/ : /$/, "")), source };
}

/** One job for each member, which runs the script as it is, with its share of the split files as arguments. */
export function scriptJobs(path: string, members?: readonly Member[]): Job[] {
  const name = basename(path);
  requireNames(members, []);
  const inputs = [{ name, source: { kind: "local", path } } as const];
  return jobsFor(members, name, (member = new Map()) => ({
    ...STREAMS,
    executable: name,
    arguments: argumentsFor(member, FILES) ?? [],
    inputs,
  }));
}

/**
 * One job for each member, with `$(NAME)` replaced by its values. As in a shell, a program without a slash is looked
 * for on the node's PATH; one with a relative path is sent.
 */
export function commandJobs(words: readonly string[], streams: typeof STREAMS, members?: readonly Member[]): Job[] {
  requireNames(members, words);
  return jobsFor(members, basename(words[0] ?? ""), (member = new Map()) => {
    const [program = "", ...rest] = words.flatMap(
      (word) => argumentsFor(member, /^\$\((\w+)\)$/.exec(word)?.[1] ?? "") ?? filledIn(word, member),
    );
    if (isAbsolute(program)) return { ...streams, executable: program, arguments: rest };
    if (!program.includes("/")) return { ...streams, executable: "/usr/bin/env", arguments: [program, ...rest] };
    const input = inputNamed(`./${program}`);
    return { ...streams, executable: input.name, arguments: rest, inputs: [input] };
  });
}

/** `$(date)` within a word is a shell's, and stays. As a word by itself, or as nearly a variable, it is a slip. */
function filledIn(word: string, member: Member): string {
  return word.replace(REFERENCE, (reference, variable: string) => {
    const value = member.get(nameIn(member, variable) ?? "");
    if (value !== undefined) return value;
    const hint = didYouMean(variable, member.keys());
    if (!hint && reference !== word && variable !== "INDEX") return reference;
    const remedy = hint ?? "give --array, or --parameters with that column.";
    throw invalid(`${reference} is not defined`, `${remedy} For a shell's command, write $( ${variable} )`);
  });
}

/** A program may read any column from its environment, so only a first row with a number or a file's name tells. */
function requireNames(members: readonly Member[] = [], words: readonly string[]): void {
  const isUsed = (name: string) => words.some((word) => word.toLowerCase().includes(`$(${name.toLowerCase()})`));
  const names = columnsOf(members[0]);
  if (!mayLackNames(members) || names.some(isUsed) || names.every((name) => HEADING.test(name))) return;
  throw invalid(...unusedTable(members, "give them only letters, digits and _"));
}

/** Over a column of plain words, only the command, or a file that it names, can tell whether the first is a name. */
export async function requireColumnIn(command: readonly string[], members: readonly Member[] = []): Promise<void> {
  if (!mayLackNames(members)) return;
  const textOf = async (path: string): Promise<string | undefined> =>
    (await stat(path).catch(() => undefined))?.isFile()
      ? readFileBytes(path, MAX_FILE_BYTES).then(String, () => undefined)
      : "";
  const texts = [...command, ...(await Promise.all(command.map(textOf)))];
  // A file that is too large to read may well mention one.
  if (texts.includes(undefined)) return;
  const text = texts.join(" ").toLowerCase();
  const words = new Set(text.match(/\w+/g));
  const isMentioned = (name: string): boolean => words.has(name) || text.includes(`$(${name})`);
  if (columnsOf(members[0]).some((name) => isMentioned(name.toLowerCase()))) return;
  throw invalid(...unusedTable(members, "mention one in the command or its script, if only in a comment"));
}

/** A member's values are also variables of the job, but for its files' names, which may be too many for one. */
function jobsFor(
  members: readonly Member[] | undefined,
  name: string,
  fieldsOf: (member?: Member) => Partial<Job>,
): Job[] {
  if (!members) return [createJob({ ...fieldsOf(), name, literal: true })];
  return members.map((member) =>
    createJob({
      ...fieldsOf(member),
      name: `${name}-${member.get("INDEX")}`,
      literal: true,
      parameters: Object.fromEntries(member),
      environment: [...member].filter(([variable]) => VARIABLE_NAME.test(variable) && !argumentsFor(member, variable)),
    }),
  );
}
