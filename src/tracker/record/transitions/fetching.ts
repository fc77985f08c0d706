import type { Failure } from "../../../model/errors.ts";
import type { Task } from "../../../model/task.ts";
import type { TaskRecord } from "../record.ts";
import { withCourse, withLastAttempt } from "../record.ts";
import type { Rules } from "./rules.ts";
import { nextTry } from "./rules.ts";
/** Results that their site has since deleted were not lost after all. `directory` is where the agent put them. */
export function fetched(record: TaskRecord, directory = record.course.fetchedTo): TaskRecord {
  const whole = withLastAttempt(
    { ...record, state: "finished", reason: undefined },
    { cause: undefined, endReason: undefined },
  );
  return withCourse(whole, { isCopied: true, fetchedTo: directory, fetchTrouble: undefined });
}

/** Whether its last run gave all its results, whether or not its site still has them. */
export function hasRunWell({ state, attempts }: Pick<Task, "state" | "attempts">): boolean {
  const { cause, status } = attempts.at(-1) ?? {};
  return state === "finished" || (state === "failed" && cause === "expiry" && !status?.tokenExpired);
}

/** The task stays finished, and its job stays at the site. */
export function fetchFailed(rules: Rules, record: TaskRecord, { message }: Failure): TaskRecord {
  const since = record.course.fetchTrouble?.since ?? rules.now();
  const isGivenUp = rules.now() - since >= rules.settings.tracking.giveUpAfter;
  const reason = `the agent ${isGivenUp ? "has given up fetching" : "cannot fetch"} its outputs: ${message}`;
  return withCourse(
    { ...record, reason },
    { fetchTrouble: { since, retryAt: isGivenUp ? undefined : nextTry(rules, since) } },
  );
}
