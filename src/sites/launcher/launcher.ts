import { posix } from "node:path";
import { shellWord } from "../../io/text/shell.ts";
import { type InputFile, type Job, type SentSource, survivesAsVariable } from "../../model/job.ts";
import type { Target } from "../../model/target.ts";
import { isVariableName } from "../shell/program.ts";
import { GRACE_VARIABLE, segmentSteps, segmentTimes } from "./checkpoint.ts";
import { ARCHIVE, MANIFEST } from "./manifest.ts";
import { isSitesName, returnsOf, survivesFlatSite } from "./returns.ts";
import {
  imagePath,
  launcherFunctions,
  marginWithin,
  orDiskFault,
  shellFunction,
  starting,
  streamWord,
  unpacking,
  variablesOf,
} from "./script.ts";
import { argumentsOf, isOddPath, oddStreams } from "./verbatim.ts";

// These agree with the launcher's scripts.
export const NO_RUNTIME = "the node has neither Apptainer nor Singularity";
export const FLAT_VARIABLE = "ARCBROKER_FLAT";
const SECONDS_VARIABLE = "ARCBROKER_SECONDS";
const OWN_FOLDER = ".arcbroker/";

const SCRIPT = `${OWN_FOLDER}launch`;
const IMAGE = `${OWN_FOLDER}image`;
/** The container's runtime fetches these itself. */
export const REGISTRY = /^(docker|oras|library|shub):\/\//;

export interface LaunchOptions {
  /** The site is A-REX. It fetches a job's remote inputs, so a node needs no network for an image that has a URL. */
  readonly fetchesUrls?: boolean;
  /** The queue that the job goes to. It changes the description, and never the files that are uploaded. */
  readonly target?: Pick<Target, "batchSystem" | "limits">;
  /** See returns.ts. */
  readonly isFlat?: boolean;
}

/** HTCondor sites all say that they share their disk, so none is trusted to. Nor is a site that says nothing. */
export function isFlatSite({ fetchesUrls, target }: LaunchOptions): boolean {
  return Boolean(fetchesUrls && target && (target.batchSystem ?? "condor").includes("condor"));
}

/** Such a job cannot be sent safely. As it is, HTCondor would lose its files, and on one node Slurm would misplace it. */
export function hasUntoldNodes({ cores = 1, coresPerNode = cores }: Job, options: LaunchOptions): boolean {
  return coresPerNode < cores && isFlatSite(options) && options.target?.batchSystem === undefined;
}

/**
 * A job that does the same with only what every site understands: plain files, and one program. Where the job has
 * folders, patterns, a container, a checkpoint, literal arguments or files that this site would lose, that program is
 * the launcher. Any other job keeps its own.
 */
export function launched(given: Job, options: LaunchOptions = {}): Job {
  const { fetchesUrls = false, target, isFlat = isFlatSite(options) } = options;
  // HTCondor runs a job on one node whatever it asks, but A-REX returns its files only if it asks for that.
  const isSpread = isFlatSite(options) && (given.cores ?? 1) > 1 && !hasUntoldNodes(given, options);
  const job = isSpread ? { ...given, coresPerNode: given.cores } : given;
  const { container, literal, expanded, ...plain } = job;
  const returns = returnsOf(job, isFlat);
  const isDisplaced = ({ name }: InputFile): boolean => (isFlat && isSitesName(name)) || /[\n\r]/.test(name);
  const hasOddInputs = job.inputs.some((input) => input.unpackTo || isDisplaced(input));
  const misread = fetchesUrls ? oddStreams(job) : {};
  const hasOddNames = hasOddInputs || Object.keys(misread).length > 0 || (fetchesUrls && isOddPath(job.executable));
  const isPlain = !container && !literal && !job.checkpoint && !hasOddNames;
  if (isPlain && !returns.some(({ needsLauncher }) => needsLauncher)) return job;

  const image = container === undefined ? undefined : imageOf(container, fetchesUrls);
  const inputs = job.inputs.map((input, index) => {
    const name = input.unpackTo || isDisplaced(input) ? `${OWN_FOLDER}input-${index}` : input.name;
    return { ...inputAtSite(input, job), name };
  });
  const { words, passed } = argumentsOf(job);
  const isEmbedded = ([name]: Job["environment"][number]): boolean => Boolean(literal) && isVariableName(name);
  // The site may expand a variable in what it is left of the arguments.
  const isSetBySite = (variable: Job["environment"][number]): boolean =>
    !isEmbedded(variable) || (passed.length > 0 && survivesAsVariable(variable[1]));
  const streams = { ...misread, ...(isFlat && streamsAtRisk(job)) };
  const segment = segmentSteps(job);
  const program = [
    ...job.inputs.flatMap((input, index) => placing(input, inputs[index]?.name ?? input.name)),
    ...segment.before,
    ...starting(job, {
      image: image?.path,
      variables: variablesOf(job).filter(isEmbedded),
      words,
      streams,
    }),
  ];
  const left = { ...plain, ...Object.fromEntries(Object.keys(streams).map((stream) => [stream, undefined])) };
  const usesLog = [...job.inputs, ...job.outputs].some(({ name }) => /^log(\/|$)/.test(posix.normalize(name)));
  const text = [
    launcherFunctions(),
    ...segment.functions,
    shellFunction("program", program),
    shellFunction("outputs", [...returns.flatMap(({ step }) => step ?? []), ...segment.after]),
    `arc_stdout_path=${streamWord(left.stdout)} arc_stderr_path=${streamWord(left.stderr)}`,
    ...(isFlat ? ["arc_flat=1", `clear_site_files ${usesLog ? "log" : ""}`] : []),
    'launch "$@"\n',
  ].join("\n");
  const script: SentSource = { kind: "local", path: SCRIPT, text };
  const { limits, variables } = timingOf(job, target);
  return {
    ...left,
    executable: "/bin/sh",
    arguments: [SCRIPT, ...passed],
    environment: [
      ...variablesOf(job).filter(isSetBySite),
      ...variables,
      ...(isFlat ? [[FLAT_VARIABLE, "1"] as const] : []),
    ],
    ...limits,
    inputs: [...inputs, ...(image?.inputs ?? []), { name: SCRIPT, source: script }],
    outputs: [...new Set(returns.flatMap(({ declared }) => declared)), { name: MANIFEST }, { name: ARCHIVE }],
  };
}

/** What the site is asked for, and what the launcher is told. */
function timingOf(job: Job, target: LaunchOptions["target"]): { limits: Partial<Job>; variables: Job["environment"] } {
  if (!job.checkpoint) {
    const { wallSeconds, programSeconds } = timesOf(job, target);
    return { limits: { wallSeconds }, variables: [[SECONDS_VARIABLE, String(programSeconds)]] };
  }
  const { wallSeconds, programSeconds, graceSeconds } = segmentTimes(job, target?.limits);
  return {
    // A limit on CPU time would end a segment without notice.
    limits: { wallSeconds, cpuSeconds: undefined, cpuSecondsPerCore: undefined },
    variables: [
      [SECONDS_VARIABLE, String(programSeconds)],
      [GRACE_VARIABLE, String(graceSeconds)],
    ],
  };
}

/** The program gets all the time that it asked for, if the queue allows the margin on top. 0 is no limit. */
function timesOf({ wallSeconds }: Job, target: LaunchOptions["target"]) {
  const most = target?.limits.maxWallSeconds || Number.POSITIVE_INFINITY;
  const wanted = Math.ceil(wallSeconds || most);
  if (!Number.isFinite(wanted)) return { wallSeconds, programSeconds: 0 };
  const asked = Math.max(wanted, Math.min(most, wanted + marginWithin(wanted)));
  const programSeconds = Math.max(Math.ceil(wanted / 2), asked - marginWithin(wanted));
  return { wallSeconds: wallSeconds && asked, programSeconds };
}

function streamsAtRisk({ stdin, stdout, stderr }: Job): Pick<Job, "stdin" | "stdout" | "stderr"> {
  const isAtRisk = (name?: string): boolean => name !== undefined && !name.startsWith("/") && !survivesFlatSite(name);
  return {
    ...(stdin !== undefined && isSitesName(stdin) && { stdin }),
    ...(isAtRisk(stdout) && { stdout }),
    ...(isAtRisk(stderr) && { stderr }),
  };
}

/** Puts an input that came under another name in its place. A job that is resumed may have it there already. */
function placing(input: InputFile, nameAtSite: string): string[] {
  if (input.unpackTo) return [unpacking(nameAtSite, input)];
  if (nameAtSite === input.name) return [];
  const [folder, path] = [posix.dirname(input.name), input.name].map((name) => shellWord(`./${name}`));
  return [orDiskFault(`[ ! -e ${nameAtSite} ] || { mkdir -p ${folder} && mv ${nameAtSite} ${path}; }`)];
}

function imageOf(container: string, fetchesUrls: boolean): { path: string; inputs?: InputFile[] } {
  if (!container.includes("://") || !fetchesUrls || REGISTRY.test(container)) return { path: imagePath(container) };
  return { path: `./${IMAGE}`, inputs: [{ name: IMAGE, source: { kind: "remote", url: container } }] };
}

function inputAtSite({ unpackTo, ...input }: InputFile, { container, executable = "" }: Job): InputFile {
  const { name, source } = input;
  if (unpackTo) return input;
  // What a site has cached is a link out of the job's folder, which would lead nowhere in a container.
  if (container && source.kind === "remote" && source.options?.cache !== "no") {
    return { ...input, source: { ...source, options: { ...source.options, cache: "copy" } } };
  }
  return posix.normalize(name) === posix.normalize(executable) ? { ...input, executable: true } : input;
}
