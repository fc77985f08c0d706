// @ts-check
// Forecasts how long a job would wait in one first-come-first-served queue.
/** @import { JobLengths } from "arcbroker:lib/job-lengths" */
/** @import { Occupancy } from "arcbroker:lib/occupancy" */

/** @typedef {{ seconds: number, cores: number }} Release So many cores should come free, so long from now. */

/** Of other people's jobs we know only how many there are, so they are taken to be long. */
const OTHERS_LEAVE_WITHIN_SECONDS = 50000;
const OTHERS_LEAVE_IN_STEPS = 8;
const OTHERS_CORES_PER_JOB = 2;
const OTHERS_CORE_SECONDS_PER_JOB = 30000;

/** A running job has at least this share of its age still to go, and more once it has outlived its prediction. */
const LEAST_LEFT_PER_AGE = 0.2;
const OVERDUE_LEFT_PER_AGE = 0.7;
/** The last cores of a site come free much later than predicted, since it takes only one job to overrun. */
const STRAGGLER_STRETCH = 2;
/** The next job starts when the first of those ahead has ended, which is before their mean. */
const WORK_AHEAD_SHARE = 0.7;
/** What a batch system takes to start and clear up a job. */
const OVERHEAD_SECONDS = 5;

/** Jobs that are ahead of the next one. */
export class Backlog {
  jobs = 0;
  cores = 0;
  coreSeconds = 0;
  widest = 0;

  /** @param {number} cores @param {number} seconds */
  add(cores, seconds, count = 1) {
    this.jobs += count;
    this.cores += count * cores;
    this.coreSeconds += count * cores * (seconds + OVERHEAD_SECONDS);
    if (cores > this.widest) this.widest = cores;
  }

  /** @param {number} cores @param {number} seconds */
  remove(cores, seconds) {
    this.add(cores, seconds, -1);
    if (this.cores <= 0) this.widest = 0;
  }

  copy() {
    return Object.assign(new Backlog(), this);
  }
}

/**
 * Other people's waiting jobs. If they leave cores idle, the first of them must be too wide for those.
 * @param {Occupancy} occupancy
 */
export function othersBacklog({ othersWaiting, freeCores, published: { waitingJobs = 0, freeSlots = -1 }, queued }) {
  const backlog = new Backlog();
  if (othersWaiting === 0) return backlog;
  backlog.add(OTHERS_CORES_PER_JOB, OTHERS_CORE_SECONDS_PER_JOB / OTHERS_CORES_PER_JOB, othersWaiting);
  const isBlocked = waitingJobs > queued.length && freeCores <= freeSlots;
  backlog.widest = isBlocked ? freeCores + 1 : 0;
  return backlog;
}

/**
 * When the busy cores should come free, the soonest first.
 * @param {Occupancy} occupancy @param {number} speed @param {JobLengths} lengths @param {number} now
 * @returns {Release[]}
 */
export function releasesOf({ slots, freeCores, othersCores, running, presumedRunning }, speed, lengths, now) {
  /** @type {{ cores: number, coreSeconds: number }[]} Releases within a factor of two share a step, which spares a sort. */
  const steps = [];
  /** @param {number} seconds @param {number} cores */
  function add(seconds, cores) {
    const magnitude = 32 - Math.clz32(seconds);
    steps[magnitude] ??= { cores: 0, coreSeconds: 0 };
    const step = steps[magnitude];
    step.cores += cores;
    step.coreSeconds += cores * seconds;
  }

  for (const jobs of [running, presumedRunning]) {
    for (const job of jobs) {
      const age = Math.max(0, now - (job.startedAt ?? job.placedAt ?? now));
      const left = job.fractionDone ? age / job.fractionDone - age : lengths.lengthOf(job) / speed - age;
      const least = age * (left < 0 ? OVERDUE_LEFT_PER_AGE : LEAST_LEFT_PER_AGE);
      add(Math.max(left, least), job.cores);
    }
  }
  const parts = Math.min(Math.ceil(othersCores), OTHERS_LEAVE_IN_STEPS);
  for (let part = 1; part <= parts; part++)
    add((OTHERS_LEAVE_WITHIN_SECONDS * part) / (parts + 1), othersCores / parts);

  let free = freeCores;
  return Object.values(steps).map(({ cores, coreSeconds }) => {
    free += cores;
    return { seconds: (coreSeconds / cores) * (1 + STRAGGLER_STRETCH * (free / slots) ** 2), cores };
  });
}

/**
 * A job starts once there is room for it and for the widest job ahead, and the jobs ahead either all have cores too
 * or have had the time to do their work.
 * @param {number} cores @param {Backlog} backlog @param {number} freeCores @param {readonly Release[]} releases
 */
export function secondsUntilStart(cores, backlog, freeCores, releases) {
  const needed = Math.max(cores, backlog.widest);
  let work = backlog.coreSeconds * WORK_AHEAD_SHARE;
  let free = freeCores;
  let at = 0;
  for (const release of releases) {
    const supplied = free * (release.seconds - at);
    if (free >= needed && (free >= backlog.cores + cores || work <= supplied)) break;
    work -= supplied;
    free += release.cores;
    at = release.seconds;
  }
  return free >= backlog.cores + cores || work <= 0 ? at : at + work / (free || 1);
}
