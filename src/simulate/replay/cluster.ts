import type { SiteDescription, WorkloadJob } from "../scenario/scenario.ts";
import { Line } from "./line.ts";

/** Like a real batch system, backfilling looks only so far down the queue. */
const BACKFILL_DEPTH = 100;

/** One stay of a job at one site. */
export interface SimulatedAttempt {
  readonly job: WorkloadJob;
  readonly cluster: Cluster;
  readonly sentAt: number;
  startedAt?: number;
  endedAt?: number;
  /** An outage ended it. */
  failed?: boolean;
}

/** A site's batch system: one first-come-first-served queue, with EASY backfilling if asked for. */
export class Cluster {
  /** Sent to it, and not yet in the queue. */
  readonly incoming = new Set<SimulatedAttempt>();
  readonly queue = new Line<SimulatedAttempt>();
  readonly running = new Set<SimulatedAttempt>();
  freeCores: number;
  /** How many outages are under way, since they may overlap. */
  outages = 0;

  constructor(
    readonly site: SiteDescription,
    readonly backfilling: boolean,
  ) {
    this.freeCores = site.cores;
  }

  release(stay: SimulatedAttempt): void {
    this.running.delete(stay);
    this.freeCores += stay.job.cores;
  }

  /** Starts all that can start, and returns it. */
  drain(now: number): SimulatedAttempt[] {
    const started: SimulatedAttempt[] = [];
    if (this.outages > 0) return started;
    for (let head = this.queue.first; head && head.job.cores <= this.freeCores; head = this.queue.first) {
      started.push(this.start(head, now));
    }
    return this.backfilling && this.freeCores > 0 ? started.concat(this.backfill(now)) : started;
  }

  private start(stay: SimulatedAttempt, now: number): SimulatedAttempt {
    this.queue.delete(stay);
    this.running.add(stay);
    this.freeCores -= stay.job.cores;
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
      const { cores, requestedSeconds } = stay.job;
      const coresStillHeld = now + requestedSeconds <= startsAt ? 0 : cores;
      if (cores > this.freeCores || coresStillHeld > spareCores) continue;
      spareCores -= coresStillHeld;
      started.push(this.start(stay, now));
    }
    return started;
  }

  private reservation(cores: number, now: number): { startsAt: number; spareCores: number } {
    const ends = Array.from(this.running, ({ job, startedAt = now }) => ({
      at: Math.max(now, startedAt + job.requestedSeconds),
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
