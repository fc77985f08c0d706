export default {
  name: "arc-benchmark",
  description: "Baseline: ARC's Benchmark broker, which takes the fastest cores whatever their load",

  score: (_job, { speed = 0 }) => speed,
};
