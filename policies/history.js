const PHASES = ["waitSeconds", "transferSeconds", "runSeconds"];

/** How long one phase has taken. */
class Series {
  count = 0;
  pastSum = 0;
  last = 0;

  add(seconds) {
    this.pastSum += this.last;
    this.last = seconds;
    this.count++;
  }

  predict(weight) {
    if (this.count <= 1) return this.last;
    return ((1 - weight) * this.pastSum) / (this.count - 1) + weight * this.last;
  }
}

function phasesAt(job, target, { state, parameters, runSeconds }) {
  const known = state.kinds.get(job.kind)?.get(target.site) ?? {};
  const run = known.runSeconds?.predict(parameters.weight) ?? state.shortestRun ?? runSeconds(job, target);
  // History knows nothing of the jobs that we have only just sent.
  const overflow = (target.ours.unpublished.size + 1) * job.cores - (target.published.freeSlots ?? 0);
  return {
    waitSeconds: known.waitSeconds?.predict(parameters.weight) ?? 0,
    transferSeconds: known.transferSeconds?.predict(parameters.weight) ?? 0,
    runSeconds: run,
    backlogSeconds: (Math.max(0, overflow) * run) / (target.totalSlots || 1),
  };
}

export default {
  name: "history",
  description: "The site where this kind of job has waited, transferred and run for the least time",
  parameters: {
    weight: { type: "number", default: 0.25, min: 0, max: 1, description: "Of the last job, against those before it" },
  },

  setup: () => ({ kinds: new Map(), shortestRun: undefined }),

  learn(outcome, { state: { kinds } }) {
    if (outcome.result !== "finished") return;
    if (!kinds.has(outcome.kind)) kinds.set(outcome.kind, new Map());
    const sites = kinds.get(outcome.kind);
    if (!sites.has(outcome.site)) sites.set(outcome.site, {});
    const known = sites.get(outcome.site);
    for (const phase of PHASES) {
      if (outcome[phase] === undefined) continue;
      known[phase] ??= new Series();
      known[phase].add(outcome[phase]);
    }
  },

  // A site that has not run this kind of job is taken to be as good as the best, so that it gets its chance.
  prepare(job, _targets, { state, parameters }) {
    state.shortestRun = undefined;
    for (const { runSeconds } of state.kinds.get(job.kind)?.values() ?? []) {
      if (runSeconds)
        state.shortestRun = Math.min(state.shortestRun ?? Infinity, runSeconds.predict(parameters.weight));
    }
  },

  score(job, target, context) {
    const { waitSeconds, transferSeconds, runSeconds, backlogSeconds } = phasesAt(job, target, context);
    return -(waitSeconds + transferSeconds + runSeconds + backlogSeconds);
  },

  explain: phasesAt,
};
