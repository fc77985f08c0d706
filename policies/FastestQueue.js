export default {
  name: "FastestQueue",
  description: "The shortest queue for its size; of those with no queue, the one with the most free slots",

  filter(_job, { totalSlots, waitingJobs }) {
    if (totalSlots && waitingJobs !== undefined) return undefined;
    return { code: "load-unknown", message: "queue publishes no usable load figures" };
  },

  score: (_job, { totalSlots, freeSlots = 0, waitingJobs }) =>
    waitingJobs > 0 ? -waitingJobs / totalSlots : freeSlots,
  explain: (_job, { totalSlots, freeSlots, waitingJobs }) => ({ totalSlots, freeSlots, waitingJobs }),
};
