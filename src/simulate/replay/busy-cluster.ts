import type { Load } from "../../model/target.ts";
import type { BusyLoad, SiteDescription } from "../scenario/scenario.ts";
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
    const started = super.drain(now);
    const head = this.queue.first;
    if (!head) {
      this.ourCores -= this.freeCores;
      this.freeCores = 0;
    }
    // A job that is wider than our share gets its cores in the end, when it is the only one of ours.
    const isOwed = head !== undefined && this.ourCores < Math.max(this.busy.ourCores, head.job.cores);
    const secondsPerCore = Math.ceil(this.busy.jobLengthSeconds / this.site.cores);
    this.nextCoreAt = isOwed ? (this.nextCoreAt ?? now + secondsPerCore) : undefined;
    return started;
  }

  override nextDrainAt(): number | undefined {
    return this.nextCoreAt;
  }
}
