import type { Mismatch } from "../model/decision.ts";
import { formatCount, formatDuration } from "../model/format.ts";
import type { Job } from "../model/job.ts";
import type { Target } from "../model/target.ts";
import { allOf, type Check, type Rule } from "./rule.ts";
import { timeScale } from "./time-scale.ts";

interface Bound {
  readonly code: string;
  readonly asked: number | undefined;
  /** A queue that publishes no bound stays eligible. */
  readonly offered: (target: Target) => number | undefined;
  readonly isMinimum?: boolean;
  readonly scale?: (target: Target) => number;
  readonly explain: (asked: number, offered: number) => string;
}

function within({ code, asked: unscaled, offered: offeredBy, isMinimum, scale, explain }: Bound): Check | undefined {
  if (unscaled === undefined) return undefined;
  // Queues have few different limits, and wording a refusal costs more than all the checks.
  const refusals = new Map<number, Mismatch>();
  return (target) => {
    const offered = offeredBy(target);
    if (offered === undefined) return undefined;
    const asked = scale ? Math.ceil(unscaled * scale(target)) : unscaled;
    if (isMinimum ? asked >= offered : asked <= offered) return undefined;
    if (refusals.get(offered)?.asked !== asked)
      refusals.set(offered, { code, message: explain(asked, offered), asked, offered });
    return refusals.get(offered);
  };
}

type TimeBound = Omit<Bound, "scale" | "explain">;

function timeWithin({ benchmark }: Job, what: string, bound: TimeBound): Check | undefined {
  const verb = bound.isMinimum ? "requires at least" : "allows";
  return within({
    ...bound,
    scale: benchmark && ((target) => timeScale(benchmark, target)),
    explain: (asked, offered) =>
      `job needs ${formatDuration(asked)} of ${what}; queue ${verb} ${formatDuration(offered)}`,
  });
}

function smaller(first: number | undefined, second: number | undefined): number | undefined {
  return first === undefined || second === undefined ? (first ?? second) : Math.min(first, second);
}

export const wallTimeFits: Rule = (job) => {
  const asked = job.wallSeconds;
  if (asked === undefined) return undefined;
  return allOf([
    timeWithin(job, "wall time", { code: "wall-time-too-long", asked, offered: ({ limits }) => limits.maxWallSeconds }),
    timeWithin(job, "wall time", {
      code: "wall-time-too-short",
      asked,
      offered: ({ limits }) => limits.minWallSeconds,
      isMinimum: true,
    }),
  ]);
};

export const cpuTimeFits: Rule = (job) => {
  const { cores = 1, cpuSeconds, cpuSecondsPerCore } = job;
  const perCore = cpuSecondsPerCore ?? (cpuSeconds === undefined ? undefined : Math.ceil(cpuSeconds / cores));
  if (perCore === undefined) return undefined;
  const total = cpuSeconds ?? perCore * cores;
  const what = cores > 1 ? `CPU time per core (${formatDuration(total)} over ${cores} cores)` : "CPU time";
  return allOf([
    timeWithin(job, `CPU time over ${formatCount(cores, "core")}`, {
      code: "cpu-time-too-long",
      asked: total,
      offered: ({ limits }) => limits.maxTotalCpuSeconds,
    }),
    timeWithin(job, what, {
      code: "cpu-time-too-long",
      asked: perCore,
      // As in ARC, a limit on the total replaces the one per core for a job that gives its total.
      offered: ({ limits }) =>
        cpuSecondsPerCore === undefined && limits.maxTotalCpuSeconds !== undefined ? undefined : limits.maxCpuSeconds,
    }),
    timeWithin(job, what, {
      code: "cpu-time-too-short",
      asked: perCore,
      offered: ({ limits }) => limits.minCpuSeconds,
      isMinimum: true,
    }),
    // No core can compute for longer than the job may run.
    timeWithin(job, `${what}, and so of wall time`, {
      code: "wall-time-too-long",
      asked: job.wallSeconds === undefined ? perCore : undefined,
      offered: ({ limits }) => limits.maxWallSeconds,
    }),
  ]);
};

export function formatMemory(memoryMb: number, cores = 1): string {
  return cores > 1 ? `${memoryMb} MB per core (${memoryMb * cores} MB for ${cores} cores)` : `${memoryMb} MB`;
}

export const memoryFits: Rule = ({ memoryMb, cores }) =>
  within({
    code: "memory-too-large",
    asked: memoryMb,
    offered: ({ limits }) => limits.maxMemoryMb,
    explain: (asked, offered) => `job needs ${formatMemory(asked, cores)}; queue allows ${offered} MB per core`,
  });

export const virtualMemoryFits: Rule = ({ virtualMemoryMb }) =>
  within({
    code: "virtual-memory-too-large",
    asked: virtualMemoryMb,
    offered: ({ limits }) => limits.maxVirtualMemoryMb,
    explain: (asked, offered) => `job needs ${asked} MB of virtual memory; queue allows ${offered} MB`,
  });

export const coresFit: Rule = ({ cores }) =>
  within({
    code: "too-many-cores",
    asked: cores,
    offered: ({ totalSlots, limits }) => smaller(totalSlots, limits.maxSlotsPerJob),
    explain: (asked, offered) => `job needs ${formatCount(asked, "core")}; queue allows ${offered}`,
  });

export const diskFits: Rule = ({ diskMb }) =>
  within({
    code: "disk-too-large",
    asked: diskMb,
    offered: ({ totalDiskMb, limits }) => smaller(totalDiskMb, limits.maxDiskMb),
    explain: (asked, offered) => `job needs ${asked} MB of disk; queue allows ${offered} MB`,
  });

export const diskIsFree: Rule = ({ diskMb }) =>
  within({
    code: "disk-full",
    asked: diskMb,
    offered: ({ freeDiskMb }) => freeDiskMb,
    explain: (asked, offered) => `job needs ${asked} MB of disk; ${offered} MB are free`,
  });

export const lifetimeFits: Rule = ({ lifetimeSeconds }) =>
  within({
    code: "lifetime-too-long",
    asked: lifetimeSeconds,
    offered: ({ limits }) => limits.maxLifetimeSeconds,
    explain: (asked, offered) =>
      `job wants its results kept for ${formatDuration(asked)}; site keeps them for ${formatDuration(offered)}`,
  });
