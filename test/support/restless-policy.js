// Holds, moves and takes back far more than is wise, so that faults strike in the middle of each.
export default {
  description: "For fault tests",
  parameters: { queued: { type: "number", default: 40 }, unrest: { type: "number", default: 0.2 } },

  release: (_job, targets, { parameters }) => targets.filter(({ ours }) => ours.queued.size < parameters.queued),
  score: (_job, { ours }) => -ours.queued.size,

  move(job, targets, { parameters, random }) {
    if (random() >= parameters.unrest) return undefined;
    const to = targets[Math.floor(random() * targets.length)];
    return to === job.target ? { reason: "restless" } : { to, reason: "restless" };
  },
};
