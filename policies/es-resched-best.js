import { rescheduling } from "arcbroker:lib/es-rescheduling";

const faster = (best, target) => ((target.speed ?? 1) > (best.speed ?? 1) ? target : best);

export default {
  ...rescheduling((open) => open.reduce(faster)),
  name: "es-resched-best",
  description: "es-classic, and a queued job moves to the fastest site that has free slots and no queue",
};
