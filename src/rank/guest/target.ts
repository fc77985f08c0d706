import type { OwnLoad, PolicyJob, PolicyTarget } from "../../policy/policy.ts";
import type { LoadRow, TargetFields } from "./protocol.ts";
import { runSeconds } from "./run-time.ts";

export type Mutable<Fields> = { -readonly [key in keyof Fields]: Fields[key] };

type JobSets = Record<"queued" | "running" | "unpublished", Set<PolicyJob>>;

/** The engine's side of what a script sees as read-only. */
export interface LiveTarget extends Mutable<PolicyTarget> {
  ours: Mutable<Omit<OwnLoad, keyof JobSets>> & JobSets;
}

export function createLiveTarget(fields: TargetFields, index: number): LiveTarget {
  const { freeSlots, runningJobs, waitingJobs } = fields;
  return Object.assign(fields, { index, published: { freeSlots, runningJobs, waitingJobs }, ours: noOwnLoad() });
}

function noOwnLoad(): LiveTarget["ours"] {
  return {
    queued: new Set(),
    running: new Set(),
    unpublished: new Set(),
    runningCores: 0,
    queuedCores: 0,
    queuedSeconds: 0,
    queuedCoreSeconds: 0,
  };
}

/** Takes in a new publication. `recount` must follow. */
export function publish(target: LiveTarget, row: LoadRow): void {
  const { queued, running, unpublished } = target.ours;
  const isOlder = row[1] < target.publishedAt;
  target.publishedAt = row[1];
  target.fetchedAt = row[2];
  target.published = {
    freeSlots: row[3] ?? undefined,
    runningJobs: row[4] ?? undefined,
    waitingJobs: row[5] ?? undefined,
  };
  target.preparingJobs = row[6] ?? undefined;
  if (!isOlder && unpublished.size === 0) return;
  for (const job of isOlder ? [...running, ...queued] : unpublished) {
    if (isUnpublished(job, target)) unpublished.add(job);
    else unpublished.delete(job);
  }
}

export function isUnpublished({ placedAt = 0 }: PolicyJob, target: PolicyTarget): boolean {
  return placedAt >= target.publishedAt;
}

/** Works the load out afresh, from what the site published and what we have sent since. */
export function recount(target: LiveTarget): void {
  const { published, ours } = target;
  target.freeSlots = published.freeSlots;
  target.runningJobs = published.runningJobs;
  target.waitingJobs = published.waitingJobs;
  if (ours.unpublished.size > 0) for (const job of ours.unpublished) debit(target, job);
}

/** A figure that the site does not publish stays unknown. */
export function debit(target: LiveTarget, { cores }: PolicyJob): void {
  if (target.freeSlots !== undefined && target.freeSlots >= cores) {
    target.freeSlots -= cores;
    if (target.runningJobs !== undefined) target.runningJobs++;
  } else if (target.waitingJobs !== undefined) {
    target.waitingJobs++;
  }
}

export function addOwnJob(target: LiveTarget, job: PolicyJob): void {
  if (job.startedAt !== undefined) {
    target.ours.running.add(job);
    target.ours.runningCores += job.cores;
    return;
  }
  target.ours.queued.add(job);
  tally(target, job, 1);
}

export function removeOwnJob(target: LiveTarget, job: PolicyJob): void {
  if (target.ours.queued.delete(job)) tally(target, job, -1);
  else if (target.ours.running.delete(job)) target.ours.runningCores -= job.cores;
}

function tally(target: LiveTarget, job: PolicyJob, sign: 1 | -1): void {
  const { ours } = target;
  const seconds = sign * runSeconds(job, target);
  // Rounding must not leave an empty queue with work in it.
  const isEmpty = ours.queued.size === 0;
  ours.queuedCores += sign * job.cores;
  ours.queuedSeconds = isEmpty ? 0 : ours.queuedSeconds + seconds;
  ours.queuedCoreSeconds = isEmpty ? 0 : ours.queuedCoreSeconds + seconds * job.cores;
}
