import type { Load } from "../../model/target.ts";
import { type BusyLoad, type SiteDescription, shareAt } from "../scenario/scenario.ts";
import { Cluster, type SimulatedAttempt } from "./cluster.ts";

/** A site that other people keep full. It hands us cores one by one as their jobs end, up to our share. */
export class BusyCluster extends Cluster {
  /** Those that our jobs use, and those gathered for the next one. */
  private ourCores = 0;
  private nextCoreAt?: number;

  constructor(
    site: SiteDescription,
    private readonly busy: BusyLoad,
  ) {
    super(site, { backfilling: false });
    this.freeCores = 0;
  }

  override get load(): Load {
    const waitingJobs = this.busy.backlog + this.queue.size;
    return { freeSlots: 0, runningJobs: this.site.cores, waitingJobs, preparingJobs: this.incoming.size };
  }

  override drain(now: number): SimulatedAttempt[] {
    if (now === this.nextCoreAt) {
      this.ourCores++;
      this.freeCores++;
      this.nextCoreAt = undefined;
    }
    if (this.busy.laterShares) this.giveBack(Math.max(0, this.ourCores - this.coresAllowed(now)));
    const started = super.drain(now);
    if (!this.queue.first) this.giveBack(this.freeCores);
    const isOwed = this.queue.first !== undefined && this.ourCores < this.coresAllowed(now);
    const secondsPerCore = Math.ceil(this.busy.jobLengthSeconds / this.site.cores);
    this.nextCoreAt = isOwed ? (this.nextCoreAt ?? now + secondsPerCore) : undefined;
    return started;
  }

  override nextDrainAt(): number | undefined {
    return this.nextCoreAt;
  }

  /** A job that is wider than our share gets its cores in the end, when it is the only one of ours. */
  private coresAllowed(now: number): number {
    return Math.max(shareAt(this.busy, now), this.queue.first?.job.cores ?? 0);
  }

  /** As many of them as no job uses. */
  private giveBack(cores: number): void {
    const unused = Math.min(cores, this.freeCores);
    this.ourCores -= unused;
    this.freeCores -= unused;
  }
}
