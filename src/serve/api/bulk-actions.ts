import { OPEN_STATES, type TaskState } from "../../model/task.ts";

/**
 * The states in which each bulk action applies to a task. It passes over the others, so that one which is repeated
 * neither stops a job that is running again nor throws away a result.
 */
export const BULK_ACTIONS = {
  cancel: OPEN_STATES,
  rerun: ["failed", "blocked", "cancelled"],
  pin: OPEN_STATES,
  unpin: OPEN_STATES,
  clean: ["finished", "failed", "blocked", "cancelled"],
} as const satisfies Record<string, readonly TaskState[]>;

export type BulkAction = keyof typeof BULK_ACTIONS;
