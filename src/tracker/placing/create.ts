import { bindJob } from "../../match/bind.ts";
import type { Failure } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { Target } from "../../model/target.ts";
import { MINUTE } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import type { SiteAddress } from "../call/site-client.ts";
import { withSnapshots } from "../inputs/capture.ts";
import { jobOf, type TaskRecord } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { abandoned, created, refused, type Submission, withdrawn } from "../record/transitions/sending.ts";
import { findByMarkers } from "./leftovers.ts";

/**
 * Makes the jobs at their site in one request and stores their URIs. Each task comes back either with a URI, ready
 * to be released, or without the attempt and in need of a place again.
 */
export async function createJobs(
  call: Call,
  address: SiteAddress,
  submissions: readonly (Submission & { readonly target: Target })[],
): Promise<TaskRecord[]> {
  const avoidedBecause = call.sites.avoided.get(address.site);
  if (avoidedBecause !== undefined) return withdraw(call, submissions, avoidedBecause);
  const requests = submissions.map(({ record, attempt, target }) => ({
    marker: attempt.marker,
    targetId: target.id,
    target,
    job: bindJob(jobToSend(call, { record, attempt }), target),
  }));
  const { value, failure } = await call.sites.ask(address, (site) => site.create(requests, call.signal));
  if (failure?.code === "outcome-unknown" || failure?.code === "bad-reply") {
    return afterLostReply(call, address, submissions, failure);
  }
  if (failure) {
    giveUp(call, address, failure);
    // Waiting helps only where the credential has run out, not where the site will not have its holder.
    const isValid = (call.grid.identity?.expiresAt ?? 0) > call.now() + MINUTE;
    if (failure.code === "credentials" && isValid) {
      return call.repository.change(submissions.map((submission) => refused(submission, failure.message)));
    }
    return withdraw(call, submissions, failure.message);
  }
  return call.repository.change(
    submissions.map((submission, index) => {
      const result = value[index];
      if (!result) return abandoned(call, submission);
      return "uri" in result ? created(submission, result) : turnedAway(call, submission, result);
    }),
  );
}

export function jobToSend(call: Call, { record, attempt }: Submission): Job {
  return withSnapshots(call, record, jobOf(record, attempt));
}

function giveUp(call: Call, address: SiteAddress, { message }: Failure): void {
  call.sites.avoid(address, message);
  call.warn("site-failed", `no jobs were sent to ${address.site}: ${message}`);
}

function turnedAway(call: Call, submission: Submission, { code, message }: Failure): Change {
  if (code === "unreachable") {
    call.sites.avoid(submission.attempt, message);
    call.sites.lacksRoom = true;
    call.warn("site-full", `jobs wait for room: ${message}`);
    return withdrawn(submission, message);
  }
  call.warn("job-refused", `a job was refused: ${message}`);
  return refused(submission, message);
}

async function afterLostReply(
  call: Call,
  address: SiteAddress,
  submissions: readonly Submission[],
  failure: Failure,
): Promise<TaskRecord[]> {
  const records = await settleCreations(call, address, submissions);
  const wasInVain = records.every(({ attempts }) => attempts.at(-1)?.phase !== "releasing");
  if (call.sites.countLostReply(address, wasInVain)) giveUp(call, address, failure);
  return records;
}

/**
 * For attempts whose reply never came: adopts the jobs that the site did make, and gives up the other attempts.
 * That is safe even if the site is silent or still at work on the request, since nobody will release those jobs.
 */
export async function settleCreations(
  call: Call,
  address: SiteAddress,
  submissions: readonly Submission[],
): Promise<TaskRecord[]> {
  const markers = submissions.map(({ attempt }) => attempt.marker);
  const found = await findByMarkers(call, address, markers);
  return call.repository.change(
    submissions.map((submission) => {
      const job = found?.get(submission.attempt.marker);
      return job ? created(submission, job) : abandoned(call, submission);
    }),
  );
}

export function withdraw(call: Call, submissions: readonly Submission[], reason: string): Promise<TaskRecord[]> {
  return call.repository.change(submissions.map((submission) => withdrawn(submission, reason)));
}
