// Works out who holds a queue's cores now, from figures that may be old, partial or absent, and news of our own jobs.

const SLOTS_IF_UNKNOWN = 8;
const BUSY_SHARE_IF_UNKNOWN = 0.5;
/** A job that a site still counts as waiting after this long, beside free cores, will not get them. */
const LONGEST_START_SECONDS = 600;
const NO_JOBS = [];

/** For a site that does not publish its free slots. */
function guessBusyCores({ published, figures }, slots) {
  if (published.waitingJobs > 0) return slots;
  const byLoad = Math.floor(slots * (figures.loadPerCore?.value ?? BUSY_SHARE_IF_UNKNOWN));
  return Math.min(slots, published.runningJobs ?? byLoad);
}

export class Occupancy {
  slots = 0;
  freeCores = 0;
  othersCores = 0;
  othersWaiting = 0;
  /** It published room, but does not start our jobs. Someone has filled it since, or it is broken, or it limits us. */
  isStalled = false;
  /** Those of our jobs that truly wait, in order. */
  queued = NO_JOBS;
  /** Those that must have started unseen, as they do when no agent polls: the site counts fewer waiting than we do. */
  presumedRunning = NO_JOBS;

  constructor(target) {
    this.target = target;
  }

  /** `ended` are our jobs that have ended since the target published. */
  refresh(ended, grid) {
    const { target } = this;
    const { ours, published } = target;
    const { freeSlots } = published;
    const slots = target.totalSlots || (freeSlots ?? 0) + (published.runningJobs ?? 0) || SLOTS_IF_UNKNOWN;
    this.slots = slots;
    this.othersCores = freeSlots === undefined ? guessBusyCores(target, slots) : slots - freeSlots;
    this.othersWaiting = (published.waitingJobs ?? 0) + (target.preparingJobs ?? 0);
    const hadRoom = this.othersCores < slots;

    if (grid.now > target.publishedAt) this.discountOwnJobs([...ours.running, ...ended]);
    else this.othersCores -= ours.runningCores;
    const notOurs = Math.max(0, slots - ours.runningCores);
    if (this.othersCores > notOurs) this.othersCores = notOurs;
    if (this.othersCores < 0) this.othersCores = 0;
    this.freeCores = notOurs - this.othersCores;

    this.queued = this.presumedRunning = NO_JOBS;
    if (ours.queued.size > 0) this.sortOutQueuedJobs();
    this.isStalled = hadRoom && this.queued.length > 0 && this.withholdsRoom(ended, grid);
    if (!this.isStalled) return;
    this.othersCores += this.freeCores;
    this.freeCores = 0;
  }

  withholdsRoom(ended, grid) {
    const { ours, published, publishedAt } = this.target;
    const { freeCores, queued } = this;
    const room = Math.min(freeCores, published.freeSlots ?? freeCores);
    if (queued.some(({ cores }) => cores > room)) return false;
    if (grid.mayMove && ours.running.size + ended.length === 0 && grid.isOverdue(queued[0])) return true;
    return published.waitingJobs > 0 && grid.arrivalOf(queued[0]) < publishedAt - LONGEST_START_SECONDS;
  }

  /** Takes from the published figures what our jobs that have started by now added to them. */
  discountOwnJobs(started) {
    const { publishedAt } = this.target;
    for (const { placedAt, startedAt, cores } of started) {
      if (startedAt <= publishedAt) this.othersCores -= cores;
      else if (placedAt >= publishedAt) continue;
      else if (this.othersWaiting > 0) this.othersWaiting--;
      // We see a start late, so a job that the site did not count as waiting was running already.
      else this.othersCores -= cores;
    }
  }

  sortOutQueuedJobs() {
    const { ours, published } = this.target;
    const queued = [];
    this.presumedRunning = [];
    for (const job of [...ours.queued].reverse()) {
      if (ours.unpublished.has(job) || published.waitingJobs === undefined) {
        queued.push(job);
      } else if (this.othersWaiting > 0) {
        this.othersWaiting--;
        queued.push(job);
      } else if (job.cores <= this.othersCores) {
        this.othersCores -= job.cores;
        this.presumedRunning.push(job);
      }
    }
    this.queued = queued.reverse();
  }
}
