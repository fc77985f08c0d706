import { maxOf, sumOf } from "../../model/collections.ts";

/** Times in a scenario are whole seconds from its first job, which comes at midnight in the user's time zone. */

export const MAX_JOBS = 2_000_000;

export interface SiteDescription {
  readonly name: string;
  readonly cores: number;
  readonly speedPercent: number;
  readonly utcOffsetHours?: number;
}

export interface WorkloadJob {
  /** Its position among the scenario's jobs. */
  readonly id: number;
  readonly submitSeconds: number;
  /** At a speed of 100 %. */
  readonly runSeconds: number;
  readonly requestedSeconds: number;
  readonly cores: number;
  readonly user: number;
  /** For a job of somebody else's: the index of the site that it goes straight to. */
  readonly localSite?: number;
}

/** A job before the scenario's jobs are merged and numbered. */
export type DraftJob = Omit<WorkloadJob, "id">;

export interface Outage {
  readonly site: number;
  readonly startSeconds: number;
  readonly lengthSeconds: number;
}

/** All that a simulation needs, with every file read and every random choice made. */
export interface Scenario {
  readonly sites: readonly SiteDescription[];
  /** In the order of submission. */
  readonly jobs: readonly WorkloadJob[];
  readonly refreshSeconds: number;
  /** Of the user. */
  readonly utcOffsetHours: number;
  readonly backfilling: boolean;
  readonly submitDelaySeconds: number;
  readonly cancelDelaySeconds: number;
  readonly outages: readonly Outage[];
  readonly brokers: number;
}

export function durationOn(site: SiteDescription, job: WorkloadJob): number {
  return Math.ceil((job.runSeconds * 100) / site.speedPercent);
}

/** In cores of speed 100 %. */
export function capacityOf(sites: readonly SiteDescription[]): number {
  return sumOf(sites, (site) => site.cores * site.speedPercent) / 100;
}

export function largestCores(sites: readonly SiteDescription[]): number {
  return maxOf(sites, (site) => site.cores);
}
