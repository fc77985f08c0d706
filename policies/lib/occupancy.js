// Works out who holds a queue's cores now, from figures that may be old, partial or absent, and news of our own jobs.

const SLOTS_IF_UNKNOWN = 8;
const NONE = [];

function publishedSlots({ totalSlots, published: { freeSlots, runningJobs, waitingJobs }, figures }) {
  const slots = Math.max(1, totalSlots || (freeSlots ?? 0) + (runningJobs ?? 0) || SLOTS_IF_UNKNOWN);
  if (freeSlots !== undefined) return { slots, busy: Math.max(0, slots - freeSlots) };
  if (waitingJobs > 0) return { slots, busy: slots };
  return { slots, busy: Math.min(slots, runningJobs ?? Math.floor(slots * (figures.loadPerCore?.value ?? 0.5))) };
}

/** What our jobs that have started by now added to the published figures. `ended` are those that are over. */
function ownShareWhenPublished({ publishedAt, ours }, ended, now) {
  const share = { cores: 0, waitingJobs: 0 };
  if (now <= publishedAt) return { cores: ours.runningCores, waitingJobs: 0 };
  for (const jobs of [ours.running, ended]) {
    for (const { placedAt, startedAt, cores } of jobs) {
      if (startedAt <= publishedAt) share.cores += cores;
      else if (placedAt < publishedAt) share.waitingJobs++;
    }
  }
  return share;
}

/** Someone has filled the site since it published, if it has started none of our jobs though the first is due. */
function isStalled({ ours }, ended, dueIfPlacedBy) {
  if (ours.unpublished.size === 0 || ours.running.size + ended.length > 0) return false;
  const [first] = ours.unpublished;
  return first.placedAt <= dueIfPlacedBy;
}

/**
 * `queued` are those of our jobs that truly wait, and `presumedRunning` those that must have started unseen, as they
 * do when no agent polls: the site counts fewer waiting jobs than we do.
 */
export function occupancyOf(target, ended, { now, dueIfPlacedBy }) {
  const { ours, published, preparingJobs = 0 } = target;
  const { slots, busy } = publishedSlots(target);
  const own = ownShareWhenPublished(target, ended, now);
  const stalled = busy < slots && isStalled(target, ended, dueIfPlacedBy);
  let othersCores = stalled ? slots : Math.max(0, busy - own.cores);
  let othersWaiting = Math.max(0, (published.waitingJobs ?? 0) + preparingJobs - own.waitingJobs);
  let freeCores = slots - othersCores - ours.runningCores;
  if (freeCores < 0) {
    othersCores = Math.max(0, othersCores + freeCores);
    freeCores = 0;
  }
  if (ours.queued.size === 0) {
    return { slots, freeCores, othersCores, othersWaiting, queued: NONE, presumedRunning: NONE };
  }

  const queued = [];
  const presumedRunning = [];
  for (const job of [...ours.queued].reverse()) {
    if (ours.unpublished.has(job) || published.waitingJobs === undefined) {
      queued.push(job);
    } else if (othersWaiting > 0) {
      othersWaiting--;
      queued.push(job);
    } else if (job.cores <= othersCores) {
      othersCores -= job.cores;
      presumedRunning.push(job);
    }
  }
  return { slots, freeCores, othersCores, othersWaiting, queued: queued.reverse(), presumedRunning, stalled };
}
