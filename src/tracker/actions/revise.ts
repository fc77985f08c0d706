import { isDeepStrictEqual } from "node:util";
import { byId, groupBy } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import { idsOf, isFinal } from "../../model/task.ts";
import type { Call } from "../call/call.ts";
import { attended, requireSummaries } from "../call/call.ts";
import { takeTurn } from "../call/roster.ts";
import type { Revision, Step, StepResult } from "../campaigns/revision.ts";
import { talliesOf, tasksIn } from "../campaigns/tallies.ts";
import { followPacks, openPacks } from "../packs/following.ts";
import type { TaskRecord, Work } from "../record/record.ts";
import { isStopping } from "../record/record.ts";
import { siteJobOf } from "../record/site-job.ts";
import { sourcesOf } from "../record/sources.ts";
import { mendedWith, withLimits } from "../record/transitions/mending.ts";
import type { Resubmission } from "../record/transitions/requests.ts";
import { recover } from "../watching/recover.ts";
import type { TaskFailures } from "./act.ts";
import { sift } from "./act.ts";
import type { BatchStep } from "./additions.ts";
import { addTasks, batchesIn, storeRecipes } from "./additions.ts";
import { misfitOf, resubmitRecords, withNewJobs } from "./resubmit.ts";
import { mark, retire } from "./retire.ts";

/** What a step comes to, now that its task is seen as it stands. */
type Fate = "run" | "add" | "revive" | "replace" | "nothing more";

/**
 * Carries out a rerun, and gives a result for each of its steps. Each task is dealt with as it now stands, which need
 * not be as it was planned for. After a crash at any point, another rerun finds what is left to do.
 */
export async function revise(call: Call, revision: Revision, options: Resubmission): Promise<StepResult[]> {
  let results: StepResult[] | undefined;
  await takeTurn(call, [call.owner, revision.campaign], call.claim(), async () => {
    results = await carryOut(attended(call), revision, await stepsOf(call, revision), options);
  });
  if (!results) throw new BrokerError("conflict", `another rerun of ${revision.campaign} is under way`);
  await recover(call);
  return results;
}

/** Refuses a revision that names another campaign's tasks, or that may add rows which have been added since. */
async function stepsOf(
  call: Call,
  { campaign, basis, batches, retired, outdated, upToDate }: Revision,
): Promise<BatchStep[]> {
  const steps = batches.flatMap(({ id: batch, steps }) => steps.map((step) => ({ ...step, batch })));
  const tasks = tasksIn((await talliesOf(call, campaign)).get(campaign) ?? []);
  if (tasks === 0) throw new BrokerError("not-found", `no campaign is known as ${campaign}`);
  if (tasks !== basis && steps.some(({ id }) => !id)) {
    throw new BrokerError("conflict", `${campaign} has gained tasks meanwhile`, { suggestion: "rerun it once more" });
  }
  const ids = [...idsIn(steps), ...retired, ...outdated, ...upToDate];
  const known = byId(await requireSummaries(call).find({ owner: call.owner, campaigns: [campaign], ids }));
  const unknown = ids.find((id) => !known.has(id));
  if (unknown) throw new BrokerError("not-found", `${campaign} has no task ${unknown}`);
  return steps.map((step) => ({ ...step, summary: known.get(step.id ?? "") }));
}

function idsIn(steps: readonly Step[]): string[] {
  return steps.flatMap(({ id }) => id ?? []);
}

async function carryOut(
  call: Call,
  revision: Revision,
  steps: readonly BatchStep[],
  options: Resubmission,
): Promise<StepResult[]> {
  const { campaign, wallSeconds, memoryMb, fromStart } = revision;
  const jobs = Object.fromEntries(steps.flatMap(({ id, job }) => (id && job ? [[id, job] as const] : [])));
  const terms = { ...options, wallSeconds, memoryMb, fromStart, jobs };
  const read = async () => byId(await call.repository.find({ owner: call.owner, ids: idsIn(steps) }));
  const batches = await batchesIn(call, revision, options);

  await retire(call, revision.retired);
  // Before the failed tasks run again, as that lifts a pause.
  const before = await read();
  const mendable = steps.flatMap((step) => before.get(step.id ?? "") ?? []).filter((record) => !isFinal(record.state));
  const misfits = await mend(call, mendable, terms);

  const records = await read();
  const fates = groupBy(steps, (step) =>
    misfits.has(step.id ?? "") ? "nothing more" : fateOf(step, records.get(step.id ?? ""), revision),
  );
  const having = (...wanted: Fate[]): BatchStep[] => wanted.flatMap((fate) => fates.get(fate) ?? []);
  await retire(call, idsIn(having("replace")));
  const again = idsIn(having("run")).flatMap((id) => records.get(id) ?? []);
  const { failures, changedInputs } = await resubmitRecords(call, again, terms);
  const revived = new Set(having("revive"));
  const added = await addTasks(call, having("revive", "replace", "add"), { campaign, batches, revived, terms });
  await mark(call, revision.outdated, "outdated");
  await mark(call, revision.upToDate, undefined);

  const after = await read();
  const unstopped = sift(
    [...after.values()],
    (record) => isStopping(record) && "its site has yet to confirm its kill",
  ).conflicts;
  const results = steps.map((step): StepResult => {
    const { id = "" } = step;
    const [record, edited] = [after.get(id), changedInputs?.get(id)];
    const failure = misfits.get(id) ?? failures.get(id) ?? unstopped.get(id);
    return (
      added.get(step) ?? {
        id,
        uri: record && siteJobOf(record)?.uri,
        failure,
        ...(edited?.length && { changedInputs: edited }),
      }
    );
  });
  // Last, since a batch that took only some rows finds its changed ones by the table that it remembers.
  if (!results.some(({ failure }) => failure)) await storeRecipes(call, revision, batches);
  return results;
}

function fateOf(
  { job, isOtherRow, isOutdated, summary }: BatchStep,
  record: TaskRecord | undefined,
  { cancelled }: Revision,
): Fate {
  if (!summary) return job ? "add" : "nothing more";
  const { state } = record ?? summary;
  const isToRun =
    state === "failed" ||
    state === "blocked" ||
    (state === "finished" && isOutdated) ||
    (state === "cancelled" && (cancelled || summary.isUnconfirmed));
  if (!record && isToRun && job) return "revive";
  // Its parents are those of its old row.
  if (isOtherRow && job && hasParents(job)) return "replace";
  if (record && (isToRun || record.delay?.kind === "blame")) return "run";
  // Unless it has taken the new row by now, it has gone off with the old one.
  return isOtherRow && job && !isDeepStrictEqual(record?.job.parameters, job.parameters) ? "replace" : "nothing more";
}

function hasParents(job: Job): boolean {
  return Boolean(job.after?.length) || sourcesOf(job).some(({ kind }) => kind === "parent");
}

/** Gives today's files to tasks that have not ended, and says which cannot take them. */
async function mend(call: Call, records: readonly TaskRecord[], terms: Resubmission): Promise<TaskFailures> {
  const { fit, conflicts } = sift(records, (record) => misfitOf(record, terms.jobs?.[record.id]));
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
