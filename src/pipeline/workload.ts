import { groupBy, sumOf } from "../model/collections.ts";
import type { Outcome } from "../model/history.ts";
import type { Target } from "../model/target.ts";
import { type EpochSeconds, HOUR, MINUTE } from "../model/time.ts";
import { type AttemptRecord, liveAttempt, type TaskRecord } from "../tasks/record.ts";
import type { RepositoryObserver, TaskRepository } from "../tasks/repository.ts";
import type { TrackerContext } from "../track/tracker.ts";

interface WorkloadView {
  /** Everyone's tasks that are at a site or on their way to one. */
  readonly placed: ReadonlyMap<string, TaskRecord>;
  readonly outcomes: readonly Outcome[];
}

/** What a policy is told of our own jobs. It follows this process's writes at once, and others' within a second. */
export interface Workload extends RepositoryObserver {
  read(repository: TaskRepository): Promise<WorkloadView>;
}

export interface Placement {
  readonly record: TaskRecord;
  readonly attempt: AttemptRecord;
  readonly target: Target;
}

/** The newest are at the ends of the queues: they are the least likely to be published, and the best to move. */
const MAX_PLACED = 2_000;
const MAX_OUTCOMES = 1_000;
/** Reading many tasks takes longer, so they are read less often. */
const TASKS_PER_SECOND_OF_REUSE = 1_000;

export function createWorkload({ store }: TrackerContext): Workload {
  let placed = new Map<string, TaskRecord>();
  let loading: Promise<void> | undefined;
  let reusableUntilMs = 0;
  let outcomes: Promise<readonly Outcome[]> | undefined;
  /** Written while a load was under way, which may therefore have missed them. */
  let overtaking: Map<string, TaskRecord | undefined> | undefined;

  function note(id: string, record: TaskRecord | undefined): void {
    overtaking?.set(id, record);
    if (!record || !liveAttempt(record)) placed.delete(id);
    else if (placed.has(id) || placed.size < 2 * MAX_PLACED) placed.set(id, record);
  }

  async function load(repository: TaskRepository): Promise<void> {
    const written = new Map<string, TaskRecord | undefined>();
    overtaking = written;
    try {
      const records = await repository.find({ states: ["submitting", "queued", "running"], limit: MAX_PLACED });
      [placed, overtaking, outcomes] = [new Map(), undefined, undefined];
      for (const record of records.reverse()) note(record.id, record);
      for (const [id, record] of written) note(id, record);
      reusableUntilMs = performance.now() + 1000 * (1 + placed.size / TASKS_PER_SECOND_OF_REUSE);
    } finally {
      [loading, overtaking] = [undefined, undefined];
    }
  }

  return {
    saved: (record) => note(record.id, record),
    removed: (id) => note(id, undefined),
    outcomesAdded() {
      outcomes = undefined;
    },
    async read(repository) {
      if (performance.now() >= reusableUntilMs) loading ??= load(repository);
      await loading;
      outcomes ??= store.outcomes(MAX_OUTCOMES);
      return { outcomes: await outcomes, placed };
    },
  };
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
