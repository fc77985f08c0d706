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

/** Carries out a broker's decisions. A job that starts before its cancellation lands stays put, if that can be seen. */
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

  /** Whether a cancellation is on its way that will end the stay even if it has started. */
  isDoomed({ job, cluster, endedAt }: SimulatedAttempt): boolean {
    return cluster.site.hidesStarts === true && endedAt === undefined && this.leaving.has(job);
  }

  forget(job: WorkloadJob): void {
    this.stays.delete(job);
  }

  private cancel(stay: SimulatedAttempt): void {
    const { job } = stay;
    const destination = this.leaving.get(job);
    const isStopped = this.isDoomed(stay) || (stay.startedAt === undefined && !stay.failure);
    this.leaving.delete(job);
    if (!isStopped) return;
    this.grid.cancel(stay);
    this.moves++;
    this.forget(job);
    this.send(job, destination);
  }
}
