import type { Series } from "../../io/pages/chart.ts";
import { groupBy } from "../../model/collections.ts";
import { completedIn, type Execution, type Run, waitOf } from "../metrics.ts";
import { type SiteDescription, usableCores } from "../scenario/scenario.ts";

const STEPS = 160;

type Period = readonly [from: number, to: number, amount: number];

/** The mean, over each of equal steps of time, of the summed amounts of the periods under way. */
export function meanOverTime(periods: Iterable<Period>, spanSeconds: number, steps = STEPS): number[] {
  const means = new Array<number>(steps).fill(0);
  for (const [from, to, amount] of periods) {
    const [first, last] = [(from * steps) / spanSeconds, Math.min(steps, (to * steps) / spanSeconds)];
    for (let step = Math.floor(first); step < last; step++) {
      means[step] = (means[step] ?? 0) + amount * (Math.min(last, step + 1) - Math.max(first, step));
    }
  }
  return means;
}

const coresInUse = ({ startedAt, endedAt, job }: Execution): Period => [startedAt, endedAt, job.cores];

/** The share of each site's cores in use, by anyone. Of a busy site, it is the part of our share. */
export function loadBySite(run: Run, sites: readonly SiteDescription[], spanSeconds: number): Series[] {
  const bySite = groupBy(run.executions, ({ site }) => site);
  return sites.map((site) => ({
    name: site.name,
    values: meanOverTime((bySite.get(site) ?? []).map(coresInUse), spanSeconds).map(
      (cores) => cores / usableCores(site),
    ),
  }));
}

export function jobCounts(run: Run, spanSeconds: number): Series[] {
  const jobs = completedIn(run);
  const running = jobs.map(({ startedAt, endedAt }): Period => [startedAt, endedAt, 1]);
  const waiting = jobs.map(({ job, startedAt }): Period => [job.submitSeconds, startedAt, 1]);
  return [
    { name: "running", values: meanOverTime(running, spanSeconds) },
    { name: "waiting", values: meanOverTime(waiting, spanSeconds) },
  ];
}

export function coreCounts({ executions }: Run, totalCores: number, spanSeconds: number): Series[] {
  const requested = executions
    .filter(({ failed }) => !failed)
    .map(({ job, endedAt }): Period => [job.submitSeconds, endedAt, job.cores]);
  return [
    { name: "in use", values: meanOverTime(executions.map(coresInUse), spanSeconds) },
    { name: "requested", values: meanOverTime(requested, spanSeconds) },
    { name: "available", values: [totalCores, totalCores], dashed: true },
  ];
}

/** The percentage of jobs that waited no longer than each of the ascending `limits`. */
export function percentStartedWithin(run: Run, limitsSeconds: readonly number[]): number[] {
  const waits = Float64Array.from(completedIn(run), waitOf).sort();
  let within = 0;
  return limitsSeconds.map((limit) => {
    while ((waits[within] ?? Number.POSITIVE_INFINITY) <= limit) within++;
    return (100 * within) / waits.length;
  });
}
