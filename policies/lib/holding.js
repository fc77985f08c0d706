// @ts-check
// When a job is held in the client. A held job goes nowhere while its owner's laptop sleeps, so most are sent at once.
// Two things pay for the risk: a short trial of each campaign, and keeping bulky jobs out of the way of small ones.
/** @import { ParameterDeclaration, PolicyJob, PolicyTarget } from "arcbroker" */
/** @import { GridPlan, Size } from "arcbroker:lib/grid-plan" */
/** @import { SitePlan } from "arcbroker:lib/site-plan" */
import { WAIT_WEIGHT } from "arcbroker:lib/site-plan";

/** For this long after jobs are handed in, a broken script or site costs only the first of them. */
const TRIAL_SECONDS = 300;
/** Meanwhile a site gets enough to keep all its cores busy, even if the jobs turn out to be this short. */
const SHORT_RUN_SECONDS = 20;
/** A move would cost a job this brief much of its time, so until then it waits to see which full site starts it. */
const BRIEF_SECONDS = 240;
/** A full site should always have this many of our jobs waiting, and one more for so many cores while it runs none. */
const PROBES = 2;
const CORES_PER_EXTRA_PROBE = 400;
/** As under aCT and PanDA, its queue grows with what it runs: each job that it has lately started earns it these. */
const JOBS_PER_START = 2;
/** A held job waits for a better site only if it gains this many times the wait. */
const IMPATIENCE = 2.2;
/** Every second that it has been held counts this much against waiting on. */
const WEARINESS = 0.06;

/** @type {Record<string, ParameterDeclaration>} */
export const HOLDING_PARAMETERS = {
  lead: { type: "duration", default: "1min", description: "A held job is sent at least this long before its start" },
  maxHold: { type: "duration", default: "48h", description: "A job that has been held this long is sent anyway" },
};

/** Whether the site could start one more job before a later one would get there. @param {SitePlan} site @param {number} cores */
export function wantsMore(site, cores) {
  if (!site.isContested) return site.waitSeconds(cores) <= site.leadSeconds;
  const { cores: held, recentStarts } = site.standing;
  const probes = PROBES + (held > 0 ? 0 : Math.floor(site.occupancy.slots / CORES_PER_EXTRA_PROBE));
  if (site.backlog.jobs < probes) return true;
  // Once it gives all that it will, more jobs would only queue behind our own.
  if (site.share.isLimit && site.waitSeconds(cores) > 2 * site.leadSeconds) return false;
  return site.backlog.jobs < probes + JOBS_PER_START * recentStarts;
}

/** @param {SitePlan} site */
const ourCoresAt = ({ frontEnds }) =>
  frontEnds.reduce((sum, { ours }) => sum + ours.runningCores + ours.queuedCores, 0);

/** A site that has not lately finished a job may be a black hole. @param {SitePlan} site */
const isProven = ({ history, grid }) => (history.finished.at(-1)?.endedAt ?? -Infinity) > grid.now - TRIAL_SECONDS;

/** @param {SitePlan} site */
const isFilled = (site) => ourCoresAt(site) >= site.occupancy.slots;

/** Someone may have filled it since it published, or it may be broken. @param {SitePlan} site */
const isUntried = (site) => !site.isContested && site.occupancy.ourCores === 0 && !isProven(site);

/**
 * Brief jobs do not queue at an untried site. They fill the others, which also shows up a black hole, and the rest wait
 * for its first start, unless that is slow to come anyway. Longer jobs spread by themselves, and can afford a move.
 * @param {readonly PolicyTarget[]} open @param {GridPlan} grid
 */
function hedged(open, grid) {
  const sites = grid.fastestFirst(open);
  const awaited = sites.filter((site) => isUntried(site) && isFilled(site));
  if (awaited.length === 0 || sites.length === 1) return open;
  const spare = open.filter((target) => !isFilled(grid.siteOf(target)));
  return spare.length === 0 && awaited.every(({ history }) => history.mayHideStarts) ? open : spare;
}

/** @param {SitePlan} site @param {Size} size */
function hasTrialLoad(site, { cores: width, length }) {
  const { occupancy, history, speed } = site;
  if (site.isContested && length < BRIEF_SECONDS) return !wantsMore(site, width);
  const { start, news } = history.usualDelays;
  const seconds = isProven(site) ? Math.min(length / speed, SHORT_RUN_SECONDS) : SHORT_RUN_SECONDS;
  return ourCoresAt(site) * seconds >= occupancy.slots * (start + news);
}

/**
 * Packs go to idle cores, however slow, since more work is to come. Each site then keeps the next ones waiting, and
 * takes more as it starts those. So the work is shared by what the sites get done, and not by the speeds they publish.
 * @param {number} cores @param {readonly PolicyTarget[]} targets @param {GridPlan} grid
 */
function openToPacks(cores, targets, grid) {
  const idle = targets.filter((target) => grid.siteOf(target).room >= cores);
  return idle.length > 0 ? idle : targets.filter((target) => wantsPack(grid.siteOf(target), cores));
}

/** @param {SitePlan} site @param {number} cores */
function wantsPack(site, cores) {
  if (site.isContested && !wantsMore(site, cores)) return false;
  return site.backlog.cores < site.occupancy.slots * Math.max(1, site.history.usualDelays.start / SHORT_RUN_SECONDS);
}

/** @param {PolicyJob} job @param {GridPlan} grid */
const isOnTrial = (job, { now, maxHold }) => Math.abs(now - job.createdAt) < Math.min(TRIAL_SECONDS, maxHold);

/** @param {SitePlan} site @param {Size} size */
const isOpen = (site, { cores, length }) => length <= site.longestAdmitted && wantsMore(site, cores);

/** @param {PolicyJob} job @param {Size} size @param {readonly SitePlan[]} fastestFirst @param {GridPlan} grid */
function cheapestOpenSite(job, size, fastestFirst, grid) {
  let best;
  for (const site of fastestFirst) {
    if (best && size.length / site.speed >= best.cost) break;
    if (!isOpen(site, size)) continue;
    const cost = site.runCost(size) + WAIT_WEIGHT * site.waitSeconds(size.cores) + grid.transferCost(job, site);
    if (!best || cost < best.cost) best = { site, cost };
  }
  return best;
}

/**
 * The site, if any, for which the job would do better to be held than to pay `costNow`.
 * @param {PolicyJob} job @param {Size} size @param {number} costNow @param {readonly SitePlan[]} fastestFirst
 * @param {GridPlan} grid
 */
function siteWorthWaitingFor(job, size, costNow, fastestFirst, grid) {
  let best;
  let bestCost = costNow;
  for (const site of fastestFirst) {
    const seconds = size.length / site.speed;
    if (seconds >= bestCost) break;
    if (seconds + IMPATIENCE * site.waitSeconds(size.cores) >= bestCost || isOpen(site, size)) continue;
    const wait = site.waitBehind(site.expected ?? site.backlog, size.cores);
    const cost = site.runCost(size) + IMPATIENCE * wait + grid.transferCost(job, site);
    if (cost < bestCost) [best, bestCost] = [site, cost];
  }
  return best;
}

/**
 * Narrower jobs would pass a wide one for ever, so in the end it has the site drained that can take it soonest.
 * @param {number} cores @param {readonly SitePlan[]} sites
 */
function reserveSite(cores, sites) {
  let soonest;
  for (const site of sites) {
    if (site.longestAdmitted < Infinity) continue;
    if (!soonest || site.waitSeconds(cores) < soonest.waitSeconds(cores)) soonest = site;
  }
  if (soonest) soonest.longestAdmitted = soonest.waitSeconds(cores) * soonest.speed;
}

/** @param {PolicyJob} job @param {readonly PolicyTarget[]} targets @param {GridPlan} grid */
function releaseBulky(job, targets, grid) {
  const size = grid.sizeOf(job);
  const heldSeconds = grid.now - job.createdAt;
  // Where one job found nothing open, one that is as wide and as long will not either.
  const refused = grid.refused.get(targets);
  if (refused && size.cores >= refused.cores && size.length >= refused.length) return [];

  const sites = grid.fastestFirst(targets);
  const open = cheapestOpenSite(job, size, sites, grid);
  if (!open) {
    if (size.cores > 1 && heldSeconds > grid.maxHold / 2) reserveSite(size.cores, sites);
    const isLengthAtFault = sites.some(({ longestAdmitted }) => longestAdmitted < Infinity);
    grid.refused.set(targets, { ...size, length: isLengthAtFault ? size.length : 0 });
    return [];
  }
  // A job's own rank expression comes before our costs, so it gets every choice.
  if (job.rank !== undefined) return targets.filter((target) => isOpen(grid.siteOf(target), size));
  const awaited = siteWorthWaitingFor(job, size, open.cost - WEARINESS * heldSeconds, sites, grid);
  awaited?.expect(size);
  return awaited ? [] : open.site.frontEnds.filter((target) => targets.includes(target));
}

/** The smallest go first, and then any that has been held for long. @param {PolicyJob} job @param {GridPlan} grid */
export function placeInLine(job, grid) {
  const heldSeconds = grid.now - job.createdAt;
  if (heldSeconds > grid.maxHold / 2) return -heldSeconds;
  return job.cores * (job.estimate?.seconds ?? grid.lengths.familyOf(job).hopefulLength);
}

/** The targets that may have the job now. @param {PolicyJob} job @param {readonly PolicyTarget[]} targets @param {GridPlan} grid */
export function openTargets(job, targets, grid) {
  if (grid.paysToHold(job)) return releaseBulky(job, targets, grid);
  if (!isOnTrial(job, grid)) return targets;
  if (job.isPack) return openToPacks(job.cores, targets, grid);
  const size = grid.sizeOf(job);
  const open = targets.filter((target) => !hasTrialLoad(grid.siteOf(target), size));
  return size.length < BRIEF_SECONDS ? hedged(open, grid) : open;
}
