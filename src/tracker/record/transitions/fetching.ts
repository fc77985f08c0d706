import type { Failure } from "../../../model/errors.ts";
import type { TaskRecord } from "../record.ts";
import { nextTry, type Rules } from "./rules.ts";

export function fetched(record: TaskRecord, directory: string): TaskRecord {
  const reason = record.fetchTrouble ? undefined : record.reason;
  return { ...record, fetchedTo: directory, fetchTrouble: undefined, retryAt: undefined, reason };
}

/** The task stays finished, and its job stays at the site. */
export function fetchFailed(rules: Rules, record: TaskRecord, { message }: Failure): TaskRecord {
  const since = record.fetchTrouble?.since ?? rules.now();
  const isGivenUp = rules.now() - since >= rules.settings.tracking.giveUpAfter;
  const reason = `the agent ${isGivenUp ? "has given up fetching" : "cannot fetch"} its outputs: ${message}`;
  return { ...record, reason, fetchTrouble: { since, isGivenUp }, retryAt: nextTry(rules, since) };
}
