import { inputProblemOf } from "../files/inputs.ts";
import type { Failure } from "../model/errors.ts";
import type { Session } from "../tasks/call.ts";
import { type TaskRecord, type Transition, whileLive, withExcluded, withLastAttempt } from "../tasks/record.ts";
import { askSite, liveProgressOf, perJob } from "../tasks/site-client.ts";
import { livePresencesOf, type Presence } from "../tasks/site-job.ts";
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
  session: Session,
  records: readonly TaskRecord[],
  { resumed }: { resumed: boolean },
): Promise<TaskRecord[]> {
  const presences = livePresencesOf(records).filter(
    ({ attempt, record }) => attempt.phase === "releasing" && !record.stop,
  );
  const changes = await perJob(session, presences, async (presence) => {
    const transition = await (resumed ? resume(session, presence) : release(session, presence, 0));
    const unlessOvertaken = whileLive(presence.attempt, (record, { phase }) =>
      phase === "releasing" && !record.stop ? transition({ ...record, claim: undefined }) : undefined,
    );
    return [presence.record, unlessOvertaken] as const;
  });
  const stored = await session.ledger.change(changes);
  await killStopping(session, stored);
  return stored;
}

async function resume(session: Session, presence: Presence, tries = 1): Promise<Transition> {
  const progress = await liveProgressOf(session, presence);
  const hasGoneAhead = progress === "started" || progress === "finished" || progress === "ended";
  return hasGoneAhead ? released() : release(session, presence, tries);
}

/** `tries` is how often the job's release has been begun before. */
async function release(session: Session, presence: Presence, tries: number): Promise<Transition> {
  const { record, attempt, uri } = presence;
  const problem = await inputProblemOf(session, record);
  if (problem && !problem.isFinal) return (current) => postponed(session, current, problem.message);
  // An earlier try may have sent the whole file before it changed, and a move spares a job that has begun.
  if (problem) return stopping(session, tries > 0 ? "move" : "fail", problem.message);

  const beganAt = session.now();
  const { failure } = await askSite(session, attempt, (site) =>
    site.release(uri, jobToSend(session, presence), { resumed: tries > 0, signal: session.signal }),
  );
  const change = await inputProblemOf(session, record);
  if (change?.isFinal) return stopping(session, "fail", change.message);
  if (!failure) return released(session.now() - beganAt);
  if (failure.code === "outcome-unknown" && tries + 1 < TRIES) return resume(session, presence, tries + 1);
  return afterFailure(session, presence, failure);
}

function released(transferSeconds?: number): Transition {
  return (record) => ({
    ...withLastAttempt(record, { phase: "released", transferSeconds, silentSince: undefined }),
    state: "queued",
    reason: undefined,
    retryAt: undefined,
  });
}

function afterFailure(session: Session, { attempt }: Presence, { code, message }: Failure): Transition {
  const reason = `its upload to ${attempt.site} failed: ${message}`;
  session.warn("upload-failed", `an upload to ${attempt.site} failed: ${message}`);
  if (code === "refused" || code === "limit-exceeded") {
    return (record) => stopping(session, "move", reason)(withExcluded(record, attempt.site, reason));
  }
  if (code === "invalid-input") return stopping(session, "fail", reason);
  return (record) => {
    const waiting = postponed(session, record, record.state === "doubtful" ? (record.reason ?? reason) : reason);
    return (code !== "credentials" && unheard(session, waiting)) || waiting;
  };
}
