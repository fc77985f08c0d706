// @ts-check
// Sends each job where it should start soonest. It learns of sites, holds jobs and moves them as earliest-finish does.
/** @import { Policy, PolicyJob, PolicyTarget } from "arcbroker" */
/** @import { Settings } from "arcbroker:lib/grid-plan" */
import { GridPlan } from "arcbroker:lib/grid-plan";
import { HOLDING_PARAMETERS, openTargets } from "arcbroker:lib/holding";
import { moveOf, placeAmongMoves } from "arcbroker:lib/moving";
import { credence, FIGURES, QueueForecast, typicalJob } from "arcbroker:lib/queue-forecast";
import { runSource, waitSource } from "arcbroker:lib/sources";

/**
 * @typedef {object} State
 * @property {GridPlan} grid
 * @property {QueueForecast[]} queues By target index, as are the misfits.
 * @property {{ targets: readonly PolicyTarget[], short: number[], long: number[] }} misfits
 * @property {{ shortest: number, longest: number }} [batch] The lengths of the jobs that are being placed.
 * @property {number[]} misfit For the job that is being ranked, as is the patience.
 * @property {number} patience
 */

/** @param {PolicyJob} job */
const lengthOf = (job) => job.estimate?.seconds ?? job.requestedSeconds ?? 3600;

/**
 * Where each value lies between the least and the greatest, from 0 to 1. A range under `span` is not stretched.
 * @param {number[]} values @param {number} span
 */
function positions(values, span) {
  const least = values.reduce((a, b) => Math.min(a, b), Infinity);
  const range = values.reduce((a, b) => Math.max(a, b - least), span);
  return values.map((value) => (value - least) / range);
}

/**
 * How badly each queue suits short and long jobs, from 0 to 1. A long job gains from speed more than from size.
 * @param {readonly PolicyTarget[]} targets @param {number} tolerance
 */
function misfitsOf(targets, tolerance) {
  const power = positions(
    targets.map(({ totalSlots, speed }) => Math.log((totalSlots || 1) * (speed || 1))),
    1,
  );
  const slowness = positions(
    targets.map(({ speed }) => 1 / (speed || 1)),
    tolerance || 1,
  );
  return { targets, short: power, long: slowness.map((slow, index) => 0.9 * slow + 0.1 * (1 - (power[index] ?? 0))) };
}

/**
 * A queue's own figures mislead where other people keep it full, or where other front ends share its cores.
 * @param {PolicyTarget} target @param {number} cores @param {State} state
 */
function waitAt(target, cores, { grid, queues }) {
  const site = grid.siteOf(target);
  const queue = site.isContested || site.frontEnds.length > 1 ? undefined : queues[target.index];
  return queue ? queue.waitFor(cores) : site.waitSeconds(cores);
}

/** @param {PolicyTarget} target @param {State} state */
const misfitAt = ({ index }, { patience, misfit }) => patience * (misfit[index] ?? 0);

/** @type {Policy<Settings & { tolerance: number, shortJob: number }, State>} */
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

  setup: () => ({ grid: new GridPlan(), queues: [], misfits: misfitsOf([], 0), misfit: [], patience: 0 }),
  learn: (outcome, { state }) => state.grid.learn(outcome),

  refresh(context) {
    const { state, targets, parameters } = context;
    state.grid.refresh(context);
    state.queues = targets.map((target) => new QueueForecast(target, context));
    if (state.misfits.targets !== targets) state.misfits = misfitsOf(targets, parameters.tolerance);
  },

  moveOrder: (job, { state }) => placeAmongMoves(job, state.grid),
  move: (job, targets, { state }) => moveOf(job, targets, state.grid),
  release: (job, targets, { state }) => openTargets(job, targets, state.grid),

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

  score: (job, target, { state }) => -waitAt(target, job.cores, state) - misfitAt(target, state),

  explain: (job, target, { state }) => ({
    waitSeconds: waitAt(target, job.cores, state),
    runSeconds: state.grid.lengths.lengthOf(job) / state.grid.siteOf(target).speed,
    misfitSeconds: misfitAt(target, state),
  }),

  sources: (job, target, { state: { grid } }) => ({
    waitSeconds: waitSource(grid.siteOf(target), job.cores),
    runSeconds: runSource(job, grid.lengths),
  }),

  removed: (job, target, { state: { grid } }) => grid.siteOf(target).unbook(grid.sizeOf(job)),

  placed(job, target, { state, runSeconds, waiting }) {
    state.grid.siteOf(target).book(state.grid.sizeOf(job));
    state.queues[target.index]?.book(job.cores, runSeconds(job, target) * credence(job));
    if (waiting.size === 0) state.batch = undefined;
  },
};
