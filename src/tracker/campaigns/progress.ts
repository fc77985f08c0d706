import type { Campaign, ProgressPoint } from "../../model/campaign.ts";
import { sumOf } from "../../model/collections.ts";
import type { TaskState } from "../../model/task.ts";
import type { Call } from "../call/call.ts";
import { requireSummaries } from "../call/call.ts";
import type { Cohort } from "../record/store/store.ts";

const MOST_STEPS = 128;

/** From the campaign's beginning to its end, or to now. It goes by the latest attempt of each task. */
export async function progressOf(call: Call, { name, createdAt, endedAt }: Campaign): Promise<ProgressPoint[]> {
  const until = Math.max(createdAt, endedAt ?? call.now());
  // Steps that only ever double keep the earlier points in place as time goes on.
  const stepSeconds = 2 ** Math.max(0, Math.ceil(Math.log2((until - createdAt) / MOST_STEPS)));
  const cohorts = await requireSummaries(call).cohorts(call.owner, name, stepSeconds);
  const points: ProgressPoint[] = [];
  for (let step = Math.floor(createdAt / stepSeconds); step * stepSeconds < until; step++) {
    points.push(pointAt(Math.max(createdAt, step * stepSeconds), cohorts, (cohort) => stateAt(step, cohort)));
  }
  return [...points, pointAt(until, cohorts, ({ state }) => state)];
}

/** As the step begins. A site's clock may put a start or an end before the task's creation. */
function stateAt(step: number, { state, created, started = step, ended = step }: Cohort): TaskState | undefined {
  if (created > step) return undefined;
  if (ended < step) return state;
  return started < step ? "running" : "queued";
}

function pointAt(at: number, cohorts: readonly Cohort[], stateOf: (cohort: Cohort) => TaskState | undefined) {
  const count = (...states: (TaskState | undefined)[]): number =>
    sumOf(cohorts, (cohort) => (states.includes(stateOf(cohort)) ? cohort.tasks : 0));
  return {
    at,
    total: sumOf(cohorts, ({ tasks }) => tasks) - count(undefined),
    running: count("running"),
    finished: count("finished"),
    failed: count("failed", "blocked"),
    cancelled: count("cancelled"),
  };
}
