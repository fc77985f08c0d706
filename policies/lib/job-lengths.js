// @ts-check
// Predicts how long a job runs from the jobs like it. Lengths are in seconds on a core of speed 1.
/** @import { Outcome, PolicyJob, PolicyTarget } from "arcbroker" */

const DAY = 86400;
const REMEMBERED_RUNS = 7;
/** People ask for far more time than they use. */
const USED_SHARE_OF_REQUEST = 0.3;
const REQUEST_IF_NONE = 14400;
/** Short jobs end first, so history flatters a family. The age of those that still run corrects it. */
const LENGTH_PER_AGE = 1.6;
/** Nobody cares whether a job takes one second or ten. */
const SHORTEST_NOTICED = 60;
const MAX_FAMILIES = 50000;

/** Submissions are remembered by the hour, for this many hours. */
const REMEMBERED_HOURS = 72;
/** A job would be in the way of those that are at most this part of its size. */
const SMALL_SHARE = 0.5;

class RecentRuns {
  /** @type {number[]} */
  lengths = [];
  /** @type {number | undefined} */
  mean;
  /** @type {number | undefined} Low if even a few of them were short. */
  harmonicMean;

  /** @param {number} length */
  add(length) {
    const { lengths } = this;
    if (lengths.push(length) > REMEMBERED_RUNS) lengths.shift();
    let sum = 0;
    let sumOfInverses = 0;
    for (const each of lengths) {
      sum += each;
      sumOfInverses += 1 / Math.max(each, SHORTEST_NOTICED);
    }
    this.mean = sum / lengths.length;
    this.harmonicMean = lengths.length / sumOfInverses;
  }
}

/** @typedef {{ runs: RecentRuns, lengthPerGuess: number }} Kind All of one owner's jobs of one program. */

/** Jobs of one owner and kind that ask for the same cores and time. */
class Family {
  runs = new RecentRuns();
  runningJobs = 0;
  summedAges = 0;
  isStale = true;
  length = 0;
  hopefulLength = 0;
  /** Where the length comes from, in words. */
  source = "";

  /** @param {PolicyJob | Outcome} example @param {Kind} kind */
  constructor({ cores, requestedSeconds }, kind) {
    this.cores = cores;
    this.limit = requestedSeconds || Infinity;
    this.guess = USED_SHARE_OF_REQUEST * Math.min(requestedSeconds || REQUEST_IF_NONE, DAY);
    this.kind = kind;
  }

  /** @param {number} length */
  add(length) {
    const { kind } = this;
    this.runs.add(length);
    kind.runs.add(length);
    kind.lengthPerGuess += (length / this.guess - kind.lengthPerGuess) / kind.runs.lengths.length;
    this.isStale = true;
  }

  predict() {
    const { runs, kind, guess, runningJobs } = this;
    // Its owner's other jobs say something about a new family, but not everything.
    const usual = runs.mean ?? guess * Math.sqrt(kind.lengthPerGuess);
    const fromAges = runningJobs > 0 ? (LENGTH_PER_AGE * this.summedAges) / runningJobs : 0;
    this.length = Math.min(Math.max(usual, fromAges, 1), this.limit);
    if (fromAges > usual) this.source = "the age of like jobs that still run";
    else if (runs.mean !== undefined) this.source = `the mean of ${runs.lengths.length} like jobs`;
    else if (kind.runs.mean !== undefined) this.source = "its request, and how other jobs of its kind went";
    else this.source = this.limit < Infinity ? "a guess from its request" : "a guess: it asks for no time";
    // A job that may well be short is worth trying early.
    this.hopefulLength = Math.sqrt(this.length * (runs.harmonicMean ?? kind.runs.harmonicMean ?? this.length));
    this.isStale = false;
  }
}

export class JobLengths {
  /** @type {Map<string, Kind>} */
  #kinds = new Map();
  /** @type {Map<string, Family>} */
  #families = new Map();
  /** @type {WeakMap<PolicyJob, Family>} */
  #familyOfJob = new WeakMap();
  /** @type {Set<Family>} Those whose prediction or ages the next survey must clear. */
  #inUse = new Set();
  /** @type {Map<number, Set<Family>>} By the hour in which they were handed in. */
  #submissions = new Map();
  /** @type {number[]} In cores times length, from the least. */
  #smallestOfEachHour = [];

  /** @param {Outcome} outcome */
  learn(outcome) {
    if (outcome.result !== "finished" || outcome.runSeconds === undefined) return;
    this.#find(outcome).add(Math.max(0, outcome.runSeconds) * (outcome.speed || 1));
  }

  /** Takes the ages of our running jobs. @param {readonly PolicyTarget[]} targets @param {number} now */
  survey(targets, now) {
    for (const family of this.#inUse) {
      family.runningJobs = family.summedAges = 0;
      family.isStale = true;
    }
    this.#inUse.clear();
    for (const { ours, speed = 1 } of targets) {
      for (const job of ours.running) {
        const family = this.#familyOfJob.get(job) ?? this.#adopt(job);
        if (family.runningJobs++ === 0) this.#inUse.add(family);
        family.summedAges += (now - (job.startedAt ?? now)) * speed;
      }
    }
    this.#measureSubmissions(now);
  }

  /** @param {PolicyJob} job */
  familyOf(job) {
    const family = this.#familyOfJob.get(job) ?? this.#adopt(job);
    return family.isStale ? this.#predicted(family) : family;
  }

  /** An estimate from the task registry beats our own. @param {PolicyJob} job */
  lengthOf(job) {
    return job.estimate?.seconds ?? this.familyOf(job).length;
  }

  /**
   * Whether much smaller jobs have lately come in so many separate hours, so that more must be expected.
   * @param {PolicyJob} job @param {number} hours
   */
  dwarfsJobsOf(job, hours) {
    return SMALL_SHARE * job.cores * this.familyOf(job).length >= (this.#smallestOfEachHour[hours - 1] ?? Infinity);
  }

  /** @param {number} now */
  #measureSubmissions(now) {
    const sizes = [];
    for (const [hour, families] of this.#submissions) {
      if (hour < now / 3600 - REMEMBERED_HOURS) this.#submissions.delete(hour);
      else
        sizes.push(
          [...families].reduce((least, it) => Math.min(least, it.cores * this.#predicted(it).length), Infinity),
        );
    }
    this.#smallestOfEachHour = sizes.sort((a, b) => a - b);
  }

  /** @param {Family} family */
  #predicted(family) {
    if (!family.isStale) return family;
    family.predict();
    this.#inUse.add(family);
    return family;
  }

  /** @param {PolicyJob} job */
  #adopt(job) {
    const family = this.#find(job);
    this.#familyOfJob.set(job, family);
    return family;
  }

  /** @param {PolicyJob | Outcome} job */
  #find(job) {
    const kindKey = `${job.owner}\n${job.kind}`;
    const key = `${job.cores} ${job.requestedSeconds} ${kindKey}`;
    let family = this.#families.get(key);
    if (!family) {
      if (this.#families.size >= MAX_FAMILIES) for (const map of [this.#families, this.#kinds]) map.clear();
      const kind = this.#kinds.get(kindKey) ?? { runs: new RecentRuns(), lengthPerGuess: 1 };
      family = new Family(job, kind);
      this.#kinds.set(kindKey, kind);
      this.#families.set(key, family);
    }
    const hour = Math.floor((job.createdAt ?? 0) / 3600);
    this.#submissions.set(hour, (this.#submissions.get(hour) ?? new Set()).add(family));
    return family;
  }
}
