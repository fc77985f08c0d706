import { hash } from "node:crypto";
import * as v from "valibot";
import { groupBy, median } from "../../../model/collections.ts";
import type { Outcome } from "../../../model/history.ts";
import type { Refinement, TaskType } from "../../../model/task-type.ts";

const RUNS_PER_CPU_TYPE = 8;
const RUNS_KEPT = 400;

const runSchema = v.object({ cpuType: v.optional(v.string()), factor: v.number() });

/** The latest finished jobs of one type, oldest first, each as its run time over the estimator's. */
export const runsSchema = v.object({ format: v.literal(1), estimator: v.string(), runs: v.array(runSchema) });

export type Runs = v.InferOutput<typeof runsSchema>;
type Run = v.InferOutput<typeof runSchema>;

export function withOutcomes(type: TaskType, stored: Runs | undefined, outcomes: readonly Outcome[]): Runs {
  const fresh = outcomes.flatMap(({ result, runSeconds, estimatorSeconds, speed = 1, cpuType }): Run[] => {
    if (result !== "finished" || runSeconds === undefined || !estimatorSeconds) return [];
    // Sites count whole seconds, so a very short job reports none.
    return [{ cpuType, factor: (Math.max(1, runSeconds) * speed) / estimatorSeconds }];
  });
  const all = [...runsOf(type, stored), ...fresh];
  const latest = new Set([...byCpuType(all).values()].flatMap((runs) => runs.slice(-RUNS_PER_CPU_TYPE)));
  return { format: 1, estimator: fingerprintOf(type), runs: all.filter((run) => latest.has(run)).slice(-RUNS_KEPT) };
}

export function refinementsOf(type: TaskType, stored: Runs | undefined): Refinement[] {
  return [...byCpuType(runsOf(type, stored))].map(([cpuType, runs]) => ({
    cpuType,
    runs: runs.length,
    // One job that hung or quit early must not move the estimate.
    factor: median(runs.map(({ factor }) => factor)),
  }));
}

/** What was learnt of one estimator says nothing of the next. */
function runsOf(type: TaskType, stored: Runs | undefined): readonly Run[] {
  return stored?.estimator === fingerprintOf(type) ? stored.runs : [];
}

function fingerprintOf({ seconds, script }: TaskType): string {
  return hash("sha256", script ?? String(seconds));
}

function byCpuType(runs: readonly Run[]): Map<string | undefined, Run[]> {
  return groupBy(runs, ({ cpuType }) => cpuType);
}
