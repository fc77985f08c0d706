export default {
  name: "Null",
  description: "Any queue at all, without checking that it matches the job",
  skipMatching: true,

  score: (_job, _target, { random }) => random(),
};
