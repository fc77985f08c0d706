import type { Load } from "../../model/target.ts";
import type { Scenario, SiteDescription, WorkloadJob } from "../scenario/scenario.ts";
import { FairShareQueue, PRIORITY_PERIOD_SECONDS } from "./fair-share.ts";
import { Line } from "./line.ts";

/** Like a real batch system, backfilling looks only so far down the queue. */
const BACKFILL_DEPTH = 100;

/** One stay of a job at one site. */
export interface SimulatedAttempt {
  readonly job: WorkloadJob;
  readonly cluster: Cluster;
  readonly sentAt: number;
  /** More than the job first asked for, once it has been killed at its limit. */
  readonly requestedSeconds: number;
  /** How long its inputs took to arrive, behind those of the jobs before it. */
  readonly transferSeconds: number;
  /** The name under which the broker knows the site. */
  frontEnd?: string;
  /** As in `Outcome`. */
  siteWasFull?: boolean;
  startedAt?: number;
  endedAt?: number;
  /** What cut it short, as far as a broker can tell: a black hole that fails jobs at once makes them look at fault. */
  failure?: "job-failed" | "site-failed";
  /** We cancelled it after its start. */
  isCutShort?: boolean;
}

/** A site's batch system: one queue, first come first served or by fair share, with EASY backfilling if asked for. */
export class Cluster {
  /** Sent to it, and not yet in the queue. */
  readonly incoming = new Set<SimulatedAttempt>();
  readonly queue: Line<SimulatedAttempt> | FairShareQueue;
  readonly running = new Set<SimulatedAttempt>();
  freeCores: number;
  /** How many outages are under way, since they may overlap. */
  outages = 0;
  /** When our link to it has carried all that we have sent. */
  linkFreeAt = 0;
  /** When our first upload to it ends, which tells us the link's speed. */
  linkKnownAt = Number.POSITIVE_INFINITY;
  private readonly backfilling: boolean;
  private readonly fairShare?: FairShareQueue;

  constructor(
    readonly site: SiteDescription,
    { backfilling, fairShare }: Pick<Scenario, "backfilling" | "fairShare">,
  ) {
    this.backfilling = backfilling;
    this.fairShare = fairShare && new FairShareQueue(fairShare);
    this.queue = this.fairShare ?? new Line();
    this.freeCores = site.cores;
  }

  /** What it publishes. */
  get load(): Load {
    const { freeCores, running, queue, incoming } = this;
    return { freeSlots: freeCores, runningJobs: running.size, waitingJobs: queue.size, preparingJobs: incoming.size };
  }

  /** When a job might start although none has come or gone. */
  nextDrainAt(now: number): number | undefined {
    if (!this.fairShare?.isShared || this.freeCores === 0 || this.running.size === 0) return undefined;
    return now - (now % PRIORITY_PERIOD_SECONDS) + PRIORITY_PERIOD_SECONDS;
  }

  release(stay: SimulatedAttempt, now: number): void {
    this.running.delete(stay);
    this.freeCores += stay.job.cores;
    this.fairShare?.charge(stay, -stay.job.cores, now);
  }

  /** Starts all that can start, and returns it. */
  drain(now: number): SimulatedAttempt[] {
    const started: SimulatedAttempt[] = [];
    if (this.outages > 0 || this.site.blackHole === "never-starts") return started;
    this.fairShare?.reorder(now);
    for (let head = this.queue.first; head && head.job.cores <= this.freeCores; head = this.queue.first) {
      started.push(this.start(head, now));
    }
    return this.backfilling && this.freeCores > 0 ? started.concat(this.backfill(now)) : started;
  }

  private start(stay: SimulatedAttempt, now: number): SimulatedAttempt {
    this.queue.delete(stay);
    this.running.add(stay);
    this.freeCores -= stay.job.cores;
    this.fairShare?.charge(stay, stay.job.cores, now);
    stay.startedAt = now;
    return stay;
  }

  /** A job may pass the head of the queue if, going by the requested times, it does not delay it. */
  private backfill(now: number): SimulatedAttempt[] {
    const [head, ...behind] = this.queue.front(1 + BACKFILL_DEPTH);
    const narrowEnough = behind.filter((stay) => stay.job.cores <= this.freeCores);
    if (!head || narrowEnough.length === 0) return [];
    let { startsAt, spareCores } = this.reservation(head.job.cores, now);
    const started: SimulatedAttempt[] = [];
    for (const stay of narrowEnough) {
      const { cores } = stay.job;
      const coresStillHeld = now + stay.requestedSeconds <= startsAt ? 0 : cores;
      if (cores > this.freeCores || coresStillHeld > spareCores) continue;
      spareCores -= coresStillHeld;
      started.push(this.start(stay, now));
    }
    return started;
  }

  private reservation(cores: number, now: number): { startsAt: number; spareCores: number } {
    const ends = Array.from(this.running, ({ job, requestedSeconds, startedAt = now }) => ({
      at: Math.max(now, startedAt + requestedSeconds),
      cores: job.cores,
    })).sort((a, b) => a.at - b.at);
    let startsAt = now;
    let spareCores = this.freeCores - cores;
    for (const end of ends) {
      if (spareCores >= 0 && end.at > startsAt) break;
      startsAt = end.at;
      spareCores += end.cores;
    }
    return { startsAt, spareCores };
  }
}
