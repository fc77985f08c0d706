import { BrokerError, hasCode } from "../../model/errors.ts";
import type { SessionFile } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import { findByRefs } from "../call/refs.ts";
import type { AttemptRecord, TaskRecord } from "../record/record.ts";
import { expiryOf, jobOf, lastAttempt } from "../record/record.ts";
import type { SiteJob } from "../record/site-job.ts";
import { siteJobOf } from "../record/site-job.ts";
import { expiryReason, hasExpired, resultsLost } from "../record/transitions/ending.ts";
import { fetched, hasRunWell } from "../record/transitions/fetching.ts";
import type { FileSource } from "./copy.ts";
import { withLog } from "./copy.ts";
import { missingOutputs } from "./outputs.ts";
import { type JobFiles, savedCopyOf } from "./saved.ts";
import { withSegments } from "./segments.ts";

// A task's files, as its site has them, or as they were saved from there.

export function requireSiteJob(record: TaskRecord): SiteJob {
  const job = siteJobOf(record);
  if (job) return job;
  throw new BrokerError("not-found", `task ${record.id} is ${record.state}, and has no job at a site`);
}

export function atSite<Result>(
  call: Call,
  record: TaskRecord,
  use: (site: JobFiles, uri: string) => Promise<Result>,
): Promise<Result> {
  const { checkpoint } = record;
  if (!checkpoint) return atLastJob(call, record, use);
  return use(
    withSegments(call, record, checkpoint, (ask) => atLastJob(call, record, ask)),
    lastAttempt(record)?.uri ?? record.id,
  );
}

async function atLastJob<Result>(
  call: Call,
  record: TaskRecord,
  use: (site: JobFiles, uri: string) => Promise<Result>,
): Promise<Result> {
  const { attempt, uri } = requireSiteJob(record);
  const saved = savedCopyOf(call, record);
  return saved ? use(saved, uri) : call.sites.use(attempt, (site) => use(site, uri));
}

/** A task with a checkpoint has files even when its last job is gone. */
function requireAttempt(record: TaskRecord): AttemptRecord {
  return (record.checkpoint && lastAttempt(record)) ?? requireSiteJob(record).attempt;
}

/** A finished task that proves to have lost a result has failed. */
export async function filesOf(call: Call, record: TaskRecord): Promise<readonly SessionFile[]> {
  const attempt = requireAttempt(record);
  const noteLoss = (missing?: readonly string[]): Promise<TaskRecord[]> =>
    call.repository.change([
      [
        record,
        (current) => (lastAttempt(current)?.marker === attempt.marker ? resultsLost(current, missing) : undefined),
      ],
    ]);
  try {
    const files = await atSite(call, record, (site, uri) => site.files(uri, call.signal));
    const missing =
      record.state === "finished" && record.brokering ? missingOutputs(jobOf(record, attempt), files) : [];
    if (missing.length > 0) await noteLoss(missing);
    return files;
  } catch (cause) {
    if (!hasCode(cause, "not-found") || !hasExpired(call, attempt)) throw cause;
    await noteLoss();
    throw new BrokerError("not-found", expiryReason(attempt.site, { resultsExpireAt: expiryOf(attempt) }), { cause });
  }
}

export async function sourceOf(call: Call, record: TaskRecord): Promise<FileSource> {
  const { signal } = call;
  const attempt = requireAttempt(record);
  const files = await filesOf(call, record);
  return atSite(call, record, async (site, uri) => {
    const source = {
      files,
      isLive: attempt.endedAt === undefined,
      read: (path: string) => site.read(uri, path, signal),
    };
    return withLog(source, jobOf(record, attempt).logDirectory, () => site.log(uri, signal));
  });
}

/** For tasks whose owner now has all their results, and leaves them at their sites. */
export async function noteCopied(call: Call, refs: readonly string[]): Promise<void> {
  const due = (await findByRefs(call, refs)).filter((record) => hasRunWell(record) && !record.course.isCopied);
  await call.repository.change(
    due.map((record) => [record, (current) => (current === record ? fetched(record) : undefined)]),
  );
}
