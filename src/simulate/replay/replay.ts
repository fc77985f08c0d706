import { sumOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatCount, formatDuration } from "../../model/format.ts";
import { DAY } from "../../model/time.ts";
import type { Scheduler } from "../../rank/scheduler.ts";
import type { Execution, Run } from "../metrics.ts";
import { isAway, type Scenario, type WorkloadJob } from "../scenario/scenario.ts";
import { Client } from "./client.ts";
import type { SimulatedAttempt } from "./cluster.ts";
import { Courier } from "./courier.ts";
import { SimulatedGrid } from "./simulated-grid.ts";
import { View } from "./view.ts";

/** A policy that leaves an empty grid unused for this long will never place its jobs. */
const MAX_IDLE_SECONDS = 7 * DAY;

export interface ReplayOptions {
  /** One for each broker. */
  readonly schedulers: readonly Scheduler[];
  readonly oneShot: boolean;
  /** Tells the policy of every job at the sites, other people's included, and how long each truly runs. */
  readonly revealsRunTimes: boolean;
  readonly signal?: AbortSignal;
}

export function replay(scenario: Scenario, options: ReplayOptions): Promise<Run> {
  return new Replay(scenario, options).run();
}

class Replay {
  private readonly grid: SimulatedGrid;
  private readonly view: View;
  private readonly clients: readonly Client[];
  private readonly executions: Execution[] = [];
  private unfinished: number;
  private arrived = 0;
  private lastChangeAt = 0;

  constructor(
    readonly scenario: Scenario,
    readonly options: ReplayOptions,
  ) {
    this.grid = new SimulatedGrid(scenario, (stay) => this.record(stay));
    this.view = new View(scenario, this.grid, options.revealsRunTimes);
    this.clients = options.schedulers.map((scheduler) => {
      const courier = new Courier(this.grid, scenario);
      const owns = (job: WorkloadJob): boolean => this.clientOf(job) === client;
      const client: Client = new Client({
        scenario,
        scheduler,
        view: this.view,
        courier,
        oneShot: options.oneShot,
        owns,
      });
      return client;
    });
    this.unfinished = scenario.jobs.filter((job) => job.localSite === undefined).length;
  }

  async run(): Promise<Run> {
    for (let tick = 0; this.unfinished > 0; tick = this.tickAfter(tick)) {
      this.options.signal?.throwIfAborted();
      this.grid.advanceTo(tick);
      await this.playPeriod(tick, this.takeArrivalsBefore(tick + this.scenario.refreshSeconds));
      this.checkProgress(tick);
    }
    // Other people's jobs may outlast ours, and the plots of load need their ends.
    while (Number.isFinite(this.grid.nextEventAt)) this.grid.advanceTo(this.grid.nextEventAt);
    return { executions: this.executions, moves: sumOf(this.clients, (client) => client.parts.courier.moves) };
  }

  /** Jobs are dealt out in turn, so that several brokers meet the same burst with the same stale view. */
  private clientOf(job: WorkloadJob): Client | undefined {
    return job.localSite === undefined ? this.clients[job.id % this.clients.length] : undefined;
  }

  private record(stay: SimulatedAttempt): void {
    const { job, cluster, startedAt, endedAt } = stay;
    const failed = stay.failure !== undefined || stay.isCutShort === true;
    for (const client of this.clients) client.notice(stay);
    if (startedAt === undefined || endedAt === undefined) return;
    this.executions.push({ job, site: cluster.site, startedAt, endedAt, failed });
    this.lastChangeAt = endedAt;
    if (!failed && job.localSite === undefined) this.unfinished--;
  }

  private takeArrivalsBefore(end: number): WorkloadJob[] {
    const first = this.arrived;
    while (this.nextArrivalAt < end) this.arrived++;
    return this.scenario.jobs.slice(first, this.arrived);
  }

  private get nextArrivalAt(): number {
    return this.scenario.jobs[this.arrived]?.submitSeconds ?? Number.POSITIVE_INFINITY;
  }

  /** A broker hears nothing between two refreshes, so it can be asked for all of a period's decisions up front. */
  private async playPeriod(tick: number, arrivals: readonly WorkloadJob[]): Promise<void> {
    const mayWatch = !isAway(this.scenario, tick);
    const clients = this.clients.filter(
      (client) => (mayWatch && client.isWatching) || arrivals.some(client.parts.owns),
    );
    const targets = clients.length > 0 ? this.view.publish(tick) : [];
    const [atRefresh, onArrival] = await Promise.all([
      Promise.all(clients.map((client) => client.refresh(tick, targets))),
      Promise.all(arrivals.map((job) => this.clientOf(job)?.decide(job.submitSeconds, [job]))),
    ]);
    for (const [index, client] of clients.entries()) client.carryOut(atRefresh[index] ?? []);
    for (const [index, job] of arrivals.entries()) {
      this.grid.advanceTo(job.submitSeconds);
      this.lastChangeAt = job.submitSeconds;
      const localCluster = job.localSite === undefined ? undefined : this.grid.clusters[job.localSite];
      if (localCluster) this.grid.submit(job, localCluster);
      else this.clientOf(job)?.carryOut(onArrival[index] ?? []);
    }
  }

  /** Skips the refreshes that nobody would act on. */
  private tickAfter(tick: number): number {
    const { refreshSeconds } = this.scenario;
    const nextEventAt = Math.min(this.nextArrivalAt, this.grid.nextEventAt);
    if (this.clients.some((client) => client.isWatching) || !Number.isFinite(nextEventAt)) return tick + refreshSeconds;
    return Math.max(tick + refreshSeconds, nextEventAt - (nextEventAt % refreshSeconds));
  }

  private checkProgress(now: number): void {
    if (isAway(this.scenario, now)) this.lastChangeAt += this.scenario.refreshSeconds;
    const idleSeconds = now - this.lastChangeAt;
    const isInUse = () =>
      this.grid.clusters.some((cluster) => cluster.running.size + cluster.incoming.size + cluster.outages > 0);
    if (idleSeconds <= MAX_IDLE_SECONDS + this.scenario.refreshSeconds || this.unfinished === 0) return;
    if (isInUse() || Number.isFinite(this.nextArrivalAt)) return;
    const name = this.options.schedulers[0]?.policy.name;
    const jobs = formatCount(this.unfinished, "job");
    throw new BrokerError(
      "policy-failed",
      `policy ${name} left ${jobs} waiting on an empty grid for ${formatDuration(idleSeconds)}`,
    );
  }
}
