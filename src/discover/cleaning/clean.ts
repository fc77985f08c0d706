import { formatDuration } from "../../model/format.ts";
import { createTarget, type QueueLimits, type Target } from "../../model/target.ts";
import { DAY, type EpochSeconds, HOUR, MINUTE } from "../../model/time.ts";
import { speedOf } from "./speed.ts";

/** A queue as one schema describes it, before its values have been checked against each other. */
export interface PublishedQueue
  extends Omit<Target, "id" | "source" | "publishedAt" | "fetchedAt" | "notes" | "speed" | "figures"> {
  readonly publishedAt?: EpochSeconds;
  readonly notes: Set<string>;
  /** The site lists its endpoints, and none is A-REX REST; `endpoint` is then only a guess. */
  readonly lacksRest?: boolean;
}

export interface Origin {
  readonly source: string;
  readonly fetchedAt: EpochSeconds;
}

/** Sites republish every few minutes. Their own validity periods, which can be 3 s, are no guide. */
export const STALE_AFTER_SECONDS = HOUR;
const HARMLESS_SKEW_SECONDS = 5;
const LONGEST_REAL_LIMIT_SECONDS = 10 * 365 * DAY;
/** ARC's Condor.pm and FORKmod.pm publish such a limit for batch systems that have none. */
const INVENTED_WAITING_PER_RUNNING = new Map([
  ["condor", 2],
  ["fork", 1],
]);
const TIME_BOUNDS = [
  ["minWallSeconds", "maxWallSeconds"],
  ["minCpuSeconds", "maxCpuSeconds"],
] as const;

export function cleanQueue({ notes, lacksRest, ...queue }: PublishedQueue, origin: Origin): Target {
  if (lacksRest) notes.add(`publishes no REST endpoint; assumed ${queue.endpoint}`);
  const cleaned = {
    freeSlots: boundedBySlots("free slots", queue.freeSlots, queue.totalSlots, notes),
    limits: cleanLimits(queue, notes),
    speed: speedOf(queue.nodeTypes, notes),
    publishedAt: cleanPublicationTime(queue.publishedAt, origin.fetchedAt, notes),
  };
  const target = createTarget({ ...queue, ...origin, ...cleaned, notes: notes.size > 0 ? [...notes] : undefined });
  // As the cache would give it back: without undefined fields, and holding no slice of the whole document.
  return JSON.parse(JSON.stringify(target));
}

function boundedBySlots(name: string, slots: number | undefined, total: number | undefined, notes: Set<string>) {
  if (slots === undefined || total === undefined || slots <= total) return slots;
  notes.add(`lowered ${name} from ${slots} to the total of ${total}`);
  return total;
}

function cleanLimits(
  { limits: published, totalSlots, batchSystem = "" }: Pick<Target, "limits" | "totalSlots" | "batchSystem">,
  notes: Set<string>,
): QueueLimits {
  const limits = {
    ...published,
    maxSlotsPerJob: boundedBySlots("slots per job", published.maxSlotsPerJob, totalSlots, notes),
  };
  const invented = INVENTED_WAITING_PER_RUNNING.get(batchSystem);
  if (invented && limits.maxWaitingJobs === invented * (limits.maxRunningJobs ?? 0)) {
    notes.add(`ignored maxWaitingJobs ${limits.maxWaitingJobs}: ARC makes it up for ${batchSystem}`);
    limits.maxWaitingJobs = undefined;
  }
  for (const name of ["maxWallSeconds", "maxCpuSeconds", "defaultWallSeconds"] as const) {
    if ((limits[name] ?? 0) <= LONGEST_REAL_LIMIT_SECONDS) continue;
    notes.add(`ignored ${name} ${limits[name]}: it stands for unlimited`);
    limits[name] = undefined;
  }
  for (const [lower, upper] of TIME_BOUNDS) {
    if ((limits[lower] ?? 0) <= (limits[upper] ?? LONGEST_REAL_LIMIT_SECONDS)) continue;
    notes.add(`ignored ${lower} ${limits[lower]}: no job could meet it`);
    limits[lower] = undefined;
  }
  return limits;
}

const AHEAD = "ahead of our clock";

/** Whether the site's document was dated in our future, so that one of the two clocks is wrong. */
export function wasPublishedAhead({ notes = [] }: Target): boolean {
  return notes.some((note) => note.includes(AHEAD));
}

function cleanPublicationTime(publishedAt: number | undefined, fetchedAt: number, notes: Set<string>): EpochSeconds {
  if (publishedAt === undefined) return fetchedAt;
  const age = fetchedAt - publishedAt;
  const when = `published at ${new Date(publishedAt * 1000).toISOString()}`;
  if (age < -HARMLESS_SKEW_SECONDS) notes.add(`${when}, ${formatDuration(-age)} ${AHEAD}; taken as new`);
  if (age > STALE_AFTER_SECONDS) notes.add(`${when}; its load may be out of date`);
  return Math.min(publishedAt, fetchedAt);
}

/** A limit of whole days in minutes is an odd number of seconds, and sites have confused the two. */
export function looksLikeMinutes(seconds: number): boolean {
  return seconds % (DAY / MINUTE) === 0 && seconds % HOUR !== 0 && seconds <= 14 * (DAY / MINUTE);
}
