// Made-up grids, on which one user runs campaigns of one-core jobs, ten days apart. A seed gives one grid.
import { seededRandom } from "../../src/model/random.ts";
import { DAY, HOUR, MINUTE } from "../../src/model/time.ts";

/** The share of the sites that other people keep full. A broken grid is a mixed one with two black holes. */
export const BUSY_SHARES = { idle: 0, mixed: 0.6, busy: 1, broken: 0.6 };
/** A check on the policies, so choose nothing on these. */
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
