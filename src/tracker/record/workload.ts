import { sortedBy } from "../../model/collections.ts";
import { OUTCOMES_TOLD, type Outcome } from "../../model/history.ts";
import type { TrackerContext } from "./context.ts";
import { liveAttempt, type TaskRecord } from "./record.ts";
import type { RepositoryObserver, TaskRepository } from "./repository.ts";

interface WorkloadView {
  /** Everyone's tasks that are at a site or on their way to one. */
  readonly placed: ReadonlyMap<string, TaskRecord>;
  readonly outcomes: readonly Outcome[];
}

/** What a policy is told of our own jobs. It follows this process's writes at once, and others' within a second. */
export interface Workload extends RepositoryObserver {
  read(repository: TaskRepository): Promise<WorkloadView>;
}

/** The newest are at the ends of the queues: they are the least likely to be published, and the best to move. */
const MAX_PLACED = 2_000;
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
    else if (placed.has(id) || placed.size < 3 * MAX_PLACED) placed.set(id, record);
  }

  async function load(repository: TaskRepository): Promise<void> {
    const written = new Map<string, TaskRecord | undefined>();
    overtaking = written;
    try {
      // Read apart, or deep queues would hide the jobs that run.
      const waiting = await repository.find({ states: ["submitting", "queued"], limit: MAX_PLACED });
      const running = await repository.find({ states: ["running"], limit: MAX_PLACED });
      [placed, overtaking, outcomes] = [new Map(), undefined, undefined];
      for (const record of sortedBy([...running, ...waiting], ({ id }) => id)) note(record.id, record);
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
      outcomes ??= store.outcomes(OUTCOMES_TOLD);
      return { outcomes: await outcomes, placed };
    },
  };
}
