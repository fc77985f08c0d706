import type { Failure } from "../../../model/errors.ts";
import { MINUTE } from "../../../model/time.ts";
import type { CreatedJob } from "../../../sites/site.ts";
import {
  type AttemptRecord,
  type TaskRecord,
  type Transition,
  whileLive,
  withExcluded,
  withLastAttempt,
  withLeftover,
} from "../record.ts";
import type { Change } from "../repository.ts";
import { unheard } from "./observing.ts";
import { postponed } from "./placing.ts";
import type { Rules } from "./rules.ts";
import { stopping } from "./stopping.ts";

/** A task with the attempt that is to be made, or was cut short. */
export interface Submission {
  readonly record: TaskRecord;
  readonly attempt: AttemptRecord;
}

export function created(submission: Submission, job: CreatedJob): Change {
  return whileCreating(submission, (record) => withLastAttempt(record, { ...job, phase: "releasing" }));
}

/** Takes back an attempt of which the site has made nothing. */
export function withdrawn(submission: Submission, reason: string): Change {
  return whileCreating(submission, (record) => withoutAttempt(record, reason));
}

export function refused(submission: Submission, reason: string): Change {
  const { targetId, site } = submission.attempt;
  return whileCreating(submission, (record) => withExcluded(withoutAttempt(record, reason), targetId ?? site, reason));
}

/** The site may have made the job, which nobody will release. */
export function abandoned({ now }: Rules, submission: Submission): Change {
  const { attempt } = submission;
  const reason = `no answer came from ${attempt.site}`;
  return whileCreating(submission, (record) => withLeftover(withoutAttempt(record, reason), attempt, now()));
}

function withoutAttempt(record: TaskRecord, reason: string): TaskRecord {
  return { ...record, attempts: record.attempts.slice(0, -1), state: "submitting", reason, delay: undefined };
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

export function released(transferSeconds?: number): Transition {
  return (record) => ({
    ...withLastAttempt(record, { phase: "released", transferSeconds, silentSince: undefined }),
    state: "queued",
    reason: undefined,
    delay: undefined,
  });
}

/** A site that answers every upload with an error for this long will not take the job. */
const UPLOAD_PATIENCE_SECONDS = 5 * MINUTE;

export function uploadFailed(
  rules: Rules,
  { site, silentSince }: AttemptRecord,
  { code, message }: Failure,
): Transition {
  const reason = `its upload to ${site} failed: ${message}`;
  const isLasting = code === "bad-reply" && rules.now() - (silentSince ?? rules.now()) >= UPLOAD_PATIENCE_SECONDS;
  if (isLasting || code === "refused" || code === "limit-exceeded") {
    return (record) => stopping(rules, "move", reason)(withExcluded(record, site, reason));
  }
  if (code === "invalid-input") return stopping(rules, "fail", reason);
  return (record) => {
    const waiting = postponed(rules, record, record.state === "doubtful" ? (record.reason ?? reason) : reason);
    return (code !== "credentials" && unheard(rules, waiting, code === "not-found")) || waiting;
  };
}
