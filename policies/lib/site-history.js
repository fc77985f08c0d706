// @ts-check
// What our ended jobs show of one site. Every command is told of them afresh, so this is remembered between commands.
/** @import { Outcome, PolicyTarget } from "arcbroker" */

/**
 * One stay of a job of ours at a site.
 * @typedef {object} Stay
 * @property {number} cores
 * @property {number} [placedAt]
 * @property {number} [startedAt]
 * @property {number} [endedAt]
 * @property {boolean} [siteWasFull]
 */

/**
 * With ARC's default periods. `start` is from sending a job until it runs on a free core. `news` is until we hear
 * that one has ended, which is also what a kill takes: A-REX learns of both from one scan of the batch system.
 */
const USUAL_DELAYS = { start: 15, news: 85 };
/** HTCondor matches jobs to cores once a minute, and A-REX scans it half as often as Slurm. */
const HTCONDOR_DELAYS = { start: 80, news: 120 };
const DELAYS_REMEMBERED = 15;
/** A longer one was spent behind other jobs, or while nobody watched. */
const LONGEST_DELAY = 900;
const REMEMBERED_STAYS = 1000;

/** @param {number[]} delays @param {number | undefined} seconds */
function remember(delays, seconds) {
  if (seconds === undefined || seconds < 0 || seconds > LONGEST_DELAY) return;
  if (delays.push(seconds) > DELAYS_REMEMBERED) delays.shift();
}

/** @param {number[]} values @param {number} fraction */
const quantile = (values, fraction) => Float64Array.from(values).sort()[Math.floor(fraction * values.length)];

export class SiteHistory {
  /** @type {(Stay & { endedAt: number })[]} Our jobs that have ended since the site published, and so are still in its figures. */
  ended = [];
  /** @type {(Stay & { endedAt: number })[]} Oldest first. A failure proves nothing: a broken site starts any job. */
  finished = [];
  finishes = 0;
  /** @type {number[]} */
  #startDelays = [];
  /** @type {number[]} */
  #newsDelays = [];
  /** @type {typeof USUAL_DELAYS | undefined} */
  #delays;
  /** @type {Stay | undefined} The first to start of the latest jobs that were sent together. */
  #leader;

  /** @param {PolicyTarget} target */
  constructor({ batchSystem }) {
    /** Its nodes may share no disk with the front end, so that a job can run before anything shows it. */
    this.mayHideStarts = batchSystem === "condor";
    this.usualDelays = this.mayHideStarts ? HTCONDOR_DELAYS : USUAL_DELAYS;
  }

  /** @param {Outcome} outcome */
  learn(outcome) {
    const { cores, siteWasFull, endedAt, seenAt, waitSeconds, runSeconds = 0 } = outcome;
    // A packed task had no place of its own in the queue. Its pack tells of that.
    if (outcome.startedAt === undefined && waitSeconds === undefined) return;
    const { startedAt = endedAt - runSeconds } = outcome;
    const stay = { cores, placedAt: startedAt - (waitSeconds ?? 0), startedAt, endedAt, siteWasFull };
    this.ended.push(stay);
    if (outcome.result !== "finished") return;
    this.finishes++;
    if (this.finished.push(stay) > 2 * REMEMBERED_STAYS) this.finished.splice(0, REMEMBERED_STAYS);

    // Jobs that were sent before the leader started may have queued behind it.
    if (siteWasFull === false && stay.placedAt > (this.#leader?.startedAt ?? -Infinity)) {
      this.#leader = stay;
      remember(this.#startDelays, waitSeconds);
    }
    remember(this.#newsDelays, seenAt && seenAt - endedAt);
    this.#delays = undefined;
  }

  get delays() {
    this.#delays ??= {
      start: quantile([this.usualDelays.start, ...this.#startDelays], 0.5) ?? 0,
      news: quantile([this.usualDelays.news, ...this.#newsDelays], 0.75) ?? 0,
    };
    return this.#delays;
  }

  /** @param {number} instant */
  finishedSince(instant) {
    const { finished } = this;
    return finished.slice(finished.findLastIndex(({ endedAt }) => endedAt < instant) + 1);
  }
}
