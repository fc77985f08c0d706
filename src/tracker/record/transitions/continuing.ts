import type { Failure } from "../../../model/errors.ts";
import { formatCount } from "../../../model/format.ts";
import {
  type AttemptRecord,
  type Checkpoint,
  type TaskRecord,
  type Transition,
  unfetchedSegment,
  withCourse,
} from "../record.ts";
import { runSecondsOf, wholeSegmentsOf } from "../view.ts";
import { segmentLost } from "./ending.ts";
import { failed } from "./placing.ts";
import { heldFor, nextTry, type Rules, toBeSent } from "./rules.ts";
import { discarding } from "./stopping.ts";

// From the end of one segment to the next.

const USUAL_MAX_SEGMENTS = 100;
const MOST_IDLE_SEGMENTS = 2;
const FEWEST_TRIES = 3;
/** These say nothing of the site, or of the checkpoint. */
const OUR_OWN: readonly Failure["code"][] = ["credentials", "store-failed", "limit-exceeded"];

/** What has been fetched of one segment. */
export type Fetched = Pick<Checkpoint, "state" | "streams" | "spool">;

/** The fence: the task still waits for the checkpoint of this attempt. */
export function whileAwaited(seen: AttemptRecord, transition: Transition): Transition {
  return (record) =>
    record.delay?.kind === "checkpoint" && unfetchedSegment(record)?.marker === seen.marker
      ? transition(record)
      : undefined;
}

/** Takes the segment's checkpoint for the task's own. The caller is to place the task, unless it may not go on. */
export function continued(rules: Rules, record: TaskRecord, attempt: AttemptRecord, fetched: Fetched): TaskRecord {
  const { checkpoint: before, course, job } = record;
  const { state = before?.state, streams, spool } = fetched;
  const checkpoint: Checkpoint = {
    ...wholeSegmentsOf(record),
    marker: attempt.marker,
    state,
    streams: { ...before?.streams, ...streams },
    spool,
    startedAt: before?.startedAt ?? attempt.startedAt,
  };
  const segments = (course.segments ?? 0) + 1;
  const idleSegments = state?.digest === before?.state?.digest ? (course.idleSegments ?? 0) + 1 : 0;
  // The segment's own job stays until the next has ended, so that the task always has one whose log can be read.
  const earlier = record.attempts.slice(0, -1).filter(({ uri, discarded }) => uri && !discarded);
  const tidied = earlier.reduce((each, old) => discarding(rules, each, old), record);
  // Each segment has its own retries and moves.
  const afresh = { retries: undefined, moves: undefined, failedAt: undefined };
  const next = withCourse({ ...tidied, checkpoint, reason: attempt.endReason }, { ...afresh, segments, idleSegments });

  if (idleSegments >= MOST_IDLE_SEGMENTS) {
    const how = state ? "has not changed" : "has not been written";
    return failed(next, `its checkpoint (${job.checkpoint?.join(" ")}) ${how} for two segments`);
  }
  const { maxSegments = USUAL_MAX_SEGMENTS } = job;
  if (segments < maxSegments) return toBeSent(rules, next);
  return failed(
    next,
    `it has not finished in ${formatCount(maxSegments, "segment")}, which is its cap (--max-segments)`,
  );
}

/** A checkpoint that does not come is waited for as long as running its segment again would take. */
export function notFetched(rules: Rules, record: TaskRecord, attempt: AttemptRecord, failure: Failure): TaskRecord {
  const now = rules.now();
  const reason = `the checkpoint of segment ${attempt.segment} cannot be had from ${attempt.site}: ${failure.message}`;
  const { failures = 0, since = now } = record.delay?.kind === "checkpoint" ? record.delay : {};
  const trouble = OUR_OWN.includes(failure.code) ? { failures: 0, since: now } : { failures: failures + 1, since };
  const patience = Math.min(runSecondsOf(attempt.status) ?? 0, rules.settings.tracking.giveUpAfter);
  const isHopeless = trouble.failures >= FEWEST_TRIES && (failure.code === "not-found" || now - since >= patience);
  if (isHopeless) return segmentLost(rules, record, reason);
  return heldFor({ ...record, reason }, { kind: "checkpoint", ...trouble, until: nextTry(rules, trouble.since) });
}
