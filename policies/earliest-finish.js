// @ts-check
// Sends each job where it should end soonest, counting the delay that it causes our other jobs. A watcher does the same
// as a one-shot client, and then moves queued jobs to the sites that run out of them.
/** @import { Policy } from "arcbroker" */
/** @import { Quote, Settings, Size } from "arcbroker:lib/grid-plan" */
import { GridPlan } from "arcbroker:lib/grid-plan";
import { HOLDING_PARAMETERS, openTargets, placeInLine } from "arcbroker:lib/holding";
import { hasInputs } from "arcbroker:lib/link";
import { moveOf, placeAmongMoves } from "arcbroker:lib/moving";
import { runSource, transferSource, waitSource } from "arcbroker:lib/sources";

/** @type {Policy<Settings, { grid: GridPlan, size: Size, quotes: (Quote | undefined)[] }>} */
export default {
  name: "earliest-finish",
  description: "Where the job should end soonest, at the least delay to our other jobs; holds and moves jobs if it may",
  parameters: HOLDING_PARAMETERS,
  figures: { optional: ["loadPerCore", "bandwidthMbps", "fetchMbps"] },
  needs: ["cachedBytes"],

  setup: () => ({ grid: new GridPlan(), size: { cores: 1, length: 0, trafficWeight: 0 }, quotes: [] }),
  learn: (outcome, { state }) => state.grid.learn(outcome),
  refresh: (context) => context.state.grid.refresh(context),

  moveOrder: (job, { state }) => placeAmongMoves(job, state.grid),
  move: (job, targets, { state }) => moveOf(job, targets, state.grid),
  order: (job, { state }) => placeInLine(job, state.grid),
  release: (job, targets, { state }) => openTargets(job, targets, state.grid),

  prepare(job, _targets, { state }) {
    state.size = state.grid.sizeOf(job);
    state.quotes = state.grid.quotesFor(job, state.size);
  },

  // This runs for every job on every queue, so like jobs share each queue's quote until its load changes.
  score(job, target, { state }) {
    const quote = state.quotes[target.index] ?? state.grid.addQuote(state.quotes, job, state.size, target);
    return -quote.fixedCost - quote.costPerSecond * state.size.length;
  },

  explain: (job, target, { state: { grid, size } }) => ({
    waitSeconds: grid.siteOf(target).waitSeconds(job.cores),
    runSeconds: size.length / grid.siteOf(target).speed,
    ...(hasInputs(job) && { transferSeconds: grid.transferSeconds(job, target) }),
  }),

  sources: (job, target, { state: { grid } }) => ({
    waitSeconds: waitSource(grid.siteOf(target), job.cores),
    runSeconds: runSource(job, grid.lengths),
    ...(hasInputs(job) && { transferSeconds: transferSource(job, target) }),
  }),

  removed: (job, target, { state: { grid } }) => grid.siteOf(target).unbook(grid.sizeOf(job)),

  placed(job, target, { state: { grid, size } }) {
    grid.siteOf(target).book(size);
    if (hasInputs(job)) grid.links.book(job, target, grid.now);
  },
};
