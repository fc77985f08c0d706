// Where we stand at a site whose cores we must win from other people, as of one refresh.
import { Share } from "arcbroker:lib/share";

/** Any site is tried with this many jobs, and with one more for so many cores while it runs none of ours. */
const PROBES = 2;
const CORES_PER_EXTRA_PROBE = 400;
/** Each job that it has lately started earns it this many more, so a site that keeps up soon has all that it can take. */
const JOBS_PER_START = 2;
/** Our share is studied again once this part of the jobs that it rests on is new. */
const TOLERATED_NEWS = 0.2;
const MOST_RUNNING_STUDIED = 1000;

export class Contest {
  #startsInLastHour;

  constructor({ target, memory, occupancy, grid, speed }) {
    const { now, horizonSeconds, lengths } = grid;
    const [first] = occupancy.queued;
    const running = [...target.ours.running].slice(-MOST_RUNNING_STUDIED);
    const starts = memory.finishes + target.ours.running.size;
    if (!memory.share || starts - memory.startsStudied > TOLERATED_NEWS * (running.length + 1)) {
      memory.share = new Share([...memory.finished, ...running, ...(first ? [first] : [])], occupancy.slots, grid);
      memory.startsStudied = starts;
    }
    this.memory = memory;
    this.share = memory.share;
    this.othersWaiting = occupancy.othersWaiting;

    const sample = running.at(-1) ?? occupancy.presumedRunning[0];
    let cores = target.ours.runningCores;
    for (const job of occupancy.presumedRunning) cores += job.cores;
    this.running = { cores, seconds: sample ? lengths.lengthOf(sample) / speed : 0 };

    const since = now - 2 * horizonSeconds;
    let lastStartAt = -Infinity;
    this.recentStarts = 0;
    for (const { startedAt } of [...memory.finishedSince(Math.min(since, first?.placedAt ?? now)), ...running]) {
      if (startedAt >= since) this.recentStarts++;
      if (startedAt > lastStartAt) lastStartAt = startedAt;
    }
    /** For how long our queue there has not moved. */
    this.silence = first ? Math.max(0, now - Math.max(lastStartAt, grid.arrivalOf(first))) : 0;
    this.probes = PROBES + (cores > 0 ? 0 : Math.floor(occupancy.slots / CORES_PER_EXTRA_PROBE));
    /** How many of our jobs should wait there, so that none of the cores that we could get is missed. */
    this.appetite = this.probes + JOBS_PER_START * this.recentStarts;
  }

  get startsInLastHour() {
    this.#startsInLastHour ??= this.memory.startsSince(this.memory.updatedAt - 3600);
    return this.#startsInLastHour;
  }

  secondsUntilStart(cores, backlog) {
    return this.share.secondsUntilStart(cores, backlog, this.running, this.silence, this.othersWaiting);
  }
}
