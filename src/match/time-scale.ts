import { CLOCK_RATE, type Job } from "../model/job.ts";
import type { Target } from "../model/target.ts";

/**
 * How many times longer the job takes here than on the machine that its times were measured on. The slowest node
 * type counts, since the batch system may choose it. Without a benchmark in common, the times stand as given.
 */
export function timeScale(benchmark: Job["benchmark"], { nodeTypes }: Target): number {
  if (!benchmark) return 1;
  const name = benchmark.name.toLowerCase();
  const scores = nodeTypes
    .map(({ benchmarks, cpuMhz }) => benchmarks?.[name] ?? (name === CLOCK_RATE ? cpuMhz : undefined))
    .filter((score): score is number => typeof score === "number" && score > 0);
  return scores.length > 0 ? benchmark.score / scores.reduce((a, b) => Math.min(a, b)) : 1;
}
