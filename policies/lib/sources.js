// @ts-check
// Says in words where each forecast comes from.
/** @import { PolicyJob, PolicyTarget } from "arcbroker" */
/** @import { JobLengths } from "arcbroker:lib/job-lengths" */
/** @import { SitePlan } from "arcbroker:lib/site-plan" */

const HOUR = 3600;

/** @param {number} number @param {string} noun */
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 2 * HOUR ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / HOUR)} h`;
}

/** @param {SitePlan} site */
function contestedWaitSource(site) {
  const { share, standing } = site;
  if (standing.silence > 2 * site.leadSeconds || (site.isStalled && standing.cores === 0)) {
    return `has started none of ours for ${duration(standing.silence)}`;
  }
  const starts = site.startsSince(site.grid.now - HOUR).length;
  if (starts > 0) return `started ${starts} of ours in the last hour`;
  if (share.peak === 0) return "full, and untried: a guess from its size";
  return `full; has given us ${share.isLimit ? "at most" : "at least"} ${counted(share.peak, "core")}`;
}

/** @param {SitePlan} site @param {number} cores */
export function waitSource(site, cores) {
  const { jobs } = site.backlog;
  if (site.isContested) return contestedWaitSource(site) + (jobs > 0 ? `; ${jobs} of ours ahead` : "");
  if (cores > site.room) return `when running jobs should end, with ${counted(jobs, "job")} ahead`;
  if (site.occupancy.published.freeSlots === undefined) return "a guess: it publishes no free cores";
  const sharing = site.frontEnds.length > 1 ? `, shared by ${site.frontEnds.length} front ends` : "";
  return `has ${counted(site.room, "free core")}${sharing}`;
}

/** @param {PolicyJob} job @param {JobLengths} lengths */
export const runSource = (job, lengths) => job.estimate?.source ?? lengths.familyOf(job).source;

/** @param {PolicyJob} job @param {PolicyTarget} target */
export function transferSource({ localInputBytes, cachedBytes }, { site, figures }) {
  const figure = localInputBytes ? figures.bandwidthMbps : figures.fetchMbps;
  const speed = figure
    ? `${Number(figure.value.toPrecision(3))} Mbit/s, from ${figure.source}`
    : "a guess: the link is unmeasured";
  const cached = cachedBytes?.[site];
  return cached ? `${speed}; has ${Math.round(cached / 2 ** 20)} MB cached` : speed;
}
