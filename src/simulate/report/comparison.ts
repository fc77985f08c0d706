import { formatDuration } from "../../model/format.ts";
import type { Result } from "../simulate.ts";

export const COMPARISON_HEADINGS = [
  "Policy",
  "Jobs",
  "Makespan",
  "Mean wait",
  "Mean turnaround",
  "Mean bounded slowdown",
  "p95 turnaround",
  "Moves",
];

export function comparisonRow({ policy, metrics }: Result): (string | number)[] {
  return [
    policy,
    metrics.jobs,
    formatDuration(metrics.makespanSeconds),
    formatDuration(metrics.meanWaitSeconds),
    formatDuration(metrics.meanTurnaroundSeconds),
    metrics.meanBoundedSlowdown.toFixed(2),
    formatDuration(metrics.p95TurnaroundSeconds),
    metrics.moves,
  ];
}
