// This, edf, timeline and selector follow Bimal and Raju, "Job-profile based selection of scheduling algorithms in grid
// environment". The paper leaves deadlines, time zones and thresholds open, so those are parameters.

/** Where jobs cannot be held, this keeps a site with room ahead of every site without. */
const NO_ROOM = -1e15;

/** A site that does not publish its free slots is given jobs until one of ours has to wait there. */
function hasRoom({ cores }, { freeSlots, waitingJobs, ours }) {
  return freeSlots === undefined ? ours.queued.size === 0 : freeSlots >= cores && !waitingJobs;
}

/** Prefers sites with room, and among them the one with the highest `preference`. */
export function scoreByRoom(job, target, preference) {
  if (hasRoom(job, target)) return preference;
  return NO_ROOM * (1 + (target.waitingJobs ?? target.ours.queued.size) / (target.totalSlots || 1));
}

export default {
  name: "fcfs",
  description: "First come, first served: jobs wait in the client for the largest site that has room",
  strictOrder: true,

  release: (job, targets) => targets.filter((target) => hasRoom(job, target)),
  score: (job, target) => scoreByRoom(job, target, target.totalSlots ?? 0),
};
