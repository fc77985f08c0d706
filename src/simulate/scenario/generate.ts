import { sumOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Random } from "../../model/random.ts";
import { DAY, HOUR, MINUTE } from "../../model/time.ts";
import { capacityOf, type DraftJob, largestCores, MAX_JOBS, type Outage, type SiteDescription } from "./scenario.ts";

const REQUESTS_SECONDS = [HOUR, 4 * HOUR, DAY, 7 * DAY];
const MEAN_BATCH_JOBS = 12;
const MEAN_LOCAL_RUN_SECONDS = 2 * HOUR;
const BUSIEST_LOCAL_HOUR = 14;
/** Local arrivals rise and fall by this share of their mean over a day. */
const DAILY_SWING = 0.8;

const exponential = (mean: number, random: Random): number => -mean * Math.log(1 - random());
const logUniform = (low: number, high: number, random: Random): number => low * (high / low) ** random();

/** Batches from users who each repeat one kind of job, spaced so that they ask for `load` of the grid's capacity. */
export function generateWorkload(
  { jobs: count, users, load }: { readonly jobs: number; readonly users: number; readonly load: number },
  sites: readonly SiteDescription[],
  random: Random,
): DraftJob[] {
  const widest = Math.max(1, largestCores(sites) / 4);
  const habits = Array.from({ length: users }, () => ({
    cores: random() < 0.6 ? 1 : 2 ** Math.floor(Math.log2(logUniform(1, widest, random))),
    typicalSeconds: logUniform(2 * MINUTE, 12 * HOUR, random),
  }));

  const drafts: (Omit<DraftJob, "submitSeconds"> & { position: number })[] = [];
  let position = 0;
  while (drafts.length < count) {
    const user = Math.floor(random() * users);
    const { cores, typicalSeconds } = habits[user] ?? { cores: 1, typicalSeconds: HOUR };
    const requestedSeconds = REQUESTS_SECONDS.find((seconds) => seconds >= 2 * typicalSeconds) ?? DAY;
    const batch = Math.min(count - drafts.length, Math.ceil(exponential(MEAN_BATCH_JOBS, random)));
    for (let member = 0; member < batch; member++) {
      const runSeconds = Math.ceil(typicalSeconds * logUniform(0.5, 2, random));
      drafts.push({ position, runSeconds, requestedSeconds, cores, user });
    }
    position += exponential(1, random);
  }

  const spanSeconds = sumOf(drafts, (job) => job.runSeconds * job.cores) / (load * capacityOf(sites));
  const secondsPerPosition = spanSeconds / position;
  return drafts.map(({ position, ...job }) => ({ ...job, submitSeconds: Math.floor(position * secondsPerPosition) }));
}

/** One-core jobs of each site's own users, which take `share` of it on average, and most of that by its day. */
export function generateLocalLoad(
  share: number,
  sites: readonly SiteDescription[],
  { spanSeconds, utcOffsetHours }: { readonly spanSeconds: number; readonly utcOffsetHours: number },
  random: Random,
): DraftJob[] {
  if ((share * capacityOf(sites) * spanSeconds) / MEAN_LOCAL_RUN_SECONDS > MAX_JOBS) {
    const message = `localLoad: it would take more than ${MAX_JOBS} jobs`;
    throw new BrokerError("limit-exceeded", message, { suggestion: "simulate a shorter time" });
  }
  return sites.flatMap((site, localSite) => {
    const hoursAhead = (site.utcOffsetHours ?? utcOffsetHours) - utcOffsetHours;
    const peakGapSeconds = MEAN_LOCAL_RUN_SECONDS / (share * (1 + DAILY_SWING) * capacityOf([site]));
    const jobs: DraftJob[] = [];
    // Arrivals are drawn at the peak rate, and thinned to the rate of their hour.
    for (let at = exponential(peakGapSeconds, random); at < spanSeconds; at += exponential(peakGapSeconds, random)) {
      const phase = (2 * Math.PI * (at / HOUR + hoursAhead - BUSIEST_LOCAL_HOUR)) / 24;
      if (random() * (1 + DAILY_SWING) > 1 + DAILY_SWING * Math.cos(phase)) continue;
      const runSeconds = 1 + Math.floor(exponential(MEAN_LOCAL_RUN_SECONDS, random));
      jobs.push({ submitSeconds: Math.floor(at), runSeconds, requestedSeconds: DAY, cores: 1, user: -1, localSite });
    }
    return jobs;
  });
}

/** Each site fails on its own, after working for `every` seconds on average. */
export function generateOutages(
  { every, length }: { readonly every: number; readonly length: number },
  sites: readonly SiteDescription[],
  spanSeconds: number,
  random: Random,
): Outage[] {
  if ((sites.length * spanSeconds) / every > MAX_JOBS) {
    throw new BrokerError("limit-exceeded", `outages: there would be more than ${MAX_JOBS}`);
  }
  return sites.flatMap((_, site) => {
    const outages: Outage[] = [];
    for (let at = exponential(every, random); at < spanSeconds; at += length + exponential(every, random)) {
      outages.push({ site, startSeconds: Math.floor(at), lengthSeconds: length });
    }
    return outages;
  });
}

/** In each later period, our share of a full site is drawn afresh, within `factor` of the one that it states. */
export function withChangingShares(
  { every, factor }: { readonly every: number; readonly factor: number },
  sites: readonly SiteDescription[],
  spanSeconds: number,
  random: Random,
): SiteDescription[] {
  const periods = Math.floor(spanSeconds / every);
  if (sites.length * periods > MAX_JOBS) {
    throw new BrokerError("limit-exceeded", `shareChange: there would be more than ${MAX_JOBS} changes`);
  }
  return sites.map((site) => {
    const { busy, cores } = site;
    if (!busy) return site;
    const draw = (): number => Math.min(cores, Math.max(1, Math.round(busy.ourCores * factor ** (2 * random() - 1))));
    const laterShares = { everySeconds: every, ourCores: Array.from({ length: periods }, draw) };
    return { ...site, busy: { ...busy, laterShares } };
  });
}
