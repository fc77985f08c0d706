import { hasCode, messageOf } from "../../model/errors.ts";
import type { Call } from "../call/call.ts";
import { jobOf, type TaskRecord, withLastAttempt } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { siteJobsOf } from "../record/site-job.ts";
import { lastBytesOf } from "./tail.ts";

const LINES_KEPT = 5;
const BYTES_KEPT = 1_000;

/** Stores the last lines of these failed tasks' standard error, and gives the tasks that changed. */
export async function noteErrorTails(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const due = siteJobsOf(records).filter(
    ({ record, attempt }) => record.state === "failed" && attempt.errorTail === undefined,
  );
  const changes = await call.sites.perJob(due, async ({ record, attempt, uri }): Promise<Change> => {
    const { stderr } = jobOf(record, attempt);
    const { value, failure } = await call.sites.ask(attempt, async (site) =>
      stderr === undefined ? "" : tailOf(await site.read(uri, stderr, call.signal, BYTES_KEPT)),
    );
    const errorTail = failure && failure.code !== "not-found" ? undefined : (value ?? "");
    return [
      record,
      (current) => (errorTail !== undefined && current === record ? withLastAttempt(record, { errorTail }) : undefined),
    ];
  });
  return call.repository.change(changes);
}

async function tailOf(content: AsyncIterable<Buffer>): Promise<string> {
  const tail = await lastBytesOf(content, BYTES_KEPT).catch((error) =>
    hasCode(error, "limit-exceeded") ? `(${messageOf(error)}; arccat -e prints it)` : Promise.reject(error),
  );
  return tail
    .toString()
    .trimEnd()
    .split(/\r?\n|\r/)
    .slice(-LINES_KEPT)
    .join("\n");
}
