import type { Decision } from "../../model/decision.ts";
import type { Call } from "../call/call.ts";
import { inputProblemsOf } from "../inputs/capture.ts";
import { emitDecisions, placeAgain } from "../placing/place.ts";
import { killStopping, settleStops } from "../placing/stop.ts";
import { liveAttempt, type TaskRecord, whileLive } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { liveSiteJobsOf } from "../record/site-job.ts";
import { seenRunning } from "../record/transitions/observing.ts";
import { targetIdOf } from "../record/transitions/placing.ts";
import { moving } from "../record/transitions/stopping.ts";

/** Few enough that the first one's evidence is still fresh when the kills are sent. */
const MOVES_PER_ROUND = 100;

export function isMovable({ settings }: Call, record: TaskRecord): boolean {
  const { state, job, stop, brokering, course } = record;
  const { moves = 0, onlySite } = course;
  const attempt = liveAttempt(record);
  const isInQueue = state === "queued" && attempt?.status !== undefined && !attempt.silentSince && !stop;
  const isFixed = job.pinned || job.dryRun || onlySite !== undefined || moves >= settings.tracking.maxMoves;
  return isInQueue && !isFixed && brokering !== undefined && brokering.selection.informationInterface !== "none";
}

/** Checks that each job has not begun, stores the intent, kills, and sends on each job whose end is confirmed. */
export async function move(call: Call, decisions: readonly Decision[]): Promise<void> {
  const decisionsById = new Map(decisions.slice(0, MOVES_PER_ROUND).map((decision) => [decision.id, decision]));
  const records = await call.repository.find({ ids: [...decisionsById.keys()] });
  const problems = inputProblemsOf(call, records);
  const siteJobs = liveSiteJobsOf(records.filter(({ id }) => !problems.has(id)));
  const changes = await call.sites.perJob(siteJobs, async (siteJob): Promise<Change> => {
    const { record, attempt } = siteJob;
    const decision = decisionsById.get(record.id);
    const progress = decision && (await canReach(call, record, decision)) && (await call.sites.progressOf(siteJob));
    const begin = (current: TaskRecord): TaskRecord | undefined => {
      if (progress === "started") return seenRunning(call, current);
      return progress === "not-started" && decision && isMovable(call, current)
        ? moving(call, current, decision)
        : undefined;
    };
    return [record, whileLive(attempt, begin)];
  });
  const begun = (await call.repository.change(changes)).filter(({ stop }) => stop);
  await killStopping(call, begun);
  emitDecisions(call, decisions, begun);
  await settleStops(call, begun, (free) => placeAgain(call, free));
}

/** A job is not taken from its queue for a site that we have no credential for. */
async function canReach(call: Call, { brokering }: TaskRecord, { action, ranked: [best] }: Decision): Promise<boolean> {
  if (action !== "move") return action === "hold";
  const targets = brokering ? (await call.grid.discover(brokering.selection)).targets : [];
  const target = best && targets.find(({ id }) => id === targetIdOf(best));
  return target !== undefined && !(await call.sites.ask(target, async () => true)).failure;
}
