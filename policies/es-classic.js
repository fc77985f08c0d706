// Svirin, "Load balancing algorithm for grid task scheduling improvement" (2014). As in the paper, the time left is
// neither weighted by cores nor divided by the size of the site.

/** As of the target's publication. */
function runningSecondsLeft(target, { runSeconds }) {
  let seconds = 0;
  for (const job of target.ours.running) {
    const left = job.startedAt + runSeconds(job, target) - target.publishedAt;
    if (left > 0) seconds += left;
  }
  return seconds;
}

export default {
  name: "es-classic",
  description: "The published earliest-start formula: the queue whose jobs have the least estimated time left",

  setup: () => ({ runningSeconds: undefined }),

  refresh({ state }) {
    state.runningSeconds = undefined;
  },

  prepare(_job, _targets, context) {
    context.state.runningSeconds ??= context.targets.map((target) => runningSecondsLeft(target, context));
  },

  score: (_job, { index, ours }, { state }) => -(state.runningSeconds[index] + ours.queuedSeconds),
};
