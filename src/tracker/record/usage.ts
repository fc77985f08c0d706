import { isDefined, maxOf, sumOf } from "../../model/collections.ts";
import type { TaskUsage } from "../../model/usage.ts";
import { type AttemptRecord, askedBy, jobOf, type TaskRecord } from "./record.ts";
import type { Run, RunFate } from "./store/store.ts";
import { runSecondsOf } from "./view.ts";

/** The attempts that have ended, but for those that never left their queue. */
export function runsOf(record: TaskRecord): Run[] {
  return record.attempts.flatMap((attempt): Run | [] => {
    const { marker, site, status, startedAt, endedAt, packId, asked = askedBy(jobOf(record, attempt)) } = attempt;
    const [wallSeconds, fate] = [runSecondsOf(status), fateOf(record, attempt)];
    if (endedAt === undefined || (fate === "lost" && (wallSeconds ?? startedAt) === undefined)) return [];
    return {
      marker,
      campaign: record.campaign,
      site,
      fate,
      pack: record.pack ? record.id : packId,
      cores: asked.cores ?? status?.cores ?? 1,
      askedSeconds: asked.wallSeconds,
      askedMemoryMb: asked.memoryMb,
      wallSeconds,
      cpuSeconds: status?.usedCpuSeconds,
      memoryMb: status?.usedMemoryMb,
    };
  });
}

function fateOf({ pack }: TaskRecord, { result, cause }: AttemptRecord): RunFate {
  const isKept = result === "finished" && !cause;
  if (pack) return isKept ? "pack" : "lost-pack";
  if (cause === "time" || cause === "memory") return cause;
  return isKept ? "kept" : "lost";
}

export function usageOf(runs: readonly Run[]): TaskUsage | undefined {
  const last = runs.at(-1);
  if (!last) return undefined;
  return {
    coreSeconds: ifAny(sumOf, runs, ({ wallSeconds, cores }) => wallSeconds && wallSeconds * cores),
    cpuSeconds: ifAny(sumOf, runs, ({ cpuSeconds }) => cpuSeconds),
    cores: last.cores,
    asked: { wallSeconds: last.askedSeconds, memoryMb: last.askedMemoryMb && last.askedMemoryMb * last.cores },
    largest: {
      wallSeconds: ifAny(maxOf, runs, ({ wallSeconds }) => wallSeconds),
      memoryMb: ifAny(maxOf, runs, ({ memoryMb }) => memoryMb),
    },
  };
}

/** Combines the figures that are known. Without one, the result is not known either. */
export function ifAny<Item>(
  combine: typeof sumOf,
  items: readonly Item[],
  figureOf: (item: Item) => number | undefined,
): number | undefined {
  const figures = items.map(figureOf).filter(isDefined);
  return figures.length > 0 ? combine(figures, Number) : undefined;
}
