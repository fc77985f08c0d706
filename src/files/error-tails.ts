import { MEGABYTE } from "../io/quantities.ts";
import { formatBytes } from "../model/format.ts";
import type { Call } from "../tasks/call.ts";
import { jobOf, type TaskRecord, withLastAttempt } from "../tasks/record.ts";
import type { Change } from "../tasks/repository.ts";
import { siteJobsOf } from "../tasks/site-job.ts";

const LINES_KEPT = 5;
const BYTES_KEPT = 1_000;
/** A site sends a file from its start, and nobody should wait for gigabytes to see five lines. */
const MAX_BYTES_READ = 64 * MEGABYTE;

/** Stores the last lines of these failed tasks' standard error, and gives the tasks that changed. */
export async function noteErrorTails(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const due = siteJobsOf(records).filter(
    ({ record, attempt }) => record.state === "failed" && attempt.errorTail === undefined,
  );
  const changes = await call.sites.perJob(due, async ({ record, attempt, uri }): Promise<Change> => {
    const { stderr } = jobOf(record, attempt);
    const { value, failure } = await call.sites.ask(attempt, async (site) =>
      stderr === undefined ? "" : tailOf(await site.read(uri, stderr, call.signal)),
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
  let tail: Buffer = Buffer.alloc(0);
  let bytes = 0;
  for await (const chunk of content) {
    bytes += chunk.length;
    if (bytes > MAX_BYTES_READ) return `(more than ${formatBytes(MAX_BYTES_READ)}, which arccat -e prints)`;
    tail = Buffer.concat([tail, chunk]).subarray(-BYTES_KEPT);
  }
  return tail
    .toString()
    .trimEnd()
    .split(/\r?\n|\r/)
    .slice(-LINES_KEPT)
    .join("\n");
}
