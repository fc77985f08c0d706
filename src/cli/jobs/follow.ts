import { groupBy } from "../../model/collections.ts";
import type { Task, TaskState } from "../../model/task.ts";
import type { CommandEnv } from "../command-env.ts";
import { withProgress } from "../progress.ts";

/** Runs `work` while a terminal shows how many of the tasks that it touches are in each state. */
export async function withTaskProgress<Result>(
  { broker }: CommandEnv,
  known: readonly Task[],
  work: () => Promise<Result>,
): Promise<Result> {
  const states = new Map<string, TaskState>(known.map(({ id, state }) => [id, state]));
  const unsubscribe = broker.subscribe((event) => {
    if (event.type === "task") states.set(event.task.id, event.task.state);
  });
  const describe = (): string => {
    const counts = [...groupBy(states.values(), (state) => state)].map(([state, all]) => `${all.length} ${state}`);
    return counts.join(", ") || "Asking the sites";
  };
  try {
    return await withProgress(describe, work());
  } finally {
    unsubscribe();
  }
}
