import { mapInParallel } from "../io/parallel.ts";
import { groupBy, isDefined } from "../model/collections.ts";
import type { ParentOutput } from "../model/job.ts";
import { idsOf, isFinal } from "../model/task.ts";
import type { Call } from "../tasks/call.ts";
import { label } from "../tasks/labels.ts";
import type { Snapshot, TaskRecord, Transition } from "../tasks/record.ts";
import type { Change } from "../tasks/repository.ts";
import { askSite } from "../tasks/site-client.ts";
import { siteJobOf } from "../tasks/site-job.ts";
import { sourceKey, sourcesOf } from "./inputs.ts";
import { snapshotStream } from "./spool.ts";

/** The snapshot of a parent's output, or why there will never be one. */
type Delivery = Snapshot | string;

export function childrenOf({ repository, owner }: Call, parents: readonly TaskRecord[]): Promise<TaskRecord[]> {
  return repository.find({ owner, labels: parents.map(({ id }) => label("awaits", owner, id)) });
}

/**
 * Copies the outputs of these tasks' finished parents into the spool, after which they no longer need those parents.
 * A task with none left to wait for is held for placing, and one whose parent did not finish is blocked.
 */
export async function handOver(call: Call, waiting: readonly TaskRecord[]): Promise<void> {
  const changed = await call.repository.change(await changesFor(call, waiting));
  await blockDescendants(
    call,
    changed.filter(({ state }) => state === "blocked"),
  );
}

/** In one write, however many generations there are. */
async function blockDescendants(call: Call, blocked: readonly TaskRecord[]): Promise<void> {
  const changes = new Map<string, Change>();
  for (let parents = blocked; parents.length > 0; ) {
    const reasons = new Map(parents.map((parent) => [parent.id, `${nameOf(parent)} is blocked`]));
    const block: Transition = (record) => {
      const reason = record.awaits?.map((id) => reasons.get(id)).find(isDefined);
      return record.state === "waiting" && reason ? { ...record, state: "blocked", reason } : undefined;
    };
    parents = (await childrenOf(call, parents)).filter(({ id }) => !changes.has(id));
    for (const child of parents) changes.set(child.id, [child, block]);
  }
  await call.repository.change([...changes.values()]);
}

async function changesFor(call: Call, children: readonly TaskRecord[]): Promise<Change[]> {
  const ids = [...new Set(children.flatMap(({ awaits = [] }) => awaits))];
  const parents = new Map((await call.repository.find({ ids })).map((parent) => [parent.id, parent]));
  const deliveries = await fetchOutputs(call, children.flatMap(awaitedOutputsOf), parents);
  const asked = new Set(ids);
  return children.map((child) => [
    child,
    (record) =>
      record.state === "waiting" && record.awaits?.every((id) => asked.has(id))
        ? advance(record, parents, deliveries)
        : undefined,
  ]);
}

function awaitedOutputsOf({ job, awaits }: TaskRecord): ParentOutput[] {
  const awaited = new Set(awaits);
  return sourcesOf(job).flatMap((source) => (source.kind === "parent" && awaited.has(source.parent) ? source : []));
}

/** By source key. An output whose site is silent is left out, to be tried again. */
async function fetchOutputs(
  call: Call,
  outputs: readonly ParentOutput[],
  parents: ReadonlyMap<string, TaskRecord>,
): Promise<ReadonlyMap<string, Delivery>> {
  const deliveries = new Map<string, Delivery>();
  const fetch = async ([key, { parent: id, file }]: [string, ParentOutput]): Promise<void> => {
    const parent = parents.get(id);
    const siteJob = parent?.state === "finished" ? siteJobOf(parent) : undefined;
    if (!siteJob) return;
    const { value, failure } = await askSite(call, siteJob.attempt, async (site) =>
      snapshotStream(call, await site.read(siteJob.uri, file, call.signal)),
    );
    if (!failure) deliveries.set(key, value);
    else if (failure.code === "not-found") deliveries.set(key, `${nameOf(siteJob.record)} left no file ${file}`);
    else call.warn("output-unavailable", `cannot fetch ${file} of ${nameOf(siteJob.record)}: ${failure.message}`);
  };
  const distinct = new Map(outputs.map((output) => [sourceKey(output), output]));
  await mapInParallel(distinct, fetch, call.settings.tracking.transfersPerSite);
  return deliveries;
}

function advance(
  child: TaskRecord,
  parents: ReadonlyMap<string, TaskRecord>,
  deliveries: ReadonlyMap<string, Delivery>,
): TaskRecord | undefined {
  const outputsByParent = groupBy(awaitedOutputsOf(child), ({ parent }) => parent);
  const files = { ...child.files };
  const awaits: string[] = [];
  for (const id of child.awaits ?? []) {
    const parent = parents.get(id);
    const received = (outputsByParent.get(id) ?? []).map(sourceKey).map((key) => [key, deliveries.get(key)] as const);
    const reason = obstacleIn(id, parent) ?? received.map(([, delivery]) => delivery).find(isText);
    if (reason) return { ...child, state: "blocked", reason };
    for (const [key, delivery] of received) if (typeof delivery === "object") files[key] = delivery;
    if (parent?.state !== "finished" || received.some(([key]) => !files[key])) awaits.push(id);
  }
  if (awaits.length === child.awaits?.length) return undefined;
  return awaits.length > 0 ? { ...child, files, awaits } : { ...child, files, awaits: undefined, state: "held" };
}

function obstacleIn(id: string, parent: TaskRecord | undefined): string | undefined {
  if (!parent) return `its parent ${id} is no longer tracked`;
  return isFinal(parent.state) && parent.state !== "finished" ? `${nameOf(parent)} is ${parent.state}` : undefined;
}

function isText(delivery: Delivery | undefined): delivery is string {
  return typeof delivery === "string";
}

function nameOf({ id, job }: TaskRecord): string {
  return `its parent ${job.name ?? id}`;
}

/** The tasks together with every task that they still wait for, directly or not. */
export async function withAncestors({ repository }: Call, records: readonly TaskRecord[]): Promise<string[]> {
  const ids = new Set(idsOf(records));
  for (let generation = records; generation.length > 0; ) {
    const parents = new Set(generation.flatMap(({ awaits = [] }) => awaits).filter((id) => !ids.has(id)));
    for (const id of parents) ids.add(id);
    generation = await repository.find({ ids: [...parents] });
  }
  return [...ids];
}
