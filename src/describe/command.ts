import { basename, isAbsolute, normalize } from "node:path";
import { createJob, type InputFile, type Job } from "../model/job.ts";
import { parseLocation } from "./locations.ts";
import type { Member } from "./parse.ts";

// Jobs that have no job file.

const STREAMS = { stdout: "stdout.txt", stderr: "stderr.txt" };

/** A path below the current directory keeps its name in the job; any other, and a URL, has its last part. */
export function inputNamed(location: string): InputFile {
  const source = parseLocation(location);
  const path = source.kind === "local" ? normalize(source.path) : undefined;
  const isBelow = path !== undefined && !isAbsolute(path) && path.split("/")[0] !== "..";
  return { name: isBelow ? path : basename(location.replace(source.kind === "remote" ? /\?.*/ : /$/, "")), source };
}

/** One job for each member, which runs the script as it is. */
export function scriptJobs(path: string, members?: readonly Member[]): Job[] {
  const name = basename(path);
  const inputs = [{ name, source: { kind: "local", path } } as const];
  return jobsFor(members, name, () => ({ ...STREAMS, executable: name, inputs }));
}

/**
 * One job for each member, with `$(NAME)` replaced by its values. As in a shell, a program without a slash is looked
 * for on the node's PATH; one with a relative path is sent.
 */
export function commandJobs(words: readonly string[], streams: typeof STREAMS, members?: readonly Member[]): Job[] {
  return jobsFor(members, basename(words[0] ?? ""), (member) => {
    const [program = "", ...rest] = words.map((word) =>
      word.replace(/\$\((\w+)\)/g, (text, name) => member?.get(name) ?? text),
    );
    if (isAbsolute(program)) return { ...streams, executable: program, arguments: rest };
    if (!program.includes("/")) return { ...streams, executable: "/usr/bin/env", arguments: [program, ...rest] };
    const input = inputNamed(`./${program}`);
    return { ...streams, executable: input.name, arguments: rest, inputs: [input] };
  });
}

/** A member's values are also variables of the job. */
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
      environment: [...member].filter(([variable]) => /^[A-Za-z_]\w*$/.test(variable)),
    }),
  );
}
