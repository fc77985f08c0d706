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
  /** Absent while it is out of date. */
  length = undefined;
  hopefulLength = undefined;
  /** Where the length comes from, in words. */
  source = undefined;

  constructor(requestedSeconds, kind) {
    this.limit = requestedSeconds || Infinity;
    this.guess = USED_SHARE_OF_REQUEST * Math.min(requestedSeconds || REQUEST_IF_NONE, DAY);
    this.kind = kind;
  }

  add(length) {
    const { kind } = this;
    this.runs.add(length);
    kind.runs.add(length);
    kind.lengthPerGuess += (length / this.guess - kind.lengthPerGuess) / kind.runs.lengths.length;
    this.length = undefined;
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
  }
}

export class JobLengths {
  #kinds = new Map();
  #families = new Map();
  #familyOfJob = new WeakMap();
  #running = [];
  #predicted = [];

  learn(outcome) {
    if (outcome.result !== "finished" || outcome.runSeconds === undefined) return;
    this.#find(outcome).add(Math.max(0, outcome.runSeconds) * (outcome.speed || 1));
  }

  /** Takes the ages of our running jobs. */
  survey(targets, now) {
    const familyOfJob = this.#familyOfJob;
    for (const family of this.#running) family.runningJobs = family.summedAges = 0;
    for (const family of this.#predicted.splice(0)) family.length = undefined;
    this.#running = [];
    for (const { ours, speed = 1 } of targets) {
      for (const job of ours.running) {
        const family = familyOfJob.get(job) ?? this.#adopt(job);
        if (family.runningJobs++ === 0) this.#running.push(family);
        family.summedAges += (now - job.startedAt) * speed;
      }
    }
  }

  familyOf(job) {
    const family = this.#familyOfJob.get(job) ?? this.#adopt(job);
    if (family.length === undefined) {
      family.predict();
      this.#predicted.push(family);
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
    if (!this.#kinds.has(kindKey)) this.#kinds.set(kindKey, { runs: new RecentRuns(), lengthPerGuess: 1 });
    family = new Family(requestedSeconds, this.#kinds.get(kindKey));
    this.#families.set(key, family);
    return family;
  }
}
