import { byId, groupBy } from "../../model/collections.ts";
import type { Job } from "../../model/job.ts";
import type { TaskResult } from "../../model/task.ts";
import { idsOf } from "../../model/task.ts";
import { obstacleToPacking } from "../../sites/launcher/pack.ts";
import type { Call } from "../call/call.ts";
import { attended } from "../call/call.ts";
import { reload, updatedBy } from "../call/refs.ts";
import { isOwnerWatched } from "../call/roster.ts";
import { captureInputs, inputProblemsOf } from "../inputs/capture.ts";
import { inputsChangedBetween, inputsEditedSince } from "../inputs/changes.ts";
import { removeSpentPacks, sendPacked } from "../packs/following.ts";
import { removeLeftovers } from "../placing/leftovers.ts";
import { placeAgain, reasonsToRefuse } from "../placing/place.ts";
import { killStopping, settleStops } from "../placing/stop.ts";
import { TASK_OVERHEAD_BYTES } from "../record/codec.ts";
import { lastAttempt, type TaskRecord } from "../record/record.ts";
import { liveSiteJobsOf } from "../record/site-job.ts";
import { LOCAL } from "../record/sources.ts";
import type { Limits } from "../record/transitions/mending.ts";
import { limitsFor, revisedJob, withLimits } from "../record/transitions/mending.ts";
import { objectionToResubmitting, type Resubmission, resubmitted } from "../record/transitions/requests.ts";
import { continueSegments } from "../watching/segments.ts";
import { childrenOf, handOver } from "../workflows/handover.ts";
import type { ActionResult } from "./act.ts";
import { act, failuresByTask, sift } from "./act.ts";
import { withFullDescriptions } from "./adopt.ts";

export function resubmit(call: Call, refs: readonly string[], options: Resubmission = {}): Promise<TaskResult[]> {
  return act(call, refs, (_, records) => resubmitRecords(attended(call), records, options));
}

export async function resubmitRecords(
  call: Call,
  named: readonly TaskRecord[],
  options: Resubmission,
): Promise<ActionResult> {
  await handOver(
    call,
    await childrenOf(
      call,
      named.filter(({ state }) => state === "finished"),
    ),
  );
  const records = await withFullDescriptions(call, named, options);
  // Each task gains an attempt, and keeps the options.
  const { jobs, ...kept } = options;
  await call.charge?.(
    call.owner,
    records.length * (TASK_OVERHEAD_BYTES + JSON.stringify(kept).length) + JSON.stringify(jobs ?? "").length,
  );
  const renewed = byId(await withNewJobs(call, records, options));
  const proposed = updatedBy(records, [...renewed.values()]);
  const again = proposed.flatMap((record) => resubmitted(call, record, options) ?? []);
  const problems = inputProblemsOf(call, updatedBy(proposed, again));
  const refusals = await refusalsOf(call, again);
  const { fit, conflicts } = sift(records, (record) => {
    const { id } = record;
    return (
      problems.get(id)?.message ??
      objectionToResubmitting(record) ??
      misfitOf(record, options.jobs?.[id]) ??
      refusals.get(id)
    );
  });
  const changedInputs = await inputsEditedSince(
    fit.filter(({ id }) => !renewed.has(id)),
    call.signal,
  );
  for (const record of fit) {
    const after = renewed.get(record.id);
    if (after) changedInputs.set(record.id, inputsChangedBetween(record, after));
  }
  const changed = await call.repository.change(
    fit.map((seen) => [
      seen,
      (record) => {
        if (lastAttempt(record)?.marker !== lastAttempt(seen)?.marker) return undefined;
        return resubmitted(call, { ...record, mended: renewed.get(record.id)?.mended ?? record.mended }, options);
      },
    ]),
  );
  const killFailures = failuresByTask(liveSiteJobsOf(changed), await killStopping(call, changed));
  await settleStops(call, changed, (free) => placeAgain(call, free));
  await continueSegments(call, changed);
  if (changed.some(({ packing }) => packing)) {
    await sendPacked(call, idsOf(changed));
    await removeSpentPacks(call);
  }
  const current = await reload(call, fit);
  await removeLeftovers(call, current);
  const unsent = sift(current, ({ stop, state, reason }) => {
    if (stop) return "its site has yet to confirm the kill; the next command or the agent will send it on";
    return state === "failed" && reason;
  });
  return { failures: new Map([...conflicts, ...unsent.conflicts, ...killFailures]), changedInputs };
}

/** The tasks that have a new description, as they are with it, and with the same as their mended work. */
export async function withNewJobs(
  call: Call,
  records: readonly TaskRecord[],
  { jobs = {}, ...asked }: Pick<Resubmission, "jobs" | keyof Limits>,
  limitBytes = Number.POSITIVE_INFINITY,
): Promise<TaskRecord[]> {
  const described = records.flatMap((record) => {
    const job = jobs[record.id];
    if (!job) return [];
    const limits = limitsFor(job, (record.mended ?? record).raised, asked);
    return { ...record, ...withLimits({ job: revisedJob(record.job, job) }, limits) };
  });
  const before = byId(records);
  return (await captureInputs(call, described, limitBytes)).map((record) => {
    const delivered = Object.entries(before.get(record.id)?.files ?? {}).filter(([key]) => !key.startsWith(LOCAL));
    const { job, spool = before.get(record.id)?.spool, raised } = record;
    const work = { job, files: { ...Object.fromEntries(delivered), ...record.files }, spool, raised };
    return { ...record, ...work, mended: work };
  });
}

/** Why the task cannot take the new description. */
export function misfitOf(record: TaskRecord, job: Job | undefined): string | undefined {
  if (!job) return undefined;
  const obstacle = record.packing && obstacleToPacking(job);
  if (obstacle) return `it is packed, which jobs that ${obstacle} cannot be`;
  const handed = ({ inputs }: Job): string[] =>
    inputs.flatMap(({ name, source }) => (source.kind === "parent" ? `${name} ${source.file}` : []));
  const had = new Set(handed(record.job));
  const hasOthers = handed(job).some((input) => !had.has(input)) || (job.after?.length && !record.job.after?.length);
  return hasOthers ? "it cannot be given other parents than it was submitted with" : undefined;
}

/** Why no site would take each of these tasks, by its ID. It is asked first, as their old jobs go before they are placed. */
async function refusalsOf(call: Call, proposed: readonly TaskRecord[]): Promise<Map<string, string>> {
  const refusals = new Map<string, string>();
  const isWatched = proposed.length > 0 && (await isOwnerWatched(call));
  for (const group of groupBy(proposed, ({ brokering }) => JSON.stringify(brokering)).values()) {
    const alike = [...groupBy(group, demandsOf).values()];
    const samples = alike.flatMap(([first]) => first ?? []);
    const reasons = await reasonsToRefuse(call, samples, isWatched);
    for (const tasks of alike) {
      const reason = reasons.get(tasks[0]?.id ?? "");
      if (reason) for (const { id } of tasks) refusals.set(id, reason);
    }
  }
  return refusals;
}

/** Equal for tasks that the same queues match. */
function demandsOf({ job, course }: TaskRecord): string {
  const { name, arguments: words, environment, parameters, inputs, outputs, stdin, stdout, stderr, ...demands } = job;
  return JSON.stringify([demands, course]);
}
