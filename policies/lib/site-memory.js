// What lasts about one queue from one refresh to the next. A broker that starts afresh rebuilds it from our jobs.

/** How fast we forget having sent a job somewhere. */
const TRAFFIC_MEMORY_SECONDS = 4100;

const faded = (seconds) => Math.exp(-Math.max(0, seconds) / TRAFFIC_MEMORY_SECONDS);

export class SiteMemory {
  target = undefined;
  updatedAt = undefined;
  /** About how many jobs we sent here in the last hour. */
  traffic = 0;
  /** Our jobs that have ended since the target published, and so are still in its figures. */
  ended = [];
  /** The latest forecast of when its cores come free, and how many were free then. */
  releases = undefined;
  freeCores = 0;

  learn({ cores, endedAt, runSeconds = 0, waitSeconds = 0 }) {
    const startedAt = endedAt - runSeconds;
    this.ended.push({ cores, placedAt: startedAt - waitSeconds, startedAt, endedAt });
  }

  update(target, now, forgetReleases) {
    if (this.target) {
      this.traffic *= Math.exp((this.updatedAt - now) / TRAFFIC_MEMORY_SECONDS);
    } else {
      const { queued, running } = target.ours;
      for (const { placedAt } of [...queued, ...running, ...this.ended]) this.traffic += faded(now - placedAt);
    }
    if (this.ended.length > 0) this.ended = this.ended.filter(({ endedAt }) => endedAt > target.publishedAt);
    if (forgetReleases) this.releases = undefined;
    this.target = target;
    this.updatedAt = now;
  }
}
