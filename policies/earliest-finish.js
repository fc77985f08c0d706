// Sends each job where it should end soonest, counting the delay that it causes our other jobs. Where something will
// come back for them, it also holds jobs until a site is about to have room, smallest first, and moves stuck ones.
import { GridPlan } from "arcbroker:lib/grid-plan";
import { HOLDING_PARAMETERS, move, order, release } from "arcbroker:lib/holding";
import { hasInputs } from "arcbroker:lib/link";
import { runSource, transferSource, waitSource } from "arcbroker:lib/sources";

export default {
  name: "earliest-finish",
  description: "Where the job should end soonest, at the least delay to our other jobs; holds and moves jobs if it may",
  parameters: HOLDING_PARAMETERS,
  pure: true,
  figures: { optional: ["loadPerCore", "bandwidthMbps", "fetchMbps"] },
  needs: ["cachedBytes"],

  setup: () => new GridPlan(),
  learn: (outcome, { state: grid }) => grid.learn(outcome),
  refresh: (context) => context.state.refresh(context),

  move,
  order,
  release,

  prepare(job, _targets, { state: grid }) {
    grid.jobLength = grid.lengths.lengthOf(job);
    grid.jobQuotes = grid.quotesFor(job);
  },

  // This runs for every job on every queue, so jobs of one width share each queue's quote until its load changes.
  score(job, target, context) {
    const grid = context.state;
    const quote = grid.jobQuotes[target.index] ?? grid.addQuote(job, target.index);
    return -quote.fixedCost - quote.costPerSecond * grid.jobLength;
  },

  explain(job, { index }, { state: grid }) {
    const site = grid.sites[index];
    return {
      waitSeconds: site.waitSeconds(job.cores),
      runSeconds: grid.jobLength / site.speed,
      transferSeconds: hasInputs(job) ? site.transferSeconds(job) : undefined,
    };
  },

  sources: (job, target, { state: grid }) => ({
    waitSeconds: waitSource(grid.sites[target.index], job.cores),
    runSeconds: runSource(job, grid.lengths),
    transferSeconds: hasInputs(job) ? transferSource(job, target) : undefined,
  }),

  removed(job, { index }, { state: grid }) {
    grid.sites[index].unbook(job.cores, grid.lengths.lengthOf(job));
  },

  placed(job, { index }, { state: grid }) {
    grid.sites[index].book(job.cores, grid.jobLength);
    grid.sites[index].bookTransfer(job);
  },
};
