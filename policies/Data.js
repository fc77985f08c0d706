import { pressure } from "arcbroker:lib/load";

export default {
  name: "Data",
  description: "The site with the most input bytes in its cache; of equals, the least loaded",
  needs: ["cachedBytes"],

  // The load is scaled to less than one byte, so that it only breaks ties.
  score: (job, target) => (job.cachedBytes?.[target.site] ?? 0) + 0.5 / (1 + pressure(target)),
  explain: (job, target) => ({ cachedBytes: job.cachedBytes?.[target.site] ?? 0, jobsPerSlot: pressure(target) }),
};
