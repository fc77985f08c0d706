import type { Decision } from "./decision.ts";
import type { Warning } from "./errors.ts";
import type { Task, TaskState } from "./task.ts";

/** Later releases may add types, so ignore those that you do not know. */
export type BrokerEvent =
  | { readonly type: "decision"; readonly owner: string; readonly decision: Decision }
  /** A task was created, changed its state, or got a new URI. */
  | { readonly type: "task"; readonly owner: string; readonly task: Task; readonly previousState?: TaskState }
  | { readonly type: "warning"; readonly owner?: string; readonly warning: Warning };

export type Emit = (event: BrokerEvent) => void;
