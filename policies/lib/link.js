// How long a job's inputs take to reach a site. All its queues share its links, and transfers go one after another.

/** Until a probe or one of our own transfers has measured it. */
const MBPS_IF_UNKNOWN = 100;

const secondsFor = (bytes, figure) => (8 * bytes) / (Math.max(figure?.value ?? MBPS_IF_UNKNOWN, 0.001) * 1e6);

export const hasInputs = (job) => job.localInputBytes > 0 || job.remoteInputBytes > 0;

export class Link {
  /** When the transfers that we have planned should be over. */
  freeAt = -Infinity;

  constructor(target) {
    this.target = target;
  }

  /** For the job alone: what we upload, and what the site must fetch because it has not cached it. */
  secondsFor({ localInputBytes = 0, remoteInputBytes = 0, cachedBytes }) {
    const { site, figures } = this.target;
    const uncachedBytes = Math.max(0, remoteInputBytes - (cachedBytes?.[site] ?? 0));
    return secondsFor(localInputBytes, figures.bandwidthMbps) + secondsFor(uncachedBytes, figures.fetchMbps);
  }

  /** Behind the transfers that are planned already. */
  secondsUntilArrival(job, now) {
    const seconds = this.secondsFor(job);
    return seconds && seconds + Math.max(0, this.freeAt - now);
  }

  /** Gives the time by which its inputs should be there. */
  book(job) {
    this.freeAt = Math.max(this.freeAt, job.placedAt) + this.secondsFor(job);
    return this.freeAt;
  }
}
