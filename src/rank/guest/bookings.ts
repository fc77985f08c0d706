import type { EpochSeconds } from "../../model/time.ts";
import type { PolicyJob } from "../../policy/policy.ts";
import {
  type JobFields,
  type JobRow,
  type JobShape,
  LASTING_JOB_FIELDS,
  type LoadRow,
  type PlacementRow,
  type TargetFields,
} from "./protocol.ts";
import {
  addOwnJob,
  createLiveTarget,
  debit,
  isUnpublished,
  type LiveTarget,
  type Mutable,
  publish,
  recount,
  removeOwnJob,
} from "./target.ts";

/** A job, with what the engine keeps about it out of the script's sight. */
export interface Entry {
  readonly job: Mutable<PolicyJob> & { target?: LiveTarget };
  /** The order in which the jobs became known. */
  readonly sequence: number;
  matchIds: readonly number[];
  /** The main description first; absent for a job with no alternatives. */
  descriptions: readonly JobFields[] | undefined;
  /** Which of them it was placed as. */
  description: number;
  pinned: boolean;
  targetId: string | undefined;
  /** What the script's `order`, or for a queued job its `moveOrder`, last said. */
  key: number;
}

/** The targets, and where each of our jobs is. */
export class Bookings {
  targets: readonly LiveTarget[] = [];
  readonly entries = new Map<string, Entry>();
  readonly waiting = new Set<PolicyJob>();
  /** Queued, and free to be moved. */
  readonly movable = new Set<Entry>();
  private targetsById = new Map<string, LiveTarget>();
  private readonly miscounted = new Set<LiveTarget>();
  private nextSequence = 0;

  /** The targets stay, since the next user of the engine is likely to want the same ones. */
  forgetJobs(): void {
    for (const entry of this.entries.values()) this.detach(entry);
    this.entries.clear();
    this.waiting.clear();
    this.movable.clear();
  }

  replaceTargets(targets: readonly TargetFields[]): void {
    const placed = [...this.entries.values()].filter(({ targetId }) => targetId !== undefined);
    for (const entry of placed) this.detach(entry);
    this.miscounted.clear();
    this.targets = targets.map(createLiveTarget);
    this.targetsById = new Map(this.targets.map((target) => [target.id, target]));
    placed.sort((a, b) => (a.job.placedAt ?? 0) - (b.job.placedAt ?? 0));
    for (const entry of placed) this.attach(entry);
  }

  updateLoad(row: LoadRow): void {
    const target = this.targets[row[0]];
    if (!target) return;
    publish(target, row);
    recount(target);
  }

  /** A job that is known already keeps its identity, so that a script can use it as a key. */
  define(row: JobRow, shapes: readonly JobShape[]): void {
    const shape = shapes[row[1]];
    if (!shape) return;
    const { matchIds, alternatives, pinned = false } = shape;
    const id = row[0];
    const job = { ...shape.fields, id, createdAt: row[2], name: row[3] ?? undefined };
    const descriptions = alternatives && [{ ...job }, ...alternatives];
    const known = this.entries.get(id);
    if (!known) {
      const sequence = this.nextSequence++;
      this.entries.set(id, {
        job,
        sequence,
        matchIds,
        descriptions,
        description: 0,
        pinned,
        targetId: undefined,
        key: 0,
      });
      return;
    }
    this.unplace(known);
    describeAs(known, job);
    Object.assign(known, { matchIds, descriptions, description: 0, pinned });
  }

  updatePlacement(row: PlacementRow): void {
    const entry = this.entries.get(row[0]);
    if (!entry) return;
    const { job } = entry;
    const startedAt = row[4] ?? undefined;
    // News that only confirms a queued job must not send it to the back of its queue.
    const hasChanged = entry.targetId !== row[1] || job.placedAt !== row[2] || job.startedAt !== startedAt;
    job.fractionDone = row[5] ?? undefined;
    if (hasChanged) {
      this.detach(entry);
      this.waiting.delete(job);
      entry.targetId = row[1];
      job.placedAt = row[2];
      job.startedAt = startedAt;
      this.attach(entry);
    }
    if (row[3]) this.movable.add(entry);
    else this.movable.delete(entry);
  }

  forget(id: string): void {
    const entry = this.entries.get(id);
    if (!entry) return;
    this.detach(entry);
    this.movable.delete(entry);
    this.waiting.delete(entry.job);
    this.entries.delete(id);
  }

  /** Our own decision, which no publication that we hold can include, whatever the site's clock says. */
  place(entry: Entry, target: LiveTarget, now: EpochSeconds): void {
    const { job } = entry;
    this.waiting.delete(job);
    entry.targetId = target.id;
    job.target = target;
    job.placedAt = now;
    addOwnJob(target, job);
    target.ours.unpublished.add(job);
    debit(target, job);
    if (!entry.pinned && entry.matchIds.length > 0) this.movable.add(entry);
  }

  unplace(entry: Entry): void {
    if (entry.targetId === undefined) return;
    this.detach(entry);
    this.movable.delete(entry);
    entry.targetId = entry.job.placedAt = entry.job.startedAt = entry.job.fractionDone = undefined;
  }

  /** Brings the load of each target up to date with the jobs that have come and gone. */
  settle(): void {
    if (this.miscounted.size === 0) return;
    for (const target of this.miscounted) recount(target);
    this.miscounted.clear();
  }

  private attach({ job, targetId = "" }: Entry): void {
    const target = this.targetsById.get(targetId);
    if (!target) return;
    job.target = target;
    addOwnJob(target, job);
    if (!isUnpublished(job, target)) return;
    target.ours.unpublished.add(job);
    this.miscounted.add(target);
  }

  private detach({ job }: Entry): void {
    const { target } = job;
    if (!target) return;
    job.target = undefined;
    removeOwnJob(target, job);
    if (target.ours.unpublished.delete(job)) this.miscounted.add(target);
  }
}

const IS_LASTING: ReadonlySet<string> = new Set(LASTING_JOB_FIELDS);

export function describeAs({ job }: Entry, fields: JobFields): void {
  for (const name of Object.keys(job)) if (!IS_LASTING.has(name)) Reflect.set(job, name, undefined);
  Object.assign(job, fields);
}
