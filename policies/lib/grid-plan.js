// Keeps a plan for every queue, and what it has learnt from our jobs.
import { JobLengths } from "arcbroker:lib/job-lengths";
import { hasInputs, Link } from "arcbroker:lib/link";
import { SiteMemory } from "arcbroker:lib/site-memory";
import { SitePlan } from "arcbroker:lib/site-plan";

/** How often our running jobs are gone through, to see how old they are and when they should end. */
const SURVEY_SECONDS = 600;
/** How long other people's jobs are taken to run, which says how often a full site has a core to hand over. */
const OTHERS_RUN_SECONDS = 8 * 3600;
/** How long a site with room may take to start a job. */
export const GRACE_SECONDS = 20;

/** When the last job was placed that has started. */
function latestPlacedAndStarted({ target, finished }) {
  let latest = finished.at(-1)?.placedAt ?? -Infinity;
  for (const { placedAt } of target.ours.running) if (placedAt > latest) latest = placedAt;
  return latest;
}

export class GridPlan {
  lengths = new JobLengths();
  /** By target index. */
  sites = [];
  /** For each list of targets, the latest job that found none of them open. */
  refused = new Map();
  hasReservations = false;
  /** The sites that jobs which still wait have been moved away from. */
  abandoned = new Set();
  /** For each number of cores, the quotes that still stand, by target index. */
  quotes = new Map();
  /** Of the job that is being ranked. */
  jobLength = 0;
  jobQuotes = [];
  #memories = new Map();
  /** By site. */
  #links = new Map();
  /** When the inputs of each queued job that has any should have arrived. */
  #arrivals = new Map();
  #surveyedAt = -Infinity;
  #periodSeconds;
  #fastestFirst;
  #subset;
  #dueIfPlacedBy;

  learn(outcome) {
    this.lengths.learn(outcome);
    this.#memoryOf(`${outcome.site}/${outcome.queue}`).learn(outcome);
  }

  refresh({ now, targets, mayHold, mayMove, parameters }) {
    const gap = now - this.now;
    if (gap > 0) this.#periodSeconds = Math.min(this.#periodSeconds ?? gap, gap);
    /** How far ahead jobs are sent, so that no core stands idle before we are back. */
    this.horizonSeconds = Math.max(parameters.lead, this.#periodSeconds ?? 0);
    this.othersRunSeconds = parameters.typicalJob ?? OTHERS_RUN_SECONDS;
    this.now = now;
    this.mayHold = mayHold;
    this.mayMove = mayMove;
    this.refused.clear();
    this.quotes.clear();
    this.hasReservations = false;
    this.#dueIfPlacedBy = undefined;

    const isSurveyDue = now >= this.#surveyedAt + SURVEY_SECONDS;
    if (isSurveyDue) {
      this.lengths.survey(targets, now);
      this.#surveyedAt = now;
    }
    if (targets !== this.targets) this.#adopt(targets);
    this.#goThroughQueuedJobs();
    for (const site of this.sites) site.memory.update(site.target, now, isSurveyDue);
    for (const site of this.sites) site.refresh();
    this.isContested = this.sites.some((site) => site.isContested);
  }

  quotesFor(job) {
    const isShared = !hasInputs(job);
    const quotes = (isShared && this.quotes.get(job.cores)) || new Array(this.sites.length).fill(undefined);
    if (isShared) this.quotes.set(job.cores, quotes);
    return quotes;
  }

  addQuote(job, index) {
    const site = this.sites[index];
    const fixedCost = site.waitCost(job.cores) + site.transferCost(job);
    this.jobQuotes[index] = { fixedCost, costPerSecond: site.runCost(job.cores, 1) };
    return this.jobQuotes[index];
  }

  /** From when a queued job could start. */
  arrivalOf(job) {
    return this.#arrivals.get(job) ?? job.placedAt;
  }

  linkTo(target) {
    let link = this.#links.get(target.site);
    if (!link) {
      link = new Link(target);
      this.#links.set(target.site, link);
    }
    return link;
  }

  /** Whether a job should have started if it had room. News may lag, so some job sent with it must be seen to run. */
  isOverdue(job) {
    const placedAt = this.arrivalOf(job);
    this.#dueIfPlacedBy ??= this.sites.reduce(
      (at, { memory }) => Math.max(at, latestPlacedAndStarted(memory)),
      -Infinity,
    );
    return placedAt <= this.#dueIfPlacedBy + GRACE_SECONDS / 2 && placedAt <= this.now - GRACE_SECONDS;
  }

  /** The plans of these targets. */
  fastestFirst(targets) {
    if (targets.length === this.sites.length) return this.#fastestFirst;
    if (targets !== this.#subset?.targets) {
      const isWanted = new Uint8Array(this.sites.length);
      for (const { index } of targets) isWanted[index] = 1;
      this.#subset = { targets, sites: this.#fastestFirst.filter(({ target }) => isWanted[target.index]) };
    }
    return this.#subset.sites;
  }

  #goThroughQueuedJobs() {
    this.abandoned.clear();
    this.#links.clear();
    this.#arrivals.clear();
    for (const target of this.targets) {
      if (target.ours.queued.size === 0) continue;
      for (const job of target.ours.queued) {
        if (hasInputs(job)) this.#arrivals.set(job, this.linkTo(target).book(job));
        if (job.leftSites) for (const site of job.leftSites) this.abandoned.add(site);
      }
    }
  }

  #adopt(targets) {
    this.targets = targets;
    this.lowestSpeed = targets.reduce((lowest, { speed }) => Math.min(lowest, speed || 1), Infinity);
    this.mostSlots = targets.reduce((most, { totalSlots = 1 }) => Math.max(most, totalSlots), 1);
    this.sites = targets.map((target) => new SitePlan(target, this, this.#memoryOf(target.id)));
    this.#fastestFirst = this.sites.toSorted((a, b) => b.speed - a.speed);
  }

  #memoryOf(targetId) {
    let memory = this.#memories.get(targetId);
    if (!memory) {
      memory = new SiteMemory();
      this.#memories.set(targetId, memory);
    }
    return memory;
  }
}
