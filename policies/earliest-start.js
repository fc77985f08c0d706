import { GridPlan } from "arcbroker:lib/grid-plan";
import { HOLDING_PARAMETERS, move, wantsMore } from "arcbroker:lib/holding";
import { credence, FIGURES, QueueForecast, typicalJob } from "arcbroker:lib/queue-forecast";
import { runSource, waitSource } from "arcbroker:lib/sources";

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

/** At a site that other people keep full, it goes by what happened to our own jobs, as earliest-finish does. */
function waitAt(index, cores, { plan, queues }) {
  const site = plan.sites[index];
  return site.isContested ? site.waitSeconds(cores) : queues[index].waitFor(cores);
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
    ...HOLDING_PARAMETERS,
  },
  figures: { optional: FIGURES },

  setup: () => ({ plan: new GridPlan(), queues: [], misfit: [], patience: 0 }),
  learn: (outcome, { state }) => state.plan.learn(outcome),

  refresh(context) {
    const { state, targets, parameters } = context;
    state.plan.refresh(context);
    state.queues = targets.map((target) => new QueueForecast(target, context));
    if (state.grid !== targets) state.misfits = misfitsOf(targets, parameters.tolerance);
    state.grid = targets;
  },

  move(job, targets, { now, state: { plan }, parameters, waiting }) {
    if (!plan.sites[job.target.index].isContested) return undefined;
    return move(job, targets, { now, state: plan, parameters, waiting });
  },

  // Where all queues are our own, the forecasts are good enough to send every job at once.
  release(job, targets, { now, state: { plan }, parameters }) {
    if (!plan.isContested || now - job.createdAt >= parameters.maxHold) return targets;
    return targets.filter(({ index }) => wantsMore(plan.sites[index], job.cores, plan));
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

  score: (job, { index }, { state }) => -waitAt(index, job.cores, state) - state.patience * state.misfit[index],

  explain: (job, { index }, { state }) => ({
    waitSeconds: waitAt(index, job.cores, state),
    runSeconds: state.plan.lengths.lengthOf(job) / state.plan.sites[index].speed,
    misfitSeconds: state.patience * state.misfit[index],
  }),

  sources: (job, { index }, { state: { plan } }) => ({
    waitSeconds: waitSource(plan.sites[index], job.cores),
    runSeconds: runSource(job, plan.lengths),
  }),

  removed(job, { index }, { state: { plan } }) {
    plan.sites[index].unbook(job.cores, plan.lengths.lengthOf(job));
  },

  placed(job, target, { state, runSeconds, waiting }) {
    state.plan.sites[target.index].book(job.cores, state.plan.lengths.lengthOf(job));
    state.queues[target.index].book(job.cores, runSeconds(job, target) * credence(job));
    if (waiting.size === 0) state.batch = undefined;
  },
};
