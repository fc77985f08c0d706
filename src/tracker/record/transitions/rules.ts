import { type Clock, type EpochSeconds, HOUR } from "../../../model/time.ts";
import type { Claim } from "../record.ts";
import type { TrackerSettings } from "../settings.ts";

// The files of this folder hold every change of a task's state. They do no I/O, and are given only these rules.

export interface Rules {
  readonly now: Clock;
  readonly settings: TrackerSettings;
  claim(): Claim;
}

/** The longer a site has been silent, the less often it may cost a command a time-out. */
export function nextTry({ now, settings }: Rules, troubleSince = now()): EpochSeconds {
  return now() + Math.max(settings.tracking.retryPause, Math.min(HOUR, (now() - troubleSince) / 4));
}
