// When earliest-finish holds a job in the client, and when it takes one out of a queue.
import { GRACE_SECONDS } from "arcbroker:lib/grid-plan";
import { WAIT_WEIGHT } from "arcbroker:lib/site-plan";

/** A held job waits for a better site only if it gains this many times the wait. */
const IMPATIENCE = 2.5;
/** Every second that it has been held counts this much against waiting on. */
const WEARINESS = 0.06;
/** A job that queues behind other people's can no longer take the next core that one of ours frees. */
const CONTESTED_WAIT_WEIGHT = 30;
const TAKE_BACK_SECONDS = 3600;
const NONE = [];

/** Whether the site would start the job before we are back, or holding it would only lose it its place there. */
function isOpen(site, wait, length, grid) {
  return (wait <= grid.horizonSeconds || site.isContested) && length <= site.longestAdmitted;
}

/** The cheapest site that is open to the job, and the cheapest of those that it would have to be held for. */
function compare(cores, length, targets, grid) {
  const { sites, horizonSeconds } = grid;
  const best = { open: undefined, openCost: Infinity, awaited: undefined, awaitedCost: Infinity };
  for (const { index } of targets) {
    const site = sites[index];
    const runCost = length * (site.costPerSecond + cores * site.costPerCoreSecond);
    if (runCost >= best.openCost) continue;
    const wait = site.waitSeconds(cores);
    if (isOpen(site, wait, length, grid)) {
      const cost = runCost + wait * (site.isContested ? CONTESTED_WAIT_WEIGHT : WAIT_WEIGHT);
      if (cost >= best.openCost) continue;
      best.open = site;
      best.openCost = cost;
    } else if (runCost + IMPATIENCE * wait < best.awaitedCost) {
      const cost = runCost + IMPATIENCE * (horizonSeconds + site.waitAfterHeldJobs(cores));
      if (cost >= best.awaitedCost) continue;
      best.awaited = site;
      best.awaitedCost = cost;
    }
  }
  return best;
}

/** Narrower jobs would pass a wide one for ever, so in the end it has the site drained that can take it soonest. */
function reserveSite(cores, targets, grid) {
  let soonest;
  for (const { index } of targets) {
    const site = grid.sites[index];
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
  const { open, openCost, awaited, awaitedCost } = compare(cores, length, targets, grid);
  const mayGo = open !== undefined && openCost <= awaitedCost + WEARINESS * heldSeconds;
  // A job's own rank expression comes before our costs, so it gets every choice.
  if (open && job.rank !== undefined) {
    return targets.filter(({ index }) => isOpen(grid.sites[index], grid.sites[index].waitSeconds(cores), length, grid));
  }
  if (mayGo) return [open.target];

  if (open) awaited.expect(cores, length);
  else grid.refused.set(targets, { cores, length });
  if (!open && cores > 1 && heldSeconds > parameters.maxHold / 2) reserveSite(cores, targets, grid);
  return NONE;
}

/** A site with room, at which a queued job would do better than where it is. */
function betterSite(job, here, targets, grid) {
  const { cores } = job;
  const length = grid.lengths.lengthOf(job);
  let best;
  let bestCost = length / here.speed + WAIT_WEIGHT * here.waitSeconds(cores) + IMPATIENCE * (grid.now - job.placedAt);
  for (const { index } of targets) {
    const site = grid.sites[index];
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
