import { maxOf, sumOf } from "../../model/collections.ts";

/** Times in a scenario are whole seconds from its first job, which comes at midnight in the user's time zone. */

export const MAX_JOBS = 2_000_000;

/** What other people's jobs leave us of a site that they keep full. */
export interface BusyLoad {
  /** The most that we may hold at once. */
  readonly ourCores: number;
  /** How many of their jobs wait. */
  readonly backlog: number;
  readonly jobLengthSeconds: number;
  /** What takes the place of `ourCores` in each later period. The last stays. */
  readonly laterShares?: { readonly everySeconds: number; readonly ourCores: readonly number[] };
}

export const BLACK_HOLES = ["fails-at-once", "never-starts"] as const;

export interface SiteDescription {
  readonly name: string;
  readonly cores: number;
  readonly speedPercent: number;
  readonly utcOffsetHours?: number;
  readonly busy?: BusyLoad;
  readonly blackHole?: (typeof BLACK_HOLES)[number];
  /** From us to it. Without one, uploads take no time. */
  readonly linkMbps?: number;
  /** How many publish its cores, each as if they were its own. */
  readonly frontEnds?: number;
  /** Nothing can be asked of a job there, so a cancellation cuts short one whose start has yet to show. */
  readonly hidesStarts?: boolean;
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

export interface FairShare {
  readonly halfLifeSeconds: number;
  /** The sites charge all brokered jobs to one user, whoever submitted them in the log. */
  readonly hasOneAccount: boolean;
}

/** Recurring hours in which the client does not run. */
export interface Absence {
  readonly startSeconds: number;
  readonly lengthSeconds: number;
  readonly everySeconds: number;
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
  readonly fairShare?: FairShare;
  readonly killsAtLimit?: boolean;
  /** What each of our jobs uploads. */
  readonly inputBytes?: number;
  readonly submitDelaySeconds: number;
  readonly cancelDelaySeconds: number;
  /** From a job's start or end until a refresh can tell of it. */
  readonly showDelaySeconds?: number;
  readonly away?: Absence;
  readonly outages: readonly Outage[];
  readonly brokers: number;
}

export function durationOn(site: SiteDescription, job: WorkloadJob): number {
  return Math.ceil((job.runSeconds * 100) / site.speedPercent);
}

export function shareAt({ ourCores, laterShares }: BusyLoad, now: number): number {
  if (!laterShares) return ourCores;
  const period = Math.min(Math.floor(now / laterShares.everySeconds), laterShares.ourCores.length);
  return laterShares.ourCores[period - 1] ?? ourCores;
}

export function isAway({ away }: Scenario, now: number): boolean {
  if (!away || now < away.startSeconds) return false;
  return (now - away.startSeconds) % away.everySeconds < away.lengthSeconds;
}

export function frontEndNames({ name, frontEnds = 1 }: SiteDescription): string[] {
  return frontEnds === 1 ? [name] : Array.from({ length: frontEnds }, (_, index) => `${name}-ce${index + 1}`);
}

/** In cores of speed 100 %. */
export function capacityOf(sites: readonly SiteDescription[]): number {
  return sumOf(sites, (site) => site.cores * site.speedPercent) / 100;
}

/** Of the sites at which a job can finish. */
export function largestCores(sites: readonly SiteDescription[]): number {
  return maxOf(sites, (site) => (site.blackHole ? 0 : site.cores));
}

/** Those that the scenario's jobs can have. */
export function usableCores({ busy, cores }: SiteDescription): number {
  return busy?.ourCores ?? cores;
}
