import { bestOfNodes, pressure } from "arcbroker:lib/load";

const negated = (value) => (value === undefined ? undefined : -value);

/** Higher is better in each. */
const CRITERIA = new Map([
  ["room", (target, job) => (target.freeSlots >= job.cores && !target.waitingJobs ? 1 : -pressure(target))],
  ["free", ({ freeSlots }) => freeSlots],
  ["cores", ({ totalSlots }) => totalSlots],
  ["speed", ({ speed }) => speed],
  ["memory", (target) => bestOfNodes(target, (node) => node.memoryMb)],
  ["disk", ({ freeDiskMb }) => freeDiskMb],
  ["priority", ({ priority }) => priority],
  ["load", ({ figures }) => negated(figures.loadPerCore?.value)],
  ["bandwidth", ({ figures }) => figures.bandwidthMbps?.value],
]);

function criterionNamed(name) {
  const [, end, figure] = /^(max|min):(.+)$/i.exec(name) ?? [];
  if (end?.toLowerCase() === "max") return ({ figures }) => figures[figure]?.value;
  if (end) return ({ figures }) => negated(figures[figure]?.value);
  if (CRITERIA.has(name.toLowerCase())) return CRITERIA.get(name.toLowerCase());
  throw new Error(`"${name}" is no criterion; use ${[...CRITERIA.keys()].join(", ")}, max:FIGURE or min:FIGURE`);
}

export default {
  name: "sieve",
  description: "Consecutive rejection: each criterion in turn keeps the best queues for the next",
  parameters: {
    criteria: { type: "string", default: "room,speed,load,free", description: "In order, separated by commas" },
    tolerance: { type: "number", default: 0.1, min: 0, max: 1, description: "How far below the best still passes" },
  },
  figures: { optional: ["loadPerCore", "bandwidthMbps"] },

  setup: ({ criteria }) => ({
    criteria: criteria
      .trim()
      .split(/[\s,]+/)
      .map(criterionNamed),
    scores: [],
  }),

  // A score is the number of sieves passed, plus a fraction that orders those which the same sieve stopped.
  prepare(job, targets, { state, parameters }) {
    let left = targets;
    for (const [passed, criterion] of state.criteria.entries()) {
      const values = left.map((target) => criterion(target, job) ?? -Infinity);
      const best = values.reduce((a, b) => Math.max(a, b), -Infinity);
      left = left.filter(({ index }, at) => {
        const shortfall = values[at] === best ? 0 : (best - values[at]) / (Math.abs(best) || 1);
        const passes = shortfall <= parameters.tolerance;
        state.scores[index] = passed + (passes ? 1 : 0) + 0.5 / (1 + shortfall);
        return passes;
      });
    }
  },

  score: (_job, { index }, { state }) => state.scores[index],
  explain: (_job, { index }, { state }) => ({ sievesPassed: Math.floor(state.scores[index]) }),
};
