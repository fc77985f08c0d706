import type { Decision } from "../../model/decision.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Outcome } from "../../model/history.ts";
import type { Target } from "../../model/target.ts";
import type { PlacedJob, Scheduler } from "../../rank/scheduler.ts";
import type { Scenario, WorkloadJob } from "../scenario/scenario.ts";
import type { Cluster, SimulatedAttempt } from "./cluster.ts";
import type { Courier } from "./courier.ts";
import type { View } from "./view.ts";

export interface ClientParts {
  readonly scenario: Scenario;
  readonly scheduler: Scheduler;
  readonly view: View;
  readonly courier: Courier;
  readonly oneShot: boolean;
  owns(job: WorkloadJob): boolean;
}

/** One broker: it tells its scheduler what a live one would know, and has the decisions carried out. */
export class Client {
  private readonly clusters: ReadonlyMap<string, Cluster>;
  private readonly held = new Set<WorkloadJob>();
  private readonly queued = new Set<WorkloadJob>();
  /** The stays that have changed since the scheduler was last told, in the order of their latest change. */
  private readonly unreported = new Map<WorkloadJob, SimulatedAttempt>();
  /** Jobs that an outage ended or turned away, which their user hands in again at the next refresh. */
  private readonly returned = new Set<WorkloadJob>();

  constructor(readonly parts: ClientParts) {
    this.clusters = new Map(parts.courier.grid.clusters.map((cluster) => [cluster.site.name, cluster]));
  }

  /** Whether a refresh could lead to a decision even if no job arrives. */
  get isWatching(): boolean {
    const { oneShot, scheduler } = this.parts;
    return this.held.size + this.returned.size > 0 || (!oneShot && scheduler.moves && this.queued.size > 0);
  }

  notice(stay: SimulatedAttempt): void {
    const { job, startedAt, failed } = stay;
    const isOwn = this.parts.owns(job);
    if (isOwn ? startedAt === undefined : !this.parts.view.revealsRunTimes) return;
    this.unreported.delete(job);
    this.unreported.set(job, stay);
    if (isOwn && failed) this.returned.add(job);
  }

  /** Tells the scheduler the news, and asks what it now makes of the held and queued jobs. */
  refresh(now: number, targets: readonly Target[]): Promise<readonly Decision[]> {
    this.parts.scheduler.learn({ targets, ...this.takeNews() });
    const arrivals = [...this.returned];
    this.returned.clear();
    return this.decide(now, arrivals);
  }

  decide(now: number, jobs: readonly WorkloadJob[]): Promise<readonly Decision[]> {
    const { scheduler, view, oneShot } = this.parts;
    const arrivals = jobs.map((job) => view.arrival(job));
    return scheduler.decide({ now: view.instant(now), arrivals, mayHold: !oneShot, mayMove: !oneShot, listed: 0 });
  }

  carryOut(decisions: readonly Decision[]): void {
    for (const decision of decisions) {
      const job = this.parts.scenario.jobs[Number(decision.id)];
      if (!job) continue;
      const [best] = decision.ranked;
      const destination = best && this.clusters.get(best.site);
      this.held.delete(job);
      this.queued.delete(job);
      if (decision.action === "reject") this.turnAway(job, decision);
      else (destination ? this.queued : this.held).add(job);
      this.parts.courier.send(job, destination);
    }
  }

  private turnAway(job: WorkloadJob, { policy, reason }: Decision): void {
    if (this.parts.scenario.outages.length === 0) {
      throw new BrokerError("policy-failed", `policy ${policy.name} found no site for job ${job.id}: ${reason}`);
    }
    this.returned.add(job);
  }

  private takeNews(): { placed: PlacedJob[]; gone: string[]; outcomes: Outcome[] } {
    const { view, courier, owns } = this.parts;
    const [placed, gone, outcomes]: [PlacedJob[], string[], Outcome[]] = [[], [], []];
    for (const [job, stay] of this.unreported) {
      this.held.delete(job);
      this.queued.delete(job);
      if (stay.endedAt === undefined) {
        placed.push(view.placed(stay, owns(job)));
        continue;
      }
      gone.push(String(job.id));
      view.forget(job);
      courier.forget(job);
      if (owns(job)) outcomes.push(view.outcome(stay));
    }
    this.unreported.clear();
    return { placed, gone, outcomes };
  }
}
