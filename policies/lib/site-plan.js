// @ts-check
// What it costs to put a job on one site. Costs are in seconds: the job's own, and those by which it delays our others.
/** @import { PolicyJob, PolicyTarget } from "arcbroker" */
/** @import { Release } from "arcbroker:lib/first-come" */
/** @import { GridPlan, Size } from "arcbroker:lib/grid-plan" */
/** @import { Standing } from "arcbroker:lib/share" */
/** @import { SiteHistory } from "arcbroker:lib/site-history" */
import { Backlog, othersBacklog, releasesOf, secondsUntilStart } from "arcbroker:lib/first-come";
import { Occupancy } from "arcbroker:lib/occupancy";
import { Share } from "arcbroker:lib/share";

/** Waits are forecast less well than run times, and usually too short. */
export const WAIT_WEIGHT = 1.7;
/** While a wide job waits, the cores that it gathers stand idle and nothing passes it. */
const DRAIN_WEIGHT = 30;
/** Behind a job that is as wide, the queue is blocked anyway. So wide jobs line up together, and leave others open. */
const DRAIN_WEIGHT_IF_BLOCKED = 7.5;
/** How fast we forget having sent a job somewhere. */
const TRAFFIC_MEMORY_SECONDS = 4100;
/** A fast core does the most good under a one-core job, so wide jobs leave those of a busy site to them. */
const FAST_CORE_PRICE = 0.08;
/** Among sites of one speed, small ones fill first, which keeps the large ones for wide jobs. */
const LARGE_SITE_PRICE = 0.014;
/** Among equal sites jobs spread, in case the figures are out of date. */
const CROWDING_PRICE = 0.004;
/** A forecast stands until the next survey, unless this part of what it rests on has changed. */
const TOLERATED_CHANGE = 0.2;
/** A job that a site still lists as waiting after this long, beside free cores, will not get them. */
const LONGEST_START_SECONDS = 600;
const MOST_RUNNING_STUDIED = 1000;

/** @typedef {{ jobsAhead: number, seconds: number }} Place Where a job of ours stands in the queue. */

/** One queue, or the queues through which several front ends reach one pool of cores. */
export class SitePlan {
  /** The cores that a job could have at once; negative where jobs must queue. */
  room = 0;
  /** Whether a job must queue here to get a turn at all, because other people take the cores that come free. */
  isContested = false;
  /** It published room, but does not start our jobs. Someone has filled it since, or it is broken, or it limits us. */
  isStalled = false;
  backlog = new Backlog();
  /** @type {Backlog | undefined} The backlog together with the held jobs that are waiting for this site. */
  expected;
  /** Finite while the site is drained for a held job. */
  longestAdmitted = Infinity;
  /** @type {Map<PolicyJob, Place>} Of each of our queued jobs that has found no cores. */
  places = new Map();

  #freeCores = 0;
  /** About how many jobs we sent here in the last hour. */
  #traffic = 0;
  #costPerSecond = 0;
  #costPerCoreSecond = 0;
  #trafficPerCoreSecond = 0;
  #wait = { cores: 0, seconds: 0 };
  /** @type {{ freeCores: number, releases: Release[] } | undefined} */
  #firstCome;
  /** @type {{ starts: number, share: Share } | undefined} */
  #study;
  /** @type {Standing | undefined} */
  #standing;

  /** @param {PolicyTarget[]} frontEnds @param {SiteHistory} history @param {GridPlan} grid */
  constructor(frontEnds, history, grid) {
    this.frontEnds = frontEnds;
    this.history = history;
    this.grid = grid;
    this.speed = frontEnds[0]?.speed || 1;
    this.occupancy = new Occupancy(frontEnds, [], grid.now);
    for (const { placedAt = 0 } of [...this.occupancy.queued, ...this.occupancy.running, ...history.finished]) {
      this.#traffic += Math.exp(Math.min(0, placedAt - grid.now) / TRAFFIC_MEMORY_SECONDS);
    }
  }

  /** @param {number} elapsedSeconds @param {boolean} isSurvey */
  refresh(elapsedSeconds, isSurvey) {
    const { frontEnds, grid, history } = this;
    if (history.ended.length > 0)
      history.ended = history.ended.filter(({ endedAt }) => frontEnds.every((it) => endedAt > it.publishedAt));
    const occupancy = new Occupancy(frontEnds, history.ended, grid.now);
    this.occupancy = occupancy;
    this.#traffic *= Math.exp(-elapsedSeconds / TRAFFIC_MEMORY_SECONDS);
    this.isStalled = this.#withholdsRoom();
    if (this.isStalled) {
      occupancy.othersCores += occupancy.freeCores;
      occupancy.freeCores = 0;
    }
    const { freeCores, othersCores, slots } = occupancy;
    const others = othersBacklog(occupancy);
    const isFull = freeCores <= Math.max(others.cores, others.widest);
    this.isContested = isFull && (others.jobs > 0 || this.isStalled || othersCores > slots / 2);
    this.backlog = this.isContested ? new Backlog() : others;
    this.#freeCores = this.isContested ? 0 : freeCores;

    if (isSurvey) this.#study = undefined;
    if (isSurvey || Math.abs(freeCores - (this.#firstCome?.freeCores ?? 0)) > TOLERATED_CHANGE * slots) {
      this.#firstCome = undefined;
    }
    this.#standing = this.expected = undefined;
    this.longestAdmitted = Infinity;
    this.#lineUpQueuedJobs();
    this.#reprice();
  }

  /** From a core coming free until a job that we send on hearing of it can run there. */
  get leadSeconds() {
    const { start, news } = this.history.delays;
    return Math.max(this.grid.lead, start + news);
  }

  get share() {
    const { occupancy, history } = this;
    const running = Math.min(occupancy.running.length, MOST_RUNNING_STUDIED);
    const starts = history.finishes + occupancy.running.length;
    if (!this.#study || starts - this.#study.starts > TOLERATED_CHANGE * (running + 1)) {
      const stays = [...history.finished, ...occupancy.running.slice(-running), ...occupancy.queued.slice(0, 1)];
      this.#study = { starts, share: new Share(stays, occupancy.slots, this.grid) };
    }
    return this.#study.share;
  }

  get standing() {
    this.#standing ??= this.#takeStock();
    return this.#standing;
  }

  /** When each of our jobs started that has done so since then. @param {number} instant */
  startsSince(instant) {
    const stays = [...this.history.finishedSince(instant), ...this.occupancy.running];
    return stays.map(({ startedAt = 0 }) => startedAt).filter((at) => at >= instant);
  }

  /** @param {number} cores */
  waitSeconds(cores) {
    if (cores <= this.room) return 0;
    if (cores !== this.#wait.cores) this.#wait = { cores, seconds: this.waitBehind(this.backlog, cores) };
    return this.#wait.seconds;
  }

  /** @param {Backlog} backlog @param {number} cores */
  waitBehind(backlog, cores) {
    if (this.isContested) return this.share.secondsUntilStart(cores, backlog, this.standing);
    const { occupancy, grid } = this;
    const { freeCores, slots } = occupancy;
    this.#firstCome ??= { freeCores, releases: releasesOf(occupancy, this.speed, grid.lengths, grid.now) };
    return secondsUntilStart(Math.min(cores, slots), backlog, freeCores, this.#firstCome.releases);
  }

  /** @param {number} cores */
  waitCost(cores) {
    const drainWeight = this.backlog.widest >= cores ? DRAIN_WEIGHT_IF_BLOCKED : DRAIN_WEIGHT;
    return this.waitSeconds(cores) * WAIT_WEIGHT * (1 + (drainWeight * (cores - 1)) / this.occupancy.slots);
  }

  /** @param {Size} size */
  runCost({ cores, length, trafficWeight }) {
    return (
      length * (this.#costPerSecond + cores * (this.#costPerCoreSecond + trafficWeight * this.#trafficPerCoreSecond))
    );
  }

  /** @param {Size} size */
  book({ cores, length }) {
    this.#traffic++;
    this.backlog.add(cores, length / this.speed);
    this.expected?.add(cores, length / this.speed);
    this.#reprice();
  }

  /** @param {Size} size */
  unbook({ cores, length }) {
    this.backlog.remove(cores, length / this.speed);
    this.#reprice();
  }

  /** Counts a job that is held for this site, so that the next one sees a longer wait. @param {Size} size */
  expect({ cores, length }) {
    this.expected ??= this.backlog.copy();
    this.expected.add(cores, length / this.speed);
  }

  #withholdsRoom() {
    const { occupancy, history, grid } = this;
    const { queued, freeCores, published, publishedAt } = occupancy;
    const [first] = queued;
    const room = Math.min(freeCores, published.freeSlots ?? freeCores);
    if (!first || !occupancy.hadRoom || queued.some(({ cores }) => cores > room)) return false;
    const arrivedAt = grid.arrivalOf(first);
    const listedAt = published.waitingJobs ? publishedAt : -Infinity;
    if (listedAt > arrivedAt + Math.max(LONGEST_START_SECONDS, 2 * history.delays.start)) return true;
    if (!grid.mayMove || occupancy.ourCores > 0 || history.ended.length > 0) return false;
    // All news may be late, so a job that was sent with it must be seen to run.
    const dueAt = arrivedAt + Math.max(history.usualDelays.start, history.delays.start) * 2;
    return (history.mayHideStarts ? listedAt : grid.now) >= dueAt && grid.hasStartedOneSentAt(arrivedAt);
  }

  /** @returns {Standing} */
  #takeStock() {
    const { occupancy, grid, history } = this;
    const { running, presumedRunning, queued, othersWaiting } = occupancy;
    const sample = running.at(-1) ?? presumedRunning[0];
    const queuedSince = queued[0] ? grid.arrivalOf(queued[0]) : grid.now;
    const recently = grid.now - 2 * this.leadSeconds;
    const starts = this.startsSince(Math.min(recently, queuedSince));
    const quietSince = starts.reduce((a, b) => Math.max(a, b), queuedSince + history.delays.start);
    return {
      cores: presumedRunning.reduce((sum, { cores }) => sum + cores, occupancy.ourCores),
      runSeconds: sample ? grid.lengths.lengthOf(sample) / this.speed : 0,
      silence: Math.max(0, (history.mayHideStarts ? occupancy.publishedAt : grid.now) - quietSince),
      recentStarts: starts.filter((at) => at >= recently).length,
      othersWaiting,
    };
  }

  #lineUpQueuedJobs() {
    const { backlog, grid, places } = this;
    places.clear();
    for (const job of this.occupancy.queued) {
      if (grid.mayMove && Math.max(backlog.cores + job.cores, backlog.widest) > this.#freeCores) {
        places.set(job, { jobsAhead: backlog.jobs, seconds: this.waitBehind(backlog, job.cores) });
      }
      backlog.add(job.cores, grid.lengths.lengthOf(job) / this.speed);
    }
  }

  #reprice() {
    const { speed, grid, backlog } = this;
    const { slots } = this.occupancy;
    this.room = this.#freeCores - Math.max(backlog.cores, backlog.widest);
    const busyShare = this.room > 0 ? 1 - this.room / slots : 1;
    const fastCorePrice = FAST_CORE_PRICE * busyShare * busyShare * (speed / grid.lowestSpeed - 1);
    this.#costPerSecond = (1 + (LARGE_SITE_PRICE * slots) / grid.mostSlots + CROWDING_PRICE * busyShare) / speed;
    this.#costPerCoreSecond = fastCorePrice / speed;
    this.#trafficPerCoreSecond = this.room < 0 ? this.#traffic / slots / speed : 0;
    this.#wait.cores = 0;
    if (grid.quotes.size === 0) return;
    for (const quotes of grid.quotes.values()) for (const { index } of this.frontEnds) quotes[index] = undefined;
  }
}
