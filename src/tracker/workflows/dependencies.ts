import { didYouMean } from "../../io/text/suggest.ts";
import { isPattern, type ParentSet, type TaskSummary } from "../../model/campaign.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import { idsOf } from "../../model/task.ts";
import type { Call } from "../call/call.ts";
import { findByRefs, theOneNamed } from "../call/refs.ts";
import type { TaskRecord } from "../record/record.ts";
import { parentRefsOf, sourcesOf } from "../record/sources.ts";
import { summaryOf } from "../record/summary.ts";
import { waitingFor } from "../record/transitions/depending.ts";
import { objectionToGathering, parentsIn, setNamed } from "./parent-sets.ts";

const NAMES_SHOWN = 8;
const MAX_DEPENDENCIES = 1_000_000;

/** What a job's name for its parents stands for now. A set may have others by the time that they have ended. */
interface Parents {
  readonly ids: readonly string[];
  readonly set?: ParentSet;
}

/**
 * Turns the names by which a batch's jobs refer to their parents into task IDs or sets, and makes those jobs wait. A name
 * that several jobs of the batch share stands, in `after`, for all of them.
 */
export async function linkDependencies(
  call: Call,
  drafts: readonly TaskRecord[],
  partial?: boolean,
): Promise<TaskRecord[]> {
  const refs = new Set(drafts.flatMap(({ job }) => parentRefsOf(job)));
  if (refs.size === 0) return [...drafts];
  const byName = groupBy(drafts, ({ job }) => job.name ?? "");
  const parents = new Map<string, Parents>();
  for (const ref of refs) {
    const own = byName.get(ref);
    parents.set(ref, own ? { ids: idsOf(own) } : await parentsOutside(call, ref, drafts));
  }
  const parentsOf = (ref: string): Parents => parents.get(ref) ?? { ids: [] };
  refuseTooMany(drafts, parentsOf);
  const allOf = ({ job }: TaskRecord): string[] => [...new Set(parentRefsOf(job).flatMap((ref) => parentsOf(ref).ids))];
  refuseCycles(drafts.map((draft) => ({ ...draft, awaits: allOf(draft) })));

  return withNeededOutputs(drafts, parentsOf).map((draft) => {
    const named = [...new Set(parentRefsOf(draft.job))].map(parentsOf);
    if (named.length === 0) return draft;
    const sets = named.flatMap(({ set }) => set ?? []);
    const single = [...new Set(named.flatMap(({ ids, set }) => (set ? [] : ids)))];
    const gathering = sets.length > 0 ? { sets, partial, isBegun: single.length === 0 } : undefined;
    const awaits = gathering?.isBegun ? allOf(draft) : single;
    return waitingFor({ ...draft, gathering }, withParentIds(draft.job, parentsOf), awaits);
  });
}

/** Where many jobs come after a name that many share, the dependencies are the product of the two. */
function refuseTooMany(drafts: readonly TaskRecord[], parentsOf: (ref: string) => Parents): void {
  const count = sumOf(drafts, ({ job }) => sumOf(parentRefsOf(job), (ref) => parentsOf(ref).ids.length));
  if (count <= MAX_DEPENDENCIES) return;
  throw new BrokerError("limit-exceeded", `the batch has ${count} dependencies, and may have ${MAX_DEPENDENCIES}`, {
    suggestion: "a shared name stands for all its jobs, so number the names, or put one job between the two groups",
  });
}

/** For a ref that is no job's name in the batch. */
async function parentsOutside(call: Call, ref: string, drafts: readonly TaskRecord[]): Promise<Parents> {
  const earlier = await earlierTaskId(call, ref);
  if (earlier) return { ids: [earlier] };
  const batch = drafts.filter(({ job }) => !parentRefsOf(job).includes(ref)).map((draft) => summaryOf(draft));
  const set = call.repository.summaries && (await setNamed(call, ref, batch));
  if (!set) throw unknownParent(ref, batch);
  const members = await parentsIn(call, set, batch);
  const isSource = drafts.some(({ job }) =>
    sourcesOf(job).some((each) => each.kind === "parent" && each.parent === ref),
  );
  const objection = isSource && objectionToGathering(set, members);
  if (objection) throw objection;
  return { ids: idsOf(members), set };
}

async function earlierTaskId(call: Call, ref: string): Promise<string | undefined> {
  const { owner, repository } = call;
  const found = await findByRefs(call, [ref]);
  const retired = new Set(
    found.length > 1 ? await repository.summaries?.ids({ owner, ids: idsOf(found), retired: "only" }) : [],
  );
  if (found.length > 0)
    return theOneNamed(
      ref,
      found.filter(({ id }) => !retired.has(id)),
    ).id;
  const alike = isPattern(ref) ? [] : await repository.summaries?.find({ owner, search: ref });
  const cleaned = alike?.findLast(({ id, name }) => id === ref || name === ref);
  if (!cleaned) return undefined;
  throw new BrokerError("invalid-input", `a job depends on "${ref}", which has been cleaned`, {
    suggestion: `name its fetched file as an ordinary input, or gather from "${cleaned.campaign}:${cleaned.name ?? "*"}"`,
  });
}

function unknownParent(ref: string, batch: readonly TaskSummary[]): BrokerError {
  const what = isPattern(ref) ? "matches no job's name" : "is neither in this batch nor an earlier task or campaign";
  const suggestion = didYouMean(
    ref,
    batch.flatMap(({ name }) => name ?? []),
  );
  return new BrokerError("invalid-input", `a job depends on "${ref}", which ${what}`, { suggestion });
}

/** An input from a set keeps its ref, and becomes a folder. */
function withParentIds(job: Job, parentsOf: (ref: string) => Parents): Job {
  const inputs = job.inputs.map((input) => {
    if (input.source.kind !== "parent") return input;
    const { ids, set } = parentsOf(input.source.parent);
    if (set) return { ...input, unpackTo: input.name };
    const [parent] = ids;
    if (parent !== undefined && ids.length === 1) return { ...input, source: { ...input.source, parent } };
    const message = `the input ${input.name} comes from "${input.source.parent}", which names ${ids.length} jobs`;
    throw new BrokerError("invalid-input", message, { suggestion: "give each job its own name" });
  });
  const alternatives = job.alternatives?.map((alternative) => withParentIds(alternative, parentsOf));
  const after = job.after?.flatMap((ref) => (parentsOf(ref).set ? ref : parentsOf(ref).ids));
  return { ...job, inputs, after, alternatives };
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
function withNeededOutputs(records: readonly TaskRecord[], parentsOf: (ref: string) => Parents): TaskRecord[] {
  const needs = records
    .flatMap(({ job }) => sourcesOf(job).filter((source) => source.kind === "parent"))
    .flatMap(({ parent: ref, file }) => parentsOf(ref).ids.map((parent) => ({ parent, file })));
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
