import { statSync } from "node:fs";
import { arrayMembers } from "../../describe/array.ts";
import { inputNamed, scriptJobs } from "../../describe/command.ts";
import { MAX_JOBS, parseJobs, readJobFile } from "../../describe/parse.ts";
import { located } from "../../describe/source.ts";
import { readDeadline, readInteger, readMegabytes, readSeconds } from "../../describe/values.ts";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { withoutUndefined } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import { MINUTE, systemClock } from "../../model/time.ts";
import { endSpareThread } from "../../sandbox/thread.ts";
import type { CommandEnv } from "../command-env.ts";
import type { DescriptionArguments } from "../flags/descriptions.ts";

/** For more, an optimised sandbox repays its later start. */
const MAX_JOBS_FOR_SPARE_THREAD = 2000;

/** The jobs that the arguments describe: files first, as in ARC, then texts. */
export async function readJobs(args: DescriptionArguments, { warn }: CommandEnv): Promise<Job[]> {
  const files = [...(args.jobdescrfile ?? []), ...(args.files ?? [])];
  const texts = args.jobdescrstring ?? [];
  const scripts = args.script ?? [];
  if (files.length + texts.length + scripts.length === 0) {
    throw new BrokerError("invalid-input", "No job description input specified", {
      suggestion: "name a job file, or give a description with -e",
    });
  }
  const members = await arrayMembers({ range: args.array, parametersFile: args.parameters });
  const parsed = [];
  for (const file of files) parsed.push(await readJobFile(file, { members }));
  for (const text of texts) parsed.push(await parseJobs(text, { members, file: "-e" }));
  for (const warning of parsed.flatMap(({ warnings }) => warnings)) warn(warning);

  const described = [...parsed.flatMap((one) => one.jobs), ...scripts.flatMap((path) => scriptJobs(path, members))];
  const jobs = described.map(applyFlags(args));
  const copies = copiesOf(jobs, args["instances-max"] ?? args["instances-min"] ?? 1);
  if (copies.length > MAX_JOBS_FOR_SPARE_THREAD) await endSpareThread();
  return copies;
}

/** A flag beats the attribute of the same meaning, except that requirements and files add up. */
export function applyFlags(args: Partial<DescriptionArguments>): (job: Job) => Job {
  const fields = withoutUndefined({
    rank: args.rank,
    taskType: args["task-type"],
    deadline: args.deadline === undefined ? undefined : readDeadline(args.deadline, systemClock()),
    pinned: args.pin,
    dryRun: args.dryrun,
    cores: readFlag("cores", args.cores, (text) => readInteger(text, 1)),
    gpus: readFlag("gpus", args.gpus, readInteger),
    memoryMb: readFlag("memory", args.memory, (text) => readMegabytes(text, MEGABYTE)),
    wallSeconds: readFlag("time", args.time, (text) => readSeconds(text, MINUTE)),
  });
  const inputs = args.input?.map(inputNamed) ?? [];
  const outputs = args.output?.map((name) => ({ name })) ?? [];
  const apply = (job: Job): Job => ({
    ...job,
    ...fields,
    ...withoutUndefined({ container: imageAt(args.container ?? job.container) }),
    inputs: [...job.inputs.filter(({ name }) => !inputs.some((input) => input.name === name)), ...inputs],
    outputs: [...job.outputs, ...outputs],
    ...(args.require && { requirements: [...(job.requirements ?? []), ...args.require] }),
    ...(job.alternatives && { alternatives: job.alternatives.map(apply) }),
  });
  return apply;
}

function readFlag(name: string, text: string | undefined, read: (text: string) => number): number | undefined {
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

function copiesOf(jobs: readonly Job[], copies: number): Job[] {
  if (!Number.isInteger(copies) || copies < 1) {
    throw new BrokerError("invalid-input", "the number of instances must be a whole number above 0");
  }
  if (jobs.length * copies > MAX_JOBS) throw new BrokerError("limit-exceeded", `there are more than ${MAX_JOBS} jobs`);
  return jobs.flatMap((job) => Array.from({ length: copies }, () => job));
}
