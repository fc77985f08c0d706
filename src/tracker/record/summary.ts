import type { TaskSummary } from "../../model/campaign.ts";
import { BrokerError } from "../../model/errors.ts";
import type { JobStatus } from "../../model/status.ts";
import { isFinal, partsOfId } from "../../model/task.ts";
import { type AttemptRecord, lastAttempt, type TaskRecord } from "./record.ts";
import { isOwnFailure } from "./transitions/observing.ts";

const MAX_CAUSE_LENGTH = 200;
const MAX_TERMS = 100;
/** How A-REX and our own runners say no more than that the program failed. */
const PLAIN_FAILURE =
  /^(LRMS error: \(\d+\) (Job failed|Job finished with (non-zero|wrong) exit code.*)|.*exit(ed with)? code \d+)\.?$/i;

/** For a batch that was given no name: the stem of its first job's name, and a part of its ID. */
export function madeUpName(taskId: string, jobName = ""): string {
  const stem = /^\p{L}[\p{L}_-]{0,30}/u.exec(jobName)?.[0].replace(/[_-]+$/, "") ?? "batch";
  return `${stem}-${partsOfId(taskId).batch.slice(-6)}`;
}

export function summaryOf(record: TaskRecord): TaskSummary {
  const { id, campaign, job, state, createdAt, updatedAt } = record;
  const attempt = lastAttempt(record);
  const isCurrent = attempt && !attempt.discarded && (isFinal(state) || attempt.endedAt === undefined);
  const { site, uri, status, startedAt, endedAt, errorTail } = isCurrent ? attempt : ({} as Partial<AttemptRecord>);
  const index = Number(job.parameters?.INDEX);
  return {
    id,
    campaign,
    row: Number.isSafeInteger(index) ? index : partsOfId(id).position + 1,
    name: job.name,
    parameters: job.parameters,
    state,
    site: record.packedIn?.site ?? site,
    uri,
    cause: state === "failed" || state === "blocked" ? causeOf(record, status) : undefined,
    exitCode: status?.exitCode,
    errorTail,
    attempts: record.attempts.length > 1 ? record.attempts.length : undefined,
    isPinned: job.pinned || undefined,
    isPacked: record.packing ? true : undefined,
    createdAt,
    startedAt,
    endedAt: isFinal(state) ? (endedAt ?? updatedAt) : undefined,
  };
}

function causeOf({ state, reason = "no reason given" }: TaskRecord, status?: JobStatus): string {
  if (state === "blocked") return "a job that it depends on did not deliver";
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
export function termsOf(search = ""): string[] {
  const terms = storable(search).toLowerCase().match(/\S+/g) ?? [];
  if (terms.length <= MAX_TERMS) return terms;
  throw new BrokerError("limit-exceeded", `a search may have ${MAX_TERMS} words, not ${terms.length}`);
}

/** PostgreSQL takes neither NUL nor half of a surrogate pair. */
export function storable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}]/gu, " ");
}
