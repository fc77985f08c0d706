import { rankedAsInArc } from "arcbroker:lib/arc-ranking";

export default {
  name: "arc-random",
  description: "Baseline: ARC's Random broker, whose coin gives the last queue half of all jobs",

  ...rankedAsInArc((_target, _leader, { random }) => random() < 0.5),
};
