import { isFull, type Target } from "../../model/target.ts";
import type { Scenario, WorkloadJob } from "../scenario/scenario.ts";
import type { Cluster, SimulatedAttempt } from "./cluster.ts";
import type { SimulatedGrid } from "./simulated-grid.ts";

/** A site under one of the names by which a broker knows it. */
export interface FrontEnd {
  readonly name: string;
  readonly cluster: Cluster;
  /** Its latest publication. */
  published?: Target;
}

/** Carries out a broker's decisions. As on a real grid, a job that starts before its cancellation lands stays put. */
export class Courier {
  /** How many queued jobs it has cancelled. */
  moves = 0;
  /** Until the broker has heard of their end. */
  private readonly stays = new Map<WorkloadJob, SimulatedAttempt>();
  /** Jobs that are being cancelled, with where each goes next. */
  private readonly leaving = new Map<WorkloadJob, FrontEnd | undefined>();

  constructor(
    readonly grid: SimulatedGrid,
    readonly delays: Pick<Scenario, "submitDelaySeconds" | "cancelDelaySeconds">,
  ) {}

  get underWay(): Iterable<SimulatedAttempt> {
    return this.stays.values();
  }

  /** Without a destination, the job comes back to the client. */
  send(job: WorkloadJob, destination: FrontEnd | undefined): void {
    const stay = this.stays.get(job);
    if (!stay) {
      if (!destination) return;
      const sent = this.grid.submit(job, destination.cluster, this.delays.submitDelaySeconds);
      sent.frontEnd = destination.name;
      sent.siteWasFull = destination.published && isFull(destination.published);
      this.stays.set(job, sent);
      return;
    }
    const isLeaving = this.leaving.has(job);
    this.leaving.set(job, destination);
    if (!isLeaving) this.grid.after(this.delays.cancelDelaySeconds, () => this.cancel(stay));
  }

  forget(job: WorkloadJob): void {
    this.stays.delete(job);
  }

  private cancel(stay: SimulatedAttempt): void {
    const { job } = stay;
    const destination = this.leaving.get(job);
    this.leaving.delete(job);
    if (stay.startedAt !== undefined || stay.failure) return;
    this.grid.cancel(stay);
    this.moves++;
    this.forget(job);
    this.send(job, destination);
  }
}
