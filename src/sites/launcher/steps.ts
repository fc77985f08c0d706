import { posix } from "node:path";
import { isPattern, shellMatches } from "../../io/text/patterns.ts";
import { shellWord } from "../../io/text/shell.ts";
import { isDefined } from "../../model/collections.ts";
import { createJob, type InputFile, type Job, type OutputFile, type RemoteFile } from "../../model/job.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { scriptNamed } from "./script.ts";

// A job that runs programs in turn, each in a container of its own, on files that have absolute paths in there.

// These agree with steps.sh.
export const STEPS_REPORT = "report";
export const KEPT_OUTPUTS = "kept";
const SENT_OUTPUTS = "sent";
/** In the container. The job's own folder is above it. */
const HOME = "/srv/home";

export const SCRATCH_FOLDERS = ["/tmp", "/var/tmp"];

/** A path on the node or a name that the runtime fetches, or else a file that the job takes along. */
export type Image = string | InputFile["source"];

interface Step {
  readonly image: Image;
  readonly command: readonly string[];
  readonly workdir?: string;
  readonly stdin?: string;
  readonly stdout?: string;
  readonly stderr?: string;
  readonly environment?: Readonly<Record<string, string>>;
  /** The next step runs whatever this one's exit code is. */
  readonly mayFail?: boolean;
}

export interface StepInput extends Pick<InputFile, "source" | "executable"> {
  readonly path: string;
  /** The source is a folder's archive. */
  readonly isArchive?: boolean;
}

export interface StepOutput {
  /** A file or a folder. With `pattern`, the folder at which the matches' names start. */
  readonly path: string;
  readonly pattern?: string;
  readonly isFolder: boolean;
  /** Without one, the site keeps it for download. */
  readonly destination?: RemoteFile;
}

/** Every path is absolute and normal. */
export interface Steps {
  readonly steps: readonly Step[];
  readonly inputs: readonly StepInput[];
  readonly outputs: readonly StepOutput[];
  /** Empty at first, and shared by the steps. */
  readonly volumes: readonly string[];
  readonly usesGpus: boolean;
  /** Where a step that wraps a program, and succeeds whatever that does, leaves the program's exit code. */
  readonly exitCodeFile?: string;
  /** The steps make the outputs that are folders, and would fail if those were there. */
  readonly makesFolders?: boolean;
}

export interface StepRun {
  readonly startedAt: EpochSeconds;
  readonly endedAt: EpochSeconds;
  readonly exitCode: number;
  /** The ends of its streams. */
  readonly stdout?: string;
  readonly stderr?: string;
}

export interface GatheredFile {
  readonly output: number;
  /** Within its output. Empty where that is the file itself. */
  readonly path: string;
  readonly sizeBytes: number;
}

/** Outputs go by their numbers. */
export interface StepsReport {
  readonly runs: readonly StepRun[];
  readonly files: readonly GatheredFile[];
  readonly folders: ReadonlySet<number>;
}

/** The job, which lacks only its executable, and the script that is to be that. */
export function jobOfSteps(all: Steps): { job: Job; script: string } {
  const { steps, outputs, usesGpus, exitCodeFile } = all;
  // A folder goes in before what lies in it.
  const inputs = all.inputs.toSorted((a, b) => a.path.length - b.path.length);
  const images = new Map<string, InputFile>();
  const nameOf = (source: Image): string => {
    if (typeof source === "string") return source;
    const image = images.get(JSON.stringify(source)) ?? { name: `images/${images.size}.sif`, source };
    images.set(JSON.stringify(source), image);
    return `./${image.name}`;
  };
  const sent = outputs.flatMap(sendingOf);
  const lines = [
    ...inputs.map(({ path }, number) => orFault(`put in/${number} ${shellWord(path)}`, `the input ${path}`)),
    ...layoutOf(all),
    ...steps.map((step, number) => callOf(step, number, nameOf(step.image), usesGpus)),
    "mend_links",
    ...outputs.map(({ path, pattern, destination }, number) => {
      // `a[1]` may be a file's very name.
      const keeping = pattern && [...shellMatches(`./root${pattern}`, "keep"), `keep ${shellWord(`./root${pattern}`)}`];
      const matches = keeping ? shellWord(keeping.join("\n")) : "";
      return `gather ${number} ${destination ? SENT_OUTPUTS : KEPT_OUTPUTS} ${shellWord(path)} ${matches}`;
    }),
    "report_files",
    ...sent.flatMap(({ number, fileName }) => (fileName ? `enfold ${SENT_OUTPUTS}/${number} ${fileName}` : [])),
    `finish ${exitCodeFile ? shellWord(`root${exitCodeFile}`) : ""}\n`,
  ];
  const job = createJob({
    // This has the launcher run it, by which a fault of the node counts against the site.
    literal: true,
    requirements: ["default(containers, true)"],
    stdout: "stdout.txt",
    stderr: "stderr.txt",
    inputs: [
      ...inputs.map(({ path, isArchive, ...input }, number) => ({
        ...input,
        name: `in/${number}`,
        ...(isArchive && { unpackTo: `in/${number}` }),
      })),
      ...images.values(),
    ],
    outputs: [
      { name: STEPS_REPORT },
      { name: `${KEPT_OUTPUTS}/`, optional: true },
      ...sent.map(({ output }) => output),
    ],
  });
  return { job, script: ["#!/bin/sh", ...["launcher.sh", "steps.sh"].map(scriptNamed), ...lines].join("\n") };
}

/**
 * A site fails a job for a file that it is to send and cannot find, but sends an empty folder without complaint. So a
 * file goes in a folder of its own, where its name is one that a URL need not escape.
 */
function sendingOf(
  { destination, isFolder }: StepOutput,
  number: number,
): { output: OutputFile; number: number; fileName?: string }[] {
  if (!destination) return [];
  const [, url = destination.url, fileName] = (!isFolder && /^([^?]+\/)([\w.][\w.+-]*)$/.exec(destination.url)) || [];
  const name = `${SENT_OUTPUTS}/${number}${isFolder || fileName ? "/" : ""}`;
  return [{ output: { name, destination: { ...destination, url } }, number, fileName }];
}

/** Makes the folders and files that the steps write to, and names all that their containers must be given. */
function layoutOf({ steps, inputs, outputs, volumes, makesFolders }: Steps): string[] {
  const streams = steps.flatMap(({ stdout, stderr }) => [stdout, stderr]).filter(isDefined);
  const given = new Set([...inputs.map(({ path }) => path), ...streams]);
  const written = outputs.flatMap(({ path, pattern, isFolder }) => {
    if (pattern !== undefined) return fixedFolderOf(pattern);
    if (isFolder && (!makesFolders || posix.dirname(path) === "/")) return path;
    return given.has(path) ? [] : posix.dirname(path);
  });
  // The node's scratch folders would be shared with other jobs.
  const folders = new Set([...SCRATCH_FOLDERS, ...volumes, ...written]);
  const isCovered = (path: string): boolean => lineageOf(posix.dirname(path)).some((each) => folders.has(each));
  const mounted = [...new Set([...folders, ...given])].filter((path) => !isCovered(path));
  const provided = [...SCRATCH_FOLDERS, ...volumes, ...written.filter((folder) => !isMadeBy(steps, folder))];
  const made = new Set([...provided, ...streams.map(posix.dirname), ...steps.flatMap(({ workdir }) => workdir ?? [])]);
  return [
    ...[...made].map((path) => orFault(`mkdir -p ${shellWord(`root${path}`)}`, `the folder ${path}`)),
    ...streams.map((path) => orFault(`touch ${shellWord(`root${path}`)}`, `the file ${path}`)),
    `arc_paths=${shellWord(mounted.join("\n"))}`,
  ];
}

/**
 * Engines' scripts make their own folders below the working one, often with a plain `mkdir`, which fails on one that
 * is there. A command that names the folder, and makes none, expects it.
 */
function isMadeBy(steps: readonly Step[], folder: string): boolean {
  const commands = steps.flatMap(({ command }) => command).join(" ");
  const isBelow = steps.some(({ workdir }) => workdir !== undefined && folder.startsWith(`${workdir}/`));
  return (
    isBelow && (/mkdir|makedirs/.test(commands) || !commands.split(/[\s/=<>;|"']/).includes(posix.basename(folder)))
  );
}

/** The path, and each folder above it but the top one. */
export function lineageOf(path: string): string[] {
  return path === "/" ? [] : [path, ...lineageOf(posix.dirname(path))];
}

/** The deepest folder of a pattern that has no wildcard. */
export function fixedFolderOf(pattern: string): string {
  return isPattern(pattern) ? fixedFolderOf(posix.dirname(pattern)) : pattern;
}

function orFault(command: string, what: string): string {
  return `${command} || fault ${shellWord(`cannot make room for ${what}`)}`;
}

function callOf(step: Step, number: number, image: string, usesGpus: boolean): string {
  const { command, workdir, stdin = "/dev/null", environment, mayFail = false } = step;
  const variables = Object.entries({ HOME, TMPDIR: "/tmp", ...environment });
  const inside = [
    `cd ${shellWord(workdir ?? HOME)}`,
    `export ${variables.map(([name, value]) => `${name}=${shellWord(value)}`).join(" ")}`,
    `exec "$@" <${shellWord(stdin)}`,
  ];
  const streams = (["stdout", "stderr"] as const).map((name) => (step[name] ? `root${step[name]}` : `step.${name}`));
  const container = [image, usesGpus ? "--nv" : "", "/bin/sh", "-c", inside.join(" && "), "sh", ...command];
  return `step ${number} ${mayFail} ${[...streams, workdir ?? "/", ...container].map(shellWord).join(" ")}`;
}

/** The job may have written anything there. A record that makes no sense, or is cut short, is passed over. */
export function readStepsReport(text: string): StepsReport {
  const records = text.split("\0").slice(0, -1);
  const fieldsOf = (form: RegExp): RegExpExecArray[] =>
    records.map((record) => form.exec(record) ?? undefined).filter(isDefined);
  const tails = new Map(fieldsOf(/^(std(?:out|err) \d+) (.*)$/s).map(([, stream, tail]) => [stream, tail]));
  const files = fieldsOf(/^file (\d{1,15}) (\d+)(?:\/(.+))?$/s);
  return {
    runs: fieldsOf(/^step (\d+) (\d{1,11}) (\d{1,11}) (\d{1,3})$/).map(([, number, start, end, status]) => ({
      startedAt: Number(start),
      endedAt: Number(end),
      exitCode: Number(status),
      stdout: tails.get(`stdout ${number}`),
      stderr: tails.get(`stderr ${number}`),
    })),
    files: files.map(([, size, output, path = ""]) => ({ output: Number(output), path, sizeBytes: Number(size) })),
    folders: new Set(fieldsOf(/^folder (\d+)$/).map(([, number]) => Number(number))),
  };
}
