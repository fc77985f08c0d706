// @ts-check
// How long a job's inputs take to reach a site. All its queues share its links, and transfers go one after another.
/** @import { Figure, PolicyJob, PolicyTarget } from "arcbroker" */

/** Until a probe or one of our own transfers has measured it. */
const MBPS_IF_UNKNOWN = 100;

/** @param {number} bytes @param {Figure | undefined} mbps */
const secondsToCarry = (bytes, mbps) => (8 * bytes) / (Math.max(mbps?.value ?? MBPS_IF_UNKNOWN, 0.001) * 1e6);

/** @param {PolicyJob} job */
export const hasInputs = (job) => Boolean(job.localInputBytes || job.remoteInputBytes);

export class Links {
  /** @type {Map<string, number>} By site: when the transfers that we have planned should be over. */
  #freeAt = new Map();

  /**
   * When the inputs would be there: what we upload, and what the site must fetch because it has not cached it.
   * @param {PolicyJob} job @param {PolicyTarget} target @param {number} sentAt
   */
  arrivalAt({ localInputBytes = 0, remoteInputBytes = 0, cachedBytes }, { site, figures }, sentAt) {
    const uncachedBytes = Math.max(0, remoteInputBytes - (cachedBytes?.[site] ?? 0));
    const seconds =
      secondsToCarry(localInputBytes, figures.bandwidthMbps) + secondsToCarry(uncachedBytes, figures.fetchMbps);
    return seconds > 0 ? Math.max(sentAt, this.#freeAt.get(site) ?? sentAt) + seconds : sentAt;
  }

  /** @param {PolicyJob} job @param {PolicyTarget} target @param {number} sentAt */
  book(job, target, sentAt) {
    const at = this.arrivalAt(job, target, sentAt);
    if (at > sentAt) this.#freeAt.set(target.site, at);
    return at;
  }
}
