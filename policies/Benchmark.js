import { bestOfNodes } from "arcbroker:lib/load";

export default {
  name: "Benchmark",
  description: "The highest score in one published benchmark, whatever the load",
  parameters: {
    benchmark: { type: "string", default: "specint2000", description: "Its name, in any letter case" },
  },

  setup: () => ({ scores: [] }),

  refresh({ state, targets, parameters }) {
    const name = parameters.benchmark.toLowerCase();
    state.scores = targets.map((target) => bestOfNodes(target, ({ benchmarks }) => benchmarks?.[name]));
  },

  filter(_job, { index }, { state, parameters }) {
    if (state.scores[index] !== undefined) return undefined;
    const asked = parameters.benchmark;
    return { code: "benchmark-unknown", message: `queue publishes no ${asked} score`, asked };
  },

  score: (_job, { index }, { state }) => state.scores[index],
};
