import { rankedAsInArc } from "arcbroker:lib/arc-ranking";

/** Not a slip: of two sites without a queue, ARC prefers the one with fewer free slots. */
function hasFasterQueue(target, leader, { state }) {
  const a = state.loads[target.index];
  const b = state.loads[leader.index];
  if (a.waitingJobs === 0 && b.waitingJobs === 0) return a.freeSlots <= b.freeSlots;
  return a.waitingJobs * b.totalSlots <= a.totalSlots * b.waitingJobs;
}

/** The load as published, with none of our later jobs counted. A queue that publishes none comes last. */
function publishedLoad({ totalSlots = 1, published: { freeSlots = 0, waitingJobs = Infinity } }) {
  return { totalSlots, freeSlots, waitingJobs };
}

export default {
  name: "arc-fastestqueue",
  description: "Baseline: ARC's FastestQueue broker, with one arcsub for each job",

  ...rankedAsInArc(hasFasterQueue),

  refresh({ targets, state }) {
    state.loads = targets.map(publishedLoad);
  },
};
