import { byId } from "../../model/collections.ts";
import type { InputFile } from "../../model/job.ts";
import type { TaskResult } from "../../model/task.ts";
import { idsOf } from "../../model/task.ts";
import { obstacleToPacking } from "../../sites/launcher/pack.ts";
import type { Call } from "../call/call.ts";
import { attended } from "../call/call.ts";
import { reload, updatedBy } from "../call/refs.ts";
import { captureInputs, inputProblemsOf } from "../inputs/capture.ts";
import { inputsChangedBetween, inputsEditedSince } from "../inputs/changes.ts";
import { removeSpentPacks, sendPacked } from "../packs/following.ts";
import { removeLeftovers } from "../placing/leftovers.ts";
import { placeAgain } from "../placing/place.ts";
import { killStopping, settleStops } from "../placing/stop.ts";
import { TASK_OVERHEAD_BYTES } from "../record/codec.ts";
import { lastAttempt, type TaskRecord } from "../record/record.ts";
import { liveSiteJobsOf } from "../record/site-job.ts";
import { LOCAL } from "../record/sources.ts";
import { objectionToResubmitting, type Resubmission, resubmitted } from "../record/transitions/requests.ts";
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
  const renewed = byId(await withNewJobs(call, records, options.jobs));
  const problems = inputProblemsOf(call, updatedBy(records, [...renewed.values()]));
  const { fit, conflicts } = sift(
    records,
    (record) => problems.get(record.id)?.message ?? objectionToResubmitting(record) ?? misfitOf(renewed.get(record.id)),
  );
  const changedInputs = await inputsEditedSince(
    fit.filter(({ id }) => !renewed.has(id)),
    call.signal,
  );
  for (const record of fit) {
    const after = renewed.get(record.id);
    if (after) changedInputs.set(record.id, inputsChangedBetween(record, after));
  }
  // Each task gains an attempt, and keeps the options.
  const { jobs, ...kept } = options;
  await call.charge?.(
    call.owner,
    fit.length * (TASK_OVERHEAD_BYTES + JSON.stringify(kept).length) + JSON.stringify(jobs ?? "").length,
  );
  const changed = await call.repository.change(
    fit.map((seen) => [
      seen,
      (record) => {
        if (lastAttempt(record)?.marker !== lastAttempt(seen)?.marker) return undefined;
        const { job, files, spool } = renewed.get(record.id) ?? record;
        return resubmitted(call, { ...record, job, files, spool }, options);
      },
    ]),
  );
  const killFailures = failuresByTask(liveSiteJobsOf(changed), await killStopping(call, changed));
  await settleStops(call, changed, (free) => placeAgain(call, free));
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

/** The tasks that have a new description, as they are with it. Each keeps the parents that it had, and their outputs. */
async function withNewJobs(
  call: Call,
  records: readonly TaskRecord[],
  jobs: Resubmission["jobs"] = {},
): Promise<TaskRecord[]> {
  const isInherited = ({ source }: InputFile): boolean => source.kind === "parent";
  const described = records.flatMap((record) => {
    const job = jobs[record.id];
    if (!job) return [];
    const inputs = [...job.inputs.filter((input) => !isInherited(input)), ...record.job.inputs.filter(isInherited)];
    return { ...record, job: { ...job, inputs, after: record.job.after }, files: undefined };
  });
  const before = byId(records);
  return (await captureInputs(call, described, Number.POSITIVE_INFINITY)).map((record) => {
    const delivered = Object.entries(before.get(record.id)?.files ?? {}).filter(([key]) => !key.startsWith(LOCAL));
    return { ...record, files: { ...Object.fromEntries(delivered), ...record.files } };
  });
}

function misfitOf(renewed: TaskRecord | undefined): string | undefined {
  const obstacle = renewed?.packing && obstacleToPacking(renewed.job);
  return obstacle ? `it is packed, which jobs that ${obstacle} cannot be` : undefined;
}
