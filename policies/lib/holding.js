// When earliest-finish holds a job in the client, and when it takes one out of a queue.
import { GRACE_SECONDS } from "arcbroker:lib/grid-plan";
import { WAIT_WEIGHT } from "arcbroker:lib/site-plan";

/** A held job waits for a better site only if it gains this many times the wait. */
const IMPATIENCE = 2.2;
/** Every second that it has been held counts this much against waiting on. */
const WEARINESS = 0.06;
/** A job that queues behind other people's can no longer take the next core that one of ours frees. */
const CONTESTED_WAIT_WEIGHT = 30;
/** What it takes to cancel a job, be sure of that, and submit it again. */
const MOVE_SECONDS = 60;
const TAKE_BACK_SECONDS = 3600;
const NONE = [];

/** Whether the site would start the job before we are back, or holding it would only lose it its place there. */
function isOpen(site, cores, length, grid) {
  if (site.isContested || site.waitSeconds(cores) <= grid.horizonSeconds) return length <= site.longestAdmitted;
  site.closedFromCores = Math.min(site.closedFromCores, cores);
  return false;
}

function cheapestOpenSite(cores, length, fastestFirst, grid) {
  const best = { site: undefined, cost: Infinity };
  for (const site of fastestFirst) {
    if (cores >= site.closedFromCores) continue;
    if (length / site.speed >= best.cost) break;
    if (!isOpen(site, cores, length, grid)) continue;
    const waitWeight = site.isContested ? CONTESTED_WAIT_WEIGHT : WAIT_WEIGHT;
    const cost = site.runCost(cores, length) + waitWeight * site.waitSeconds(cores);
    if (cost >= best.cost) continue;
    best.site = site;
    best.cost = cost;
  }
  return best;
}

/** The site, if any, for which the job would do better to be held than to pay `costNow`. */
function siteWorthWaitingFor(cores, length, costNow, fastestFirst, grid) {
  let best;
  let bestCost = costNow;
  for (const site of fastestFirst) {
    const seconds = length / site.speed;
    if (seconds + IMPATIENCE * grid.horizonSeconds >= bestCost) break;
    if (seconds + IMPATIENCE * site.waitSeconds(cores) >= bestCost || isOpen(site, cores, length, grid)) continue;
    const cost = site.runCost(cores, length) + IMPATIENCE * site.waitAfterHeldJobs(cores);
    if (cost >= bestCost) continue;
    best = site;
    bestCost = cost;
  }
  return best;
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
  const open = cheapestOpenSite(cores, length, sites, grid);
  if (!open.site) {
    grid.refused.set(targets, { cores, length });
    if (cores > 1 && heldSeconds > parameters.maxHold / 2) reserveSite(cores, sites, grid);
    return NONE;
  }
  // A job's own rank expression comes before our costs, so it gets every choice.
  if (job.rank !== undefined) return targets.filter(({ index }) => isOpen(grid.sites[index], cores, length, grid));

  const awaited = siteWorthWaitingFor(cores, length, open.cost - WEARINESS * heldSeconds, sites, grid);
  awaited?.expect(cores, length);
  return awaited ? NONE : [open.site.target];
}

/** A site with room, at which a queued job would do better than where it is. */
function betterSite(job, here, targets, grid) {
  const { cores } = job;
  const length = grid.lengths.lengthOf(job);
  const overdueSeconds = Math.max(0, grid.now - job.placedAt - grid.horizonSeconds);
  let best;
  let bestCost = length / here.speed + WAIT_WEIGHT * here.stuck.get(job) + IMPATIENCE * overdueSeconds;
  bestCost -= MOVE_SECONDS;
  for (const site of grid.fastestFirst(targets)) {
    if (length / site.speed >= bestCost) break;
    if (site.room < cores || site === here || site.runCost(cores, length) >= bestCost) continue;
    best = site;
    bestCost = site.runCost(cores, length);
  }
  return best;
}

export function move(job, targets, { now, state: grid, parameters }) {
  const here = grid.sites[job.target.index];
  const waited = now - job.placedAt;
  if (!here.stuck?.has(job) || waited < GRACE_SECONDS || now - job.createdAt > parameters.maxHold) return undefined;
  const { isStalled, isFilledByOthers, othersWaiting, queued } = here.occupancy;
  const isFirst = job === queued[0];
  // The first job at a stalled site is our only evidence of the stall, and shows at once if the site was merely slow.
  if (isStalled && isFirst) return undefined;

  const better = betterSite(job, here, targets, grid);
  if (better) return { to: better.target, reason: `it was stuck in a queue, and ${better.target.site} has room` };
  if (othersWaiting > 0) return undefined;
  if (isFilledByOthers) return isFirst ? undefined : { reason: "other people's jobs have filled the site" };
  const isLate = waited >= Math.max(TAKE_BACK_SECONDS, 2 * grid.horizonSeconds);
  return isLate ? { reason: "it has queued for far longer than forecast" } : undefined;
}
