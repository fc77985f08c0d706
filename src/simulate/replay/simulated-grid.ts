import { durationOn, type Outage, type Scenario, type WorkloadJob } from "../scenario/scenario.ts";
import { Calendar } from "./calendar.ts";
import { Cluster, type SimulatedAttempt } from "./cluster.ts";

/** The sites as they truly are, and the clock. */
export class SimulatedGrid {
  readonly clusters: readonly Cluster[];
  now = 0;
  private readonly calendar = new Calendar();
  /** Sites that are drained once every event of this instant has happened. */
  private readonly changed = new Set<Cluster>();

  /** `onChange` hears of each stay that joins a queue, starts or ends. */
  constructor(
    scenario: Scenario,
    private readonly onChange: (stay: SimulatedAttempt) => void,
  ) {
    this.clusters = scenario.sites.map((site) => new Cluster(site, scenario.backfilling));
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

  submit(job: WorkloadJob, cluster: Cluster, delaySeconds = 0): SimulatedAttempt {
    const stay = { job, cluster, sentAt: this.now };
    cluster.incoming.add(stay);
    this.after(delaySeconds, () => {
      if (!cluster.incoming.delete(stay)) return;
      cluster.queue.add(stay);
      this.onChange(stay);
      this.drain(cluster);
    });
    return stay;
  }

  /** Only for a stay that has not started. */
  cancel(stay: SimulatedAttempt): void {
    stay.cluster.incoming.delete(stay);
    stay.cluster.queue.delete(stay);
    this.drain(stay.cluster);
  }

  private drain(cluster: Cluster): void {
    for (const stay of cluster.drain(this.now)) {
      this.calendar.add(this.now + durationOn(cluster.site, stay.job), () => {
        if (!stay.failed) this.end(stay);
      });
      this.onChange(stay);
    }
  }

  private end(stay: SimulatedAttempt): void {
    stay.endedAt = this.now;
    stay.cluster.release(stay);
    this.changed.add(stay.cluster);
    this.onChange(stay);
  }

  private planOutage({ site, startSeconds, lengthSeconds }: Outage): void {
    const cluster = this.clusters[site];
    if (!cluster) return;
    this.calendar.add(startSeconds, () => {
      cluster.outages++;
      for (const stay of cluster.running) {
        stay.failed = true;
        this.end(stay);
      }
    });
    this.calendar.add(startSeconds + lengthSeconds, () => {
      cluster.outages--;
      this.changed.add(cluster);
    });
  }
}
