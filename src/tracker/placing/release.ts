import type { ErrorCode } from "../../model/errors.ts";
import { MINUTE } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import { inputProblemOf } from "../inputs/capture.ts";
import { type TaskRecord, type Transition, whileLive } from "../record/record.ts";
import { liveSiteJobsOf, type SiteJob } from "../record/site-job.ts";
import { ended } from "../record/transitions/ending.ts";
import { postponed } from "../record/transitions/placing.ts";
import { released, uploadFailed } from "../record/transitions/sending.ts";
import { stopping } from "../record/transitions/stopping.ts";
import { jobToSend } from "./create.ts";
import { killStopping } from "./stop.ts";

const TRIES = 3;
/** A-REX waits for ten minutes. */
const SAFE_UPLOAD_SECONDS = 9 * MINUTE;
const PASSING: readonly ErrorCode[] = ["outcome-unknown", "bad-reply", "unreachable"];

/**
 * Uploads the inputs of the tasks whose URIs are stored, which lets them start. From the first upload on, a job may
 * be running whatever the replies say, so one that fails here is never simply sent elsewhere: it is stopped first.
 */
export async function releaseJobs(
  call: Call,
  records: readonly TaskRecord[],
  { resumed }: { resumed: boolean },
): Promise<TaskRecord[]> {
  const siteJobs = liveSiteJobsOf(records).filter(
    ({ attempt, record }) => attempt.phase === "releasing" && !record.stop,
  );
  const changes = await call.sites.perJob(siteJobs, async (siteJob) => {
    const transition = await (resumed ? resume(call, siteJob) : release(call, siteJob, 0));
    const unlessOvertaken = whileLive(siteJob.attempt, (record, { phase }) =>
      phase === "releasing" && !record.stop ? transition({ ...record, claim: undefined }) : undefined,
    );
    return [siteJob.record, unlessOvertaken] as const;
  });
  const stored = await call.repository.change(changes);
  await killStopping(call, stored);
  return stored;
}

async function resume(call: Call, siteJob: SiteJob, tries = 1): Promise<Transition> {
  const progress = await call.sites.progressOf(siteJob);
  const hasGoneAhead = progress === "started" || progress === "finished" || progress === "ended";
  return hasGoneAhead ? ((await unlessTooLate(call, siteJob)) ?? released()) : release(call, siteJob, tries);
}

/** A-REX takes uploads even for a job that it has failed for lack of them, as after this machine has slept. */
async function unlessTooLate(call: Call, siteJob: SiteJob): Promise<Transition | undefined> {
  if (call.now() - siteJob.attempt.submittedAt < SAFE_UPLOAD_SECONDS) return undefined;
  const [{ status } = {}] = await call.sites.statusesOf([siteJob]);
  return status?.state === "Failed" && status.neverStarted ? (record) => ended(call, record, { status }) : undefined;
}

/** `tries` is how often the job's release has been begun before. */
async function release(call: Call, siteJob: SiteJob, tries: number): Promise<Transition> {
  const { record, attempt, uri } = siteJob;
  const problem = inputProblemOf(call, record);
  if (problem && !problem.isFinal) return (current) => postponed(call, current, problem.message);
  // An earlier try may have sent the whole file before it changed, and a move spares a job that has begun.
  if (problem) return stopping(call, tries > 0 ? "move" : "fail", problem.message);

  const beganAt = call.now();
  const { failure } = await call.sites.ask(attempt, (site) =>
    site.release(uri, jobToSend(call, siteJob), { resumed: tries > 0, signal: call.signal }),
  );
  const change = inputProblemOf(call, record);
  if (change?.isFinal) return stopping(call, "fail", change.message);
  if (!failure) return (await unlessTooLate(call, siteJob)) ?? released(call.now() - beganAt);
  const mayPass = PASSING.includes(failure.code) && !call.sites.isDown(attempt);
  if (mayPass && tries + 1 < TRIES) return resume(call, siteJob, tries + 1);
  call.warn("upload-failed", `an upload to ${attempt.site} failed: ${failure.message}`);
  return uploadFailed(call, attempt, failure);
}
