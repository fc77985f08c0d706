import { credence, FIGURES, QueueForecast, typicalJob } from "arcbroker:lib/queue-forecast";

const lengthOf = (job) => job.estimate?.seconds ?? job.requestedSeconds ?? 3600;

/** Where each value lies between the least and the greatest, from 0 to 1. A range under `span` is not stretched. */
function positions(values, span) {
  const least = values.reduce((a, b) => Math.min(a, b), Infinity);
  const range = values.reduce((a, b) => Math.max(a, b - least), span);
  return values.map((value) => (value - least) / range);
}

/** How badly each queue suits short and long jobs, from 0 to 1. A long job gains from speed more than from size. */
function misfitsOf(targets, tolerance) {
  const power = positions(
    targets.map(({ totalSlots, speed }) => Math.log((totalSlots || 1) * (speed || 1))),
    1,
  );
  const slowness = positions(
    targets.map(({ speed }) => 1 / (speed || 1)),
    tolerance || 1,
  );
  return { short: power, long: slowness.map((slow, index) => 0.9 * slow + 0.1 * (1 - power[index])) };
}

export default {
  name: "earliest-start",
  description:
    "The queue that would start the job first; of near equals, a strong one for long jobs, a weak one for short",
  parameters: {
    tolerance: {
      type: "number",
      default: 0.5,
      min: 0,
      description: "How much later a better suited queue may start the job, as a share of the job's length",
    },
    shortJob: { type: "duration", default: "15min", description: "No longer job counts as short" },
    typicalJob,
  },
  figures: { optional: FIGURES },

  setup: () => ({ queues: [], misfit: [], patience: 0, misfits: undefined, grid: undefined, batch: undefined }),

  refresh(context) {
    const { state, targets, parameters } = context;
    state.queues = targets.map((target) => new QueueForecast(target, context));
    if (state.grid !== targets) state.misfits = misfitsOf(targets, parameters.tolerance);
    state.grid = targets;
  },

  // Shortest first, which gives the least mean turnaround.
  order(job, { state }) {
    const length = lengthOf(job);
    const { shortest = length, longest = length } = state.batch ?? {};
    state.batch = { shortest: Math.min(shortest, length), longest: Math.max(longest, length) };
    return length;
  },

  prepare(job, _targets, { state, parameters }) {
    const length = lengthOf(job);
    const { shortest = length, longest = length } = state.batch ?? {};
    // The longer jobs of a mixed batch decide when it ends, however short they are.
    const isShort = length <= parameters.shortJob && length * length <= shortest * longest;
    state.misfit = isShort ? state.misfits.short : state.misfits.long;
    state.patience = parameters.tolerance * length * credence(job);
  },

  score: (job, { index }, { state }) => -state.queues[index].waitFor(job.cores) - state.patience * state.misfit[index],

  explain: (job, { index }, { state }) => ({
    waitSeconds: state.queues[index].waitFor(job.cores),
    misfitSeconds: state.patience * state.misfit[index],
  }),

  placed(job, target, { state, runSeconds, waiting }) {
    state.queues[target.index].book(job.cores, runSeconds(job, target) * credence(job));
    if (waiting.size === 0) state.batch = undefined;
  },
};
