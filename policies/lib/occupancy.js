// @ts-check
// Works out who holds a site's cores now, from figures that may be old, partial or absent, and news of our own jobs.
/** @import { PolicyJob, PolicyTarget } from "arcbroker" */
/** @import { Stay } from "arcbroker:lib/site-history" */

const SLOTS_IF_UNKNOWN = 8;
const BUSY_SHARE_IF_UNKNOWN = 0.5;

/**
 * Front ends of one pool each publish all its cores. They are told by having the same, and names that differ only in
 * the host, such as ce1.example.org and ce2.example.org, or in a number after "-ce".
 * @param {PolicyTarget} target
 */
export function poolOf({ id, site, queue, totalSlots, batchSystem, nodeTypes }) {
  const owner = site.replace(/^[a-z][^.]*(?=\..+\.)|-ce\d+$/, "");
  if (owner === site || !totalSlots) return id;
  return [owner, queue, totalSlots, batchSystem, ...nodeTypes.map(({ cpuModel }) => cpuModel)].join("/");
}

/** In the order in which they were sent. @param {readonly PolicyTarget[]} frontEnds @param {"queued" | "running"} state */
function jobsAt(frontEnds, state) {
  if (frontEnds.length === 1) return [...(frontEnds[0]?.ours[state] ?? [])];
  return frontEnds.flatMap(({ ours }) => [...ours[state]]).sort((a, b) => (a.placedAt ?? 0) - (b.placedAt ?? 0));
}

/** For a site that does not publish its free slots. @param {PolicyTarget} target @param {number} slots */
function guessBusyCores({ published, figures }, slots) {
  if (published.waitingJobs) return slots;
  const byLoad = Math.floor(slots * (figures.loadPerCore?.value ?? BUSY_SHARE_IF_UNKNOWN));
  return Math.min(slots, published.runningJobs ?? byLoad);
}

export class Occupancy {
  ourCores = 0;
  /** @type {PolicyJob[]} Those of our jobs that truly wait, in order. */
  queued = [];
  /** @type {PolicyJob[]} Those that must have started unseen: the site counts fewer waiting than we do. */
  presumedRunning = [];
  /** @type {PolicyJob[] | undefined} */
  #running;

  /**
   * @param {readonly PolicyTarget[]} frontEnds
   * @param {readonly Stay[]} ended Our jobs that have ended since the latest publication.
   * @param {number} now
   */
  constructor(frontEnds, ended, now) {
    const latest = frontEnds.reduce((a, b) => (b.publishedAt > a.publishedAt ? b : a));
    const { freeSlots, runningJobs = 0, waitingJobs } = latest.published;
    const slots = latest.totalSlots || (freeSlots ?? 0) + runningJobs || SLOTS_IF_UNKNOWN;
    let queuedJobs = 0;
    for (const { ours } of frontEnds) {
      this.ourCores += ours.runningCores;
      queuedJobs += ours.queued.size;
    }
    this.frontEnds = frontEnds;
    this.publishedAt = latest.publishedAt;
    this.published = latest.published;
    this.slots = slots;
    this.othersCores = freeSlots === undefined ? guessBusyCores(latest, slots) : slots - freeSlots;
    this.hadRoom = this.othersCores < slots;
    // Jobs that a site has not yet put in its queue may be ours, and otherwise are no rivals until it has.
    this.othersWaiting = (waitingJobs ?? 0) + (latest.preparingJobs ?? 0);

    if (now > this.publishedAt) this.#discount([...this.running, ...ended]);
    else this.othersCores -= this.ourCores;
    const notOurs = Math.max(0, slots - this.ourCores);
    this.othersCores = Math.max(0, Math.min(this.othersCores, notOurs));
    this.freeCores = notOurs - this.othersCores;
    if (queuedJobs > 0) this.#sortOut(jobsAt(frontEnds, "queued"));
    this.othersWaiting = Math.min(this.othersWaiting, waitingJobs ?? 0);
  }

  get running() {
    this.#running ??= jobsAt(this.frontEnds, "running");
    return this.#running;
  }

  /** Takes from the published figures what our jobs that have started by now added to them. @param {Stay[]} started */
  #discount(started) {
    const { publishedAt } = this;
    for (const { placedAt = 0, startedAt = 0, cores } of started) {
      if (startedAt <= publishedAt) this.othersCores -= cores;
      else if (placedAt >= publishedAt) continue;
      else if (this.othersWaiting > 0) this.othersWaiting--;
      // We see a start late, so a job that the site did not count as waiting was running already.
      else this.othersCores -= cores;
    }
  }

  /** @param {PolicyJob[]} jobs */
  #sortOut(jobs) {
    for (const job of jobs.reverse()) {
      const isPublished = !job.target?.ours.unpublished.has(job) && this.published.waitingJobs !== undefined;
      if (!isPublished || this.othersWaiting > 0) {
        if (isPublished) this.othersWaiting--;
        this.queued.push(job);
      } else if (job.cores <= this.othersCores) {
        this.othersCores -= job.cores;
        this.presumedRunning.push(job);
      }
    }
    this.queued.reverse();
  }
}
