import { posix } from "node:path";
import { groupBy, isDefined } from "../../model/collections.ts";
import type { ParentOutput } from "../../model/job.ts";
import type { Call } from "../call/call.ts";
import { distinct, updatedBy } from "../call/refs.ts";
import { answerOf } from "../call/site-client.ts";
import { snapshotStream } from "../inputs/spool.ts";
import { label } from "../record/labels.ts";
import type { TaskRecord, Transition } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { type SiteJob, siteJobsOf } from "../record/site-job.ts";
import { sourceKey } from "../record/sources.ts";
import type { TaskFilter } from "../record/store/store.ts";
import {
  advanced,
  asParent,
  awaitedOutputsOf,
  blocked,
  type Delivery,
  gathered,
} from "../record/transitions/depending.ts";
import { transferListed } from "../results/copy.ts";
import { atSite } from "../results/source.ts";
import { gather } from "./gathering.ts";

export function childrenOf({ repository, owner }: Call, parents: readonly TaskRecord[]): Promise<TaskRecord[]> {
  return repository.find({ owner, labels: parents.map(({ id }) => label("awaits", owner, id)) });
}

/**
 * Copies the outputs of these tasks' finished parents into the spool, after which they no longer need those parents.
 * A task with none left to wait for is held for placing, and one whose parent did not finish is blocked. Gives the
 * tasks that changed.
 */
export async function handOver(call: Call, waiting: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const single = await call.repository.change(
    await changesFor(
      call,
      waiting.filter((child) => !child.gathering?.isBegun),
    ),
  );
  const gatherings: Change[] = [];
  for (const child of updatedBy(waiting, single)) {
    if (child.state !== "waiting" || !child.gathering?.isBegun) continue;
    const news = await gather(call, child, child.gathering);
    gatherings.push([child, (record) => gathered(call, record, news)]);
  }
  const changed = distinct([...single, ...(await call.repository.change(gatherings))]);
  await blockDescendants(
    call,
    changed.filter(({ state }) => state === "blocked"),
  );
  return changed;
}

/** In one write, however many generations there are. A gathering task waits until none of its parents is under way. */
async function blockDescendants(call: Call, roots: readonly TaskRecord[]): Promise<void> {
  const changes = new Map<string, Change>();
  for (let parents = roots; parents.length > 0; ) {
    const reasons = new Map(parents.map((parent) => [parent.id, `${asParent(parent)} is blocked`]));
    const block: Transition = (record) => {
      const reason = record.awaits?.map((id) => reasons.get(id)).find(isDefined);
      return record.state === "waiting" && reason ? blocked(record, reason) : undefined;
    };
    parents = (await childrenOf(call, parents)).filter(({ id, gathering }) => !changes.has(id) && !gathering?.isBegun);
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
      record.state === "waiting" && !record.gathering?.isBegun && record.awaits?.every((id) => asked.has(id))
        ? advanced(call, record, parents, deliveries)
        : undefined,
  ]);
}

/** By source key, for the parents that have finished. */
async function fetchOutputs(
  call: Call,
  outputs: readonly ParentOutput[],
  parents: ReadonlyMap<string, TaskRecord>,
): Promise<ReadonlyMap<string, Delivery>> {
  const wanted = groupBy(outputs, ({ parent }) => parent);
  const finished = [...parents.values()].filter(({ id, state }) => state === "finished" && wanted.has(id));
  const deliveries = new Map<string, Delivery>();
  await call.sites.perJob(siteJobsOf(finished), async (parent) => {
    const distinct = new Map(wanted.get(parent.record.id)?.map((output) => [sourceKey(output), output.file]));
    for (const [key, file] of distinct) deliveries.set(key, await fetchOutput(call, parent, file));
  });
  return deliveries;
}

async function fetchOutput(call: Call, { record }: SiteJob, file: string): Promise<Delivery> {
  const fetching = atSite(call, record, async (site, uri) => {
    const source = {
      files: await site.files(uri, call.signal),
      read: (path: string) => site.read(uri, path, call.signal),
    };
    const listed = source.files.find(({ path }) => path === posix.normalize(file));
    return listed && transferListed(source, listed, (content) => snapshotStream(call, content), call.signal);
  });
  const { value, failure } = await answerOf(fetching);
  if (!failure) return value ?? { isFinal: true, problem: `${asParent(record)} left no file ${file}` };
  const problem = `cannot fetch ${file} of ${asParent(record)}: ${failure.message}`;
  call.warn("output-unavailable", problem);
  return { isFinal: false, problem };
}

/**
 * Gives a way to ask for the IDs of the tasks together with every task that they wait for, directly or not. Those that
 * gather may gain parents at any time.
 */
export async function scopeOf({ repository }: Call, awaited: readonly string[]): Promise<() => Promise<string[]>> {
  const ids = new Set(awaited);
  const gathering = new Set<string>();
  async function addAncestors(filter: TaskFilter): Promise<void> {
    const parents: string[] = [];
    for await (const page of repository.pages(filter)) {
      for (const task of page) if (task.gathering) gathering.add(task.id);
      for (const id of page.flatMap(({ awaits = [] }) => awaits)) {
        if (!ids.has(id)) parents.push(id);
        ids.add(id);
      }
    }
    if (parents.length > 0) await addAncestors({ ids: parents });
  }
  await addAncestors({ ids: awaited });
  let all = [...ids];
  return async () => {
    await addAncestors({ ids: [...gathering], states: ["waiting"] });
    if (ids.size > all.length) all = [...ids];
    return all;
  };
}
