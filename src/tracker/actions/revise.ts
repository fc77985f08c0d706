import { randomInt } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { TaskSummary } from "../../model/campaign.ts";
import { byId, groupBy } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import { createJob } from "../../model/job.ts";
import { idsOf, isFinal, OPEN_STATES } from "../../model/task.ts";
import type { Call } from "../call/call.ts";
import { attended, requireSummaries } from "../call/call.ts";
import { takeTurn } from "../call/roster.ts";
import type { Batch } from "../campaigns/batches.ts";
import { batchesOf, batchLike, storeBatch } from "../campaigns/batches.ts";
import type { Revision, Step, StepResult } from "../campaigns/revision.ts";
import { talliesOf, tasksIn } from "../campaigns/tallies.ts";
import { followPacks, openPacks } from "../packs/following.ts";
import type { TaskRecord, Work } from "../record/record.ts";
import { siteJobOf } from "../record/site-job.ts";
import { sourcesOf } from "../record/sources.ts";
import { summaryOf } from "../record/summary.ts";
import type { Limits } from "../record/transitions/mending.ts";
import { limitsFor, mendedWith, withLimits } from "../record/transitions/mending.ts";
import type { Resubmission } from "../record/transitions/requests.ts";
import { recover } from "../watching/recover.ts";
import type { TaskFailures } from "./act.ts";
import { sift } from "./act.ts";
import { cancelRecords } from "./cancel.ts";
import { misfitOf, resubmitRecords, withNewJobs } from "./resubmit.ts";
import { submitBatch } from "./submit.ts";

interface Placed extends Step {
  readonly batch: string;
}

type Results = Map<Placed, StepResult>;

/**
 * Carries out a rerun. Each task is dealt with as it now stands, which need not be as it was planned for. After a crash
 * at any point, another rerun finds what is left to do.
 */
export async function revise(call: Call, revision: Revision, options: Resubmission): Promise<StepResult[]> {
  const steps = revision.batches.flatMap(({ id, steps }) => steps.map((step) => ({ ...step, batch: id })));
  let results: Results | undefined;
  await takeTurn(call, [call.owner, revision.campaign], call.claim(), async () => {
    await requireBasis(call, revision, steps);
    results = await carryOut(attended(call), revision, steps, options);
  });
  if (!results) throw new BrokerError("conflict", `another rerun of ${revision.campaign} is under way`);
  await recover(call);
  return steps.map((step) => results?.get(step) ?? {});
}

async function requireBasis(call: Call, { campaign, basis }: Revision, steps: readonly Step[]): Promise<void> {
  const tasks = tasksIn((await talliesOf(call, campaign)).get(campaign) ?? []);
  if (tasks === 0) throw new BrokerError("not-found", `no campaign is known as ${campaign}`);
  if (tasks === basis || steps.every(({ id }) => id)) return;
  throw new BrokerError("conflict", `${campaign} has gained tasks meanwhile`, { suggestion: "rerun it once more" });
}

async function carryOut(
  call: Call,
  revision: Revision,
  steps: readonly Placed[],
  options: Resubmission,
): Promise<Results> {
  const { repository, owner } = call;
  const { campaign, cancelled, wallSeconds, memoryMb } = revision;
  const ids = [...steps.flatMap(({ id }) => id ?? []), ...revision.retired, ...revision.outdated, ...revision.upToDate];
  const known = byId(await requireSummaries(call).find({ owner, campaigns: [campaign], ids }));
  const unknown = ids.find((id) => !known.has(id));
  if (unknown) throw new BrokerError("not-found", `${campaign} has no task ${unknown}`);
  const batches = await storedBatches(call, revision, options);
  await retire(call, revision.retired);

  const jobs = Object.fromEntries(steps.flatMap(({ id, job }) => (id && job ? [[id, job] as const] : [])));
  const terms = { ...options, wallSeconds, memoryMb, jobs };
  const otherRows = new Set(steps.flatMap(({ id, isOtherRow }) => (isOtherRow ? id : [])));
  const stepped = { owner, ids: steps.flatMap(({ id }) => id ?? []), oldestFirst: true };
  const mayTake = (record: TaskRecord): boolean => !otherRows.has(record.id) || !hasParents(record.job);
  // First, since running the failed tasks again lifts a pause.
  const misfits = await mend(call, (await repository.find(stepped)).filter(mayTake), terms);

  const records = await repository.find(stepped);
  const isToRun = ({ state, delay }: TaskRecord): boolean =>
    state === "failed" ||
    state === "blocked" ||
    delay?.kind === "blame" ||
    (state === "cancelled" && cancelled === true);
  const again = records.filter((record) => isToRun(record) && mayTake(record));
  const willRun = byId(again);
  // It has gone off with its old row meanwhile, so the new row gets a task of its own.
  const overtaken = records.filter(
    ({ id, job }) =>
      otherRows.has(id) &&
      !willRun.has(id) &&
      !misfits.has(id) &&
      !isDeepStrictEqual(job.parameters, jobs[id]?.parameters),
  );
  await retire(call, idsOf(overtaken));
  const { failures, changedInputs } = await resubmitRecords(call, again, terms);

  const [present, replaced] = [byId(records), byId(overtaken)];
  const isLost = ({ id = "", isOtherRow }: Step): boolean =>
    !present.has(id) && (known.get(id)?.state !== "finished" || !!isOtherRow);
  const wanting = steps.filter((step) => step.job && (!step.id || replaced.has(step.id) || isLost(step)));
  const comesBack = ({ id = "" }: Step): TaskSummary | undefined =>
    present.has(id) || known.get(id)?.state === "finished" ? undefined : known.get(id);
  await retire(
    call,
    wanting.flatMap((step) => (step.id && !replaced.has(step.id) && !comesBack(step) ? step.id : [])),
  );
  const added = await add(call, campaign, wanting, { batches, comesBack, limits: terms, policy: options.policy });
  await mark(call, revision.outdated, "outdated");
  await mark(call, revision.upToDate, undefined);

  const current = byId(await repository.find(stepped));
  const unstopped = sift(
    [...current.values()],
    (record) => summaryOf(record).standing === "stopping" && "its site has yet to confirm its kill",
  ).conflicts;
  const resultOf = ({ id = "" }: Step): StepResult => {
    const record = current.get(id);
    const edited = changedInputs?.get(id);
    const result = {
      id,
      uri: record && siteJobOf(record)?.uri,
      failure: misfits.get(id) ?? failures.get(id) ?? unstopped.get(id),
    };
    return edited?.length ? { ...result, changedInputs: edited } : result;
  };
  return new Map(steps.map((step) => [step, added.get(step) ?? resultOf(step)]));
}

function hasParents(job: Job): boolean {
  return Boolean(job.after?.length) || sourcesOf(job).some(({ kind }) => kind === "parent");
}

/** With the recipes that have changed. A batch that was stored without one takes its terms from one of its tasks. */
async function storedBatches(
  call: Call,
  { campaign, batches }: Revision,
  { fallback }: Resubmission,
): Promise<Map<string, Batch>> {
  const stored = await batchesOf(call, campaign);
  for (const { id, recipe } of batches.filter((batch) => batch.recipe || batch.steps.length > 0)) {
    const [task] = stored.has(id)
      ? []
      : await call.repository.find({ owner: call.owner, after: `${id}-`, before: `${id}.`, limit: 1 });
    const batch = stored.get(id) ?? batchLike(task ?? { brokering: fallback });
    stored.set(id, batch);
    if (recipe) await storeBatch(call, campaign, id, { ...batch, recipe });
  }
  return stored;
}

async function retire(call: Call, ids: readonly string[]): Promise<void> {
  const open = await call.repository.find({ owner: call.owner, ids, states: OPEN_STATES });
  if (open.length > 0) await cancelRecords(call, open);
  await mark(call, ids, "retired");
}

async function mark(call: Call, ids: readonly string[], standing: "retired" | "outdated" | undefined): Promise<void> {
  if (ids.length === 0) return;
  const summaries = requireSummaries(call);
  if (!summaries.mark)
    throw new BrokerError("unsupported", "this store cannot mark the tasks whose rows or inputs have changed");
  await summaries.mark(ids, standing);
}

/** Gives today's files to those of the tasks that have not ended, and says which cannot take them. */
async function mend(call: Call, records: readonly TaskRecord[], terms: Resubmission): Promise<TaskFailures> {
  const open = records.filter(({ state }) => !isFinal(state));
  const { fit, conflicts } = sift(open, (record) => misfitOf(record, terms.jobs?.[record.id]));
  // A large input that was sent from where it lies gets no copy now either.
  const isInPlace = ({ files = {} }: TaskRecord): boolean => Object.values(files).some((file) => !("digest" in file));
  const renewed = byId([
    ...(await withNewJobs(call, fit.filter(isInPlace), terms, call.settings.tracking.snapshotLimit)),
    ...(await withNewJobs(
      call,
      fit.filter((record) => !isInPlace(record)),
      terms,
    )),
  ]);
  const workOf = (record: TaskRecord): Work =>
    renewed.get(record.id)?.mended ?? withLimits(record.mended ?? record, terms);
  const changed = await call.repository.change(
    fit.map((seen) => [seen, (record) => mendedWith(record, workOf(record))]),
  );
  const inPacks = changed.filter(({ packedIn }) => packedIn);
  if (inPacks.length > 0) await followPacks(call, await openPacks(call, idsOf(inPacks)));
  return conflicts;
}

interface Adding {
  readonly batches: ReadonlyMap<string, Batch>;
  /** The cleaned task whose place the step's is to take. */
  comesBack(step: Step): TaskSummary | undefined;
  readonly limits: Limits;
  readonly policy?: string;
}

async function add(
  call: Call,
  campaign: string,
  steps: readonly Placed[],
  { batches, comesBack, limits, policy }: Adding,
): Promise<Results> {
  const results: Results = new Map();
  for (const [batch, some] of groupBy(steps, (step) => step.batch)) {
    const { brokering, packing, collection, maxFailures } = batches.get(batch) ?? {};
    if (!brokering)
      throw new BrokerError("conflict", "another client submitted the batch, so no task can be added to it");
    const works = some.map(({ job = createJob(), ...step }) =>
      withLimits({ job }, limitsFor(job, comesBack(step)?.raised, limits)),
    );
    const inherited = some.map((step, index) => {
      const id = comesBack(step)?.id;
      // Another process may still remember a version that the task had before it was cleaned.
      return { batch, raised: works[index]?.raised, ...(id && { id, version: randomInt(2 ** 20, 2 ** 30) }) };
    });
    const request = {
      ...brokering,
      policy: policy ?? brokering.policy,
      campaign,
      collection,
      maxFailures,
      pack: packing,
      inherited,
    };
    const records = await submitBatch(
      call,
      works.map(({ job }) => job),
      request,
    );
    for (const [index, record] of records.entries()) {
      const step = some[index];
      const failure = record.course.isRefused && ({ code: "refused", message: String(record.reason) } as const);
      if (step) results.set(step, { id: record.id, uri: siteJobOf(record)?.uri, failure: failure || undefined });
    }
  }
  return results;
}
