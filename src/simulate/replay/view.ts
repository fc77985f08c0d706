import type { Estimate } from "../../model/decision.ts";
import type { Outcome } from "../../model/history.ts";
import { createJob } from "../../model/job.ts";
import { createTarget, type Target } from "../../model/target.ts";
import { type EpochSeconds, HOUR } from "../../model/time.ts";
import type { PlacedJob, ScheduledJob } from "../../rank/scheduler.ts";
import { durationOn, type Scenario, type SiteDescription, type WorkloadJob } from "../scenario/scenario.ts";
import type { Cluster, SimulatedAttempt } from "./cluster.ts";

const QUEUE = "batch";
const NO_LOAD = { health: undefined, freeSlots: 0, runningJobs: 0, waitingJobs: 0, preparingJobs: 0 };
const KIND = "job";
const FIRST_MIDNIGHT_UTC = Date.UTC(2000, 0, 1) / 1000;

/** Sites of one speed share a CPU type, by which an estimate can give their exact run time. */
const cpuTypeOf = (site: SiteDescription): string => String(site.speedPercent);

/** Everything that a policy learns of the simulation passes through here, in the shapes that a live grid gives. */
export class View {
  private readonly origin: EpochSeconds;
  private readonly siteOfEachSpeed: readonly SiteDescription[];
  // The scheduler sends its sandbox only what has changed, which it tells by identity.
  private readonly targets = new Map<SiteDescription, Target>();
  private readonly jobs = new Map<WorkloadJob, ScheduledJob>();

  /** With `revealsRunTimes`, each job carries its true run time as an estimate. */
  constructor(
    scenario: Scenario,
    readonly revealsRunTimes: boolean,
  ) {
    this.origin = FIRST_MIDNIGHT_UTC - scenario.utcOffsetHours * HOUR;
    this.siteOfEachSpeed = [...new Map(scenario.sites.map((site) => [site.speedPercent, site])).values()];
  }

  instant(seconds: number): EpochSeconds {
    return this.origin + seconds;
  }

  target({ site, freeCores, running, queue, incoming, outages }: Cluster, now: number): Target {
    const fetchedAt = this.instant(now);
    return {
      ...this.describe(site),
      fetchedAt,
      publishedAt: fetchedAt,
      health: outages > 0 ? "critical" : undefined,
      freeSlots: freeCores,
      runningJobs: running.size,
      waitingJobs: queue.size,
      preparingJobs: incoming.size,
    };
  }

  arrival(job: WorkloadJob): ScheduledJob {
    const scheduled = this.jobs.get(job) ?? {
      id: String(job.id),
      job: createJob({ cores: job.cores, wallSeconds: job.requestedSeconds }),
      owner: String(job.user),
      kind: KIND,
      createdAt: this.instant(job.submitSeconds),
      estimate: this.revealsRunTimes ? this.perfectEstimate(job) : undefined,
    };
    this.jobs.set(job, scheduled);
    return scheduled;
  }

  placed({ job, cluster, sentAt, startedAt }: SimulatedAttempt, movable: boolean): PlacedJob {
    return {
      ...this.arrival(job),
      targetId: this.describe(cluster.site).id,
      placedAt: this.instant(sentAt),
      startedAt: startedAt === undefined ? undefined : this.instant(startedAt),
      movable,
    };
  }

  forget(job: WorkloadJob): void {
    this.jobs.delete(job);
  }

  outcome({ job, cluster, sentAt, startedAt = sentAt, endedAt = startedAt, failed }: SimulatedAttempt): Outcome {
    return {
      taskId: String(job.id),
      owner: String(job.user),
      kind: KIND,
      cores: job.cores,
      requestedSeconds: job.requestedSeconds,
      site: cluster.site.name,
      queue: QUEUE,
      speed: cluster.site.speedPercent / 100,
      result: failed ? "site-failed" : "finished",
      endedAt: this.instant(endedAt),
      waitSeconds: startedAt - sentAt,
      runSeconds: endedAt - startedAt,
    };
  }

  private describe(site: SiteDescription): Target {
    const known = this.targets.get(site);
    if (known) return known;
    const target = createTarget({
      site: site.name,
      queue: QUEUE,
      endpoint: "simulated:",
      source: "simulation",
      fetchedAt: this.origin,
      totalSlots: site.cores,
      ...NO_LOAD,
      speed: site.speedPercent / 100,
      nodeTypes: [{ cpuModel: cpuTypeOf(site) }],
      limits: { maxSlotsPerJob: site.cores },
      utcOffsetHours: site.utcOffsetHours,
    });
    this.targets.set(site, target);
    return target;
  }

  private perfectEstimate(job: WorkloadJob): Estimate {
    const byCpuType = Object.fromEntries(this.siteOfEachSpeed.map((site) => [cpuTypeOf(site), durationOn(site, job)]));
    return { seconds: job.runSeconds, byCpuType, source: "the log" };
  }
}
