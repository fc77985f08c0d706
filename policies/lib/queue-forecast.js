// Predicts how long each queue would keep a job waiting.
/** @import { ParameterDeclaration, PolicyJob } from "arcbroker" */

/** What a site that is far busier than it has published adds to the wait, at most. */
const SURPRISE_SECONDS = 600;
/** Of two queues with room, the emptier is likelier to have it still. */
const CROWDING_SECONDS = 2;
/** A job that does not report its progress has at least this share of its age still to go. */
const UNREPORTED_LEFT_PER_AGE = 0.7;
/** To gather a whole site, a job waits for the last of those running, which takes this many times their mean. */
const LAST_TO_MEAN_END = 8;
/** A job behind one that is as wide waits for some of its gathering, and then finds the cores together. */
const SHARE_OF_GATHERING_AHEAD = 0.25;

/** @type {ParameterDeclaration} */
export const typicalJob = {
  type: "duration",
  default: "4h",
  description: "How long one of other people's jobs is taken to run",
};

export const FIGURES = ["nodesUp", "nodesDown", "loadPerCore"];

/** Requests longer than this are mostly the queue's own limit, and say little about the job. */
const BELIEVED_REQUEST_SECONDS = 4 * 3600;

/**
 * How much of a job's stated length to count on: all of an estimate, and ever less of a long request.
 * @param {PolicyJob} job
 */
export function credence({ estimate, requestedSeconds }) {
  if (estimate || !(requestedSeconds > BELIEVED_REQUEST_SECONDS)) return 1;
  return (BELIEVED_REQUEST_SECONDS / requestedSeconds) ** 0.75;
}

function secondsLeft(job, target, { now, runSeconds }) {
  const seconds = runSeconds(job, target) * credence(job);
  if (job.fractionDone !== undefined) return seconds * (1 - job.fractionDone);
  const age = now - job.startedAt;
  return Math.max(seconds - age, 0.1 * seconds, UNREPORTED_LEFT_PER_AGE * age);
}

export class QueueForecast {
  constructor(target, context) {
    const { published, ours, figures, preparingJobs = 0 } = target;
    const totalSlots = target.totalSlots ?? (published.freeSlots ?? 0) + (published.runningJobs ?? 0);
    const free = published.freeSlots ?? totalSlots - (published.runningJobs ?? totalSlots);
    const { nodesUp, nodesDown, loadPerCore } = figures;
    const shareUp = nodesUp && nodesDown?.value ? nodesUp.value / (nodesUp.value + nodesDown.value) : 1;

    this.target = target;
    this.context = context;
    this.slots = Math.max(1, totalSlots * shareUp);
    this.down = totalSlots * (1 - shareUp);
    this.busy = totalSlots - free;
    this.queued = (published.waitingJobs ?? 0) + Math.max(0, preparingJobs - free);
    this.surprise = Math.min(1, Math.max(0, (loadPerCore?.value ?? 0) - this.busy / this.slots)) ** 2;
    /** The cores that a job could have at once. */
    this.room = this.queued > 0 ? 0 : free - this.down - preparingJobs;
    if (ours.unpublished.size > 0) for (const job of ours.unpublished) this.room -= job.cores;
    this.waitWithRoom = SURPRISE_SECONDS * this.surprise + CROWDING_SECONDS * (1 - this.room / this.slots);

    // The backlog takes a walk through our running jobs, so it is worked out only for a job that has to queue.
    this.backlog = undefined;
    this.turnover = 0;
    this.secondsPerExtraCore = 0;
    /** The most cores that one of our waiting jobs needs. */
    this.widest = 0;
    this.bookedSeconds = 0;

    this.earlierJobs = ours.queued.size;
  }

  waitFor(cores) {
    if (cores <= this.room) return this.waitWithRoom;
    if (this.backlog === undefined) this.measureBacklog();
    const extraCores = cores > this.widest ? cores - 1 : SHARE_OF_GATHERING_AHEAD * (this.widest - 1);
    return this.backlog + this.bookedSeconds + this.turnover * Math.sqrt(cores) + this.secondsPerExtraCore * extraCores;
  }

  /** Counts a job that is sent now, and runs for this long. */
  book(cores, seconds) {
    this.room -= cores;
    if (this.room < 0 && cores > this.widest) this.widest = cores;
    this.waitWithRoom += (CROWDING_SECONDS * cores) / this.slots;
    this.bookedSeconds += (cores * seconds) / this.slots;
  }

  measureBacklog() {
    const { target, context, slots } = this;
    const { running, runningCores, queued, unpublished } = target.ours;
    const { typicalJob } = context.parameters;
    let ownWork = 0;
    for (const job of [...queued].slice(0, this.earlierJobs)) {
      ownWork += job.cores * context.runSeconds(job, target) * credence(job);
    }
    for (const { cores } of queued) if (cores > this.widest) this.widest = cores;
    let runningWork = 0;
    for (const job of running) runningWork += job.cores * secondsLeft(job, target, context);
    ownWork += runningWork;

    // With no agent running, our records go stale: the site cannot hold more of our jobs than it holds in all.
    const unseen = unpublished.size - (queued.size - this.earlierJobs);
    const ownJobs = running.size + this.earlierJobs;
    const stillThere = Math.min(1, (this.busy + this.queued + (target.preparingJobs ?? 0) + unseen) / (ownJobs || 1));

    const othersQueued = Math.max(0, this.queued - Math.max(0, this.earlierJobs - unseen));
    const othersBusy = Math.max(0, this.busy - runningCores) + this.down;
    this.backlog = (ownWork * stillThere + othersQueued * typicalJob) / slots;
    this.backlog += SURPRISE_SECONDS * this.surprise + CROWDING_SECONDS;
    // Others' jobs are half done on average, and the more of them there are, the sooner a few will end.
    this.turnover = ((othersBusy / slots) * (typicalJob / 2)) / Math.sqrt(slots);
    this.secondsPerExtraCore = (LAST_TO_MEAN_END * stillThere * runningWork) / (runningCores || 1) / slots;
  }
}
