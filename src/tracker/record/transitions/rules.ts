import { withFields } from "../../../model/collections.ts";
import { type Clock, type EpochSeconds, HOUR } from "../../../model/time.ts";
import type { Claim, Delay, TaskRecord } from "../record.ts";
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

/** The only way into the state `held`. */
export function heldFor(record: TaskRecord, delay: Delay = { kind: "turn" }): TaskRecord {
  return withFields(record, { state: "held", delay });
}

/** The caller is to place it at once. One that is packed must wait for a pack. */
export function toBeSent({ claim }: Rules, record: TaskRecord): TaskRecord {
  return record.packing ? heldFor(record) : { ...record, state: "submitting", delay: undefined, claim: claim() };
}
