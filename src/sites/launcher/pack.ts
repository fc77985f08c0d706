import { posix } from "node:path";
import { shellWord } from "../../io/text/shell.ts";
import { createJob, type InputFile, type Job, requestedSecondsOf } from "../../model/job.ts";
import { partsOfJobPath } from "../paths.ts";
import { ARCHIVE, MANIFEST } from "./manifest.ts";
import { storingAll } from "./returns.ts";
import {
  imagePath,
  launcherFunctions,
  marginWithin,
  orDiskFault,
  scriptNamed,
  shellFunction,
  starting,
  unpacking,
  variablesOf,
} from "./script.ts";

export type { PackedRun } from "./manifest.ts";

/** Where a site with the launcher shows what a pack has done. The packs of release 1 have real files there. */
export const PACK_LOG = "log/tasks";
export const DONE_FOLDER = "done";
/** As in pack.sh. */
const OWN_OUTPUT = "pack.out";
/** With a task's number, the file that has a running pack end that task, or never begin it. */
export const CANCEL_FILE = ".arcbroker-cancel-";
export const PACK_SCRIPT = "pack.sh";

/** Why the job cannot share a site job with others, if it cannot. */
export function obstacleToPacking(job: Job): string | undefined {
  if (job.after?.length || job.inputs.some(({ source }) => source.kind === "parent")) return "depend on other jobs";
  if (job.outputs.some(({ name, destination }) => destination || name.startsWith("@")))
    return "send outputs to storage, or list them in a file";
  if (job.checkpoint) return "have a checkpoint";
  if (job.alternatives?.length) return "have alternatives";
  if (/^https?:/.test(job.container ?? "")) return "have a container at a URL";
  return job.dryRun || job.notBefore || job.notifications?.length
    ? "are dry runs, or have a start time or notifications"
    : undefined;
}

/** What a job asks of its node and its broker. Only jobs that agree in this can share a pack. */
export function needsOf(job: Job): Job {
  const {
    name,
    executable,
    stdin,
    stdout,
    stderr,
    logDirectory,
    literal,
    expanded,
    container,
    parameters,
    progressFile,
    taskType,
    ...rest
  } = job;
  const { wallSeconds, cpuSeconds, cpuSecondsPerCore, benchmark, ...needs } = rest;
  return { ...needs, arguments: [], environment: [], inputs: [], outputs: [] };
}

/**
 * One job that runs these in order, `lanes` at a time, and its script, which is to be its input `PACK_SCRIPT`. Each gets a
 * folder of its own, with its own copies of its inputs. None is begun that is unlikely to end within `wallSeconds`.
 */
export function packOf(jobs: readonly Job[], wallSeconds?: number, lanes = 1): { job: Job; script: string } {
  const inputs = new Map<string, InputFile>();
  const shared = ({ source, sizeBytes }: InputFile): string => {
    const key = JSON.stringify(source);
    const input = inputs.get(key) ?? { name: `inputs/${inputs.size}`, source, sizeBytes };
    inputs.set(key, input);
    return `"$arc_home"/${input.name}`;
  };
  const tasks = jobs.flatMap((job, number) => [
    shellFunction("program", programOf(job, shared)),
    shellFunction("outputs", storingAll(job.outputs)),
    `task ${number} ${Math.ceil(requestedSecondsOf(job) ?? 0)}`,
  ]);
  const job: Job = {
    ...widened(needsOf(jobs[0] ?? createJob()), lanes),
    name: `pack of ${jobs.length}`,
    executable: "/bin/sh",
    arguments: [PACK_SCRIPT],
    stdout: ARCHIVE,
    stderr: MANIFEST,
    inputs: [...inputs.values()],
    outputs: [ARCHIVE, MANIFEST, OWN_OUTPUT].map((name) => ({ name, optional: true })),
    wallSeconds,
  };
  const seconds = wallSeconds ? Math.ceil(Math.max(wallSeconds / 2, wallSeconds - marginWithin(wallSeconds))) : 0;
  const settings = `arc_seconds=${seconds} arc_lanes=${lanes} arc_tasks=${jobs.length}`;
  const start = [launcherFunctions(), settings, scriptNamed("pack.sh")];
  return { job, script: [...start, shellFunction("tasks", tasks), "run_lanes\n"].join("\n") };
}

/** Whether several such jobs can run side by side in one site job. Each would use all its GPUs. */
export function canShareNode({ gpus, exclusive, cores = 1, coresPerNode = cores }: Job): boolean {
  return !gpus && !exclusive && coresPerNode === cores;
}

/** Memory is asked for by the core, and so grows with them. */
function widened(needs: Job, lanes: number): Job {
  if (lanes === 1) return needs;
  const cores = lanes * (needs.cores ?? 1);
  return { ...needs, cores, coresPerNode: cores, diskMb: needs.diskMb && lanes * needs.diskMb };
}

function programOf(job: Job, shared: (input: InputFile) => string): string[] {
  const { inputs, executable = "", container, stdin = "/dev/null", stdout, stderr } = job;
  const copying = (input: InputFile): string => {
    const path = `./${partsOfJobPath(input.name).join("/")}`;
    const isProgram = input.executable || posix.normalize(input.name) === posix.normalize(executable);
    const steps = [
      ...(path.includes("/", 2) ? [`mkdir -p ${shellWord(posix.dirname(path))}`] : []),
      `cat ${shared(input)} >${shellWord(path)}`,
      ...(isProgram ? [`chmod +x ${shellWord(path)}`] : []),
    ];
    return orDiskFault(steps.join(" && "));
  };
  return [
    ...inputs.filter(({ unpackTo }) => !unpackTo).map(copying),
    ...inputs.filter(({ unpackTo }) => unpackTo).map((input) => unpacking(shared(input), input)),
    ...starting(job, {
      image: container && imagePath(container),
      variables: variablesOf(job),
      words: job.arguments.map(shellWord),
      streams: { stdin, stdout, stderr },
    }),
  ];
}
