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
  return awaits.length > 0 ? { ...record, awaits } : heldFor({ ...record, awaits: undefined });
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
