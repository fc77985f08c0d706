import type { Scenario, WorkloadJob } from "../scenario/scenario.ts";
import type { Cluster, SimulatedAttempt } from "./cluster.ts";
import type { SimulatedGrid } from "./simulated-grid.ts";

/** Carries out a broker's decisions. As on a real grid, a job that starts before its cancellation lands stays put. */
export class Courier {
  /** How many queued jobs it has cancelled. */
  moves = 0;
  /** Until the broker has heard of their end. */
  private readonly stays = new Map<WorkloadJob, SimulatedAttempt>();
  /** Jobs that are being cancelled, with where each goes next. */
  private readonly leaving = new Map<WorkloadJob, Cluster | undefined>();

  constructor(
    readonly grid: SimulatedGrid,
    readonly delays: Pick<Scenario, "submitDelaySeconds" | "cancelDelaySeconds">,
  ) {}

  /** Without a destination, the job comes back to the client. */
  send(job: WorkloadJob, destination: Cluster | undefined): void {
    const stay = this.stays.get(job);
    if (!stay) {
      if (destination) this.stays.set(job, this.grid.submit(job, destination, this.delays.submitDelaySeconds));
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
    if (stay.startedAt !== undefined) return;
    this.grid.cancel(stay);
    this.moves++;
    this.forget(job);
    this.send(job, destination);
  }
}
