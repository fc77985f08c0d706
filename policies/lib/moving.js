// @ts-check
// When a job is taken out of a queue. A site that is about to run out of our jobs takes them from the ends of the
// longest queues, so that every core which we can get stays busy until the campaign ends.
/** @import { Move, PolicyJob, PolicyTarget } from "arcbroker" */
/** @import { GridPlan } from "arcbroker:lib/grid-plan" */
/** @import { Place, SitePlan } from "arcbroker:lib/site-plan" */
import { wantsMore } from "arcbroker:lib/holding";

/** A job gives up its place in one queue for another only if the forecasts differ clearly. */
const MOVED_WAIT_WEIGHT = 1.5;
/** The wait behind our own jobs is forecast with a margin for stragglers, which is no reason to leave. */
const OWN_QUEUE_WEIGHT = 0.5;
/** A queue that is this many times as long as another is evened out at once, in case the watcher goes away. */
const LOPSIDED = 3;
/** Where a kill could cut a run short, the job's turn must be this many times as far off as the kill. */
const HIDDEN_START_MARGIN = 3;
/** A bulky job that has queued for this long is taken back, so that small ones can pass. */
const TAKE_BACK_SECONDS = 3600;

/**
 * Small jobs are offered a move first, and of like ones those that would wait longest.
 * @param {PolicyJob} job @param {GridPlan} grid
 */
export function placeAmongMoves(job, grid) {
  const place = job.target && grid.siteOf(job.target).places.get(job);
  return place ? Math.round(Math.log2(job.cores * grid.lengths.familyOf(job).length)) + 1 / (2 + place.seconds) : 0;
}

/** Whether it should still be waiting when a kill lands. @param {PolicyJob} job @param {SitePlan} site @param {Place} place */
function willStillWait(job, site, { jobsAhead, seconds }) {
  const { history, occupancy, grid } = site;
  const { start, news } = history.delays;
  const dueAt = grid.arrivalOf(job) + start;
  if (!history.mayHideStarts) return grid.now > dueAt;
  const isListed = occupancy.publishedAt > dueAt && Boolean(occupancy.published.waitingJobs);
  const unseenSeconds = grid.now - occupancy.publishedAt + news;
  return isListed && seconds > HIDDEN_START_MARGIN * unseenSeconds && jobsAhead >= site.standing.recentStarts;
}

/** @param {SitePlan} site @param {number} cores @param {number} knownWait Where the job is, or 0 if that is a guess. */
function isRefuge(site, cores, knownWait) {
  // A site that never starts a job looks idle again as soon as our last one has left it.
  const isAbandoned = site.frontEnds.some(({ site: name }) => site.grid.abandoned.has(name));
  const isDoubted = isAbandoned && site.standing.cores + site.standing.recentStarts === 0;
  if (isDoubted || site.isStalled) return false;
  return wantsMore(site, cores) || (site.occupancy.ourCores > 0 && LOPSIDED * site.waitSeconds(cores) < knownWait);
}

/**
 * A site that wants the job, and at which it would end sooner than where it is.
 * @param {PolicyJob} job @param {SitePlan} here @param {Place} place @param {readonly PolicyTarget[]} targets
 */
function betterSite(job, here, place, targets) {
  const { grid } = here;
  const size = grid.sizeOf(job);
  // Among jobs of very different sizes, the forecasts are too rough to act on so early.
  const knownWait = here.isContested && here.share.isLimit && size.trafficWeight === 0 ? place.seconds : 0;
  let best;
  let bestCost = size.length / here.speed + place.seconds * (here.isContested ? 1 : OWN_QUEUE_WEIGHT);
  for (const site of grid.fastestFirst(targets)) {
    if (size.length / site.speed >= bestCost) break;
    if (site === here || !isRefuge(site, size.cores, knownWait)) continue;
    const delay = here.history.delays.news + site.history.delays.start + grid.transferCost(job, site);
    const cost = site.runCost(size) + delay + MOVED_WAIT_WEIGHT * site.waitSeconds(size.cores);
    if (cost < bestCost) [best, bestCost] = [site, cost];
  }
  return best;
}

/**
 * @param {PolicyJob} job @param {readonly PolicyTarget[]} targets @param {GridPlan} grid
 * @returns {Move | undefined}
 */
export function moveOf(job, targets, grid) {
  const here = job.target && grid.siteOf(job.target);
  const place = here?.places.get(job);
  if (!here || !place || !willStillWait(job, here, place)) return undefined;
  // A campaign's last packs are short, and most get their turn sooner than a move could start them.
  if (job.isPack && !here.isContested && grid.now - grid.arrivalOf(job) < here.leadSeconds) return undefined;
  // The first job at a stalled site is our only evidence of the stall, so it leaves after the others.
  if (here.isStalled && place.jobsAhead === 0 && here.backlog.jobs > 1) return undefined;

  const to = betterSite(job, here, place, targets)?.frontEnds.find((target) => targets.includes(target));
  if (to) return { to, reason: `it was stuck in a queue, and ${to.site} should start it sooner` };
  const isInTheWay = !here.isContested && grid.now - grid.arrivalOf(job) >= TAKE_BACK_SECONDS && grid.paysToHold(job);
  return isInTheWay ? { reason: "it has queued for far longer than forecast" } : undefined;
}
