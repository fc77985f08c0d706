// What it costs to put a job on one queue. Costs are in seconds: the job's own, and those by which it delays our others.
import { othersBacklog, releasesOf, secondsUntilStart } from "arcbroker:lib/forecast";
import { occupancyOf } from "arcbroker:lib/occupancy";

/** Waits are forecast less well than run times, and usually too short. */
const WAIT_WEIGHT = 1.7;
/** While a wide job waits, the cores that it gathers stand idle and nothing passes it. */
const DRAIN_WEIGHT = 30;
/**
 * Work in a queue delays the jobs that follow, so it costs more where we send many. That keeps long jobs out of the
 * queues that short ones pass through, without setting any queue aside.
 */
const TRAFFIC_WEIGHT = 4;
/** A fast core does the most good under a one-core job, so wide jobs leave those of a busy site to them. */
const FAST_CORE_PRICE = 0.08;
/** Among sites of one speed, small ones fill first, which keeps the large ones for wide jobs. */
const LARGE_SITE_PRICE = 0.014;
/** Among equal sites jobs spread, in case the figures are out of date. */
const CROWDING_PRICE = 0.004;

export class SitePlan {
  #releases;
  #wait = 0;
  #waitIsFor = 0;

  /** `grid` has what all plans share; `traffic` is about how many jobs we sent here in the last hour. */
  constructor(target, grid, ended, traffic) {
    const occupancy = occupancyOf(target, ended, grid);
    this.target = target;
    this.grid = grid;
    this.occupancy = occupancy;
    this.slots = occupancy.slots;
    this.speed = target.speed || 1;
    this.traffic = traffic;
    this.backlog = othersBacklog(occupancy, target.published.waitingJobs > occupancy.queued.length);
    /** The backlog together with the held jobs that are waiting for this site, if there are any. */
    this.awaited = undefined;
    /** A held job has claimed the site: only jobs that end within this time may come. */
    this.reservedIn = Infinity;
    /** Our queued jobs for which there are no cores. */
    this.stuck = undefined;
    for (const job of occupancy.queued) {
      this.backlog.add(job.cores, grid.lengths.lengthOf(job) / this.speed);
      if (!grid.mayMove || this.spareCores >= 0) continue;
      this.stuck ??= new Set();
      this.stuck.add(job);
    }
    // The first job stays at a stalled site. It is our only evidence, and shows at once if the site was merely slow.
    if (occupancy.stalled) this.stuck?.delete(occupancy.queued[0]);
    this.#reprice();
  }

  /** Negative where jobs must queue. */
  get spareCores() {
    const { freeCores } = this.occupancy;
    return freeCores - Math.max(this.backlog.cores, this.backlog.widest);
  }

  /** From the last refresh. */
  waitSeconds(cores) {
    if (cores <= this.room) return 0;
    if (cores !== this.#waitIsFor) {
      this.#wait = this.waitBehind(this.backlog, cores);
      this.#waitIsFor = cores;
    }
    return this.#wait;
  }

  waitBehind(backlog, cores) {
    const { target, occupancy, grid } = this;
    this.#releases ??= releasesOf(target, occupancy, grid.lengths, grid.now);
    return Math.max(1, secondsUntilStart(Math.min(cores, this.slots), backlog, occupancy.freeCores, this.#releases));
  }

  runCost(cores, length) {
    return length * (this.costPerSecond + cores * this.costPerCoreSecond);
  }

  waitCost(cores) {
    return this.waitSeconds(cores) * WAIT_WEIGHT * (1 + (DRAIN_WEIGHT * (cores - 1)) / this.slots);
  }

  /** A `count` of -1 takes the job off again. */
  book(cores, length, count = 1) {
    this.backlog.add(cores, length / this.speed, count);
    this.awaited?.add(cores, length / this.speed, count);
    if (this.backlog.cores <= 0) this.backlog.widest = 0;
    this.#waitIsFor = 0;
    this.#reprice();
  }

  await(cores, length) {
    this.awaited ??= this.backlog.copy();
    this.awaited.add(cores, length / this.speed);
  }

  #reprice() {
    const { slots, speed, grid } = this;
    const room = this.spareCores;
    const busyShare = room > 0 ? 1 - room / slots : 1;
    const fastCorePrice = FAST_CORE_PRICE * busyShare * busyShare * (speed / grid.lowestSpeed - 1);
    const trafficPrice = room < 0 ? (TRAFFIC_WEIGHT * this.traffic.jobs) / slots : 0;
    this.room = room;
    this.costPerSecond = (1 + (LARGE_SITE_PRICE * slots) / grid.mostSlots + CROWDING_PRICE * busyShare) / speed;
    this.costPerCoreSecond = (fastCorePrice + trafficPrice) / speed;
  }
}
