// Made-up grids, on which one user runs campaigns of one-core jobs, ten days apart. A seed gives one grid.
import { groupBy, sumOf } from "../../src/model/collections.ts";
import { seededRandom } from "../../src/model/random.ts";
import { DAY, HOUR, MINUTE } from "../../src/model/time.ts";
import { withChangingShares } from "../../src/simulate/scenario/generate.ts";

/** The share of the sites that other people keep full. A broken grid is a mixed one with two black holes. */
export const BUSY_SHARES = { idle: 0, mixed: 0.6, busy: 1, broken: 0.6 };
/** The grids of the manual's tables. Check a change to the policies on other seeds too. */
export const CHECK_SEEDS = [101, 102, 103, 104];
const CAMPAIGNS = 8;

export function generateGrid(kind, seed) {
  const random = seededRandom(seed * 1000 + Object.keys(BUSY_SHARES).indexOf(kind));
  const between = (low, high) => Math.round(low * (high / low) ** random());

  const sites = Array.from({ length: between(6, 20) }, (_, index) => {
    const site = { name: `s${index}`, speedPercent: between(80, 150) };
    if (random() >= BUSY_SHARES[kind]) return { ...site, cores: between(8, 200) };
    const cores = between(200, 8000);
    const ourCores = between(Math.max(1, cores / 1000), cores / 5);
    const busy = { ourCores, backlog: between(1, 2 * cores) - 1, jobLengthSeconds: between(2 * HOUR, DAY) };
    return { ...site, cores, busy };
  });
  if (kind === "broken") {
    sites.push({ name: "fails", cores: between(50, 500), speedPercent: 160, blackHole: "fails-at-once" });
    sites.push({ name: "hangs", cores: between(50, 500), speedPercent: 155, blackHole: "never-starts" });
  }

  const jobs = Array.from({ length: CAMPAIGNS }, (_, campaign) => {
    const typicalSeconds = between(10 * MINUTE, 5 * HOUR);
    const request = Math.round((typicalSeconds * between(20, 80)) / 10);
    return Array.from({ length: between(20, 1500) }, () => ({
      submitSeconds: campaign * 10 * DAY,
      runSeconds: between(typicalSeconds / 2, typicalSeconds * 2),
      requestedSeconds: request,
      cores: 1,
      user: 1,
    }));
  });
  return {
    sites,
    jobs: jobs.flat().map((job, id) => ({ id, ...job })),
    refreshSeconds: between(1, 5) * MINUTE,
    utcOffsetHours: 0,
    backfilling: false,
    submitDelaySeconds: between(10, 90),
    cancelDelaySeconds: between(10, 90),
    outages: [],
    brokers: 1,
  };
}

/** The same campaigns, each stretched so that its jobs take this long on average. */
export function withJobsOf(scenario, meanSeconds) {
  const jobs = [...groupBy(scenario.jobs, (job) => job.submitSeconds).values()].flatMap((campaign) => {
    const stretch = (meanSeconds * campaign.length) / sumOf(campaign, (job) => job.runSeconds);
    return campaign.map((job) => ({
      ...job,
      runSeconds: Math.ceil(stretch * job.runSeconds),
      requestedSeconds: Math.ceil(stretch * job.requestedSeconds),
    }));
  });
  return { ...scenario, jobs };
}

/** A refresh, a submission and a cancellation each take this long. */
export function withDelays(scenario, seconds) {
  return { ...scenario, refreshSeconds: seconds, submitDelaySeconds: seconds, cancelDelaySeconds: seconds };
}

/** Starts and ends take as long as a refresh to show, and a cancellation cuts short a job that has started unseen. */
export function withHiddenStarts(scenario) {
  const sites = scenario.sites.map((site) => ({ ...site, hidesStarts: true }));
  return { ...scenario, sites, showDelaySeconds: scenario.refreshSeconds };
}

/** For each campaign, our share of each full site is drawn afresh, from a quarter of the first to four times as much. */
export function withNewShares(scenario) {
  const change = { every: 10 * DAY, factor: 4 };
  return { ...scenario, sites: withChangingShares(change, scenario.sites, CAMPAIGNS * change.every, seededRandom(1)) };
}

/** The client leaves this long after each campaign is handed in, and is away for 12 hours in 24. */
export function withAbsence(scenario, startSeconds) {
  return { ...scenario, away: { startSeconds, lengthSeconds: 12 * HOUR, everySeconds: DAY } };
}

const paced = (jobSeconds, delaySeconds) => (scenario) => withDelays(withJobsOf(scenario, jobSeconds), delaySeconds);
const slow = paced(10 * MINUTE, 180);

export const CONDITIONS = {
  "Jobs of 10 min, delays of 30 s": paced(10 * MINUTE, 30),
  "Jobs of 10 min, delays of 180 s": slow,
  "Jobs of 3 h, delays of 30 s": paced(3 * HOUR, 30),
  "Jobs of 3 h, delays of 180 s": paced(3 * HOUR, 180),
  "10 min and 180 s, hidden starts": (scenario) => withHiddenStarts(slow(scenario)),
  "New shares for each campaign": withNewShares,
  "Away at once, for 12 h in 24": (scenario) => withAbsence(scenario, 1),
  "Away after 30 min, for 12 h in 24": (scenario) => withAbsence(scenario, 30 * MINUTE),
};
