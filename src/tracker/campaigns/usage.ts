import type { FailureGroup, TaskSummary } from "../../model/campaign.ts";
import { groupBy, maxOf, sumOf } from "../../model/collections.ts";
import type { CampaignUsage } from "../../model/usage.ts";
import type { RunTally } from "../record/store/store.ts";
import { doubled } from "../record/transitions/growing.ts";
import { ifAny } from "../record/usage.ts";

const isPack = ({ fate }: RunTally): boolean => fate === "pack" || fate === "lost-pack";

function coreSecondsOf(tallies: readonly RunTally[]): number {
  return sumOf(tallies, ({ wallSeconds = 0, cores }) => wallSeconds * cores);
}

/** A site charges for a whole pack. What that took beyond its tasks' runs is lost if the pack was. */
export function campaignUsageOf(all: readonly RunTally[]): CampaignUsage | undefined {
  if (all.length === 0) return undefined;
  const runs = all.filter((tally) => !isPack(tally));
  const byPack = groupBy(runs, ({ pack }) => pack);
  const beyondTasks = all.filter(isPack).map((pack) => {
    const tasks = byPack.get(pack.pack)?.filter(({ site }) => site === pack.site) ?? [];
    return { ...pack, cores: 1, wallSeconds: Math.max(0, coreSecondsOf([pack]) - coreSecondsOf(tasks)) };
  });
  const charged = [...runs, ...beyondTasks];
  const kept = runs.filter(({ fate }) => fate === "kept");
  const siteJobs = all.filter((tally) => isPack(tally) || tally.pack === undefined);
  return {
    coreSeconds: coreSecondsOf(charged),
    lostCoreSeconds: coreSecondsOf(charged.filter(({ fate }) => fate !== "kept" && fate !== "pack")),
    cpuSeconds: ifAny(sumOf, runs, ({ cpuSeconds }) => cpuSeconds),
    sites: Object.fromEntries(
      [...groupBy(charged, ({ site }) => site)].map(([site, here]) => [site, coreSecondsOf(here)]),
    ),
    unmeasured: sumOf(siteJobs, ({ runs, measured }) => runs - measured) || undefined,
    asked: {
      wallSeconds: ifAny(maxOf, kept, ({ askedSeconds }) => askedSeconds),
      memoryMb: ifAny(maxOf, kept, ({ askedMemoryMb, cores }) => askedMemoryMb && askedMemoryMb * cores),
    },
    largest: {
      wallSeconds: ifAny(maxOf, kept, ({ longestSeconds }) => longestSeconds),
      memoryMb: ifAny(maxOf, kept, ({ memoryMb }) => memoryMb),
    },
  };
}

/** Twice the limit at which these tasks, which failed alike, were killed. What one asked for tells that best. */
export function remedyFor(failed: readonly TaskSummary[]): FailureGroup["remedy"] {
  const { runCause, segment } = failed[0] ?? {};
  const usages = failed.flatMap(({ usage }) => usage ?? []);
  // A segment that runs out of time needs a longer grace.
  if (runCause === "time" && !segment) {
    const most = maxOf(usages, ({ asked, largest }) => asked.wallSeconds ?? largest.wallSeconds ?? 0);
    return most > 0 ? { wallSeconds: doubled(most) } : undefined;
  }
  const most = maxOf(usages, ({ asked, largest, cores }) => (asked.memoryMb ?? largest.memoryMb ?? 0) / cores);
  return runCause === "memory" && most > 0 ? { memoryMb: doubled(most) } : undefined;
}
