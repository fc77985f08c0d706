// What a script gets to see of jobs and targets.
import type { Job } from "../model/job.ts";
import { formatSoftware } from "../model/software.ts";
import type { Target } from "../model/target.ts";
import { VISIBLE_JOB_FIELDS } from "../rank/policy.ts";
import type { JobFields, TargetFields } from "./engine/protocol.ts";
import type { ScheduledJob } from "./scheduler.ts";

/** `job` is the scheduled job's own description, or one of its alternatives. */
export function jobFieldsOf({ id, owner, kind, createdAt, estimate, cachedBytes }: ScheduledJob, job: Job): JobFields {
  const { cores = 1, runtimeEnvironments } = job;
  const cpuSecondsPerCore =
    job.cpuSecondsPerCore ?? (job.cpuSeconds === undefined ? undefined : job.cpuSeconds / cores);
  const fields: JobFields = {
    id,
    owner,
    kind,
    createdAt,
    cores,
    requestedSeconds: job.wallSeconds ?? cpuSecondsPerCore,
    estimate,
    cachedBytes,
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
  const { endpoint: _endpoint, source: _source, notes: _notes, trustedAuthorities: _authorities, ...fields } = target;
  return fields;
}
