export default {
  name: "Random",
  description: "Any queue that matches, each as likely as the next",

  score: (_job, _target, { random }) => random(),
};
