// What lasts about one queue from one refresh to the next. A broker that starts afresh rebuilds it from our jobs.

/** How fast we forget having sent a job somewhere. */
const TRAFFIC_MEMORY_SECONDS = 4100;
const REMEMBERED_STAYS = 1000;

const faded = (seconds) => Math.exp(-Math.max(0, seconds) / TRAFFIC_MEMORY_SECONDS);

export class SiteMemory {
  target = undefined;
  updatedAt = undefined;
  /** About how many jobs we sent here in the last hour. */
  traffic = 0;
  /** Our jobs that have ended since the target published, and so are still in its figures. */
  ended = [];
  /** Our latest jobs that finished here, oldest first. A failure proves nothing: a broken site starts any job. */
  finished = [];
  /** The latest forecast of when its cores come free, and how many were free then. */
  releases = undefined;
  freeCores = 0;
  /** The latest study of our share, and how many of our jobs had started by then. */
  share = undefined;
  startsStudied = 0;
  finishes = 0;

  learn({ cores, result, siteWasFull, endedAt, runSeconds = 0, waitSeconds = 0, startedAt = endedAt - runSeconds }) {
    const stay = { cores, placedAt: startedAt - waitSeconds, startedAt, endedAt, siteWasFull };
    this.ended.push(stay);
    if (result !== "finished") return;
    this.finishes++;
    if (this.finished.push(stay) > 2 * REMEMBERED_STAYS) this.finished.splice(0, REMEMBERED_STAYS);
  }

  update(target, now, forgetForecasts) {
    if (this.target) {
      this.traffic *= Math.exp((this.updatedAt - now) / TRAFFIC_MEMORY_SECONDS);
    } else {
      const { queued, running } = target.ours;
      for (const { placedAt } of [...queued, ...running, ...this.ended]) this.traffic += faded(now - placedAt);
    }
    if (this.ended.length > 0) this.ended = this.ended.filter(({ endedAt }) => endedAt > target.publishedAt);
    if (forgetForecasts) this.releases = this.share = undefined;
    this.target = target;
    this.updatedAt = now;
  }

  finishedSince(instant) {
    const { finished } = this;
    let first = finished.length;
    while (first > 0 && finished[first - 1].endedAt >= instant) first--;
    return finished.slice(first);
  }

  /** How many of our jobs have started here since then. */
  startsSince(instant) {
    let starts = 0;
    for (const jobs of [this.finishedSince(instant), this.target.ours.running]) {
      for (const { startedAt } of jobs) if (startedAt >= instant) starts++;
    }
    return starts;
  }
}
