/** @type {import("arcbroker").Policy<{ speedWeight: number }>} */
export default {
  apiVersion: 1,
  name: "short-queue",
  description: "The emptiest queue for its size, with a bonus for speed",
  parameters: {
    speedWeight: { type: "number", default: 0.1, min: 0, description: "What one unit of speed is worth" },
  },
  figures: { optional: ["loadPerCore"] },

  // Sees only the queues that match the job. To reject one, say why.
  filter(_job, { totalSlots }) {
    if (totalSlots) return undefined;
    return { code: "size-unknown", message: "queue does not publish its size" };
  },

  // Higher wins. The components are added up, and `arcbroker rank` shows each.
  // The load counts the jobs that we have just sent, so a batch spreads.
  score(_job, { totalSlots = 1, freeSlots = 0, waitingJobs = 0, speed = 1, figures }, { parameters }) {
    return {
      room: (freeSlots - waitingJobs) / totalSlots,
      speed: parameters.speedWeight * speed,
      load: -(figures.loadPerCore?.value ?? 0),
    };
  },
};
