import { arrayMembers } from "../../describe/array.ts";
import { MAX_JOBS, parseJobs, readJobFile } from "../../describe/parse.ts";
import { readDeadline } from "../../describe/values.ts";
import { withoutUndefined } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import { systemClock } from "../../model/time.ts";
import { endSpareThread } from "../../sandbox/thread.ts";
import type { CommandEnv } from "../command-env.ts";
import type { DescriptionArguments } from "../flags/descriptions.ts";

/** For more, an optimised sandbox repays its later start. */
const MAX_JOBS_FOR_SPARE_THREAD = 500;

/** The jobs that the arguments describe: files first, as in ARC, then texts. */
export async function readJobs(args: DescriptionArguments, { warn }: CommandEnv): Promise<Job[]> {
  const files = [...(args.jobdescrfile ?? []), ...(args.files ?? [])];
  const texts = args.jobdescrstring ?? [];
  if (files.length + texts.length === 0) {
    throw new BrokerError("invalid-input", "No job description input specified", {
      suggestion: "name a job file, or give a description with -e",
    });
  }
  const members = await arrayMembers({ range: args.array, parametersFile: args.parameters });
  const parsed = [];
  for (const file of files) parsed.push(await readJobFile(file, { members }));
  for (const text of texts) parsed.push(await parseJobs(text, { members, file: "-e" }));
  for (const warning of parsed.flatMap(({ warnings }) => warnings)) warn(warning);

  const jobs = parsed.flatMap((one) => one.jobs).map(applyFlags(args));
  const copies = copiesOf(jobs, args["instances-max"] ?? args["instances-min"] ?? 1);
  if (copies.length > MAX_JOBS_FOR_SPARE_THREAD) await endSpareThread();
  return copies;
}

/** A flag beats the attribute of the same meaning, except that requirements add up. */
function applyFlags(args: DescriptionArguments): (job: Job) => Job {
  const fields = withoutUndefined({
    rank: args.rank,
    taskType: args["task-type"],
    deadline: args.deadline === undefined ? undefined : readDeadline(args.deadline, systemClock()),
    pinned: args.pin,
    dryRun: args.dryrun,
  });
  const apply = (job: Job): Job => ({
    ...job,
    ...fields,
    ...(args.require && { requirements: [...(job.requirements ?? []), ...args.require] }),
    ...(job.alternatives && { alternatives: job.alternatives.map(apply) }),
  });
  return apply;
}

function copiesOf(jobs: readonly Job[], copies: number): Job[] {
  if (!Number.isInteger(copies) || copies < 1) {
    throw new BrokerError("invalid-input", "the number of instances must be a whole number above 0");
  }
  if (jobs.length * copies > MAX_JOBS) throw new BrokerError("limit-exceeded", `there are more than ${MAX_JOBS} jobs`);
  return jobs.flatMap((job) => Array.from({ length: copies }, () => job));
}
