import type { Estimate } from "../../model/decision.ts";
import type { Outcome } from "../../model/history.ts";
import { createJob, type Job } from "../../model/job.ts";
import { createTarget, type Target } from "../../model/target.ts";
import { type EpochSeconds, HOUR } from "../../model/time.ts";
import type { PlacedJob, ScheduledJob } from "../../rank/scheduler.ts";
import {
  durationOn,
  frontEndNames,
  type Scenario,
  type SiteDescription,
  type WorkloadJob,
} from "../scenario/scenario.ts";
import type { SimulatedAttempt } from "./cluster.ts";
import type { FrontEnd } from "./courier.ts";
import type { SimulatedGrid } from "./simulated-grid.ts";

const QUEUE = "batch";
const NO_LOAD = { health: undefined, freeSlots: 0, runningJobs: 0, waitingJobs: 0, preparingJobs: 0 };
const KIND = "job";
const FIRST_MIDNIGHT_UTC = Date.UTC(2000, 0, 1) / 1000;

/** Sites of one speed share a CPU type, by which an estimate can give their exact run time. */
const cpuTypeOf = (site: SiteDescription): string => String(site.speedPercent);

/** Everything that a policy learns of the simulation passes through here, in the shapes that a live grid gives. */
export class View {
  readonly frontEnds: readonly FrontEnd[];
  private readonly inputs: Job["inputs"];
  private readonly origin: EpochSeconds;
  private readonly siteOfEachSpeed: readonly SiteDescription[];
  // The scheduler sends its sandbox only what has changed, which it tells by identity.
  private readonly targets = new Map<string, Target>();
  private readonly jobs = new Map<WorkloadJob, ScheduledJob>();

  /** With `revealsRunTimes`, each job carries its true run time as an estimate. */
  constructor(
    private readonly scenario: Scenario,
    private readonly grid: SimulatedGrid,
    readonly revealsRunTimes: boolean,
  ) {
    const { inputBytes: sizeBytes } = scenario;
    this.frontEnds = grid.clusters.flatMap((cluster) => frontEndNames(cluster.site).map((name) => ({ name, cluster })));
    this.inputs = sizeBytes ? [{ name: "input", source: { kind: "local", path: "input" }, sizeBytes }] : [];
    this.origin = FIRST_MIDNIGHT_UTC - scenario.utcOffsetHours * HOUR;
    this.siteOfEachSpeed = [...new Map(scenario.sites.map((site) => [site.speedPercent, site])).values()];
  }

  instant(seconds: number): EpochSeconds {
    return this.origin + seconds;
  }

  /** Whether a job's start or end at that time can be known by now. */
  shows(eventAt: number, now: number): boolean {
    return eventAt + (this.scenario.showDelaySeconds ?? 0) <= now;
  }

  publish(now: number): Target[] {
    return this.frontEnds.map((frontEnd) => {
      frontEnd.published = this.target(frontEnd, now);
      return frontEnd.published;
    });
  }

  private target({ name, cluster }: FrontEnd, now: number): Target {
    const { site, outages, linkKnownAt } = cluster;
    const fetchedAt = this.instant(now);
    const target = this.describe(name, site);
    const bandwidthMbps = { value: site.linkMbps ?? 0, measuredAt: this.instant(linkKnownAt), source: "our uploads" };
    return {
      ...target,
      fetchedAt,
      publishedAt: fetchedAt,
      health: outages > 0 ? "critical" : undefined,
      ...cluster.load,
      figures: now >= linkKnownAt ? { bandwidthMbps } : target.figures,
    };
  }

  arrival(job: WorkloadJob): ScheduledJob {
    const scheduled = this.jobs.get(job) ?? {
      id: String(job.id),
      job: createJob({ cores: job.cores, wallSeconds: this.grid.requestOf(job), inputs: this.inputs }),
      owner: String(job.user),
      kind: KIND,
      createdAt: this.instant(job.submitSeconds),
      estimate: this.revealsRunTimes ? this.perfectEstimate(job) : undefined,
    };
    this.jobs.set(job, scheduled);
    return scheduled;
  }

  placed(
    { job, cluster, frontEnd = cluster.site.name, sentAt, startedAt }: SimulatedAttempt,
    movable: boolean,
    now: number,
  ): PlacedJob {
    return {
      ...this.arrival(job),
      targetId: this.describe(frontEnd, cluster.site).id,
      placedAt: this.instant(sentAt),
      startedAt: startedAt !== undefined && this.shows(startedAt, now) ? this.instant(startedAt) : undefined,
      movable,
    };
  }

  forget(job: WorkloadJob): void {
    this.jobs.delete(job);
  }

  outcome(stay: SimulatedAttempt, now: number): Outcome {
    const { job, cluster, sentAt, startedAt, endedAt = sentAt, transferSeconds } = stay;
    return {
      taskId: String(job.id),
      owner: String(job.user),
      kind: KIND,
      cores: job.cores,
      requestedSeconds: stay.requestedSeconds,
      site: stay.frontEnd ?? cluster.site.name,
      queue: QUEUE,
      speed: cluster.site.speedPercent / 100,
      result: stay.failure ?? "finished",
      siteWasFull: stay.siteWasFull,
      createdAt: this.instant(job.submitSeconds),
      endedAt: this.instant(endedAt),
      seenAt: this.instant(now),
      transferSeconds: transferSeconds || undefined,
      ...(startedAt !== undefined && {
        startedAt: this.instant(startedAt),
        waitSeconds: startedAt - sentAt - transferSeconds,
        runSeconds: endedAt - startedAt,
      }),
    };
  }

  private describe(name: string, site: SiteDescription): Target {
    const known = this.targets.get(name);
    if (known) return known;
    const target = createTarget({
      site: name,
      queue: QUEUE,
      endpoint: "simulated:",
      source: "simulation",
      fetchedAt: this.origin,
      totalSlots: site.cores,
      ...NO_LOAD,
      speed: site.speedPercent / 100,
      nodeTypes: [{ cpuModel: cpuTypeOf(site) }],
      limits: { maxSlotsPerJob: site.cores },
      batchSystem: site.hidesStarts ? "condor" : undefined,
      utcOffsetHours: site.utcOffsetHours,
    });
    this.targets.set(name, target);
    return target;
  }

  private perfectEstimate(job: WorkloadJob): Estimate {
    const byCpuType = Object.fromEntries(this.siteOfEachSpeed.map((site) => [cpuTypeOf(site), durationOn(site, job)]));
    return { seconds: job.runSeconds, byCpuType, source: "the log" };
  }
}
