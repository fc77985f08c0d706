import type { TaskState } from "../../../model/task.ts";
import { liveAttempt, type TaskRecord } from "../record.ts";

const AT_SITE = ["queued", "running", "doubtful"] as const;
const ENDED = ["finished", "failed", "cancelled"] as const;
const UNPLACED = ["held", "submitting"] as const;

/** The states that may follow each state. The repository refuses any other change. */
const NEXT_STATES: Readonly<Record<TaskState, readonly TaskState[]>> = {
  waiting: ["held", "blocked", "cancelled"],
  held: ["submitting", "failed", "cancelled"],
  // A job that is stopped while its inputs go up may have run all the same.
  submitting: ["held", ...AT_SITE, ...ENDED],
  queued: [...UNPLACED, ...AT_SITE, ...ENDED],
  running: [...UNPLACED, ...AT_SITE, ...ENDED],
  doubtful: [...UNPLACED, ...AT_SITE, ...ENDED],
  // An ended task goes on only when its owner resubmits or resumes it. Results may be lost, and found again.
  finished: ["submitting", "failed"],
  failed: ["submitting", "queued", "finished"],
  cancelled: [...UNPLACED, "waiting"],
  blocked: ["waiting"],
};

/** A task that is packed takes its states from its pack, and is held whenever it has none. */
const NEXT_STATES_WHEN_PACKED: typeof NEXT_STATES = {
  ...NEXT_STATES,
  held: [...AT_SITE, ...ENDED],
  finished: ["held", "failed"],
  failed: ["held", "finished"],
  cancelled: ["held"],
};

/** A change that fails this is a bug, and storing it could lose or double a job. */
export function assertLawful(before: TaskRecord, after: TaskRecord): void {
  const fault = faultIn(before, after);
  if (fault) throw new Error(`task ${before.id} cannot go from ${before.state} to ${after.state}: ${fault}`);
}

function faultIn(before: TaskRecord, after: TaskRecord): string | undefined {
  const next = (before.packing ? NEXT_STATES_WHEN_PACKED : NEXT_STATES)[before.state];
  if (before.state !== after.state && !next.includes(after.state)) return "no such change exists";
  if (after.packing && liveAttempt(after)) return "only its pack may be at a site";
  if (after.attempts.slice(0, -1).some(({ endedAt }) => endedAt === undefined)) return "it would be at two sites";
  const isAway = after.state === "submitting" || AT_SITE.some((state) => state === after.state);
  if (!isAway && liveAttempt(after)) return "its job has not ended";
  return after.state === "held" && !after.delay ? "it would be held for no reason" : undefined;
}
