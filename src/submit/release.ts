import { inputProblemOf } from "../files/inputs.ts";
import type { Failure } from "../model/errors.ts";
import type { Call } from "../tasks/call.ts";
import { type TaskRecord, type Transition, whileLive, withExcluded, withLastAttempt } from "../tasks/record.ts";
import { askSite, liveProgressOf, perJob } from "../tasks/site-client.ts";
import { liveSiteJobsOf, type SiteJob } from "../tasks/site-job.ts";
import { unheard } from "../tasks/transitions/observing.ts";
import { postponed } from "../tasks/transitions/placing.ts";
import { jobToSend } from "./create.ts";
import { killStopping, stopping } from "./stop.ts";

const TRIES = 3;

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
  const changes = await perJob(call, siteJobs, async (siteJob) => {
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
  const progress = await liveProgressOf(call, siteJob);
  const hasGoneAhead = progress === "started" || progress === "finished" || progress === "ended";
  return hasGoneAhead ? released() : release(call, siteJob, tries);
}

/** `tries` is how often the job's release has been begun before. */
async function release(call: Call, siteJob: SiteJob, tries: number): Promise<Transition> {
  const { record, attempt, uri } = siteJob;
  const problem = await inputProblemOf(call, record);
  if (problem && !problem.isFinal) return (current) => postponed(call, current, problem.message);
  // An earlier try may have sent the whole file before it changed, and a move spares a job that has begun.
  if (problem) return stopping(call, tries > 0 ? "move" : "fail", problem.message);

  const beganAt = call.now();
  const { failure } = await askSite(call, attempt, (site) =>
    site.release(uri, jobToSend(call, siteJob), { resumed: tries > 0, signal: call.signal }),
  );
  const change = await inputProblemOf(call, record);
  if (change?.isFinal) return stopping(call, "fail", change.message);
  if (!failure) return released(call.now() - beganAt);
  if (failure.code === "outcome-unknown" && tries + 1 < TRIES) return resume(call, siteJob, tries + 1);
  return afterFailure(call, siteJob, failure);
}

function released(transferSeconds?: number): Transition {
  return (record) => ({
    ...withLastAttempt(record, { phase: "released", transferSeconds, silentSince: undefined }),
    state: "queued",
    reason: undefined,
    retryAt: undefined,
  });
}

function afterFailure(call: Call, { attempt }: SiteJob, { code, message }: Failure): Transition {
  const reason = `its upload to ${attempt.site} failed: ${message}`;
  call.warn("upload-failed", `an upload to ${attempt.site} failed: ${message}`);
  if (code === "refused" || code === "limit-exceeded") {
    return (record) => stopping(call, "move", reason)(withExcluded(record, attempt.site, reason));
  }
  if (code === "invalid-input") return stopping(call, "fail", reason);
  return (record) => {
    const waiting = postponed(call, record, record.state === "doubtful" ? (record.reason ?? reason) : reason);
    return (code !== "credentials" && unheard(call, waiting)) || waiting;
  };
}
