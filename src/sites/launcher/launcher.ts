import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { packagePath } from "../../io/disk/package.ts";
import { isPattern, shellPattern } from "../../io/text/patterns.ts";
import { shellWord } from "../../io/text/shell.ts";
import type { InputFile, Job, OutputFile, SentSource } from "../../model/job.ts";
import { executablePath } from "../paths.ts";

// These agree with launcher.sh.
export const OWN_FOLDER = ".arcbroker/";
export const KEPT_FOLDER = `${OWN_FOLDER}outputs/`;
export const FAULT_FILE = `${OWN_FOLDER}fault`;
export const FAULT_STATUS = 213;
export const NO_RUNTIME = "the node has neither Apptainer nor Singularity";

const SCRIPT = `${OWN_FOLDER}launch`;
const IMAGE = `${OWN_FOLDER}image`;
/** The container's runtime fetches these itself. */
export const REGISTRY = /^(docker|oras|library|shub):\/\//;

let functions: string | undefined;

export interface LaunchOptions {
  /** The site fetches a job's remote inputs, so a node needs no network for an image that has a URL. */
  readonly fetchesUrls?: boolean;
}

/**
 * A job that does the same with only what every site understands: plain files, and one program. Where the job has
 * folders, patterns, a container or literal arguments, that program is launcher.sh. Any other job comes back as it is.
 */
export function launched(job: Job, { fetchesUrls = false }: LaunchOptions = {}): Job {
  const { container, literal, ...plain } = job;
  const patterns = job.outputs
    .filter(isPatternOutput)
    .map(({ name }) => `./${posix.normalize(name).replace(/\/$/, "")}`);
  if (!container && !literal && patterns.length === 0 && job.inputs.every(({ unpackTo }) => !unpackTo)) return job;

  const image = container === undefined ? undefined : imageOf(container, fetchesUrls);
  const inputs = job.inputs.map((input, index) => inputAtSite(input, index, job));
  const embedsArguments = literal || container !== undefined;
  const command = [
    ...(image ? ["contain", image.path, job.gpus ? "--nv" : ""] : []),
    job.executable ? executablePath(job.executable, job) : "true",
    ...(embedsArguments ? job.arguments : []),
  ];
  const [exported, passed] = [true, false].map((isExported) =>
    job.environment.filter(([name]) => Boolean(literal && /^[A-Za-z_]\w*$/.test(name)) === isExported),
  );
  const steps = [
    ...job.inputs.flatMap(({ name, unpackTo }, index) => {
      const complaint = shellWord(`cannot unpack the input ${name}`);
      return unpackTo ? `unpack ${inputs[index]?.name} ${shellWord(unpackTo)} || fault ${complaint}` : [];
    }),
    ...(exported ?? []).map(([name, value]) => `export ${name}=${shellWord(value)}`),
    `run ${command.map(shellWord).join(" ")} "$@"`,
    ...patterns.map((pattern) => `keep ${shellPattern(pattern)}`),
    "leave\n",
  ];
  functions ??= readFileSync(packagePath("dist", "launcher.sh"), "utf8");
  const script: SentSource = { kind: "local", path: SCRIPT, text: `${functions}\n${steps.join("\n")}` };
  return {
    ...plain,
    executable: "/bin/sh",
    arguments: [SCRIPT, ...(embedsArguments ? [] : job.arguments)],
    environment: passed ?? [],
    inputs: [...inputs, ...(image?.inputs ?? []), { name: SCRIPT, source: script }],
    outputs: [
      // `a[1]` may be a file's very name, and does not match itself.
      ...job.outputs.filter((output) => !isPatternOutput(output) || !/[*?]/.test(output.name)),
      ...(patterns.length > 0 ? [{ name: KEPT_FOLDER }] : []),
      { name: FAULT_FILE },
    ],
  };
}

function isPatternOutput({ name, destination }: OutputFile): boolean {
  return !destination && !name.startsWith("@") && isPattern(name);
}

function imageOf(container: string, fetchesUrls: boolean): { path: string; inputs?: InputFile[] } {
  if (!container.includes("://")) return { path: container.startsWith("/") ? container : `./${container}` };
  if (!fetchesUrls || REGISTRY.test(container)) return { path: container };
  return { path: `./${IMAGE}`, inputs: [{ name: IMAGE, source: { kind: "remote", url: container } }] };
}

function inputAtSite({ unpackTo, ...input }: InputFile, index: number, { container, executable = "" }: Job): InputFile {
  const { name, source } = input;
  if (unpackTo) return { ...input, name: `${OWN_FOLDER}input-${index}` };
  // What a site has cached is a link out of the job's folder, which would lead nowhere in a container.
  if (container && source.kind === "remote" && source.options?.cache !== "no") {
    return { ...input, source: { ...source, options: { ...source.options, cache: "copy" } } };
  }
  return posix.normalize(name) === posix.normalize(executable) ? { ...input, executable: true } : input;
}
