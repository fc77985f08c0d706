import type { Failure } from "../../model/errors.ts";
import type { Failures } from "../../sites/site.ts";
import type { TaskRecord } from "../record/record.ts";
import type { SiteJob } from "../record/site-job.ts";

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
