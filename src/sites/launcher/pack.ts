import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { packagePath } from "../../io/disk/package.ts";
import { shellPattern } from "../../io/text/patterns.ts";
import { shellWord } from "../../io/text/shell.ts";
import { isPattern } from "../../model/campaign.ts";
import {
  createJob,
  type InputFile,
  type Job,
  type OutputFile,
  requestedSecondsOf,
  type SentSource,
} from "../../model/job.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { partsOfJobPath } from "../paths.ts";
import { writeProgram } from "../shell/program.ts";
import { FAULT_FILE, launched } from "./launcher.ts";

// These agree with pack.sh.
export const PACK_LOG = "log/tasks";
export const DONE_FOLDER = "done";
/** In no folder, as A-REX makes none for a job's streams. */
const OWN_OUTPUT = "pack.out";
export const PACK_SCRIPT = "pack.sh";

/** What a pack's log says of one of its tasks. */
export interface PackedRun {
  readonly startedAt: EpochSeconds;
  readonly endedAt?: EpochSeconds;
  readonly exitCode?: number;
  readonly ranOutOfTime?: boolean;
}

/** The statuses of a program that SIGKILL or SIGTERM has ended. */
const KILLED = [137, 143];

/** Why the job cannot share a site job with others, if it cannot. */
export function obstacleToPacking(job: Job): string | undefined {
  if (job.after?.length || job.inputs.some(({ source }) => source.kind === "parent")) return "depend on other jobs";
  if (job.outputs.some(({ name, destination }) => destination || name.startsWith("@")))
    return "send outputs to storage, or list them in a file";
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
 * One job that runs these one after the other, and its script, which is to be its input `PACK_SCRIPT`. Each gets a
 * folder of its own, with its own copies of its inputs. None is begun that is unlikely to end within `wallSeconds`.
 */
export function packOf(jobs: readonly Job[], wallSeconds?: number): { job: Job; script: string } {
  const inputs = new Map<string, InputFile>();
  const shared = ({ source, sizeBytes }: InputFile): string => {
    const key = JSON.stringify(source);
    const input = inputs.get(key) ?? { name: `inputs/${inputs.size}`, source, sizeBytes };
    inputs.set(key, input);
    return `../../${input.name}`;
  };
  const tasks = jobs.map((job, number) => {
    const plain = launched({ ...job, outputs: [] });
    const steps = [...plain.inputs.map((input) => copyStep(input, shared)), writeProgram(plain)];
    const seconds = Math.ceil(requestedSecondsOf(job) ?? 0);
    return `keep_outputs() { keep ${job.outputs.map(keptPaths).join(" ")}; }\ntask ${number} ${seconds} ${shellWord(steps.join("\n"))}`;
  });
  const functions = ["launcher.sh", "pack.sh"].map((name) => readFileSync(packagePath("dist", name), "utf8"));
  const job: Job = {
    ...needsOf(jobs[0] ?? createJob()),
    name: `pack of ${jobs.length}`,
    executable: "/bin/sh",
    arguments: [PACK_SCRIPT],
    stdout: OWN_OUTPUT,
    stderr: OWN_OUTPUT,
    inputs: [...inputs.values()],
    outputs: [{ name: "log/" }, { name: `${DONE_FOLDER}/` }, { name: OWN_OUTPUT }, { name: FAULT_FILE }],
    wallSeconds,
  };
  return { job, script: [...functions, `arc_seconds=${wallSeconds ?? 0}`, ...tasks, "finish\n"].join("\n") };
}

function copyStep(input: InputFile, shared: (input: InputFile) => string): string {
  const path = `./${partsOfJobPath(input.name).join("/")}`;
  const { text }: Partial<SentSource> = input.source.kind === "local" ? input.source : {};
  const steps = [
    ...(path.includes("/", 2) ? [`mkdir -p ${shellWord(posix.dirname(path))}`] : []),
    text === undefined ? `cat ${shared(input)}` : `printf %s ${shellWord(text)}`,
  ];
  return `${steps.join(" && ")} >${shellWord(path)}${input.executable ? ` && chmod +x ${shellWord(path)}` : ""} || exit`;
}

function keptPaths({ name }: OutputFile): string {
  const path = posix.join("/", name, ".");
  if (path === "/") return "./* ./.[!.]* ./..?*";
  return isPattern(path) ? `${shellPattern(`.${path}`)} ${shellWord(`.${path}`)}` : shellWord(`.${path}`);
}

/**
 * The runs by task number. A line that is cut short is passed over. Unless the pack got to its end, a task that was
 * killed may have been killed with the pack, and so counts as not ended.
 */
export function readPackLog(text: string): ReadonlyMap<number, PackedRun> {
  const runs = new Map<number, PackedRun>();
  const isOver = /^over \d+\n/m.test(text);
  for (const [, event, number, status, time] of text.matchAll(/^(start|end|late) (\d+) (?:(\d+) )?(\d+)\n/gm)) {
    const { startedAt = Number(time) } = runs.get(Number(number)) ?? {};
    if (event === "start") runs.set(Number(number), { startedAt: Number(time) });
    else if (isOver || !KILLED.includes(Number(status))) {
      runs.set(Number(number), {
        startedAt,
        endedAt: Number(time),
        exitCode: Number(status),
        ranOutOfTime: event === "late",
      });
    }
  }
  return runs;
}
