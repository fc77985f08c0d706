import { groupBy, sumOf } from "../../model/collections.ts";
import type { Target } from "../../model/target.ts";
import { type EpochSeconds, HOUR, MINUTE } from "../../model/time.ts";
import { type AttemptRecord, liveAttempt, type TaskRecord } from "../record/record.ts";

export interface Placement {
  readonly record: TaskRecord;
  readonly attempt: AttemptRecord;
  readonly target: Target;
}

/** Allows for the time that a site takes to start a job and to notice its end. */
const OVERHEAD_SECONDS = 5 * MINUTE;
/** A job this recent may be missing from a site's figures, whatever their timestamp. */
const PUBLICATION_SECONDS = 30;

/**
 * The jobs that can still be taken to load these targets. Nobody tells us when an unwatched job ends, so it stops
 * counting once it has had the time to run, or once its queue publishes too few jobs for it to be among them.
 */
export function placementsAt(
  targets: readonly Target[],
  records: Iterable<TaskRecord>,
  isWatched: (record: TaskRecord) => boolean,
  now: EpochSeconds,
): Placement[] {
  const targetsById = new Map(targets.map((target) => [target.id, target]));
  const placements = [...records].flatMap((record) => {
    const attempt = liveAttempt(record);
    // A job that is being moved is about to join its destination's queue.
    const destination = record.stop?.purpose === "move" ? targetsById.get(record.course.destination ?? "") : undefined;
    if (attempt && destination) {
      return { record, attempt: { ...attempt, submittedAt: now, startedAt: undefined }, target: destination };
    }
    const target = targetsById.get(attempt?.targetId ?? "");
    const isLoad = record.state !== "doubtful" && !record.job.dryRun && !record.stop;
    return attempt && target && isLoad ? { record, attempt, target } : [];
  });
  const unwatched = placements.filter(({ record }) => !isWatched(record));
  const current = groupBy(
    unwatched.filter((placement) => now < presumedEnd(placement)),
    ({ target }) => target,
  );
  return [
    ...placements.filter(({ record }) => isWatched(record)),
    ...[...current].flatMap(([target, group]) => withinPublishedCount(target, group)),
  ];
}

function presumedEnd({ record, attempt }: Placement): EpochSeconds {
  return (attempt.startedAt ?? record.updatedAt) + 2 * (attempt.expectedSeconds ?? HOUR) + OVERHEAD_SECONDS;
}

function withinPublishedCount(target: Target, placements: readonly Placement[]): readonly Placement[] {
  const { runningJobs, waitingJobs, preparingJobs, publishedAt } = target;
  if (runningJobs === undefined || waitingJobs === undefined) return placements;
  const isCounted = ({ attempt }: Placement): boolean => attempt.submittedAt + PUBLICATION_SECONDS < publishedAt;
  const published = sumOf([runningJobs, waitingJobs, preparingJobs], (count) => count ?? 0);
  const newestFirst = placements.filter(isCounted).sort((a, b) => b.attempt.submittedAt - a.attempt.submittedAt);
  return [...newestFirst.slice(0, published), ...placements.filter((placement) => !isCounted(placement))];
}
