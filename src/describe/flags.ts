import { statSync } from "node:fs";
import { MEGABYTE } from "../io/text/quantities.ts";
import { withoutUndefined } from "../model/collections.ts";
import type { Job } from "../model/job.ts";
import type { JobFlags } from "../model/recipe.ts";
import { MINUTE, systemClock } from "../model/time.ts";
import { inputNamed } from "./command.ts";
import { located } from "./source.ts";
import { readDeadline, readInteger, readMegabytes, readSeconds, readSignal } from "./values.ts";
export function applyFlags(args: JobFlags): (job: Job) => Job {
  const fields = withoutUndefined({
    rank: args.rank,
    taskType: args.taskType,
    deadline: args.deadline === undefined ? undefined : readDeadline(args.deadline, systemClock()),
    pinned: args.pin,
    dryRun: args.dryrun,
    cores: readFlag("cores", args.cores, (text) => readInteger(text, 1)),
    gpus: readFlag("gpus", args.gpus, readInteger),
    memoryMb: readFlag("memory", args.memory, (text) => readMegabytes(text, MEGABYTE)),
    wallSeconds: readFlag("time", args.time, (text) => readSeconds(text, MINUTE)),
    checkpointSignal: readFlag("checkpoint-signal", args.checkpointSignal, readSignal),
    checkpointGraceSeconds: readFlag("checkpoint-grace", args.checkpointGrace, (text) => readSeconds(text, MINUTE)),
    maxSegments: readFlag("max-segments", args.maxSegments, (text) => readInteger(text, 1)),
    maxWallSeconds: readFlag("max-time", args.maxTime, (text) => readSeconds(text, MINUTE)),
    maxMemoryMb: readFlag("max-memory", args.maxMemory, (text) => readMegabytes(text, MEGABYTE)),
  });
  const inputs = args.input?.map(inputNamed) ?? [];
  const outputs = args.output?.map((name) => ({ name })) ?? [];
  const apply = (job: Job): Job => ({
    ...job,
    ...fields,
    ...withoutUndefined({ container: imageAt(args.container ?? job.container) }),
    inputs: [...job.inputs.filter(({ name }) => !inputs.some((input) => input.name === name)), ...inputs],
    outputs: [...job.outputs, ...outputs],
    ...(args.checkpoint && { checkpoint: [...(job.checkpoint ?? []), ...args.checkpoint] }),
    ...(args.require && { requirements: [...(job.requirements ?? []), ...args.require] }),
    ...(job.alternatives && { alternatives: job.alternatives.map(apply) }),
  });
  return apply;
}

function readFlag<Value>(name: string, text: string | undefined, read: (text: string) => Value): Value | undefined {
  return text === undefined
    ? undefined
    : located(
        () => `--${name}`,
        () => ({}),
        () => read(text),
      );
}

/** A shell writes `~/tool.sif` out in full, so an absolute path that is a file here means that file. */
function imageAt(container: string | undefined): string | undefined {
  const isHere =
    container?.startsWith("/") &&
    !container.startsWith("/cvmfs/") &&
    statSync(container, { throwIfNoEntry: false })?.isFile();
  return isHere ? `file://${container}` : container;
}
