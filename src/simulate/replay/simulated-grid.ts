import { DAY } from "../../model/time.ts";
import { durationOn, type Outage, type Scenario, type WorkloadJob } from "../scenario/scenario.ts";
import { BusyCluster } from "./busy-cluster.ts";
import { Calendar } from "./calendar.ts";
import { Cluster, type SimulatedAttempt } from "./cluster.ts";

/** How long a job lasts at a black hole that fails it, and at one that never starts it. */
const QUICK_FAILURE_SECONDS = 10;
const UNSTARTED_DROP_SECONDS = DAY;

/** The sites as they truly are, and the clock. */
export class SimulatedGrid {
  readonly clusters: readonly Cluster[];
  now = 0;
  private readonly calendar = new Calendar();
  /** Sites that are drained once every event of this instant has happened. */
  private readonly changed = new Set<Cluster>();
  private readonly drainsDueAt = new Map<Cluster, number>();
  /** Of the jobs that have been killed at their limit. */
  private readonly raisedRequests = new Map<WorkloadJob, number>();

  /** `onChange` hears of each stay that joins a queue, starts or ends. */
  constructor(
    private readonly scenario: Scenario,
    private readonly onChange: (stay: SimulatedAttempt) => void,
  ) {
    this.clusters = scenario.sites.map((site) =>
      site.busy ? new BusyCluster(site, site.busy) : new Cluster(site, scenario),
    );
    for (const outage of scenario.outages) this.planOutage(outage);
  }

  get nextEventAt(): number {
    return this.calendar.nextAt;
  }

  advanceTo(instant: number): void {
    const calendar = this.calendar;
    while (calendar.nextAt <= instant) {
      this.now = calendar.nextAt;
      calendar.runNextInstant();
      for (const cluster of this.changed) this.drain(cluster);
      this.changed.clear();
    }
    this.now = instant;
  }

  /** With no delay, the action happens before this returns. */
  after(delaySeconds: number, action: () => void): void {
    if (delaySeconds === 0) action();
    else this.calendar.add(this.now + delaySeconds, action);
  }

  requestOf(job: WorkloadJob): number {
    return this.raisedRequests.get(job) ?? job.requestedSeconds;
  }

  submit(job: WorkloadJob, cluster: Cluster, delaySeconds = 0): SimulatedAttempt {
    const transferSeconds = job.localSite === undefined ? this.upload(cluster) : 0;
    const stay = { job, cluster, sentAt: this.now, requestedSeconds: this.requestOf(job), transferSeconds };
    cluster.incoming.add(stay);
    if (cluster.site.blackHole === "never-starts") {
      this.after(transferSeconds + delaySeconds + UNSTARTED_DROP_SECONDS, () => this.drop(stay));
    }
    this.after(transferSeconds + delaySeconds, () => {
      if (!cluster.incoming.delete(stay)) return;
      cluster.queue.add(stay);
      this.onChange(stay);
      this.drain(cluster);
    });
    return stay;
  }

  /** Only for a stay that has not ended. */
  cancel(stay: SimulatedAttempt): void {
    stay.isCutShort = stay.startedAt !== undefined;
    if (stay.isCutShort) this.end(stay);
    stay.cluster.incoming.delete(stay);
    stay.cluster.queue.delete(stay);
    this.drain(stay.cluster);
  }

  /** The inputs of our jobs cross a site's link one after another. Gives how long from now the next job's take. */
  private upload(cluster: Cluster): number {
    const { inputBytes } = this.scenario;
    const { linkMbps } = cluster.site;
    if (!inputBytes || !linkMbps) return 0;
    cluster.linkFreeAt = Math.max(this.now, cluster.linkFreeAt) + (8 * inputBytes) / (linkMbps * 1e6);
    cluster.linkKnownAt = Math.min(cluster.linkKnownAt, cluster.linkFreeAt);
    return Math.ceil(cluster.linkFreeAt - this.now);
  }

  private drain(cluster: Cluster): void {
    for (const stay of cluster.drain(this.now)) {
      this.planEnd(stay);
      this.onChange(stay);
    }
    const dueAt = cluster.nextDrainAt(this.now);
    if (dueAt === undefined || dueAt === this.drainsDueAt.get(cluster)) return;
    this.drainsDueAt.set(cluster, dueAt);
    this.calendar.add(dueAt, () => this.changed.add(cluster));
  }

  private planEnd(stay: SimulatedAttempt): void {
    const { job, cluster, requestedSeconds } = stay;
    const endAfter = (seconds: number, failure?: SimulatedAttempt["failure"]): void =>
      this.calendar.add(this.now + seconds, () => {
        if (stay.endedAt === undefined) this.end(stay, failure);
      });
    const seconds = durationOn(cluster.site, job);
    if (cluster.site.blackHole === "fails-at-once") {
      endAfter(QUICK_FAILURE_SECONDS, "job-failed");
    } else if (this.scenario.killsAtLimit && seconds > requestedSeconds) {
      this.raisedRequests.set(job, 2 * requestedSeconds);
      endAfter(requestedSeconds, "job-failed");
    } else {
      endAfter(seconds);
    }
  }

  /** Fails a job that is still in the queue. */
  private drop(stay: SimulatedAttempt): void {
    const { queue } = stay.cluster;
    const before = queue.size;
    queue.delete(stay);
    if (queue.size === before) return;
    stay.failure = "site-failed";
    stay.endedAt = this.now;
    this.onChange(stay);
  }

  private end(stay: SimulatedAttempt, failure?: SimulatedAttempt["failure"]): void {
    stay.failure = failure;
    stay.endedAt = this.now;
    stay.cluster.release(stay, this.now);
    this.changed.add(stay.cluster);
    this.onChange(stay);
  }

  private planOutage({ site, startSeconds, lengthSeconds }: Outage): void {
    const cluster = this.clusters[site];
    if (!cluster) return;
    this.calendar.add(startSeconds, () => {
      cluster.outages++;
      for (const stay of cluster.running) this.end(stay, "site-failed");
    });
    this.calendar.add(startSeconds + lengthSeconds, () => {
      cluster.outages--;
      this.changed.add(cluster);
    });
  }
}
