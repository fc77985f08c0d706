import type { Job } from "../../../model/job.ts";
import { requestedSecondsOf } from "../../../model/job.ts";
import type { ResubmitTerms } from "../../../model/requests.ts";
import type { RaisedLimits } from "../../../model/task.ts";
import type { TaskRecord, Work } from "../record.ts";
import { isUnplaced, withCourse } from "../record.ts";
import { LOCAL } from "../sources.ts";
// What a new description, new inputs or new limits do to a task.

export type Limits = Pick<ResubmitTerms, "wallSeconds" | "memoryMb">;

/** The work with these limits in place of its job's. What the job itself asked for is remembered. */
export function withLimits({ job, files, spool, raised }: Work, { wallSeconds, memoryMb }: Limits): Work {
  if (wallSeconds === undefined && memoryMb === undefined) return { job, files, spool, raised };
  const own = limitsOf(job);
  const raise = (name: keyof Limits, to?: number): RaisedLimits[keyof Limits] =>
    to === undefined ? raised?.[name] : { from: raised?.[name] ? raised[name].from : own[name], to };
  return {
    job: limited(job, { wallSeconds, memoryMb }),
    files,
    spool,
    raised: { wallSeconds: raise("wallSeconds", wallSeconds), memoryMb: raise("memoryMb", memoryMb) },
  };
}

/** Of the limits that a task was given, those that stay with a new description: one that asks for what the old did. */
export function lastingLimits(job: Job, raised: RaisedLimits = {}): Limits {
  const own = limitsOf(job);
  const lasting = (name: keyof Limits): number | undefined =>
    raised[name]?.from === own[name] ? raised[name]?.to : undefined;
  return { wallSeconds: lasting("wallSeconds"), memoryMb: lasting("memoryMb") };
}

function limitsOf(job: Job): Limits {
  return { wallSeconds: requestedSecondsOf(job), memoryMb: job.memoryMb };
}

function limited(job: Job, limits: Limits): Job {
  const { wallSeconds, memoryMb = job.memoryMb } = limits;
  // A limit on CPU time would still stop the job where it stopped before.
  const time = wallSeconds !== undefined && { wallSeconds, cpuSeconds: undefined, cpuSecondsPerCore: undefined };
  return { ...job, ...time, memoryMb, alternatives: job.alternatives?.map((other) => limited(other, limits)) };
}

/** Follows every change, so that a task takes up its mended work as soon as nothing of the old is on its way. */
export function withMendDue(record: TaskRecord): TaskRecord {
  if (!record.mended || !(isUnplaced(record) || record.state === "waiting")) return record;
  // The outputs that its parents have handed over meanwhile stay.
  const delivered = Object.entries(record.files ?? {}).filter(([key]) => !key.startsWith(LOCAL));
  const { job, files, spool, raised } = record.mended;
  const work = { job, files: { ...files, ...Object.fromEntries(delivered) }, spool, raised };
  return withCourse({ ...record, ...work, mended: undefined }, { destination: undefined });
}
