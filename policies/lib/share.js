// Forecasts the wait at a site that other people keep full. Such a site serves by fair share, so its queue says little
// about when our job starts. What counts is how many cores it lets us hold, and how fast it hands them over.

/** Until our jobs show otherwise, we may hold anything between these parts of a site. */
const LEAST_SHARE = 0.002;
const GREATEST_SHARE = 0.2;
/** A site that gave us all that we asked for might have given this many times as much. */
const HEADROOM = 4;
/** The forecast is a mean over this many shares, from the least that we think possible to the greatest. */
const GUESSES = 5;
/** We have all that we will get once jobs have waited for this many times the usual gap between new cores. */
const GAPS_OF_PATIENCE = 4;

/** Every change in how many of our jobs waited and how many cores ran, in order. Of one instant, ends come first. */
function changesOf(stays) {
  const changes = [];
  for (const { cores, placedAt, startedAt, endedAt, siteWasFull } of stays) {
    // What a site did while it had room says nothing of our share.
    const waits = siteWasFull === false ? 0 : 1;
    // Our clock may have been ahead of the site's.
    if (waits) changes.push({ at: Math.min(placedAt, startedAt ?? placedAt) - 0.2, waiting: 1, cores: 0 });
    if (startedAt !== undefined) changes.push({ at: startedAt, waiting: -waits, cores });
    if (endedAt !== undefined)
      changes.push({ at: Math.max(endedAt - 0.1, startedAt + 0.1), waiting: 0, cores: -cores });
  }
  return changes.sort((a, b) => a.at - b.at);
}

/** The spells in which some job of ours waited, each with how the cores that we held grew during it. */
function spellsOf(stays, now) {
  const spells = [];
  let spell;
  let waiting = 0;
  let held = 0;
  for (const change of changesOf(stays)) {
    const { at } = change;
    if (waiting === 0 && change.waiting > 0) {
      spell = { from: at, to: now, heldBefore: held, peak: held, peakAt: at, firstAt: undefined, gains: 0 };
      spells.push(spell);
    }
    waiting += change.waiting;
    held += change.cores;
    if (change.waiting >= 0) continue;
    spell.firstAt ??= at;
    if (waiting === 0) spell.to = at;
    if (held <= spell.peak) continue;
    if (at > spell.firstAt) spell.gains += held - spell.peak;
    spell.peak = held;
    spell.peakAt = at;
  }
  return spells;
}

export class Share {
  /** The most cores that we have held at once, and whether jobs then waited in vain for more. */
  peak = 0;
  isLimit = false;
  /** From sending a job until it starts, while we hold less than our share. Absent until one has started. */
  firstWait = undefined;

  /** `stays` are our jobs there: those that have ended, those that run, and the first that waits. */
  constructor(stays, slots, { now, othersRunSeconds }) {
    this.secondsPerCore = othersRunSeconds / slots;
    if (stays.length > 0) this.study(spellsOf(stays, now));
    this.isLimit ||= this.peak >= slots;
    this.least = Math.max(1, this.peak || LEAST_SHARE * slots);
    const greatest = Math.min(slots, Math.max(HEADROOM * this.least, GREATEST_SHARE * slots));
    this.step = this.isLimit ? 1 : (greatest / this.least) ** (1 / GUESSES);
  }

  study(spells) {
    let [firstWaits, waited, gains, climbed] = [0, 0, 0, 0];
    for (const spell of spells) {
      if (spell.firstAt !== undefined && (spell.heldBefore === 0 || spell.peakAt === spell.firstAt)) {
        firstWaits++;
        waited += spell.firstAt - spell.from;
      }
      gains += spell.gains;
      if (spell.gains > 0) climbed += spell.peakAt - spell.firstAt;
    }
    if (firstWaits > 0) this.firstWait = waited / firstWaits;
    const unmeasured = Math.min(this.secondsPerCore, this.firstWait ?? Infinity);
    this.secondsPerCore = gains > 0 ? Math.min(climbed / gains, 2 * this.secondsPerCore) : unmeasured;

    // Shares change, so a later spell overrules an earlier one.
    const patience = GAPS_OF_PATIENCE * this.secondsPerCore + (this.firstWait ?? 0);
    for (const { peak, peakAt, to } of spells) {
      const isLimit = peak > 0 && to - peakAt > patience;
      if (!isLimit && peak <= this.peak) continue;
      this.peak = peak;
      this.isLimit = isLimit;
    }
  }

  /**
   * For a job behind our `backlog`, while `running` has our cores and the mean seconds of the jobs on them. A queue
   * that has not moved for `silence` seconds should be expected to take as long again.
   */
  secondsUntilStart(cores, backlog, running, silence, othersWaiting) {
    const unmeasured = this.secondsPerCore * Math.sqrt(1 + othersWaiting);
    const firstWait = Math.max(this.firstWait ?? unmeasured, silence);
    const secondsPerCore = running.cores > 0 ? this.secondsPerCore : Math.max(this.secondsPerCore, silence);
    const wanted = running.cores + backlog.cores + cores;
    const seconds = (running.cores * running.seconds + backlog.coreSeconds) / (wanted - cores || 1);
    // Running jobs are half done, on average.
    const work = (running.cores * running.seconds) / 2 + backlog.coreSeconds;

    let sum = 0;
    let guess = this.least * Math.sqrt(this.step);
    for (let count = 0; count < GUESSES; count++, guess *= this.step) {
      const share = Math.max(guess, running.cores, cores);
      if (wanted <= share) {
        sum += firstWait + (backlog.cores + cores - 1) * secondsPerCore;
      } else {
        const untilHandedOver = share > running.cores ? firstWait + ((share - running.cores) * secondsPerCore) / 2 : 0;
        sum += untilHandedOver + Math.max(work / share - seconds / 2, ((wanted - share) * seconds) / share);
      }
    }
    return sum / GUESSES;
  }
}
