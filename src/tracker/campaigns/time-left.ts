import { secondsSoFar } from "../../model/campaign.ts";
import { sumOf } from "../../model/collections.ts";
import { isFinal } from "../../model/task.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { MINUTE } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import { requireSummaries } from "../call/call.ts";
import type { Tally } from "../record/store/store.ts";
import { tasksIn } from "./tallies.ts";

export const RUNS_SAMPLED = 200;
export const MAX_RUNNING_READ = 2_000;
/** After a longer gap between runs, the campaign was standing still, and its slots were not being turned over. */
const LONGEST_TURNOVER_SECONDS = 5 * MINUTE;

export interface Run {
  readonly startedAt: EpochSeconds;
  readonly endedAt: EpochSeconds;
}

/** Absent until a task has finished. Failures come early, and say little of how long the work takes. */
export async function timeLeftOf(call: Call, campaign: string, tallies: readonly Tally[]): Promise<number | undefined> {
  const open = tasksIn(tallies.filter(({ state, standing }) => !isFinal(state) && !standing));
  if (open === 0) return undefined;
  const summaries = requireSummaries(call);
  const filter = { owner: call.owner, campaigns: [campaign], newestFirst: true };
  const finished = await summaries.find({ ...filter, states: ["finished"], limit: RUNS_SAMPLED });
  const runs = finished.flatMap(({ startedAt, endedAt }) => (startedAt && endedAt ? { startedAt, endedAt } : []));
  if (runs.length === 0) return undefined;
  const running = await summaries.find({ ...filter, states: ["running"], limit: MAX_RUNNING_READ });
  const now = call.now();
  const ages = running.flatMap((task) => (task.standing ? [] : (secondsSoFar(task, now) ?? 0)));
  return Math.round(secondsLeft(runs, ages, open - ages.length));
}

/** The waiting tasks take the slots in turn, as those that have run for `ages` leave them. */
export function secondsLeft(runs: readonly Run[], ages: readonly number[], waiting: number): number {
  const workSeconds = sumOf(runs, ({ startedAt, endedAt }) => Math.max(1, endedAt - startedAt));
  const runSeconds = workSeconds / runs.length;
  const sideBySide = Math.max(ages.length, workSeconds / busySeconds(runs));
  const slots = Math.max(1, Math.round(sideBySide));
  // One that has outrun the others is not about to end for that.
  const remaining = ages.map((age) => Math.max(runSeconds - age, age / 10));
  const freeIn = [...Array<number>(slots - ages.length).fill(0), ...remaining].sort((a, b) => a - b);
  const turns = Math.ceil(waiting / slots);
  const lastEnd = waiting > 0 ? (freeIn[(waiting - 1) % slots] ?? 0) + (turns * runSeconds * slots) / sideBySide : 0;
  return Math.max(lastEnd, freeIn.at(-1) ?? 0);
}

function busySeconds(runs: readonly Run[]): number {
  let seconds = 0;
  let reached = Number.NEGATIVE_INFINITY;
  for (const { startedAt, endedAt } of runs.toSorted((a, b) => a.startedAt - b.startedAt)) {
    const end = Math.max(endedAt, startedAt + 1);
    seconds += Math.max(0, end - (startedAt - reached > LONGEST_TURNOVER_SECONDS ? startedAt : reached));
    reached = Math.max(reached, end);
  }
  return seconds;
}
