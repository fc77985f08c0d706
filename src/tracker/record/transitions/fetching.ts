import type { Failure } from "../../../model/errors.ts";
import type { TaskRecord } from "../record.ts";
import { withCourse } from "../record.ts";
import type { Rules } from "./rules.ts";
import { nextTry } from "./rules.ts";
/** `directory` is where the agent put the copy, if it is the agent's. */
export function fetched(record: TaskRecord, directory = record.course.fetchedTo): TaskRecord {
  const reason = record.course.fetchTrouble ? undefined : record.reason;
  return withCourse({ ...record, reason }, { isCopied: true, fetchedTo: directory, fetchTrouble: undefined });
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
