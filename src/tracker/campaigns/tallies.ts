import { matchesWildcard } from "../../expression/wildcard.ts";
import type { Standing } from "../../model/campaign.ts";
import { type Campaign, isPattern, type StateCounts } from "../../model/campaign.ts";
import { groupBy, maxOf, sumOf } from "../../model/collections.ts";
import { formatCount } from "../../model/format.ts";
import { isFinal, TASK_STATES } from "../../model/task.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import { requireSummaries } from "../call/call.ts";
import type { TaskRecord } from "../record/record.ts";
import type { Tally } from "../record/store/store.ts";

/** A campaign that has had this many failures, and no sign of success, is paused. */
const FAILURES_WITHOUT_SUCCESS = 10;

/** The owner's tallies by campaign: of all, of those that a pattern matches, or of the one with this name. */
export async function talliesOf(call: Call, name = "*"): Promise<Map<string, Tally[]>> {
  const exact = isPattern(name) ? undefined : name;
  const tallies = await requireSummaries(call).tallies(call.owner, exact);
  return groupBy(
    tallies.filter(({ campaign }) => matchesWildcard(campaign, name)),
    ({ campaign }) => campaign,
  );
}

export async function namesMatching(call: Call, name: string): Promise<string[]> {
  return isPattern(name) ? [...(await talliesOf(call, name)).keys()] : [name];
}

export function campaignOf(name: string, all: readonly Tally[], now: EpochSeconds): Campaign {
  const having = (wanted: Standing): Tally[] => all.filter(({ standing }) => standing === wanted);
  const tallies = unretired(all);
  const createdAt = all.reduce((first, { firstCreatedAt }) => Math.min(first, firstCreatedAt), now);
  const ended = tallies.filter(({ state }) => isFinal(state));
  const open = tasksIn(tallies) - tasksIn(ended);
  const bySite = [...groupBy(tallies, ({ site }) => site)];
  return {
    name,
    createdAt,
    endedAt: open > 0 ? undefined : maxOf(ended, ({ lastEndedAt = 0 }) => lastEndedAt),
    total: tasksIn(tallies),
    counts: countsOf(tallies),
    sites: Object.fromEntries(bySite.flatMap(([site, here]) => (site === undefined ? [] : [[site, countsOf(here)]]))),
    stopping: having("stopping").length > 0 ? countsOf(having("stopping")) : undefined,
    onHold: tasksIn(having("on-hold")) || undefined,
    outdated: tasksIn(having("outdated")) || undefined,
    retired: tasksIn(having("retired")) || undefined,
    mainCause: byCause(tallies)[0]?.[0],
  };
}

function unretired(tallies: readonly Tally[]): Tally[] {
  return tallies.filter(({ standing }) => standing !== "retired");
}

export function tasksIn(tallies: readonly Tally[]): number {
  return sumOf(tallies, ({ tasks }) => tasks);
}

function countsOf(tallies: readonly Tally[]): StateCounts {
  const byState = groupBy(tallies, ({ state }) => state);
  return Object.fromEntries(
    TASK_STATES.flatMap((state) => (byState.has(state) ? [[state, tasksIn(byState.get(state) ?? [])]] : [])),
  );
}

/** The failed and blocked tasks by cause, the most common first. */
export function byCause(tallies: readonly Tally[]): (readonly [cause: string, tallies: Tally[]])[] {
  return [...groupBy(unretired(tallies), ({ cause }) => cause)]
    .flatMap(([cause, alike]) => (cause === undefined ? [] : [[cause, alike] as const]))
    .sort(([, a], [, b]) => tasksIn(b) - tasksIn(a));
}

/**
 * Why no more of the campaign should be sent, if that is so. Nothing is stored: the pause lifts as soon as the failed
 * tasks are run again or, without a limit, as soon as any task finishes.
 */
export function pauseOf(all: readonly Tally[], maxFailures?: number): string | undefined {
  const tallies = unretired(all);
  const failed = tallies.filter(({ state }) => state === "failed");
  const [[cause] = [""]] = byCause(failed);
  const count = tasksIn(failed);
  const failures = `${formatCount(count, "task")} failed, most often by ${cause}`;
  if (maxFailures !== undefined)
    return count > maxFailures ? `${failures}, and the limit is ${maxFailures}` : undefined;
  // Jobs that run on at a site which has failed none point to bad sites, not to a bad job.
  const failing = new Set(failed.map(({ site }) => site));
  const hasHope = tallies.some(
    ({ state, site }) => state === "finished" || (state === "running" && !failing.has(site)),
  );
  return count >= FAILURES_WITHOUT_SUCCESS && !hasHope ? `${failures}, and none has finished` : undefined;
}

/** Of these held tasks, the ones whose campaigns are not paused. Says which are. */
export async function unpaused(call: Call, held: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const { summaries } = call.repository;
  if (!summaries) return [...held];
  const paused = new Set<string>();
  for (const [name, [first]] of groupBy(held, ({ campaign }) => campaign)) {
    const maxFailures = call.manner.maxFailures ?? first?.maxFailures;
    // A tally goes through the whole campaign, and this only through its failures.
    const [failed] = await summaries.count({ owner: call.owner, campaigns: [name], states: ["failed"] });
    if ((failed?.tasks ?? 0) < (maxFailures ?? FAILURES_WITHOUT_SUCCESS)) continue;
    const why = pauseOf((await talliesOf(call, name)).get(name) ?? [], maxFailures);
    if (why === undefined) continue;
    paused.add(name);
    call.warn("campaign-paused", `the campaign ${name} is paused (${why})`);
  }
  return held.filter(({ campaign }) => !paused.has(campaign));
}
