import { groupBy } from "../../model/collections.ts";
import type { TaskResult } from "../../model/task.ts";
import { isFinal } from "../../model/task.ts";
import { DAY } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import { reload, updatedBy } from "../call/refs.ts";
import { sweepBatches } from "../campaigns/batches.ts";
import { sweepSpool } from "../inputs/spool.ts";
import { removeSpentPacks } from "../packs/following.ts";
import { removeLeftovers } from "../placing/leftovers.ts";
import { isOnHold, liveAttempt, type TaskRecord } from "../record/record.ts";
import { allSiteJobsOf, liveSiteJobsOf } from "../record/site-job.ts";
import { noteErrorTails } from "../results/error-tails.ts";
import { sweepSaved } from "../results/saved.ts";
import { childrenOf, handOver } from "../workflows/handover.ts";
import type { TaskFailures } from "./act.ts";
import { act, failuresByTask, sift } from "./act.ts";
import { EXAMPLES_PER_CAUSE } from "./campaigns.ts";

const SUMMARY_LIFE_SECONDS = 90 * DAY;
const MAX_EXAMPLES = 30;

export async function clean(call: Call, refs: readonly string[], { force = false } = {}): Promise<TaskResult[]> {
  const damaged = force ? await call.repository.removeDamaged({ owner: call.owner, ids: refs }) : new Set();
  const readable = refs.filter((ref) => !damaged.has(ref));
  return act(call, readable, (_, records) => cleanRecords(call, records, force));
}

async function cleanRecords(call: Call, records: readonly TaskRecord[], force: boolean): Promise<TaskFailures> {
  const children = await childrenOf(call, records);
  await handOver(call, children);
  const waiting = (await reload(call, children)).filter(({ state }) => state === "waiting");
  const needed = new Set(waiting.flatMap(({ awaits = [] }) => awaits));
  const { fit, conflicts } = sift(records, (record) => {
    if (!isFinal(record.state) && !(force && isBeyondReach(record))) return `it is still ${record.state}`;
    return needed.has(record.id) && !force && "jobs that depend on it have yet to receive its outputs";
  });
  // The tally outlasts the job, and should still be able to say what went wrong.
  const failed = groupBy(
    fit.filter(({ state }) => state === "failed"),
    ({ reason }) => reason,
  );
  const examples = [...failed.values()].flatMap((alike) => alike.slice(0, EXAMPLES_PER_CAUSE)).slice(0, MAX_EXAMPLES);
  const noted = updatedBy(fit, await noteErrorTails(call, examples));
  const tidied = updatedBy(noted, await removeLeftovers(call, noted));
  const jobs = allSiteJobsOf(tidied);
  await call.sites.act("kill", liveSiteJobsOf(tidied));
  const siteFailures = await call.sites.act("clean", jobs);
  // The site of an earlier, failed attempt may be gone for good, and removes old jobs by itself.
  const essential = jobs.filter(
    ({ record, attempt, uri }) =>
      !force && attempt === record.attempts.at(-1) && siteFailures.get(uri)?.code !== "not-found",
  );
  const failures = failuresByTask(essential, siteFailures);
  const gone = tidied.filter(({ id }) => !failures.has(id));
  const removed = await call.repository.remove(gone);
  const overtaken = sift(gone, ({ id }) => !removed.has(id) && "another command changed it meanwhile").conflicts;
  if (gone.some(({ packing }) => packing)) await removeSpentPacks(call);
  await sweepSpool(call);
  await sweepSaved(call);
  if (removed.size > 0) await call.repository.summaries?.forget(SUMMARY_LIFE_SECONDS);
  await sweepBatches(call);
  return new Map([...conflicts, ...failures, ...overtaken]);
}

/** Whether its site says nothing of it, holds it, or has yet to confirm a kill. */
function isBeyondReach(record: TaskRecord): boolean {
  if (record.stop || record.packedIn?.isCancelled || isOnHold(record)) return true;
  if (record.packedIn) return record.state === "doubtful";
  const attempt = liveAttempt(record);
  return attempt !== undefined && (attempt.silentSince !== undefined || !attempt.status) && !record.claim;
}
