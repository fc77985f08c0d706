import fcfs from "arcbroker:fcfs";

export default {
  ...fcfs,
  name: "edf",
  description: "Earliest deadline first: jobs wait in the client for the largest site that has room",
  parameters: {
    slack: {
      type: "number",
      default: 2,
      min: 0,
      description: "A job without a deadline is due this many times its requested time after its submission",
    },
    defaultLength: { type: "duration", default: 86400, description: "Of a job that requests no time" },
  },

  order: ({ deadline, createdAt, requestedSeconds }, { parameters }) =>
    deadline ?? createdAt + parameters.slack * (requestedSeconds ?? parameters.defaultLength),
};
