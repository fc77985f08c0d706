import { rescheduling } from "arcbroker:lib/es-rescheduling";

export default {
  ...rescheduling(([first]) => first),
  name: "es-resched-first",
  description: "es-classic, and a queued job moves to the first site that has free slots and no queue",
};
