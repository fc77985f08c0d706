export default {
  name: "earliest-start",
  description: "The queue that would start the job first",

  score: (_job, { totalSlots = 1, freeSlots = 0, waitingJobs = 0 }) => (freeSlots - waitingJobs) / (totalSlots || 1),
};
