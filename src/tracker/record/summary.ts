import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Standing, TaskSummary } from "../../model/campaign.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { JobStatus, RunCause } from "../../model/status.ts";
import { isFinal, partsOfId } from "../../model/task.ts";
import { type AttemptRecord, isOnHold, isStopping, lastAttempt, type TaskRecord, unfetchedSegment } from "./record.ts";
import { inputVersionsOf } from "./sources.ts";
import { isOwnFailure, OVERRAN } from "./transitions/ending.ts";
import { runsOf, usageOf } from "./usage.ts";
import { presentSecondsOf, runSecondsOf, segmentOf, wholeSegmentsOf } from "./view.ts";

const MAX_CAUSE_LENGTH = 200;
const REJECTIONS_SHOWN = 5;
const MAX_TERMS = 100;
/** How A-REX and our own runners say no more than that the program failed. */
const PLAIN_FAILURE =
  /^(LRMS error: \(\d+\) (Job failed|Job finished with (non-zero|wrong) exit code.*)|.*exit(ed with)? code \d+)\.?$/i;

/** The same words for every kind of site, so that a campaign counts like with like. */
const COMMON_REASONS: Readonly<Partial<Record<RunCause, string>>> = {
  time: "it ran out of time",
  memory: "it ran out of memory",
  "missing-output": "it did not write an output that it declares",
  expiry: "its site deleted the results before they were fetched",
};

/** For a batch that was given no name: the stem of its first job's name, and a part of its ID. */
export function madeUpName(taskId: string, jobName = ""): string {
  const stem = /^\p{L}[\p{L}_-]{0,30}/u.exec(jobName)?.[0].replace(/[_-]+$/, "") ?? "batch";
  return `${stem}-${partsOfId(taskId).batch.slice(-6)}`;
}

export function summaryOf(record: TaskRecord, runs = runsOf(record)): TaskSummary {
  const { id, campaign, job, state, createdAt } = record;
  const attempt = lastAttempt(record);
  const isCurrent = attempt && !attempt.discarded && (isFinal(state) || attempt.endedAt === undefined);
  const current: Partial<AttemptRecord> = isCurrent ? attempt : {};
  const { site, uri, status, errorTail, cause } = current;
  const index = Number(job.parameters?.INDEX);
  return {
    id,
    campaign,
    batch: record.batch ?? partsOfId(id).batch,
    row: Number.isSafeInteger(index) ? index : partsOfId(id).position + 1,
    name: job.name,
    parameters: job.parameters,
    state,
    site: record.packedIn?.site ?? site,
    uri,
    cause: state === "failed" || state === "blocked" ? causeOf(record, status, cause) : undefined,
    runCause: state === "failed" ? cause : undefined,
    exitCode: status?.exitCode,
    errorTail: state === "failed" ? (detailsOf(record, cause) ?? errorTail) : undefined,
    attempts: record.attempts.length > 1 ? record.attempts.length : undefined,
    isPinned: job.pinned || undefined,
    isPacked: record.packing ? true : undefined,
    isRefused: record.course.isRefused,
    createdAt,
    ...timesOf(record, current),
    segment: segmentOf(record),
    usage: usageOf(runs),
    standing: standingOf(record),
    likeness: likenessOf(job),
    inputs: inputVersionsOf(record),
    isMended: record.mended && true,
    gathering: record.gathering,
    raised: (record.mended ?? record).raised,
  };
}

/** Those of a task that has ended span all its segments. */
function timesOf(record: TaskRecord, { startedAt, endedAt, status }: Partial<AttemptRecord>): Partial<TaskSummary> {
  const { state, packedIn, updatedAt } = record;
  const checkpoint = record.checkpoint?.state || unfetchedSegment(record) ? wholeSegmentsOf(record) : undefined;
  if (!isFinal(state)) return { startedAt: packedIn?.startedAt ?? startedAt, checkpoint };
  return {
    startedAt: record.checkpoint?.startedAt ?? startedAt,
    endedAt: endedAt ?? updatedAt,
    runSeconds: checkpoint ? checkpoint.seconds + presentSecondsOf(record, updatedAt) : runSecondsOf(status),
    checkpoint,
  };
}

function standingOf(record: TaskRecord): Standing | undefined {
  const { state, mended } = record;
  if (isStopping(record)) return "stopping";
  if (isOnHold(record)) return "on-hold";
  const isOutdated =
    state === "finished" && mended && !isDeepStrictEqual(inputVersionsOf(record), inputVersionsOf(mended));
  return isOutdated ? "outdated" : undefined;
}

/** A task is written several times with the same job. */
const likenesses = new WeakMap<Job, string>();

/** Of what a prepared job does, and not of what it asks for, or of where its local inputs lie. */
export function likenessOf(job: Job): string {
  const likeness = likenesses.get(job) ?? digestOfWork(job);
  likenesses.set(job, likeness);
  return likeness;
}

function digestOfWork({ name, executable, arguments: words, environment, inputs }: Job): string {
  const sources = inputs.map(({ name, source }) => (source.kind === "remote" ? source.url : name));
  return hash("sha256", JSON.stringify([name, executable, words, environment, sources]), "base64url").slice(0, 12);
}

/** In place of the error output, where the job failed for something that its program could not have said. */
function detailsOf({ decision, reason }: TaskRecord, cause?: RunCause): string | undefined {
  if (cause === "missing-output" || cause === "expiry") return reason;
  if (decision?.action !== "reject" || decision.rejected.length === 0) return undefined;
  const lines = decision.rejected
    .slice(0, REJECTIONS_SHOWN)
    .map(({ site, queue, message }) => `${site}/${queue}: ${message}`);
  return lines.join("\n");
}

function causeOf({ state, job, reason = "no reason given" }: TaskRecord, status?: JobStatus, cause?: RunCause): string {
  if (job.checkpoint && cause === "time") return OVERRAN;
  if (state === "blocked") return "a job that it depends on did not deliver";
  const common = cause && COMMON_REASONS[cause];
  if (common && !status?.tokenExpired) return common;
  const own = status && isOwnFailure(status) ? (status.errors?.[0] ?? `exit code ${status.exitCode}`) : undefined;
  if (own && status?.exitCode && PLAIN_FAILURE.test(own)) return `exit code ${status.exitCode}`;
  // Job IDs would set apart failures that are alike.
  const plain = (own ?? reason).replace(/\b(?=\w*\d)\w{12,}\b/g, "…");
  return storable(plain.slice(0, MAX_CAUSE_LENGTH));
}

/** What a search looks in. An ID is left out, as its random letters would match by chance. */
export function wordsOf({ name = "", parameters = {} }: TaskSummary): string {
  return storable([name, ...Object.entries(parameters).map((pair) => pair.join("="))].join(" ").toLowerCase());
}

/** What a search looks for. */
export function searchTermsOf(search = ""): string[] {
  const terms = storable(search).toLowerCase().match(/\S+/g) ?? [];
  if (terms.length <= MAX_TERMS) return terms;
  throw new BrokerError("limit-exceeded", `a search may have ${MAX_TERMS} words, not ${terms.length}`);
}

/** PostgreSQL takes neither NUL nor half of a surrogate pair. */
export function storable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}]/gu, " ");
}
