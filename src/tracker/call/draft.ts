import type { Job } from "../../model/job.ts";
import type { TaskRecord } from "../record/record.ts";
import { madeUpName } from "../record/summary.ts";
import type { Call } from "./call.ts";

/** Records for new jobs, in order, not yet stored. */
export async function draftRecords(call: Call, jobs: readonly Job[]): Promise<TaskRecord[]> {
  const { owner } = call;
  const now = call.now();
  const ids = call.repository.nextIds(jobs.length);
  const campaign = madeUpName(ids[0] ?? "", jobs[0]?.name);
  const records: TaskRecord[] = [];
  for (const [index, job] of jobs.entries()) {
    const kind = (await call.forecasts.kindOf?.(job)) ?? job.taskType ?? job.executable ?? "";
    const id = String(ids[index]);
    records.push({
      id,
      version: 0,
      owner,
      job,
      kind,
      campaign,
      state: "submitting",
      attempts: [],
      course: {},
      createdAt: now,
      updatedAt: now,
    });
  }
  return records;
}
