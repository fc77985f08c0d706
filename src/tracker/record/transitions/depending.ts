import { isDefined } from "../../../model/collections.ts";
import type { Job, ParentOutput } from "../../../model/job.ts";
import { isFinal } from "../../../model/task.ts";
import type { Snapshot, TaskRecord } from "../record.ts";
import { sourceKey, sourcesOf } from "../sources.ts";
import type { Rules } from "./rules.ts";
import { heldFor } from "./rules.ts";

/** A parent's output: its snapshot, or why we do not have it. */
export type Delivery = Snapshot | { readonly problem: string; readonly isFinal: boolean };

export function waitingFor(draft: TaskRecord, job: Job, awaits: readonly string[]): TaskRecord {
  return { ...draft, job, awaits, state: "waiting" };
}

export function blocked(record: TaskRecord, reason: string): TaskRecord {
  return { ...record, state: "blocked", reason, delay: undefined };
}

/** Strikes off the parents that have finished and delivered. `deliveries` are by source key. */
export function advanced(
  { now, settings }: Rules,
  child: TaskRecord,
  parents: ReadonlyMap<string, TaskRecord>,
  deliveries: ReadonlyMap<string, Delivery>,
): TaskRecord | undefined {
  const { awaits: before = [], delay } = child;
  const since = delay?.kind === "stranded" ? delay.since : now();
  const outputs = awaitedOutputsOf(child).map((output) => ({ ...output, delivery: deliveries.get(sourceKey(output)) }));
  const troubles = outputs.flatMap(({ delivery }) => (delivery && "problem" in delivery ? delivery : []));
  const hasGivenUp = now() - since >= settings.tracking.giveUpAfter;
  const obstacle =
    before.map((id) => obstacleIn(id, parents.get(id))).find(isDefined) ??
    troubles.find(({ isFinal }) => isFinal || hasGivenUp)?.problem;
  if (obstacle) return blocked(child, obstacle);

  const files = { ...child.files };
  for (const { delivery, ...output } of outputs)
    if (delivery && "digest" in delivery) files[sourceKey(output)] = delivery;
  const owing = new Set(outputs.filter((output) => !files[sourceKey(output)]).map(({ parent }) => parent));
  const awaits = before.filter((id) => parents.get(id)?.state !== "finished" || owing.has(id));
  const reason = troubles[0]?.problem;
  if (awaits.length === before.length && reason === child.reason) return undefined;
  const record: TaskRecord = { ...child, files, reason, delay: reason ? { kind: "stranded", since } : undefined };
  if (awaits.length > 0) return { ...record, awaits };
  const { gathering } = record;
  return gathering
    ? { ...record, awaits, gathering: { ...gathering, isBegun: true } }
    : heldFor({ ...record, awaits: undefined });
}

/** The files of a gathering task that are to go into an archive have keys that begin so. */
export const PART = "part ";

/** What a look at the parents of a gathering task has found. */
export interface Gathered {
  /** Those that are under way, or have yet to deliver. */
  readonly awaits: readonly string[];
  /** By their keys: the parts that have newly come, or with `basis` the archives of them all. */
  readonly files: Readonly<Record<string, Snapshot>>;
  readonly basis?: string;
  readonly trouble?: Exclude<Delivery, Snapshot>;
}

export function gathered({ now, settings }: Rules, child: TaskRecord, news: Gathered): TaskRecord | undefined {
  const { awaits, basis, trouble } = news;
  const { gathering, delay } = child;
  if (child.state !== "waiting" || !gathering) return undefined;
  if (basis) {
    const others = Object.entries(child.files ?? {}).filter(([key]) => !key.startsWith(PART));
    const files = { ...Object.fromEntries(others), ...news.files };
    return heldFor({ ...child, files, awaits: undefined, reason: undefined, gathering: { ...gathering, basis } });
  }
  const record = { ...child, awaits, files: { ...child.files, ...news.files }, reason: trouble?.problem };
  const since = delay?.kind === "stranded" ? delay.since : now();
  if (trouble && (trouble.isFinal || now() - since >= settings.tracking.giveUpAfter))
    return blocked(record, trouble.problem);
  const isSame =
    String(awaits) === String(child.awaits) && record.reason === child.reason && Object.keys(news.files).length === 0;
  return isSame ? undefined : { ...record, delay: trouble && { kind: "stranded", since } };
}

export function awaitedOutputsOf({ job, awaits }: TaskRecord): ParentOutput[] {
  const awaited = new Set(awaits);
  return sourcesOf(job).flatMap((source) => (source.kind === "parent" && awaited.has(source.parent) ? source : []));
}

function obstacleIn(id: string, parent: TaskRecord | undefined): string | undefined {
  if (!parent) return `its parent ${id} is no longer tracked`;
  return isFinal(parent.state) && parent.state !== "finished" ? `${asParent(parent)} is ${parent.state}` : undefined;
}

export function asParent({ id, job }: TaskRecord): string {
  return `its parent ${job.name ?? id}`;
}
