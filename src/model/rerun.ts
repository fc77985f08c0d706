import type { Failure } from "./errors.ts";
import type { TableRow } from "./recipe.ts";
import type { ResubmitTerms } from "./requests.ts";
export interface RerunTerms extends Pick<ResubmitTerms, "wallSeconds" | "memoryMb" | "fromStart"> {
  /** Takes only the tasks that failed so: a `RunCause`, or words of a cause as `status` gives it. */
  readonly cause?: string;
  /** Takes only these rows, such as `7,20-29`. With this or `cause`, no task is added, mended or retired. */
  readonly rows?: string;
  /** Takes the tasks that finished on an earlier version of an input too. */
  readonly outdated?: boolean;
  /** Uses the descriptions and inputs as they were, and reads no table. */
  readonly keepFiles?: boolean;
  /** Takes the cancelled tasks too, once those that are being stopped have stopped. */
  readonly cancelled?: boolean;
  /** Takes the tasks that were cleaned by force, although they may still be running. */
  readonly unconfirmed?: boolean;
  /** Says what would be done, and changes nothing. */
  readonly preview?: boolean;
}

/**
 * `rerun`: an ended task runs again. `mend`: one that has not ended takes today's files, if it has yet to be sent or is
 * ever sent again. `add`: a new row gets a task. `retire`: a task's row is gone, so it is stopped and no longer counts.
 */
export const RERUN_ACTIONS = ["rerun", "mend", "add", "retire"] as const;

export interface RerunChange {
  readonly action: (typeof RERUN_ACTIONS)[number];
  /** The task's ID. A preview has none for a task that it would add. */
  readonly id?: string;
  readonly uri?: string;
  readonly row: number;
  readonly name?: string;
  /** The cells that differ from those that the task had. */
  readonly changedValues?: TableRow;
  readonly changedInputs?: readonly string[];
  /** Of its description. */
  readonly changedFields?: readonly string[];
  /** For a task that has a checkpoint: the segment after which it goes on, or else why it starts over. */
  readonly goesOnAfter?: number;
  readonly startsOver?: string;
  readonly failure?: Failure;
}

export interface RerunReport {
  readonly changes: readonly RerunChange[];
  /** How many finished tasks used an earlier version of an input. They stay finished. */
  readonly outdated: number;
}
