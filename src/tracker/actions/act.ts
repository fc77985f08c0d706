import { withoutUndefined } from "../../model/collections.ts";
import type { Failure } from "../../model/errors.ts";
import type { TaskResult } from "../../model/task.ts";
import { isFinal } from "../../model/task.ts";
import type { Failures } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import { reload, requireByRefs, updatedBy } from "../call/refs.ts";
import type { TaskRecord } from "../record/record.ts";
import type { SiteJob } from "../record/site-job.ts";
import { tasksOf } from "../record/view.ts";
import { recover } from "../watching/recover.ts";
import { refreshed } from "./search.ts";

/** Why an action failed, by task ID. */
export type TaskFailures = ReadonlyMap<string, Failure>;

export interface ActionResult {
  readonly failures: TaskFailures;
  /** By task ID. */
  readonly changedInputs?: ReadonlyMap<string, readonly string[]>;
}

export function failuresByTask(jobs: readonly Pick<SiteJob, "record" | "uri">[], failures: Failures): TaskFailures {
  return new Map(
    jobs.flatMap(({ record, uri }) => {
      const failure = failures.get(uri);
      return failure ? [[record.id, failure] as const] : [];
    }),
  );
}

/** Parts the tasks to which an action applies from those against which `objectionTo` has something. */
export function sift(
  records: readonly TaskRecord[],
  objectionTo: (record: TaskRecord) => string | false | undefined,
): { fit: TaskRecord[]; conflicts: TaskFailures } {
  const conflicts = new Map<string, Failure>();
  for (const record of records) {
    const message = objectionTo(record);
    if (message) conflicts.set(record.id, { code: "conflict", message });
  }
  return { fit: records.filter(({ id }) => !conflicts.has(id)), conflicts };
}

type Action = (call: Call, records: readonly TaskRecord[]) => Promise<TaskFailures | ActionResult>;

/**
 * Every action starts from the latest news of its tasks, and reports them as it leaves them. It throws `not-found`,
 * before it does anything, if one of the refs names no task.
 */
export async function act(
  call: Call,
  refs: readonly string[],
  action: Action,
  refresh = refreshed,
): Promise<TaskResult[]> {
  const named = await requireByRefs(call, refs);
  const open = named.filter(({ state }) => !isFinal(state));
  const records = updatedBy(named, await refresh(call, open));
  const result = await action(call, records);
  const { failures, changedInputs }: ActionResult = "failures" in result ? result : { failures: result };
  // Last, so that an interrupted task is not sent on its way just before it is cancelled.
  await recover(call);
  return tasksOf(call, updatedBy(records, await reload(call, records))).map((task) => {
    const changed = changedInputs?.get(task.id);
    return {
      task,
      ...withoutUndefined({ failure: failures.get(task.id), changedInputs: changed?.length ? changed : undefined }),
    };
  });
}
