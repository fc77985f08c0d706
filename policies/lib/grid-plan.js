// @ts-check
// Keeps a plan for every site, and hands each what our jobs have shown of it.
/** @import { Outcome, PolicyContext, PolicyJob, PolicyTarget } from "arcbroker" */
import { JobLengths } from "arcbroker:lib/job-lengths";
import { hasInputs, Links } from "arcbroker:lib/link";
import { poolOf } from "arcbroker:lib/occupancy";
import { SiteHistory } from "arcbroker:lib/site-history";
import { SitePlan, WAIT_WEIGHT } from "arcbroker:lib/site-plan";

/** @typedef {{ lead: number, maxHold: number, typicalJob?: number }} Settings */
/** @typedef {{ cores: number, length: number, trafficWeight: number }} Size All of a job that its costs depend on. */
/** @typedef {{ fixedCost: number, costPerSecond: number }} Quote What a job costs on one queue, by its length. */

/** How often our running jobs are gone through, to see how old they are and when they should end. */
const SURVEY_SECONDS = 600;
/** How long other people's jobs are taken to run, which says how often a full site has a core to hand over. */
const OTHERS_RUN_SECONDS = 8 * 3600;
/** A command is told of this many ended jobs at most, so with so many there were probably more. */
const OUTCOMES_TOLD = 1000;
/** A job is bulky if much smaller ones have lately come in this many separate hours. */
const BULKY_HOURS = 2;
/** It takes this many for it to be held, since an afternoon of tests is no reason to hold a campaign. */
const HOLDING_HOURS = 8;
/** A bulky job delays those that follow it into a queue, so it costs more where we send many. */
const TRAFFIC_WEIGHT = 4;
/** Where it is held, queues stay short, and few jobs are caught behind it. */
const TRAFFIC_WEIGHT_IF_HELD = 0.3;
/** Jobs that are sent within this time of each other count as sent together. */
const TOGETHER_SECONDS = 10;
/** Only enough to make a pool's front ends take turns. */
const SECONDS_PER_QUEUED_JOB = 1e-6;

export class GridPlan {
  lengths = new JobLengths();
  links = new Links();
  now = -Infinity;
  lead = 0;
  maxHold = 0;
  mayHold = false;
  mayMove = false;
  othersRunSeconds = OTHERS_RUN_SECONDS;
  lowestSpeed = 1;
  mostSlots = 1;
  /** Our jobs that ended before this are forgotten. */
  historyFrom = -Infinity;
  /** @type {SitePlan[]} By target index. */
  sites = [];
  /** @type {Set<string>} The sites that jobs which still wait have been moved away from. */
  abandoned = new Set();
  /** @type {Map<readonly PolicyTarget[], Size>} For each list of targets, the latest job that found none open. */
  refused = new Map();
  /** @type {Map<string, (Quote | undefined)[]>} For each kind of job, the quotes that still stand, by target index. */
  quotes = new Map();

  /** @type {readonly PolicyTarget[]} */
  #targets = [];
  /** @type {SitePlan[]} */
  #fastestFirst = [];
  /** @type {{ targets: readonly PolicyTarget[], sites: SitePlan[] } | undefined} */
  #subset;
  /** @type {Outcome[]} */
  #news = [];
  /** @type {Map<string, SiteHistory>} By target ID. */
  #histories = new Map();
  /** @type {Map<PolicyJob, number>} When the inputs of each queued job that has any should have arrived. */
  #arrivals = new Map();
  #surveyedAt = -Infinity;
  /** @type {number | undefined} */
  #latestSentAndStarted;

  /** @param {Outcome} outcome */
  learn(outcome) {
    this.lengths.learn(outcome);
    this.#news.push(outcome);
  }

  /** @param {PolicyContext<Settings, unknown>} context */
  refresh({ now, targets, mayHold, mayMove, parameters }) {
    const isNewGrid = targets !== this.#targets;
    const elapsedSeconds = isNewGrid ? 0 : Math.max(0, now - this.now);
    if (this.now === -Infinity && this.#news.length >= OUTCOMES_TOLD) this.historyFrom = this.#news[0]?.endedAt ?? now;
    Object.assign(this, { now, mayHold, mayMove, lead: parameters.lead, maxHold: parameters.maxHold });
    this.othersRunSeconds = parameters.typicalJob ?? OTHERS_RUN_SECONDS;
    this.refused.clear();
    this.quotes.clear();
    this.#latestSentAndStarted = undefined;

    const isSurvey = Math.abs(now - this.#surveyedAt) >= SURVEY_SECONDS;
    if (isSurvey) {
      this.lengths.survey(targets, now);
      this.#surveyedAt = now;
    }
    if (isNewGrid) this.#adopt(targets);
    else this.#handOutNews();
    this.#goThroughQueuedJobs();
    for (const site of this.#fastestFirst) site.refresh(elapsedSeconds, isSurvey);
  }

  /** @param {PolicyTarget} target */
  siteOf({ index }) {
    return /** @type {SitePlan} */ (this.sites[index]);
  }

  /** The plans of these targets. @param {readonly PolicyTarget[]} targets */
  fastestFirst(targets) {
    if (targets.length === this.sites.length) return this.#fastestFirst;
    if (targets !== this.#subset?.targets) {
      const wanted = new Set(targets.map((target) => this.siteOf(target)));
      this.#subset = { targets, sites: this.#fastestFirst.filter((site) => wanted.has(site)) };
    }
    return this.#subset.sites;
  }

  /** Whether small jobs come so steadily that this one should stay out of their queues. @param {PolicyJob} job */
  paysToHold(job) {
    return this.mayHold && this.now - job.createdAt < this.maxHold && this.lengths.dwarfsJobsOf(job, HOLDING_HOURS);
  }

  /** @param {PolicyJob} job @returns {Size} */
  sizeOf(job) {
    const size = { cores: job.cores, length: this.lengths.lengthOf(job), trafficWeight: 0 };
    if (!this.lengths.dwarfsJobsOf(job, BULKY_HOURS)) return size;
    size.trafficWeight = this.paysToHold(job) ? TRAFFIC_WEIGHT_IF_HELD : TRAFFIC_WEIGHT;
    return size;
  }

  /** Only jobs with no inputs to send can share theirs. @param {PolicyJob} job @param {Size} size */
  quotesFor(job, { cores, trafficWeight }) {
    const key = hasInputs(job) ? undefined : `${cores} ${trafficWeight}`;
    const quotes = (key && this.quotes.get(key)) || new Array(this.sites.length).fill(undefined);
    if (key) this.quotes.set(key, quotes);
    return quotes;
  }

  /** @param {(Quote | undefined)[]} quotes @param {PolicyJob} job @param {Size} size @param {PolicyTarget} target */
  addQuote(quotes, job, { cores, trafficWeight }, target) {
    const site = this.siteOf(target);
    const turn = SECONDS_PER_QUEUED_JOB * target.ours.queued.size;
    const fixedCost = site.waitCost(cores) + WAIT_WEIGHT * this.transferSeconds(job, target) + turn;
    const quote = { fixedCost, costPerSecond: site.runCost({ cores, length: 1, trafficWeight }) };
    quotes[target.index] = quote;
    return quote;
  }

  /** @param {PolicyJob} job @param {PolicyTarget | undefined} target */
  transferSeconds(job, target) {
    return target && hasInputs(job) ? this.links.arrivalAt(job, target, this.now) - this.now : 0;
  }

  /**
   * Transfers share their link, so one also delays the others, as a job in a queue does.
   * @param {PolicyJob} job @param {SitePlan} site
   */
  transferCost(job, site) {
    return WAIT_WEIGHT * this.transferSeconds(job, site.frontEnds[0]);
  }

  /** From when a queued job could start. @param {PolicyJob} job */
  arrivalOf(job) {
    return this.#arrivals.get(job) ?? job.placedAt ?? this.now;
  }

  /** Whether any site has started a job that was sent then, or later. @param {number} instant */
  hasStartedOneSentAt(instant) {
    this.#latestSentAndStarted ??= this.#targets
      .flatMap(({ id, ours }) => [...ours.running, ...(this.#histories.get(id)?.finished.slice(-1) ?? [])])
      .reduce((latest, { placedAt = latest }) => Math.max(latest, placedAt), -Infinity);
    return this.#latestSentAndStarted >= instant - TOGETHER_SECONDS;
  }

  /** @param {readonly PolicyTarget[]} targets */
  #adopt(targets) {
    /** @type {Map<string, { frontEnds: PolicyTarget[], history: SiteHistory }>} */
    const pools = new Map();
    for (const target of targets) {
      const key = poolOf(target);
      const pool = pools.get(key) ?? {
        frontEnds: [],
        history: this.#histories.get(target.id) ?? new SiteHistory(target),
      };
      pool.frontEnds.push(target);
      pools.set(key, pool);
      this.#histories.set(target.id, pool.history);
    }
    this.#handOutNews();
    this.#targets = targets;
    this.lowestSpeed = targets.reduce((lowest, { speed }) => Math.min(lowest, speed || 1), Infinity);
    this.mostSlots = targets.reduce((most, { totalSlots = 1 }) => Math.max(most, totalSlots), 1);
    this.#fastestFirst = Array.from(pools.values(), ({ frontEnds, history }) => new SitePlan(frontEnds, history, this));
    this.#fastestFirst.sort((a, b) => b.speed - a.speed);
    this.sites = new Array(targets.length).fill(undefined);
    for (const site of this.#fastestFirst) for (const { index } of site.frontEnds) this.sites[index] = site;
  }

  #handOutNews() {
    for (const outcome of this.#news.splice(0)) this.#histories.get(`${outcome.site}/${outcome.queue}`)?.learn(outcome);
  }

  #goThroughQueuedJobs() {
    this.abandoned.clear();
    this.links = new Links();
    this.#arrivals.clear();
    for (const target of this.#targets) {
      if (target.ours.queued.size === 0) continue;
      for (const job of target.ours.queued) {
        if (hasInputs(job)) this.#arrivals.set(job, this.links.book(job, target, job.placedAt ?? this.now));
        if (job.leftSites) for (const site of job.leftSites) this.abandoned.add(site);
      }
    }
  }
}
