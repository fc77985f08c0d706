import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Decision, RankedTarget } from "../../../model/decision.ts";
import { formatCount } from "../../../model/format.ts";
import { requestedSecondsOf } from "../../../model/job.ts";
import { isFull, type Target } from "../../../model/target.ts";
import { type EpochSeconds, HOUR, MINUTE } from "../../../model/time.ts";
import {
  type AttemptRecord,
  askedBy,
  isUnplaced,
  jobOf,
  lastAttempt,
  liveAttempt,
  nextSegment,
  type TaskRecord,
  type Transition,
  withCourse,
} from "../record.ts";
import type { Change } from "../repository.ts";
import { heldFor, nextTry, type Rules } from "./rules.ts";

/** How many ranked and rejected targets a stored decision lists. */
export const LISTED = 5;
/** Ends a loop of sites that each take a job and then lose it, whatever the cause. */
const MAX_ATTEMPTS = 50;
const REASONS_SHOWN = 3;

export function targetIdOf({ site, queue }: Pick<RankedTarget, "site" | "queue">): string {
  return `${site}/${queue}`;
}

export function trimmed(decision: Decision): Decision {
  if (decision.action === "reject") return decision;
  const { ranked, passedOver, rejected } = decision;
  return {
    ...decision,
    ranked: ranked.slice(0, LISTED),
    ...(passedOver && { passedOver: passedOver.slice(0, LISTED) }),
    rejected: rejected.slice(0, LISTED),
  };
}

export function chosenTarget(decision: Decision, targetsById: ReadonlyMap<string, Target>): Target | undefined {
  const [best] = decision.action === "place" || decision.action === "move" ? decision.ranked : [];
  return best && targetsById.get(targetIdOf(best));
}

/** The intent to send the task to the target, which is stored before the site hears of it. */
export function boundFor(
  rules: Rules,
  record: TaskRecord,
  { target, decision, delegatedUntil }: { target: Target; decision: Decision; delegatedUntil?: EpochSeconds },
): TaskRecord {
  const sinceSegment = record.attempts.slice(record.attempts.findLastIndex(({ endsSegment }) => endsSegment) + 1);
  if (sinceSegment.length >= MAX_ATTEMPTS) return failed(record, `it was sent ${MAX_ATTEMPTS} times`);
  const { alternative, estimate } = decision;
  const cpuType = target.nodeTypes[0]?.cpuModel;
  const byCpuType = new Map(Object.entries(estimate?.byCpuType ?? {}));
  const referenceSeconds = estimate?.seconds ?? requestedSecondsOf(jobOf(record, { alternative }));
  const choice = decision.reason ?? `ranked first by ${decision.policy.name}`;
  const cause = record.state === "submitting" && decision.action !== "move" && record.reason;
  const attempt: AttemptRecord = {
    site: target.site,
    queue: target.queue || undefined,
    endpoint: target.endpoint,
    targetId: target.id,
    marker: randomUUID(),
    phase: "creating",
    submittedAt: rules.now(),
    reason: cause ? `${cause}; ${choice}` : choice,
    delegatedUntil,
    alternative,
    segment: nextSegment(record),
    asked: askedBy(jobOf(record, { alternative })),
    speed: target.speed,
    cpuType,
    keptSeconds: target.limits.maxLifetimeSeconds,
    siteWasFull: isFull(target),
    expectedSeconds: byCpuType.get(cpuType ?? "") ?? (referenceSeconds && referenceSeconds / (target.speed || 1)),
  };
  return {
    ...decided(record, decision),
    state: "submitting",
    reason: undefined,
    attempts: [...record.attempts, attempt],
    claim: rules.claim(),
    fractionDone: undefined,
  };
}

function decided(record: TaskRecord, decision: Decision): TaskRecord {
  const candidates = new Set([
    ...(record.course.candidates ?? []),
    ...decision.ranked.slice(0, LISTED).map(targetIdOf),
  ]);
  return withCourse({ ...withoutPlans(record), decision: trimmed(decision) }, { candidates: [...candidates] });
}

function withoutPlans(record: TaskRecord): TaskRecord {
  return withCourse({ ...record, claim: undefined, delay: undefined }, { destination: undefined });
}

export function failed(record: TaskRecord, reason: string): TaskRecord {
  return { ...withoutPlans(record), state: "failed", reason };
}

export function postponed(rules: Rules, record: TaskRecord, reason: string): TaskRecord {
  const until = nextTry(rules, liveAttempt(record)?.silentSince);
  const delay = record.delay?.kind === "stranded" ? record.delay : ({ kind: "retry" } as const);
  return { ...record, reason, claim: undefined, delay: { ...delay, until } };
}

/** A task that stays held gets its forecasts renewed ever more seldom, so that a long wait costs few writes. */
export function held(record: TaskRecord, decision: Decision): TaskRecord | undefined {
  const last = standingHold(record);
  const keptSeconds = Math.max(MINUTE, (decision.at - record.createdAt) / 4);
  const isOutdated = decision.passedOver && (!last?.passedOver || decision.at - last.at >= keptSeconds);
  if (last && !isOutdated) return undefined;
  return heldFor({ ...decided(record, decision), reason: decision.reason }, { kind: "policy" });
}

/** The decision by which the policy holds the task, unless something else has kept it since. */
export function standingHold({ delay, decision }: TaskRecord): Decision | undefined {
  return delay?.kind === "policy" ? decision : undefined;
}

/** What bears on whether a task that no target takes now is tried again. */
export interface Prospects {
  readonly targets: readonly Target[];
  /** Sites that get no jobs for now. */
  readonly avoided: ReadonlyMap<string, string>;
  readonly isWatched: boolean;
  readonly userIsWaiting: boolean;
  readonly lacksCredential: boolean;
  /** A site has turned jobs away only because it has as many as it allows. */
  readonly lacksRoom: boolean;
}

/**
 * No target takes the task now. It fails if that is likely to last, or if the user is there to be told and nobody
 * will come back for it; otherwise it is tried again until `giveUpAfter`.
 */
export function rejected(
  rules: Rules,
  record: TaskRecord,
  decision: Decision,
  prospects: Prospects,
): TaskRecord | undefined {
  const { isWatched, userIsWaiting, lacksCredential, lacksRoom, avoided } = prospects;
  const reason = rejectionReason(record, decision);
  if (record.course.failedAt) return pausedBeforeReturning(rules, record);
  const hasHope = (isWatched || !userIsWaiting || lacksRoom) && mayFindPlaceLater(record, prospects);
  const isRefused = (userIsWaiting && record.attempts.length === 0) || undefined;
  if (!hasHope) return withCourse(failed({ ...record, decision }, reason), { isRefused });
  // A site that fails now and then would otherwise have thousands of held tasks rewritten in every round.
  const hold = standingHold(record);
  if (avoided.size > 0 && !lacksCredential && hold && decision.at - hold.at < MINUTE) return undefined;
  // Time spent waiting for a new credential, or for room, does not count.
  const delay = lacksCredential || lacksRoom ? undefined : record.delay;
  return stranded(
    rules,
    { ...withoutPlans(record), decision, state: isWatched ? "held" : "submitting", delay },
    lacksRoom && avoided.size > 0 ? `it waits for room: ${[...avoided.values()].join("; ")}` : reason,
  );
}

/** No other site takes the task, so those that failed it may have it again. Their trouble gets ever longer to pass. */
function pausedBeforeReturning({ now, settings }: Rules, record: TaskRecord): TaskRecord {
  const { failedAt = {}, retries = 1 } = record.course;
  const hasPaused = record.delay?.kind === "retry";
  if (hasPaused) return heldFor(withCourse(withoutPlans(record), { failedAt: undefined }));
  const until = now() + Math.min(HOUR, settings.tracking.retryPause * 4 ** (retries - 1));
  const reason = `${Object.values(failedAt).at(-1)}; no other site takes it, so it goes back after a pause`;
  return heldFor({ ...withoutPlans(record), reason }, { kind: "retry", until });
}

/** It cannot be sent now. It is tried again after a pause, and fails once that has gone on for `giveUpAfter`. */
function stranded({ now, settings }: Rules, record: TaskRecord, reason: string): TaskRecord {
  const { retryPause, giveUpAfter } = settings.tracking;
  const since = record.delay?.kind === "stranded" ? record.delay.since : now();
  if (now() - since >= giveUpAfter) return failed(record, reason);
  return { ...record, claim: undefined, reason, delay: { kind: "stranded", since, until: now() + retryPause } };
}

/** Its inputs are not here. Another machine's agent may have them, so that one is not made to pause. */
export function unsendable(rules: Rules, record: TaskRecord, reason: string): TaskRecord | undefined {
  const after = stranded(rules, record, reason);
  const isNews = after.state !== record.state || reason !== record.reason || record.claim !== undefined;
  return isNews ? { ...after, delay: after.delay && { ...after.delay, until: undefined } } : undefined;
}

/** A site that is avoided for now, or missing from the targets, might be the one for the task. */
function mayFindPlaceLater({ course }: TaskRecord, { targets, avoided }: Prospects): boolean {
  const barred = new Set(Object.keys(course.excluded ?? {}));
  const isOpen = (id: string): boolean => {
    const [site = ""] = id.split("/");
    return !barred.has(id) && !barred.has(site) && (course.onlySite ?? site) === site;
  };
  return (
    targets.length < (course.targetsAtFirst ?? 0) ||
    targets.some(({ id, site }) => avoided.has(site) && isOpen(id)) ||
    (course.candidates ?? []).some(isOpen)
  );
}

function rejectionReason(record: TaskRecord, { reason, rejected }: Decision): string {
  const { result, endReason } = lastAttempt(record) ?? {};
  if (result === "site-failed") return `${endReason}; no other site takes the job`;
  const refusals = [...new Set(rejected.filter(({ code }) => code === "excluded").map(({ message }) => message))];
  if (refusals.length === 0) return reason ?? "no target takes the job";
  const rest = refusals.length - REASONS_SHOWN;
  const shown = [...refusals.slice(0, REASONS_SHOWN), ...(rest > 0 ? [`and ${formatCount(rest, "other")}`] : [])];
  return `no site took the job: ${shown.join("; ")}`;
}

/** The fence: nobody has placed the task, or taken it over, since it was read. */
export function whileUnplaced(seen: TaskRecord, transition: Transition): Change {
  const isAsSeen = (record: TaskRecord): boolean =>
    isUnplaced(record) &&
    (record === seen || isDeepStrictEqual(record.job, seen.job)) &&
    record.claim?.holder === seen.claim?.holder &&
    record.attempts.length === seen.attempts.length;
  return [seen, (record) => (isAsSeen(record) ? transition(record) : undefined)];
}
