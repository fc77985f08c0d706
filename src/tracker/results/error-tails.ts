import { hasCode, messageOf } from "../../model/errors.ts";
import type { Call } from "../call/call.ts";
import { jobOf, type TaskRecord, withLastAttempt } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { siteJobsOf } from "../record/site-job.ts";
import { lastBytesOf } from "./tail.ts";

const LINES_KEPT = 5;
const BYTES_KEPT = 1_000;
const LOG_BYTES_READ = 64_000;

/** Stores the last lines of these failed tasks' standard error, or else of their sites' logs, and gives the tasks that changed. */
export async function noteErrorTails(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const due = siteJobsOf(records).filter(
    ({ record, attempt }) => record.state === "failed" && attempt.errorTail === undefined,
  );
  const changes = await call.sites.perJob(due, async ({ record, attempt, uri }): Promise<Change> => {
    const { stderr } = jobOf(record, attempt);
    const { value, failure } = await call.sites.ask(attempt, async (site) =>
      stderr === undefined
        ? tailOfLog(await site.log(uri, call.signal))
        : tailOf(await site.read(uri, stderr, call.signal, BYTES_KEPT)),
    );
    const errorTail = failure && failure.code !== "not-found" ? undefined : (value ?? "");
    return [
      record,
      (current) => (errorTail !== undefined && current === record ? withLastAttempt(record, { errorTail }) : undefined),
    ];
  });
  return call.repository.change(changes);
}

/** A-REX quotes what the batch system caught of the job, and then goes on about its own states. */
async function tailOfLog(log: AsyncIterable<Buffer>): Promise<string> {
  const text = (await lastBytesOf(log, LOG_BYTES_READ)).toString();
  const [, quoted = ""] =
    /^-+ Contents of output stream forwarded by the LRMS -+\n(.*?)^-+ End of output -+$/ms.exec(text) ?? [];
  return tailOf([Buffer.from(quoted.trim() || text)]);
}

async function tailOf(content: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<string> {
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
