// Predicts how long a job runs from the jobs like it. Lengths are in seconds on a core of speed 1.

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

class RecentRuns {
  lengths = [];
  mean = undefined;
  /** Low if even a few of them were short. */
  harmonicMean = undefined;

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

/** Jobs of one owner and kind that ask for the same cores and time. */
class Family {
  runs = new RecentRuns();
  runningJobs = 0;
  summedAges = 0;

  constructor(requestedSeconds, runsOfKind) {
    this.limit = requestedSeconds ?? Infinity;
    this.guess = USED_SHARE_OF_REQUEST * Math.min(requestedSeconds ?? REQUEST_IF_NONE, DAY);
    this.runsOfKind = runsOfKind;
  }

  predict() {
    const { runs, runsOfKind, guess, runningJobs } = this;
    const usual = runs.mean ?? Math.sqrt(guess * (runsOfKind.mean ?? guess));
    const fromAges = runningJobs > 0 ? (LENGTH_PER_AGE * this.summedAges) / runningJobs : 0;
    this.length = Math.min(Math.max(usual, fromAges, 1), this.limit);
    // A job that may well be short is worth trying early.
    this.hopefulLength = Math.sqrt(this.length * (runs.harmonicMean ?? runsOfKind.harmonicMean ?? this.length));
  }
}

export class JobLengths {
  #kinds = new Map();
  #families = new Map();
  #familyOfJob = new WeakMap();
  /** The families whose predictions are up to date with the latest survey. */
  #current = new Set();

  learn(outcome) {
    if (outcome.result !== "finished" || outcome.runSeconds === undefined) return;
    const family = this.#find(outcome);
    const length = outcome.runSeconds * (outcome.speed || 1);
    family.runs.add(length);
    family.runsOfKind.add(length);
  }

  /** Takes the ages of our running jobs, which must be done before anything is predicted. */
  survey(targets, now) {
    for (const family of this.#current) family.runningJobs = family.summedAges = 0;
    const surveyed = new Set();
    for (const { ours, speed = 1 } of targets) {
      for (const job of ours.running) {
        const family = this.#familyOfJob.get(job) ?? this.#adopt(job);
        if (family.runningJobs++ === 0) surveyed.add(family);
        family.summedAges += (now - job.startedAt) * speed;
      }
    }
    for (const family of surveyed) family.predict();
    this.#current = surveyed;
  }

  familyOf(job) {
    const family = this.#familyOfJob.get(job) ?? this.#adopt(job);
    if (!this.#current.has(family)) {
      this.#current.add(family);
      family.predict();
    }
    return family;
  }

  /** An estimate from the task registry beats our own. */
  lengthOf(job) {
    return job.estimate?.seconds ?? this.familyOf(job).length;
  }

  #adopt(job) {
    const family = this.#find(job);
    this.#familyOfJob.set(job, family);
    return family;
  }

  #find({ owner, kind, cores, requestedSeconds }) {
    const kindKey = `${owner}\n${kind}`;
    const key = `${cores} ${requestedSeconds} ${kindKey}`;
    let family = this.#families.get(key);
    if (family) return family;
    if (this.#families.size >= MAX_FAMILIES) {
      this.#families.clear();
      this.#kinds.clear();
    }
    if (!this.#kinds.has(kindKey)) this.#kinds.set(kindKey, new RecentRuns());
    family = new Family(requestedSeconds, this.#kinds.get(kindKey));
    this.#families.set(key, family);
    return family;
  }
}
