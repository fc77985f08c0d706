// What it costs to put a job on one queue. Costs are in seconds: the job's own, and those by which it delays our others.
import { Contest } from "arcbroker:lib/contest";
import { Backlog, othersBacklog, releasesOf, secondsUntilStart } from "arcbroker:lib/first-come";
import { hasInputs } from "arcbroker:lib/link";
import { Occupancy } from "arcbroker:lib/occupancy";

/** Waits are forecast less well than run times, and usually too short. */
export const WAIT_WEIGHT = 1.7;
/** While a wide job waits, the cores that it gathers stand idle and nothing passes it. */
const DRAIN_WEIGHT = 30;
/** Behind a job that is as wide, the queue is blocked anyway. So wide jobs line up together, and leave others open. */
const DRAIN_WEIGHT_IF_BLOCKED = 7.5;
/**
 * Work in a queue delays the jobs that follow, so it costs more where we send many. That keeps long jobs out of the
 * queues that short ones pass through, without setting any queue aside.
 */
const TRAFFIC_WEIGHT = 4;
/** Where jobs can be held, queues stay short, and few jobs are caught behind another. */
const TRAFFIC_WEIGHT_IF_HOLDING = 0.3;
/** A fast core does the most good under a one-core job, so wide jobs leave those of a busy site to them. */
const FAST_CORE_PRICE = 0.08;
/** Among sites of one speed, small ones fill first, which keeps the large ones for wide jobs. */
const LARGE_SITE_PRICE = 0.014;
/** Among equal sites jobs spread, in case the figures are out of date. */
const CROWDING_PRICE = 0.004;
/** A forecast of releases stands until the next survey, unless the free share of the site changes by this much. */
const TOLERATED_CHANGE = 0.2;

export class SitePlan {
  /** The cores that a job could have at once; negative where jobs must queue. */
  room = 0;
  /** Whether a job must queue here to get a turn at all, because other people take the cores that come free. */
  isContested = false;
  #contest;
  /** Jobs of this many cores or more have been found to wait too long here. */
  closedFromCores = Infinity;
  /** Finite while the site is drained for a held job. */
  longestAdmitted = Infinity;
  /** The wait of each of our queued jobs that found no cores, if there are any. */
  stuck = undefined;
  /** The backlog together with the held jobs that are waiting for this site, if there are any. */
  expected = undefined;

  /** `grid` has what all plans share, and `memory` what outlasts this one. */
  constructor(target, grid, memory) {
    this.target = target;
    this.grid = grid;
    this.memory = memory;
    this.speed = target.speed || 1;
    this.occupancy = new Occupancy(target);
  }

  refresh() {
    const { occupancy, grid, memory } = this;
    occupancy.refresh(memory.ended, grid);
    if (Math.abs(occupancy.freeCores - memory.freeCores) > TOLERATED_CHANGE * occupancy.slots)
      memory.releases = undefined;
    const others = othersBacklog(occupancy);
    const isFull = occupancy.freeCores <= Math.max(others.cores, others.widest);
    this.isContested =
      isFull && (others.jobs > 0 || occupancy.isStalled || occupancy.othersCores > occupancy.slots / 2);
    this.#contest = undefined;
    this.backlog = this.isContested ? new Backlog() : others;
    this.freeCores = this.isContested ? 0 : occupancy.freeCores;
    this.longestAdmitted = Infinity;
    this.stuck = this.expected = undefined;
    if (occupancy.queued.length > 0) this.bookQueuedJobs();
    this.reprice();
  }

  get contest() {
    this.#contest ??= new Contest(this);
    return this.#contest;
  }

  transferSeconds(job) {
    return hasInputs(job) ? this.grid.linkTo(this.target).secondsUntilArrival(job, this.grid.now) : 0;
  }

  /** Transfers share their link, so one also delays the others, as a job in a queue does. */
  transferCost(job) {
    return WAIT_WEIGHT * this.transferSeconds(job);
  }

  runCost(cores, length) {
    return length * (this.costPerSecond + cores * this.costPerCoreSecond);
  }

  waitCost(cores) {
    const drainWeight = this.backlog.widest >= cores ? DRAIN_WEIGHT_IF_BLOCKED : DRAIN_WEIGHT;
    const drainFactor = 1 + (drainWeight * (cores - 1)) / this.occupancy.slots;
    return this.waitSeconds(cores) * WAIT_WEIGHT * drainFactor;
  }

  waitSeconds(cores) {
    if (cores <= this.room) return 0;
    if (cores !== this.waitIsForCores) {
      this.wait = this.waitBehind(this.backlog, cores);
      this.waitIsForCores = cores;
    }
    return this.wait;
  }

  waitAfterHeldJobs(cores) {
    return this.expected ? this.waitBehind(this.expected, cores) : this.waitSeconds(cores);
  }

  bookTransfer(job) {
    if (hasInputs(job)) this.grid.linkTo(this.target).book(job);
  }

  book(cores, length) {
    this.memory.traffic++;
    this.backlog.add(cores, length / this.speed);
    this.expected?.add(cores, length / this.speed);
    this.reprice();
  }

  unbook(cores, length) {
    this.backlog.remove(cores, length / this.speed);
    this.reprice();
  }

  /** Counts a job that is held for this site, so that the next one sees a longer wait. */
  expect(cores, length) {
    this.expected ??= this.backlog.copy();
    this.expected.add(cores, length / this.speed);
  }

  bookQueuedJobs() {
    const { backlog, grid, occupancy, speed } = this;
    for (const job of occupancy.queued) {
      if (grid.mayMove && Math.max(backlog.cores + job.cores, backlog.widest) > this.freeCores) {
        this.stuck ??= new Map();
        this.stuck.set(job, { jobsAhead: backlog.jobs, seconds: this.waitBehind(backlog, job.cores) });
      }
      backlog.add(job.cores, grid.lengths.lengthOf(job) / speed);
    }
  }

  waitBehind(backlog, cores) {
    if (this.isContested) return this.contest.secondsUntilStart(cores, backlog);
    const { occupancy, grid, memory } = this;
    if (!memory.releases) {
      memory.releases = releasesOf(occupancy, grid.lengths, grid.now);
      memory.freeCores = occupancy.freeCores;
    }
    return secondsUntilStart(Math.min(cores, occupancy.slots), backlog, occupancy.freeCores, memory.releases);
  }

  reprice() {
    const { speed, grid, backlog, occupancy } = this;
    const { slots } = occupancy;
    const room = this.freeCores - Math.max(backlog.cores, backlog.widest);
    const busyShare = room > 0 ? 1 - room / slots : 1;
    const fastCorePrice = FAST_CORE_PRICE * busyShare * busyShare * (speed / grid.lowestSpeed - 1);
    const trafficWeight = grid.mayHold ? TRAFFIC_WEIGHT_IF_HOLDING : TRAFFIC_WEIGHT;
    const trafficPrice = room < 0 ? (trafficWeight * this.memory.traffic) / slots : 0;
    this.room = room;
    this.costPerSecond = (1 + (LARGE_SITE_PRICE * slots) / grid.mostSlots + CROWDING_PRICE * busyShare) / speed;
    this.costPerCoreSecond = (fastCorePrice + trafficPrice) / speed;
    this.waitIsForCores = 0;
    if (grid.quotes.size > 0) for (const quotes of grid.quotes.values()) quotes[this.target.index] = undefined;
    this.closedFromCores = Infinity;
  }
}
