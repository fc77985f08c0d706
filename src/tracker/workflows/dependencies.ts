import { didYouMean } from "../../io/text/suggest.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import { BrokerError, hasCode } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { Call } from "../call/call.ts";
import { requireOne } from "../call/refs.ts";
import type { TaskRecord } from "../record/record.ts";
import { sourcesOf } from "../record/sources.ts";
import { waitingFor } from "../record/transitions/depending.ts";

const NAMES_SHOWN = 8;
const MAX_DEPENDENCIES = 1_000_000;

function parentRefsOf(job: Job): string[] {
  const providers = sourcesOf(job).flatMap((source) => (source.kind === "parent" ? source.parent : []));
  return [...(job.after ?? []), ...providers];
}

/**
 * Turns the names by which a batch's jobs refer to their parents into task IDs, and makes those jobs wait. A name
 * that several jobs of the batch share stands, in `after`, for all of them.
 */
export async function linkDependencies(call: Call, drafts: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const refs = new Set(drafts.flatMap(({ job }) => parentRefsOf(job)));
  if (refs.size === 0) return [...drafts];
  const byName = groupBy(drafts, ({ job }) => job.name ?? "");
  const parents = new Map<string, string[]>();
  for (const ref of refs) {
    parents.set(ref, byName.get(ref)?.map(({ id }) => id) ?? [await earlierTaskId(call, ref, byName.keys())]);
  }
  refuseTooMany(drafts, parents);
  const linked = drafts.map((draft): TaskRecord => {
    const job = withParentIds(draft.job, (ref) => parents.get(ref) ?? []);
    const awaits = [...new Set(parentRefsOf(job))];
    return awaits.length > 0 ? waitingFor(draft, job, awaits) : draft;
  });
  refuseCycles(linked);
  return withNeededOutputs(linked);
}

/** Where many jobs come after a name that many share, the dependencies are the product of the two. */
function refuseTooMany(drafts: readonly TaskRecord[], parents: ReadonlyMap<string, readonly string[]>): void {
  const count = sumOf(drafts, ({ job }) => sumOf(parentRefsOf(job), (ref) => parents.get(ref)?.length ?? 0));
  if (count <= MAX_DEPENDENCIES) return;
  throw new BrokerError("limit-exceeded", `the batch has ${count} dependencies, and may have ${MAX_DEPENDENCIES}`, {
    suggestion: "a shared name stands for all its jobs, so number the names, or put one job between the two groups",
  });
}

async function earlierTaskId(call: Call, ref: string, names: Iterable<string>): Promise<string> {
  try {
    return (await requireOne(call, ref)).id;
  } catch (cause) {
    if (!hasCode(cause, "not-found")) throw cause;
    const message = `a job depends on "${ref}", which is neither in this batch nor an earlier task`;
    throw new BrokerError("invalid-input", message, { cause, suggestion: didYouMean(ref, names) });
  }
}

function withParentIds(job: Job, idsOf: (ref: string) => string[]): Job {
  const inputs = job.inputs.map((input) => {
    if (input.source.kind !== "parent") return input;
    const ids = idsOf(input.source.parent);
    const [parent] = ids;
    if (parent !== undefined && ids.length === 1) return { ...input, source: { ...input.source, parent } };
    const message = `the input ${input.name} comes from "${input.source.parent}", which names ${ids.length} jobs`;
    throw new BrokerError("invalid-input", message, { suggestion: "give each job its own name" });
  });
  const alternatives = job.alternatives?.map((alternative) => withParentIds(alternative, idsOf));
  return { ...job, inputs, after: job.after?.flatMap(idsOf), alternatives };
}

/** Peels off the jobs whose parents are all peeled. Any that remain lead into a cycle. */
function refuseCycles(records: readonly TaskRecord[]): void {
  const remaining = new Map(records.map((record) => [record.id, { record, parents: new Set<string>() }]));
  const edges = [...remaining.values()].flatMap((child) =>
    (child.record.awaits ?? []).filter((id) => remaining.has(id)).map((parent) => ({ parent, child })),
  );
  for (const { parent, child } of edges) child.parents.add(parent);
  const edgesFrom = groupBy(edges, ({ parent }) => parent);
  const free = [...remaining.values()].filter(({ parents }) => parents.size === 0);
  for (const { record } of free) {
    remaining.delete(record.id);
    for (const { child } of edgesFrom.get(record.id) ?? []) {
      child.parents.delete(record.id);
      if (child.parents.size === 0) free.push(child);
    }
  }

  const path = new Set<TaskRecord>();
  let [node] = remaining.values();
  while (node && !path.has(node.record)) {
    path.add(node.record);
    const [parent = ""] = node.parents;
    node = remaining.get(parent);
  }
  if (node) throw cycleError([...path].slice([...path].indexOf(node.record)));
}

function cycleError(cycle: readonly TaskRecord[]): BrokerError {
  const names = cycle.map(({ job }) => job.name);
  const shown = [...names.slice(0, NAMES_SHOWN), ...(names.length > NAMES_SHOWN ? ["…"] : []), names[0]];
  return new BrokerError("invalid-input", `the jobs depend on each other in a cycle: ${shown.join(" after ")}`);
}

/** A site deletes the files that a job does not list as outputs, so a parent lists those that its children need. */
function withNeededOutputs(records: readonly TaskRecord[]): TaskRecord[] {
  const needs = records.flatMap(({ job }) => sourcesOf(job).filter((source) => source.kind === "parent"));
  const needsByParent = groupBy(needs, ({ parent }) => parent);
  return records.map((record) => {
    const files = needsByParent.get(record.id)?.map(({ file }) => file);
    return files ? { ...record, job: keeping(record.job, new Set(files)) } : record;
  });
}

function keeping(job: Job, files: ReadonlySet<string>): Job {
  const kept = new Set(job.outputs.filter(({ destination }) => !destination).map(({ name }) => name));
  const added = [...files].filter((name) => !kept.has(name)).map((name) => ({ name, optional: true }));
  const alternatives = job.alternatives?.map((alternative) => keeping(alternative, files));
  return { ...job, outputs: [...job.outputs, ...added], alternatives };
}
