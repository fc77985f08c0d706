// When earliest-finish holds a job in the client, and when it takes one out of a queue.
import { GRACE_SECONDS } from "arcbroker:lib/grid-plan";
import { WAIT_WEIGHT } from "arcbroker:lib/site-plan";

/** A held job waits for a better site only if it gains this many times the wait. */
const IMPATIENCE = 2.2;
/** Every second that it has been held counts this much against waiting on. */
const WEARINESS = 0.06;
/** The wait at a full site that has never started a job of ours is only a guess. */
const UNTRIED_WAIT_WEIGHT = 5;
/** What it takes to cancel a job, be sure of that, and submit it again. */
const MOVE_SECONDS = 60;
/** A job gives up its place in one queue for another only if the forecasts differ clearly. */
const MOVED_WAIT_WEIGHT = 3;
const TAKE_BACK_SECONDS = 3600;
const NONE = [];

export const HOLDING_PARAMETERS = {
  lead: { type: "duration", default: "1min", description: "A held job is sent this long before it should start" },
  maxHold: { type: "duration", default: "48h", description: "A job that has been held this long is sent anyway" },
};

/** Whether the site could start one more job before we are back. */
export function wantsMore(site, cores, grid) {
  if (site.isContested) {
    const { appetite, probes, share } = site.contest;
    // Once it gives all that it will, more jobs would only queue behind our own.
    const isOverfed = share.isLimit && site.backlog.jobs >= probes && site.waitSeconds(cores) > 2 * grid.horizonSeconds;
    return site.backlog.jobs < appetite && !isOverfed;
  }
  if (site.waitSeconds(cores) > grid.horizonSeconds) return false;
  // It may be a black hole, so it gets more than a second load only as our jobs finish there.
  const excess = -site.room - site.occupancy.slots;
  return excess < 0 || excess < 2 * site.memory.finishedSince(grid.now - 2 * grid.horizonSeconds).length;
}

function isOpen(site, cores, length, grid) {
  if (wantsMore(site, cores, grid)) return length <= site.longestAdmitted;
  site.closedFromCores = Math.min(site.closedFromCores, cores);
  return false;
}

function cheapestOpenSite(job, length, fastestFirst, grid) {
  const { cores } = job;
  const best = { site: undefined, cost: Infinity };
  for (const site of fastestFirst) {
    if (cores >= site.closedFromCores) continue;
    if (length / site.speed >= best.cost) break;
    if (!isOpen(site, cores, length, grid)) continue;
    const waitWeight =
      site.isContested && site.contest.share.firstWait === undefined ? UNTRIED_WAIT_WEIGHT : WAIT_WEIGHT;
    const cost = site.runCost(cores, length) + waitWeight * site.waitSeconds(cores) + site.transferCost(job);
    if (cost >= best.cost) continue;
    best.site = site;
    best.cost = cost;
  }
  return best;
}

/** The site, if any, for which the job would do better to be held than to pay `costNow`. */
function siteWorthWaitingFor(job, length, costNow, fastestFirst, grid) {
  const { cores } = job;
  let best;
  let bestCost = costNow;
  for (const site of fastestFirst) {
    const seconds = length / site.speed;
    if (seconds + IMPATIENCE * grid.horizonSeconds >= bestCost) break;
    if (seconds + IMPATIENCE * site.waitSeconds(cores) >= bestCost || isOpen(site, cores, length, grid)) continue;
    const cost = site.runCost(cores, length) + IMPATIENCE * site.waitAfterHeldJobs(cores) + site.transferCost(job);
    if (cost >= bestCost) continue;
    best = { site, cost };
    bestCost = cost;
  }
  return best;
}

/** Only a job of ours can find out what a full site would give us, and one that waits anyway loses little by trying. */
function siteWorthTrying(job, length, costOfWaiting, fastestFirst) {
  const lacksProbes = (site) => site.isContested && site.backlog.jobs < site.contest.probes;
  const isGain = (site) => site.runCost(job.cores, length) + site.transferCost(job) < costOfWaiting;
  return fastestFirst.find((site) => lacksProbes(site) && isGain(site));
}

/** Narrower jobs would pass a wide one for ever, so in the end it has the site drained that can take it soonest. */
function reserveSite(cores, sites, grid) {
  let soonest;
  for (const site of sites) {
    if (site.longestAdmitted < Infinity) continue;
    if (!soonest || site.waitSeconds(cores) < soonest.waitSeconds(cores)) soonest = site;
  }
  if (soonest) soonest.longestAdmitted = soonest.waitSeconds(cores) * soonest.speed;
  grid.hasReservations = true;
}

/** Where one job found nothing open, one that is as wide and as long will not either. */
function isHopeless(job, targets, grid) {
  const refused = grid.refused.get(targets);
  if (!refused || job.cores < refused.cores) return false;
  return !grid.hasReservations || grid.lengths.lengthOf(job) >= refused.length;
}

export function order(job, { now, state: grid, parameters }) {
  const heldSeconds = now - job.createdAt;
  if (heldSeconds > parameters.maxHold / 2) return -heldSeconds;
  return job.cores * (job.estimate?.seconds ?? grid.lengths.familyOf(job).hopefulLength);
}

export function release(job, targets, { now, state: grid, parameters }) {
  const heldSeconds = now - job.createdAt;
  if (heldSeconds >= parameters.maxHold) return targets;
  if (isHopeless(job, targets, grid)) return NONE;

  const { cores } = job;
  const length = grid.lengths.lengthOf(job);
  const sites = grid.fastestFirst(targets);
  const open = cheapestOpenSite(job, length, sites, grid);
  if (!open.site) {
    grid.refused.set(targets, { cores, length });
    if (cores > 1 && heldSeconds > parameters.maxHold / 2) reserveSite(cores, sites, grid);
    return NONE;
  }
  // A job's own rank expression comes before our costs, so it gets every choice.
  if (job.rank !== undefined) return targets.filter(({ index }) => isOpen(grid.sites[index], cores, length, grid));

  const awaited = siteWorthWaitingFor(job, length, open.cost - WEARINESS * heldSeconds, sites, grid);
  if (!awaited) return [open.site.target];
  const untried = siteWorthTrying(job, length, awaited.cost, sites);
  if (untried) return [untried.target];
  awaited.site.expect(cores, length);
  return NONE;
}

/** Whether the job is one too many for a site that runs none of ours. */
function isSurplus(site, { jobsAhead }) {
  return site.isContested && site.contest.running.cores === 0 && jobsAhead >= site.contest.appetite;
}

function isRefuge(site, job, here, grid) {
  const { cores } = job;
  const runsOurs = site.target.ours.running.size > 0;
  // A site that never starts a job looks idle again as soon as our last one has left it.
  if (!runsOurs && (site.isContested || grid.abandoned.has(site.target.site))) return false;
  if (site.room >= cores || (here.isContested && wantsMore(site, cores, grid))) return true;
  // A job that is taken back loses its turn to longer ones while it is being cancelled, and one that is moved does not.
  return (
    isSurplus(here, here.stuck.get(job)) && !site.isContested && site.waitSeconds(cores) <= 2 * grid.horizonSeconds
  );
}

/** A site that would take a queued job now, and at which it would do better than where it is. */
function betterSite(job, here, targets, grid) {
  const { cores } = job;
  const length = grid.lengths.lengthOf(job);
  // The forecast for a contested site counts its silence already.
  const overdueSeconds = here.isContested ? 0 : Math.max(0, grid.now - grid.arrivalOf(job) - grid.horizonSeconds);
  let best;
  let bestCost = length / here.speed + WAIT_WEIGHT * here.stuck.get(job).seconds + IMPATIENCE * overdueSeconds;
  bestCost -= MOVE_SECONDS;
  for (const site of grid.fastestFirst(targets)) {
    if (length / site.speed >= bestCost) break;
    if (site === here || !isRefuge(site, job, here, grid)) continue;
    const cost = site.runCost(cores, length) + MOVED_WAIT_WEIGHT * site.waitSeconds(cores) + site.transferCost(job);
    if (cost >= bestCost) continue;
    best = site;
    bestCost = cost;
  }
  return best;
}

/** While jobs are held, another would only take this one's place, at the back of the queue. */
function keepsItsPlace({ contest }, { jobsAhead }, waited) {
  if (contest.running.cores > 0) return waited < Math.max(TAKE_BACK_SECONDS, 3 * contest.running.seconds);
  return jobsAhead < contest.appetite && waited < TAKE_BACK_SECONDS;
}

function whyTakeBack(here, place, waited, { horizonSeconds }) {
  if (here.isContested) return isSurplus(here, place) && "the site starts none of our jobs";
  return waited >= Math.max(TAKE_BACK_SECONDS, 2 * horizonSeconds) && "it has queued for far longer than forecast";
}

export function move(job, targets, { now, state: grid, parameters, waiting }) {
  const here = grid.sites[job.target.index];
  const place = here.stuck?.get(job);
  const waited = now - grid.arrivalOf(job);
  const mayBeHeld = now - job.createdAt <= parameters.maxHold;
  if (!place || waited < GRACE_SECONDS || !(mayBeHeld || here.isContested)) return undefined;
  // One whose turn is near might start just as we cancel it.
  if (here.isContested && place.jobsAhead < here.contest.recentStarts) return undefined;
  if (here.isContested && waiting.size > 0 && keepsItsPlace(here, place, waited)) return undefined;
  // The first job at a stalled site is our only evidence of the stall, so it leaves after the others.
  if (here.occupancy.isStalled && place.jobsAhead === 0 && here.occupancy.queued.length > 1) return undefined;

  const better = betterSite(job, here, targets, grid)?.target;
  if (better) return { to: better, reason: `it was stuck in a queue, and ${better.site} should start it sooner` };
  const reason = mayBeHeld && whyTakeBack(here, place, waited, grid);
  return reason ? { reason } : undefined;
}
