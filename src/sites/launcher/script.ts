import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { packagePath } from "../../io/disk/package.ts";
import { shellWord } from "../../io/text/shell.ts";
import type { Job } from "../../model/job.ts";
import { MINUTE } from "../../model/time.ts";
import { executablePath } from "../paths.ts";
import { isVariableName, type Streams, shellStreams } from "../shell/program.ts";

/** The launcher needs the node's own PATH to find a container's runtime, so the job's goes by this name until then. */
const JOBS_PATH = "ARCBROKER_JOB_PATH";

const scripts = new Map<string, string>();

/** Without its comments. */
export function scriptNamed(name: string): string {
  const text = scripts.get(name) ?? readFileSync(packagePath("dist", name), "utf8").replace(/^\s*#.*\n/gm, "");
  scripts.set(name, text);
  return text;
}

/** What the scripts of a launched job and of a pack both start with. */
export function launcherFunctions(): string {
  return ["launcher.sh", "run.sh", "results.sh"].map(scriptNamed).join("");
}

/** The time that is kept free before a limit, in which to stop the program and gather what it wrote. */
export function marginWithin(seconds: number): number {
  return Math.ceil(Math.min(Math.max(MINUTE / 2, seconds / 10), 5 * MINUTE));
}

export function streamWord(name: string | undefined): string {
  return name === undefined ? "" : shellWord(`./${posix.normalize(name)}`);
}

export function shellFunction(name: string, steps: readonly string[]): string {
  return `${name}() {\n${steps.join("\n") || ":"}\n}`;
}

export function unpacking(archive: string, { name, unpackTo = "." }: Job["inputs"][number]): string {
  return `unpack ${archive} ${shellWord(unpackTo)} || fault ${shellWord(`cannot unpack the input ${name}`)}`;
}

/** The job's variables, under the names by which the launcher is to have them. */
export function variablesOf({ environment, container }: Job): Job["environment"] {
  return environment.map(([name, value]) => [container && name === "PATH" ? JOBS_PATH : name, value]);
}

export interface Start {
  /** The image as the node finds it. */
  readonly image?: string;
  /** Those of `variablesOf` that the site has not set. */
  readonly variables: Job["environment"];
  /** As words of the shell. */
  readonly words: readonly string[];
  /** Those that the site has not opened. */
  readonly streams: Streams;
}

/** The last steps of the function `program`, which run.sh calls. */
export function starting(job: Job, { image, variables, words, streams }: Start): string[] {
  const { folders, files, redirections } = shellStreams(streams);
  const exporting = ([name, value]: readonly [string, string]): string =>
    `${name === "PATH" ? "arc_jobs_path" : `export ${name}`}=${shellWord(value)}`;
  const command = [
    image === undefined ? "begin" : `contain ${shellWord(image)} ${job.gpus ? "--nv" : "''"}`,
    job.executable ? shellWord(executablePath(job.executable, job)) : "true",
  ];
  return [
    ...[...folders.map((folder) => `mkdir -p ${folder}`), ...files.map((file) => `true >${file}`)].map(orDiskFault),
    ...variables.filter(([name]) => isVariableName(name)).map(exporting),
    ...(image === undefined ? [] : handingOn(job)),
    [...command, ...words, ...redirections].join(" "),
  ];
}

/** The runtime gives the container a home of its own. */
function handingOn({ environment }: Job): string[] {
  const names = environment.map(([name]) => name).filter((name) => isVariableName(name) && name !== "HOME");
  return [
    `hand_on "\${arc_mark%=*}" "\${arc_mark#*=}"`,
    ...names.map((name) => `hand_on ${name} "$${name === "PATH" ? JOBS_PATH : name}"`),
    ...(names.includes("PATH") ? [`PATH=$PATH:$${JOBS_PATH}`] : []),
  ];
}

export function orDiskFault(step: string): string {
  return `${step} || fault "cannot write in the job's folder; is the disk full?"`;
}

/** Where the image is not one that the site fetches. */
export function imagePath(container: string): string {
  return container.includes("://") || container.startsWith("/") ? container : `./${container}`;
}
