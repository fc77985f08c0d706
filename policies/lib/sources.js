// Says in words where each forecast comes from.

const HOUR = 3600;

const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 2 * HOUR ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / HOUR)} h`;
}

function contestedWaitSource({ contest, occupancy, grid }) {
  const { share, silence } = contest;
  if (silence > 2 * grid.horizonSeconds || (occupancy.isStalled && contest.running.cores === 0)) {
    return `has started none of ours for ${duration(silence)}`;
  }
  if (contest.startsInLastHour > 0) return `started ${contest.startsInLastHour} of ours in the last hour`;
  if (share.peak > 0)
    return `full; has given us ${share.isLimit ? "at most" : "at least"} ${count(share.peak, "core")}`;
  return "full, and untried: a guess from its size";
}

export function waitSource(site, cores) {
  const { jobs } = site.backlog;
  if (site.isContested)
    return jobs > 0 ? `${contestedWaitSource(site)}; ${jobs} of ours ahead` : contestedWaitSource(site);
  if (cores > site.room) return `when running jobs should end, with ${count(jobs, "job")} ahead`;
  return site.target.published.freeSlots === undefined
    ? "a guess: it publishes no free cores"
    : `has ${count(site.room, "free core")}`;
}

export function runSource(job, lengths) {
  if (job.estimate) return job.estimate.source;
  return lengths.familyOf(job).source;
}

export function transferSource({ localInputBytes, cachedBytes }, { site, figures }) {
  const figure = localInputBytes > 0 ? figures.bandwidthMbps : figures.fetchMbps;
  const speed = figure
    ? `${Number(figure.value.toPrecision(3))} Mbit/s, from ${figure.source}`
    : "a guess: the link is unmeasured";
  return cachedBytes?.[site] > 0 ? `${speed}; has ${Math.round(cachedBytes[site] / 2 ** 20)} MB cached` : speed;
}
