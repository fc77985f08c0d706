import { parseJobs } from "../../describe/parse.ts";
import { writeXrsl } from "../../describe/xrsl/write.ts";
import { BrokerError } from "../../model/errors.ts";
import { createJob, type Job } from "../../model/job.ts";
import type { Task } from "../../model/task.ts";
import type { ListedJob } from "./rows.ts";

export function listedJobOfTask({ id, uri = id, job, attempts }: Task): ListedJob {
  const attempt = attempts.at(-1);
  return {
    uri,
    name: job.name,
    description: writeXrsl({ ...job, queue: attempt?.queue ?? job.queue, alternatives: undefined }),
    stdin: job.stdin,
    stdout: job.stdout,
    stderr: job.stderr,
    submittedAt: attempt?.submittedAt,
    delegationId: attempt?.delegationId,
  };
}

export async function foreignJobOf({ uri, submittedAt, delegationId, description, ...fields }: ListedJob) {
  // ARC wrote in the queue that its broker chose, which would tie a resubmission to it.
  const job: Job = { ...((await jobDescribedBy(description)) ?? createJob(fields)), queue: undefined };
  return { uri, job, submittedAt, delegationId };
}

/** A job whose description is missing or unreadable can still be watched, fetched and killed. */
async function jobDescribedBy(description: string | undefined): Promise<Job | undefined> {
  try {
    return description === undefined ? undefined : (await parseJobs(description, { lenient: true })).jobs[0];
  } catch (error) {
    if (error instanceof BrokerError) return undefined;
    throw error;
  }
}
