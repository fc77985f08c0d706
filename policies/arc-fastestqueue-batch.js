import fastestQueue from "arcbroker:arc-fastestqueue";

export default {
  ...fastestQueue,
  name: "arc-fastestqueue-batch",
  description: "Baseline: ARC's FastestQueue broker, with one arcsub for all the jobs between two refreshes",

  /** ARC's own accounting, which counts each core of a job that must wait as one waiting job. */
  placed({ cores }, target, { state }) {
    const load = state.loads[target.index];
    if (load.freeSlots >= cores) load.freeSlots -= cores;
    else load.waitingJobs += cores;
  },
};
