import { randomUUID } from "node:crypto";
import type { Job } from "../../model/job.ts";
import type { TaskRecord } from "../record/record.ts";
import { madeUpName } from "../record/summary.ts";
import type { Call } from "./call.ts";

/** Gives IDs that sort in the order in which they were made, also within one tick of the clock. */
export function createIdSource(): (count: number, nowSeconds: number) => string[] {
  let lastMs = 0;
  return (count, nowSeconds) => {
    lastMs = Math.max(lastMs + 1, Math.floor(nowSeconds * 1000));
    const batch = `${lastMs.toString(36).padStart(9, "0")}${randomUUID().slice(0, 8)}`;
    const width = String(count - 1).length;
    return Array.from({ length: count }, (_, index) => `${batch}-${String(index).padStart(width, "0")}`);
  };
}

/** Records for new jobs, in order, not yet stored. */
export async function draftRecords(call: Call, jobs: readonly Job[]): Promise<TaskRecord[]> {
  const { owner } = call;
  const now = call.now();
  const ids = call.nextIds(jobs.length, now);
  const campaign = madeUpName(ids[0] ?? "", jobs[0]?.name);
  const records: TaskRecord[] = [];
  for (const [index, job] of jobs.entries()) {
    const kind = (await call.kindOf?.(job)) ?? job.taskType ?? job.executable ?? "";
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
