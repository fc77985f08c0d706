import { withSnapshots } from "../files/inputs.ts";
import { bindJob } from "../match/bind.ts";
import type { Failure } from "../model/errors.ts";
import type { Job } from "../model/job.ts";
import type { Target } from "../model/target.ts";
import type { CreatedJob } from "../sites/site.ts";
import type { Call } from "../tasks/call.ts";
import {
  type AttemptRecord,
  jobOf,
  type TaskRecord,
  whileLive,
  withExcluded,
  withLastAttempt,
  withLeftover,
} from "../tasks/record.ts";
import type { Change } from "../tasks/repository.ts";
import { askSite, type SiteAddress } from "../tasks/site-client.ts";
import { findByMarkers } from "./leftovers.ts";

/** A task with the attempt that is to be made, or was cut short. */
export interface Submission {
  readonly record: TaskRecord;
  readonly attempt: AttemptRecord;
}

const LOST_REPLIES_BORNE = 3;

/**
 * Makes the jobs at their site in one request and stores their URIs. Each task comes back either with a URI, ready
 * to be released, or without the attempt and in need of a place again.
 */
export async function createJobs(
  call: Call,
  address: SiteAddress,
  submissions: readonly (Submission & { readonly target: Target })[],
): Promise<TaskRecord[]> {
  const avoidedBecause = call.avoided.get(address.site);
  if (avoidedBecause !== undefined) return withdraw(call, submissions, avoidedBecause);
  const requests = submissions.map(({ record, attempt, target }) => ({
    marker: attempt.marker,
    targetId: target.id,
    job: bindJob(jobToSend(call, { record, attempt }), target),
  }));
  const { value, failure } = await askSite(call, address, (site) => site.create(requests, call.signal));
  if (failure?.code === "outcome-unknown" || failure?.code === "bad-reply") {
    return afterLostReply(call, address, submissions, failure);
  }
  if (failure) {
    avoid(call, address, failure);
    return withdraw(call, submissions, failure.message);
  }
  return call.repository.change(
    submissions.map((submission, index) => {
      const result = value[index];
      if (!result) return abandoned(call, submission);
      return "uri" in result ? created(submission, result) : refused(call, submission, result);
    }),
  );
}

export function jobToSend(call: Call, { record, attempt }: Submission): Job {
  return withSnapshots(call, record, jobOf(record, attempt));
}

function avoid(call: Call, { site }: SiteAddress, { message }: Failure): void {
  call.avoided.set(site, message);
  call.warn("site-failed", `no jobs were sent to ${site}: ${message}`);
}

async function afterLostReply(
  call: Call,
  address: SiteAddress,
  submissions: readonly Submission[],
  failure: Failure,
): Promise<TaskRecord[]> {
  const records = await settleCreations(call, address, submissions);
  const wasInVain = records.every(({ attempts }) => attempts.at(-1)?.phase !== "releasing");
  const losses = wasInVain ? (call.lostReplies.get(address.site) ?? 0) + 1 : 0;
  call.lostReplies.set(address.site, losses);
  if (losses >= LOST_REPLIES_BORNE) avoid(call, address, failure);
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

/** Takes back attempts of which the site has made nothing. */
export function withdraw(call: Call, submissions: readonly Submission[], reason: string): Promise<TaskRecord[]> {
  return call.repository.change(
    submissions.map((submission) => whileCreating(submission, (record) => withdrawn(record, reason))),
  );
}

function created(submission: Submission, job: CreatedJob): Change {
  return whileCreating(submission, (record) => withLastAttempt(record, { ...job, phase: "releasing" }));
}

function refused(call: Call, submission: Submission, { code, message }: Failure): Change {
  const { targetId, site } = submission.attempt;
  if (code === "unreachable") {
    call.avoided.set(site, message);
    return whileCreating(submission, (record) => withdrawn(record, message));
  }
  call.warn("job-refused", `a job was refused: ${message}`);
  return whileCreating(submission, (record) => withExcluded(withdrawn(record, message), targetId ?? site, message));
}

function abandoned(call: Call, submission: Submission): Change {
  const reason = `no answer came from ${submission.attempt.site}`;
  return whileCreating(submission, (record) => withLeftover(withdrawn(record, reason), submission.attempt, call.now()));
}

function withdrawn(record: TaskRecord, reason: string): TaskRecord {
  return { ...record, attempts: record.attempts.slice(0, -1), state: "submitting", reason };
}

function whileCreating({ record, attempt }: Submission, transition: (record: TaskRecord) => TaskRecord): Change {
  const isOurs = (current: TaskRecord): boolean => current.claim?.holder === record.claim?.holder;
  return [
    record,
    whileLive(attempt, (current, { phase }) =>
      phase === "creating" && isOurs(current) ? transition(current) : undefined,
    ),
  ];
}
