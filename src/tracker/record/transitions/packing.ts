import type { JobStatus } from "../../../model/status.ts";
import { idsOf, isFinal, type TaskState } from "../../../model/task.ts";
import { NO_RUNTIME } from "../../../sites/launcher/launcher.ts";
import type { PackedRun } from "../../../sites/launcher/pack.ts";
import { packedUri } from "../../../sites/launcher/packed-tasks.ts";
import { lastAttempt, liveAttempt, type TaskRecord, withExcluded } from "../record.ts";
import type { Change } from "../repository.ts";
import { type SiteJob, siteJobOf } from "../site-job.ts";
import { CANCELLED } from "./requests.ts";
import type { Rules } from "./rules.ts";

// A pack is stored as `waiting`, then its tasks are made to point at it, and only then is it held for placing. Whoever
// finds a waiting pack without a live claim cancels it first, and frees its tasks after. So no task is in two packs that run.

export function awaitingPack(draft: TaskRecord, packing: number | true): TaskRecord {
  return { ...draft, state: "held", packing };
}

export function assembling(rules: Rules, draft: TaskRecord, members: readonly TaskRecord[]): TaskRecord {
  return { ...draft, state: "waiting", pack: { members: idsOf(members) }, claim: rules.claim() };
}

export function joining(seen: TaskRecord, packId: string): Change {
  return [seen, (record) => (record.version === seen.version ? { ...record, packedIn: { id: packId } } : undefined)];
}

export function assembled(pack: TaskRecord, isWhole: boolean): TaskRecord | undefined {
  return pack.state === "waiting" ? { ...pack, state: isWhole ? "held" : "cancelled", claim: undefined } : undefined;
}

/** What a task's pack, and its log, do to the task. Without a pack, it is held again. */
export function followingPack(
  rules: Rules,
  record: TaskRecord,
  pack: TaskRecord | undefined,
  log: PackLog,
): TaskRecord | undefined {
  const { packedIn } = record;
  if (!packedIn) return undefined;
  const number = pack?.pack?.members.indexOf(record.id) ?? -1;
  const run = log.get(number);
  const job = pack && siteJobOf(pack);
  if (job && run?.endedAt !== undefined) return endedInPack(record, job, number, run);
  if (!pack || isFinal(pack.state)) return leftByPack(rules, record, pack, { hasBegun: run !== undefined, log });

  const site = liveAttempt(pack)?.site;
  const state = stateWithin(pack, run);
  const reason =
    pack.state === "doubtful" ? pack.reason : site && `it is in a pack of ${pack.pack?.members.length} at ${site}`;
  const isNews = state !== record.state || site !== packedIn.site;
  return isNews ? { ...record, state, reason, packedIn: { ...packedIn, site } } : undefined;
}

export type PackLog = ReadonlyMap<number, PackedRun>;

function stateWithin(pack: TaskRecord, run: PackedRun | undefined): TaskState {
  if (!liveAttempt(pack)) return "held";
  if (pack.state === "doubtful") return "doubtful";
  return run ? "running" : "queued";
}

function endedInPack(
  record: TaskRecord,
  { record: pack, attempt, uri }: SiteJob,
  number: number,
  run: PackedRun,
): TaskRecord {
  const { site, queue, endpoint, submittedAt, reason, marker, speed } = attempt;
  const { startedAt, endedAt = startedAt, exitCode, ranOutOfTime } = run;
  const cause = ranOutOfTime ? "it ran out of time" : `exit code ${exitCode}`;
  const times = { startedAt, endedAt, usedWallSeconds: endedAt - startedAt };
  const status: JobStatus =
    exitCode === 0
      ? { state: "Finished", rawState: "FINISHED", exitCode, ...times }
      : { state: "Failed", rawState: "FAILED", blame: "job", exitCode, errors: [cause], ...times };
  const endReason = exitCode === 0 ? undefined : `${cause} (at ${site})`;
  const own = {
    uri: packedUri(uri, number),
    marker: `${marker}-${number}`,
    packId: pack.id,
    phase: "released",
  } as const;
  return {
    ...record,
    state: exitCode === 0 ? "finished" : "failed",
    reason: endReason,
    packedIn: undefined,
    decision: pack.decision,
    attempts: [
      ...record.attempts,
      { site, queue, endpoint, submittedAt, reason, speed, ...own, status, startedAt, endedAt, endReason },
    ],
  };
}

/** A pack's failure counts against the task that it was running, or against all if it began none. */
function leftByPack(
  { settings }: Rules,
  record: TaskRecord,
  pack: TaskRecord | undefined,
  { hasBegun, log }: { hasBegun: boolean; log: PackLog },
): TaskRecord {
  const free = { ...record, packedIn: undefined, decision: pack?.decision };
  if (record.packedIn?.isCancelled) return { ...free, state: "cancelled", reason: CANCELLED };
  if (pack?.state === "finished" && log.size === 0)
    return { ...free, state: "failed", reason: "its pack finished, and its site has lost the results" };
  if (pack?.state !== "failed" || !(hasBegun || log.size === 0)) return { ...free, state: "held", reason: undefined };

  const attempt = lastAttempt(pack);
  const retries = (record.retries ?? 0) + 1;
  const reason = attempt ? `its pack failed: ${pack.reason}` : pack.reason;
  if (!attempt || record.job.pinned || retries > settings.tracking.maxRetries)
    return { ...free, state: "failed", reason };
  // A pack that was killed in its first task says as little against the site as against the task.
  const isOfNoUse =
    log.size === 0 || (attempt.status?.exitCode === undefined && attempt.status?.errors?.[0] === NO_RUNTIME);
  return { ...(isOfNoUse ? withExcluded(free, attempt.site, String(reason)) : free), state: "held", reason, retries };
}
