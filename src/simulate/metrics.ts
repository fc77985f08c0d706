import { maxOf, sumOf } from "../model/collections.ts";
import { capacityOf, durationOn, type Scenario, type SiteDescription, type WorkloadJob } from "./scenario/scenario.ts";

/** Jobs shorter than this count as this long, so that they do not swamp the mean slowdown. */
const SLOWDOWN_BOUND_SECONDS = 60;

export interface Execution {
  readonly job: WorkloadJob;
  readonly site: SiteDescription;
  readonly startedAt: number;
  readonly endedAt: number;
  /** It was cut short, and has to be run again. */
  readonly failed?: boolean;
}

/** What happened under one policy, to our jobs and to other people's. */
export interface Run {
  readonly executions: readonly Execution[];
  readonly moves: number;
}

export interface Metrics {
  readonly jobs: number;
  readonly makespanSeconds: number;
  readonly meanWaitSeconds: number;
  readonly meanTurnaroundSeconds: number;
  readonly meanBoundedSlowdown: number;
  readonly p95TurnaroundSeconds: number;
  readonly moves: number;
}

export const waitOf = ({ job, startedAt }: Execution): number => startedAt - job.submitSeconds;
const turnaroundOf = ({ job, endedAt }: Execution): number => endedAt - job.submitSeconds;
const slowdownOf = (execution: Execution): number =>
  Math.max(1, turnaroundOf(execution) / Math.max(execution.job.runSeconds, SLOWDOWN_BOUND_SECONDS));

/** The one successful execution of each brokered job. */
export function completedIn({ executions }: Run): Execution[] {
  return executions.filter(({ job, failed }) => job.localSite === undefined && !failed);
}

export function measure(run: Run): Metrics {
  const completed = completedIn(run);
  const jobs = completed.length;
  const firstSubmit = completed.reduce(
    (first, { job }) => Math.min(first, job.submitSeconds),
    Number.POSITIVE_INFINITY,
  );
  return {
    jobs,
    makespanSeconds: maxOf(completed, ({ endedAt }) => endedAt) - firstSubmit,
    meanWaitSeconds: sumOf(completed, waitOf) / jobs,
    meanTurnaroundSeconds: sumOf(completed, turnaroundOf) / jobs,
    meanBoundedSlowdown: sumOf(completed, slowdownOf) / jobs,
    p95TurnaroundSeconds: Float64Array.from(completed, turnaroundOf).sort()[Math.ceil((95 * jobs) / 100) - 1] ?? 0,
    moves: run.moves,
  };
}

/** Figures that no policy can beat: every job starts at once, on the fastest site that is large enough. */
export function lowerBound({ jobs, sites }: Scenario): Metrics {
  const ours = jobs.filter((job) => job.localSite === undefined);
  const fastestFirst = sites.filter((site) => !site.blackHole).sort((a, b) => b.speedPercent - a.speedPercent);
  const executions = ours.flatMap((job) => {
    const site = fastestFirst.find(({ cores }) => cores >= job.cores);
    return site
      ? [{ job, site, startedAt: job.submitSeconds, endedAt: job.submitSeconds + durationOn(site, job) }]
      : [];
  });
  const metrics = measure({ executions, moves: 0 });
  return { ...metrics, makespanSeconds: Math.max(metrics.makespanSeconds, secondsToWorkOff(ours, capacityOf(sites))) };
}

/** The work that arrives from any moment on cannot be done sooner than by the whole grid together. */
function secondsToWorkOff(jobs: readonly WorkloadJob[], capacity: number): number {
  const firstSubmit = jobs[0]?.submitSeconds ?? 0;
  let laterWork = 0;
  return maxOf(jobs.toReversed(), (job) => {
    laterWork += job.runSeconds * job.cores;
    return Math.floor(job.submitSeconds - firstSubmit + laterWork / capacity);
  });
}
