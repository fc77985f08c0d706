import * as v from "valibot";
import { sumOf, withFields } from "../../model/collections.ts";
import { TASK_STATES } from "../../model/task.ts";
import { labelsOf } from "./labels.ts";
import type { TaskRecord } from "./record.ts";
import { parseUnlessDamaged } from "./store/json.ts";
import type { IndexedTask, StoredTask } from "./store/store.ts";
import { summaryOf } from "./summary.ts";
import { fromFirstFormat } from "./upgrade.ts";
import { runsOf } from "./usage.ts";

const FORMAT = 2;

/** Only we write records, so this looks for damage, and is no full schema. */
const outline = v.object({
  owner: v.string(),
  state: v.picklist(TASK_STATES),
  job: v.object({ inputs: v.array(v.object({ source: v.object({}) })), outputs: v.array(v.unknown()) }),
  course: v.object({}),
  attempts: v.array(v.object({ site: v.string(), endpoint: v.string(), marker: v.string() })),
});

export function encodeRecord(record: TaskRecord): IndexedTask {
  const { id, version, ...fields } = record;
  const body = JSON.stringify({ format: FORMAT, task: fields });
  const runs = runsOf(record);
  return {
    id,
    version,
    owner: record.owner,
    state: record.state,
    labels: labelsOf(record),
    body,
    summary: record.pack ? undefined : summaryOf(record, runs),
    runs,
  };
}

/** The record, or why it cannot be read. */
export function decodeRecord({ id, version, body }: StoredTask): TaskRecord | string {
  const stored = parseUnlessDamaged(body);
  if (stored?.format > FORMAT) return `task ${id} was written by a newer arcbroker; upgrade to see it`;
  const fields = withFields(stored?.task, { id, version });
  const record: TaskRecord = stored?.format === 1 ? fromFirstFormat(fields) : fields;
  return v.is(outline, record) ? record : `the record of task ${id} is damaged; arcclean --force ${id} removes it`;
}

/** About what a task's index entries take, or one more attempt. */
export const TASK_OVERHEAD_BYTES = 1024;

export function storedBytes(tasks: readonly StoredTask[]): number {
  return sumOf(tasks, ({ body }) => TASK_OVERHEAD_BYTES + Buffer.byteLength(body));
}
