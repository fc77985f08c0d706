import { isDeepStrictEqual } from "node:util";
import { withoutUndefined } from "../../../model/collections.ts";
import type { InputFile, Job } from "../../../model/job.ts";
import { requestedSecondsOf } from "../../../model/job.ts";
import type { ResubmitTerms } from "../../../model/requests.ts";
import type { RaisedLimits } from "../../../model/task.ts";
import { isFinal } from "../../../model/task.ts";
import type { TaskRecord, Work } from "../record.ts";
import { isUnplaced, withCourse } from "../record.ts";
import { inputVersionsOf, LOCAL, premisesOf } from "../sources.ts";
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

/** Those that are asked for now, or else those that the task was given, unless its new description asks for others than the old. */
export function limitsFor(job: Job | undefined, raised: RaisedLimits = {}, asked: Limits): Limits {
  const limit = (name: keyof Limits): number | undefined =>
    asked[name] ?? (job && raised[name]?.from === limitsOf(job)[name] ? raised[name]?.to : undefined);
  return { wallSeconds: limit("wallSeconds"), memoryMb: limit("memoryMb") };
}

/** A new description for a task. It keeps its pin, the parents that it had, and the outputs that its children need. */
export function revisedJob(old: Job, job: Job): Job {
  const isInherited = ({ source }: InputFile): boolean => source.kind === "parent";
  const inherited = new Map(old.inputs.filter(isInherited).map((input) => [input.name, input]));
  const inputs = job.inputs.map((input) => (isInherited(input) && inherited.get(input.name)) || input);
  const lacks = (files: readonly { readonly name: string }[], name: string): boolean =>
    files.every((file) => file.name !== name);
  return {
    ...job,
    inputs: [...inputs, ...[...inherited.values()].filter(({ name }) => lacks(job.inputs, name))],
    outputs: [...job.outputs, ...old.outputs.filter(({ name, optional }) => optional && lacks(job.outputs, name))],
    after: old.after,
    pinned: job.pinned ?? old.pinned,
  };
}

/** For a task that has not ended. Work that is no different from what it has takes back any earlier mend. */
export function mendedWith(record: TaskRecord, work: Work): TaskRecord | undefined {
  const isSame =
    JSON.stringify([work.job, inputVersionsOf(work)]) === JSON.stringify([record.job, inputVersionsOf(record)]);
  return isFinal(record.state) || (isSame && !record.mended)
    ? undefined
    : { ...record, mended: isSame ? undefined : work };
}

export function limitsOf(job: Job): Limits {
  return { wallSeconds: requestedSecondsOf(job), memoryMb: job.memoryMb };
}

function limited(job: Job, limits: Limits): Job {
  const { wallSeconds, memoryMb = job.memoryMb } = limits;
  // A limit on CPU time would still stop the job where it stopped before.
  const time = wallSeconds !== undefined && { wallSeconds, cpuSeconds: undefined, cpuSecondsPerCore: undefined };
  // No job may ask for more than its ceilings.
  const ceilings = {
    maxWallSeconds: job.maxWallSeconds && Math.max(job.maxWallSeconds, wallSeconds ?? 0),
    maxMemoryMb: job.maxMemoryMb && Math.max(job.maxMemoryMb, memoryMb ?? 0),
  };
  return {
    ...job,
    ...time,
    ...withoutUndefined(ceilings),
    memoryMb,
    alternatives: job.alternatives?.map((other) => limited(other, limits)),
  };
}

/** Whether a checkpoint of the task's would serve this work. */
export function canGoOnWith(record: TaskRecord, work: Work): boolean {
  return isDeepStrictEqual(premisesOf(record), premisesOf(work));
}

/** Follows every change, so that a task takes up its mended work as soon as nothing of the old is on its way. */
export function withMendDue(record: TaskRecord): TaskRecord {
  if (!record.mended || !(isUnplaced(record) || record.state === "waiting")) return record;
  // Only its owner may have a task start over.
  if (record.checkpoint && !canGoOnWith(record, record.mended)) return record;
  // The outputs that its parents have handed over meanwhile stay.
  const delivered = Object.entries(record.files ?? {}).filter(([key]) => !key.startsWith(LOCAL));
  const { job, files, spool, raised } = record.mended;
  const work = { job, files: { ...files, ...Object.fromEntries(delivered) }, spool, raised };
  return withCourse({ ...record, ...work, mended: undefined }, { destination: undefined });
}
