import type { Decision } from "../../model/decision.ts";
import { BrokerError } from "../../model/errors.ts";
import { OUTCOMES_TOLD, type Outcome } from "../../model/history.ts";
import type { Target } from "../../model/target.ts";
import { DAY } from "../../model/time.ts";
import type { PlacedJob, Scheduler } from "../../rank/scheduler.ts";
import type { Scenario, WorkloadJob } from "../scenario/scenario.ts";
import type { SimulatedAttempt } from "./cluster.ts";
import type { Courier, FrontEnd } from "./courier.ts";
import type { View } from "./view.ts";

/** A plain `arcsub` always starts afresh from the store. That costs too much for every job, so here it does so daily. */
const FRESH_START_SECONDS = DAY;

type JobNews = { placed: PlacedJob[]; gone: string[]; outcomes: Outcome[] };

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
  private readonly frontEnds: ReadonlyMap<string, FrontEnd>;
  private readonly held = new Set<WorkloadJob>();
  private readonly queued = new Set<WorkloadJob>();
  /** The stays that have changed since the scheduler was last told, in the order of their latest change. */
  private readonly unreported = new Map<WorkloadJob, SimulatedAttempt>();
  /** Jobs that failed or were turned away, which their user hands in again at the next refresh. */
  private readonly returned = new Set<WorkloadJob>();
  private storedOutcomes: Outcome[] = [];
  private startedAfreshAt = 0;

  constructor(readonly parts: ClientParts) {
    this.frontEnds = new Map(parts.view.frontEnds.map((frontEnd) => [frontEnd.name, frontEnd]));
  }

  /** Whether a refresh could lead to a decision even if no job arrives. */
  get isWatching(): boolean {
    const { oneShot, scheduler } = this.parts;
    return this.held.size + this.returned.size > 0 || (!oneShot && scheduler.moves && this.queued.size > 0);
  }

  notice(stay: SimulatedAttempt): void {
    const { job, startedAt, failure } = stay;
    const isOwn = this.parts.owns(job);
    if (isOwn ? startedAt === undefined && !failure : !this.parts.view.revealsRunTimes) return;
    this.unreported.delete(job);
    if (stay.isCutShort) return;
    this.unreported.set(job, stay);
    if (isOwn && failure) this.returned.add(job);
  }

  /** Tells the scheduler the news, and asks what it now makes of the held and queued jobs. */
  refresh(now: number, targets: readonly Target[]): Promise<readonly Decision[]> {
    const news = this.takeNews(now);
    const isFromStore = this.parts.oneShot && !this.parts.view.revealsRunTimes;
    this.parts.scheduler.learn({ targets, ...(isFromStore ? this.asFromStore(news, now) : news) });
    const arrivals = [...this.returned].filter((job) => !this.unreported.has(job));
    for (const job of arrivals) this.returned.delete(job);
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
      const destination = best && this.frontEnds.get(best.site);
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

  private asFromStore(news: JobNews, now: number): JobNews {
    const { scheduler, view, courier } = this.parts;
    for (const outcome of news.outcomes) this.storedOutcomes.push(outcome);
    if (now < this.startedAfreshAt + FRESH_START_SECONDS) return news;
    this.startedAfreshAt = now;
    this.storedOutcomes = this.storedOutcomes.slice(-OUTCOMES_TOLD);
    scheduler.reset();
    return {
      placed: Array.from(courier.underWay, (stay) => view.placed(stay, true, now)),
      gone: [],
      outcomes: this.storedOutcomes,
    };
  }

  private takeNews(now: number): JobNews {
    const { view, courier, owns } = this.parts;
    const [placed, gone, outcomes]: [PlacedJob[], string[], Outcome[]] = [[], [], []];
    for (const [job, stay] of this.unreported) {
      const firstEventAt = stay.startedAt ?? stay.endedAt;
      if ((firstEventAt !== undefined && !view.shows(firstEventAt, now)) || courier.isDoomed(stay)) continue;
      this.held.delete(job);
      this.queued.delete(job);
      const hasEnded = stay.endedAt !== undefined && view.shows(stay.endedAt, now);
      if (hasEnded || stay.endedAt === undefined) this.unreported.delete(job);
      if (!hasEnded) {
        placed.push(view.placed(stay, owns(job), now));
        continue;
      }
      gone.push(String(job.id));
      view.forget(job);
      courier.forget(job);
      if (owns(job)) outcomes.push(view.outcome(stay, now));
    }
    return { placed, gone, outcomes };
  }
}
