// @ts-check
// Forecasts the wait at a site that other people keep full. Such a site serves by fair share, so its queue says little
// about when our job starts. What counts is how many cores it lets us hold, and how fast it hands them over.
/** @import { Backlog } from "arcbroker:lib/first-come" */
/** @import { Stay } from "arcbroker:lib/site-history" */

/** Until our jobs show otherwise, we may hold anything between these parts of a site. */
const LEAST_SHARE = 0.005;
const GREATEST_SHARE = 0.2;
/** A site that gave us all that we asked for might have given this many times as much. */
const HEADROOM = 4;
/** The forecast is a mean over this many shares, from the least that we think possible to the greatest. */
const GUESSES = 5;
/** We have all that we will get once jobs have waited for this many times the usual gap between new cores. */
const GAPS_OF_PATIENCE = 4;

/**
 * A time in which some job of ours always waited, with how the cores that we held grew during it.
 * @typedef {object} Spell
 * @property {number} from
 * @property {number} to
 * @property {number} heldBefore
 * @property {number} peak
 * @property {number} peakAt
 * @property {number} [firstAt] The first start.
 * @property {number} gains The cores that came after the first.
 */

/**
 * Every change in how many of our jobs waited and how many cores ran, in order. Of one instant, ends come first.
 * @param {readonly Stay[]} stays
 */
function changesOf(stays) {
  const changes = [];
  for (const { cores, placedAt = 0, startedAt, endedAt, siteWasFull } of stays) {
    // What a site did while it had room says nothing of our share.
    const waits = siteWasFull === false ? 0 : 1;
    // Our clock may have been ahead of the site's.
    if (waits) changes.push({ at: Math.min(placedAt, startedAt ?? placedAt) - 0.2, waiting: 1, cores: 0 });
    if (startedAt === undefined) continue;
    changes.push({ at: startedAt, waiting: -waits, cores });
    if (endedAt) changes.push({ at: Math.max(endedAt - 0.1, startedAt + 0.1), waiting: 0, cores: -cores });
  }
  return changes.sort((a, b) => a.at - b.at);
}

/** @param {readonly Stay[]} stays @param {number} now */
function spellsOf(stays, now) {
  /** @type {Spell[]} */
  const spells = [];
  let waiting = 0;
  let held = 0;
  for (const change of changesOf(stays)) {
    const { at } = change;
    if (waiting === 0 && change.waiting > 0) {
      spells.push({ from: at, to: now, heldBefore: held, peak: held, peakAt: at, gains: 0 });
    }
    waiting += change.waiting;
    held += change.cores;
    const spell = spells.at(-1);
    if (!spell || change.waiting >= 0) continue;
    spell.firstAt ??= at;
    if (waiting === 0) spell.to = at;
    if (held <= spell.peak) continue;
    if (at > spell.firstAt) spell.gains += held - spell.peak;
    spell.peak = held;
    spell.peakAt = at;
  }
  return spells;
}

/**
 * Where we stand at a full site now.
 * @typedef {object} Standing
 * @property {number} cores What our jobs hold.
 * @property {number} runSeconds How long each of those takes.
 * @property {number} silence For how long our queue there has not moved.
 * @property {number} recentStarts
 * @property {number} othersWaiting
 */

export class Share {
  /** The most cores that we have held at once, and whether jobs then waited in vain for more. */
  peak = 0;
  isLimit = false;
  /** @type {number | undefined} From sending a job until it starts, while we hold less than our share. */
  firstWait;

  /**
   * @param {readonly Stay[]} stays Our jobs there: those that have ended, those that run, and the first that waits.
   * @param {number} slots
   * @param {{ now: number, othersRunSeconds: number, historyFrom: number }} grid
   */
  constructor(stays, slots, { now, othersRunSeconds, historyFrom }) {
    this.secondsPerCore = othersRunSeconds / slots;
    const spells = spellsOf(stays, now);
    // Of a spell that began before our history does, we see only the end.
    this.#measurePace(spells.filter(({ from }) => from >= historyFrom));
    this.#measurePeak(spells);
    this.isLimit ||= this.peak >= slots;
    const least = this.isLimit ? this.peak : Math.max(this.peak, LEAST_SHARE * slots);
    const greatest = this.isLimit ? least : Math.min(slots, Math.max(HEADROOM * least, GREATEST_SHARE * slots));
    const count = this.isLimit ? 1 : GUESSES;
    this.guesses = Array.from({ length: count }, (_, index) => least * (greatest / least) ** ((index + 0.5) / count));
  }

  /** For a job behind our backlog. @param {number} cores @param {Backlog} backlog @param {Standing} standing */
  secondsUntilStart(cores, backlog, { cores: held, runSeconds, silence, othersWaiting }) {
    // A queue that has not moved for some time should be expected to take as long again.
    const firstWait = Math.max(this.firstWait ?? this.secondsPerCore * Math.sqrt(1 + othersWaiting), silence);
    const secondsPerCore = held > 0 ? this.secondsPerCore : Math.max(this.secondsPerCore, silence);
    const wanted = held + backlog.cores + cores;
    const seconds = (held * runSeconds + backlog.coreSeconds) / (wanted - cores || 1);
    // Running jobs are half done, on average.
    const work = (held * runSeconds) / 2 + backlog.coreSeconds;

    let sum = 0;
    for (const guess of this.guesses) {
      const share = Math.max(guess, held, cores);
      if (wanted <= share) {
        sum += firstWait + (backlog.cores + cores - 1) * secondsPerCore;
      } else {
        const untilHandedOver = share > held ? firstWait + ((share - held) * secondsPerCore) / 2 : 0;
        sum += untilHandedOver + Math.max(work / share - seconds / 2, ((wanted - share) * seconds) / share);
      }
    }
    return sum / this.guesses.length;
  }

  /** @param {readonly Spell[]} spells */
  #measurePace(spells) {
    let [firstWaits, waited, gains, climbed] = [0, 0, 0, 0];
    for (const { from, firstAt, peakAt, heldBefore, gains: gained } of spells) {
      if (firstAt === undefined) continue;
      if (heldBefore === 0 || peakAt === firstAt) {
        firstWaits++;
        waited += firstAt - from;
      }
      gains += gained;
      if (gained > 0) climbed += peakAt - firstAt;
    }
    if (firstWaits > 0) this.firstWait = waited / firstWaits;
    const unmeasured = Math.min(this.secondsPerCore, this.firstWait ?? Infinity);
    this.secondsPerCore = gains > 0 ? Math.min(climbed / gains, 2 * this.secondsPerCore) : unmeasured;
  }

  /** Shares change, so a later spell overrules an earlier one. @param {readonly Spell[]} spells */
  #measurePeak(spells) {
    const patience = GAPS_OF_PATIENCE * this.secondsPerCore + (this.firstWait ?? 0);
    for (const { peak, peakAt, to } of spells) {
      const isLimit = peak > 0 && to - peakAt > patience;
      if (!isLimit && peak <= this.peak) continue;
      this.peak = peak;
      this.isLimit = isLimit;
    }
  }
}
