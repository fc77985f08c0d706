import type { Clock, EpochSeconds } from "../model/time.ts";

/** Knows whose engine or page is looking, so that their tasks get a round as often as `--wait` would give them one. */
export interface Attention {
  /** Hears of each request. */
  notice(owner: string, operation: string): void;
  /** Those who are due a round, which they are then taken to have had. */
  dueOwners(): string[];
}

interface Watch {
  since: EpochSeconds;
  askedAt: EpochSeconds;
  servedAt: EpochSeconds;
}

const LOOKING = ["tesGet", "tesList", "campaigns", "progress", "summaries"];
/** New work makes a long wait a short one again. */
const SUBMITTING = ["tesCreate", "submit", "resubmit", "rerun", "startBulk"];
const LAPSE_SECONDS = 30;
const PAUSE_PER_SECOND_WATCHED = 0.02;

export function createAttention(now: Clock): Attention {
  const watches = new Map<string, Watch>();
  return {
    notice(owner, operation) {
      const watch = watches.get(owner) ?? { since: now(), askedAt: 0, servedAt: 0 };
      if (SUBMITTING.includes(operation)) watch.since = now();
      if (LOOKING.includes(operation)) watches.set(owner, Object.assign(watch, { askedAt: now() }));
    },
    dueOwners() {
      for (const [owner, { askedAt }] of watches) if (now() - askedAt > LAPSE_SECONDS) watches.delete(owner);
      const due = [...watches].filter(
        ([, { since, servedAt }]) => now() - servedAt >= PAUSE_PER_SECOND_WATCHED * (now() - since),
      );
      for (const [, watch] of due) watch.servedAt = now();
      return due.map(([owner]) => owner);
    },
  };
}
