import { byId, groupBy } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { idsOf } from "../../model/task.ts";
import { uriKey } from "../../sites/uri.ts";
import { label, uriLabels } from "../record/labels.ts";
import type { TaskRecord } from "../record/record.ts";
import type { TaskFilter } from "../record/store/store.ts";
import type { Call } from "./call.ts";

const TASK_ID = /^[0-9a-z]+-\d+$/;

type Page = Pick<TaskFilter, "states" | "before" | "limit">;

/** The owner's tasks that each ref names: by ID, or else by a URI that they ever had, or else by name. */
async function lookUp({ repository, owner }: Call, refs: readonly string[], page?: Page): Promise<TaskRecord[][]> {
  const ids = refs.filter((ref) => TASK_ID.test(ref));
  const withId = groupBy(await repository.find({ owner, ids }), ({ id }) => id);
  const labels = refs
    .filter((ref) => !withId.has(ref))
    .flatMap((ref) => [...uriLabels(owner, ref), label("name", owner, ref)]);
  const labelled = await repository.find({ owner, labels, ...(page ?? { oldestFirst: true }) });
  const byName = groupBy(labelled, ({ job }) => job.name);
  const byUri = new Map(labelled.flatMap((record) => record.attempts.map(({ uri }) => [uri && uriKey(uri), [record]])));
  return refs.map((ref) => withId.get(ref) ?? byUri.get(uriKey(ref)) ?? byName.get(ref) ?? []);
}

/** In the order of the refs, each task once. */
export async function findByRefs(call: Call, refs: readonly string[]): Promise<TaskRecord[]> {
  return distinct((await lookUp(call, [...new Set(refs)])).flat());
}

/** Newest first. A whole job array may share one name, so no more of it is read than the page takes. */
export async function findPageByRefs(call: Call, refs: readonly string[], page: Page): Promise<TaskRecord[]> {
  const { states, before, limit } = page;
  return distinct((await lookUp(call, [...new Set(refs)], page)).flat())
    .filter(({ id, state }) => (before === undefined || id < before) && (states?.includes(state) ?? true))
    .sort((a, b) => (a.id < b.id ? 1 : -1))
    .slice(0, limit);
}

export async function requireByRefs(call: Call, refs: readonly string[]): Promise<TaskRecord[]> {
  const wanted = [...new Set(refs)];
  const matches = await lookUp(call, wanted);
  const missing = wanted.find((_, index) => matches[index]?.length === 0);
  if (missing !== undefined) throw new BrokerError("not-found", `no task is known as ${missing}`);
  return distinct(matches.flat());
}

export async function requireOne(call: Call, ref: string): Promise<TaskRecord> {
  return theOneNamed(ref, await findByRefs(call, [ref]));
}

export function theOneNamed<Found>(ref: string, [found, ...others]: readonly Found[]): Found {
  if (!found) throw new BrokerError("not-found", `no task is known as ${ref}`);
  if (others.length === 0) return found;
  throw new BrokerError("conflict", `${others.length + 1} tasks are named ${ref}`, { suggestion: "give an ID" });
}

/** The records as they now stand, in the same order, without those that are gone. */
export async function reload(
  { repository }: Call,
  records: readonly TaskRecord[],
  { areAsStored = false } = {},
): Promise<TaskRecord[]> {
  const current = byId(await repository.find({ ids: idsOf(records) }, areAsStored ? records : undefined));
  return records.flatMap(({ id }) => current.get(id) ?? []);
}

/** The records in the same order, each replaced by its newer version if there is one. */
export function updatedBy(records: readonly TaskRecord[], newer: readonly TaskRecord[]): TaskRecord[] {
  const versions = byId(newer);
  return records.map((record) => versions.get(record.id) ?? record);
}

/** Of `after`, the records that `before` has in another version, or not at all. */
export function updatedSince(before: readonly TaskRecord[], after: readonly TaskRecord[]): TaskRecord[] {
  const earlier = byId(before);
  return after.filter(({ id, version }) => version !== earlier.get(id)?.version);
}

/** Each task once, where it first stands and as it last does. */
export function distinct(records: readonly TaskRecord[]): TaskRecord[] {
  return [...byId(records).values()];
}
