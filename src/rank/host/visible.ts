// What a script gets to see of jobs and targets.

import type { Job } from "../../model/job.ts";
import { requestedSecondsOf } from "../../model/job.ts";
import { formatSoftware } from "../../model/software.ts";
import type { Target } from "../../model/target.ts";
import { VISIBLE_JOB_FIELDS } from "../../policy/policy.ts";
import type { JobFields, JobRow, JobShape, Step, TargetFields } from "../guest/protocol.ts";
import type { ScheduledJob } from "../scheduler.ts";

export interface MatchedJob {
  readonly scheduled: ScheduledJob;
  /** One for each description; none for a job that will not be ranked again. */
  readonly matches: readonly { readonly id: number }[];
}

export function stepDefining(jobs: readonly MatchedJob[]): Step {
  const shapes: JobShape[] = [];
  const indexes = new Map<string, number>();
  const rows = jobs.map(({ scheduled, matches }): JobRow => {
    const { id, job, createdAt } = scheduled;
    const shape: JobShape = {
      fields: Object.assign(jobFieldsOf(scheduled, job), { name: undefined }),
      matchIds: matches.map((match) => match.id),
      alternatives: matches.length > 1 ? job.alternatives?.map((other) => jobFieldsOf(scheduled, other)) : undefined,
      pinned: job.pinned,
    };
    const key = jobs.length > 1 ? JSON.stringify(shape) : "";
    const index = indexes.get(key) ?? shapes.push(shape) - 1;
    indexes.set(key, index);
    return [id, index, createdAt, job.name];
  });
  return { type: "jobs", shapes, rows };
}

/** `job` is the scheduled job's own description, or one of its alternatives. */
function jobFieldsOf({ owner, kind, estimate, cachedBytes, leftSites, isPack }: ScheduledJob, job: Job): JobFields {
  const { cores = 1, runtimeEnvironments } = job;
  const fields: JobFields = {
    owner,
    kind,
    cores,
    hasContainer: job.container === undefined ? undefined : true,
    requestedSeconds: requestedSecondsOf(job),
    estimate,
    cachedBytes,
    leftSites,
    isPack,
    runtimeEnvironments: runtimeEnvironments.length > 0 ? runtimeEnvironments.map(formatSoftware) : undefined,
    localInputBytes: inputBytes(job, true),
    remoteInputBytes: inputBytes(job, false),
  };
  for (const name of VISIBLE_JOB_FIELDS) if (job[name] !== undefined) Reflect.set(fields, name, job[name]);
  return fields;
}

/** A parent's output passes through our hands, like a local file. */
function inputBytes({ inputs }: Job, isUploaded: boolean): number | undefined {
  let bytes: number | undefined;
  for (const { source, sizeBytes = 0 } of inputs) {
    if ((source.kind !== "remote") === isUploaded) bytes = (bytes ?? 0) + sizeBytes;
  }
  return bytes;
}

/** Addresses can hold passwords, and the rest is bulk that only matching reads. */
export function targetFieldsOf(target: Target): TargetFields {
  const { endpoint, source, notes, trustedAuthorities, runtimeEnvironments, ...fields } = target;
  return fields;
}
