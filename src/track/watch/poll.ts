import { readBytes } from "../../io/files.ts";
import { hasEnded, type JobStatus } from "../../model/status.ts";
import type { Change } from "../records/ledger.ts";
import { type Presence, presencesOf, urisOf } from "../records/presence.ts";
import { jobOf, lastAttempt, liveAttempt, type TaskRecord, whileLive, withLastAttempt } from "../records/record.ts";
import { updatedBy } from "../records/refs.ts";
import type { Session } from "../session.ts";
import { askSite, markDown, perJob, perSite } from "../sites.ts";
import { heard, unheard } from "./observe.ts";

export interface Report extends Presence {
  readonly status?: JobStatus;
  /** We could not ask, which is no silence on the site's part. */
  readonly isPaused: boolean;
}

const MAX_PROGRESS_FILES = 100;
const MAX_PROGRESS_BYTES = 1024 ** 2;

/** Asks each site about all its jobs at once. */
export function askStatuses(session: Session, presences: readonly Presence[]): Promise<Report[]> {
  return perSite(presences, async (address, group) => {
    const { value, failure } = await askSite(session, address, (site) => site.status(urisOf(group), session.signal));
    if (failure) {
      markDown(session, address, failure);
      session.warn("site-silent", `no news of the jobs at ${address.site}: ${failure.message}`);
    }
    const isPaused = failure?.code === "credentials";
    return group.map((presence) => ({ ...presence, status: value?.get(presence.uri), isPaused }));
  });
}

/** Brings the tasks up to date with their sites, and gives them all back in order. */
export async function poll(session: Session, records: readonly TaskRecord[], mayRetry: boolean): Promise<TaskRecord[]> {
  // Jobs that are being sent or stopped are looked after by those steps.
  const presences = presencesOf(records).filter(
    ({ record, attempt }) => (attempt.phase === "released" || attempt.endedAt !== undefined) && !record.stop,
  );
  const reports = await askStatuses(session, presences);
  const changed = await session.ledger.change(reports.map((report) => changeFrom(session, report, mayRetry)));
  reportTroubles(session, changed);
  const current = updatedBy(records, changed);
  return withLatestFigures(updatedBy(current, await readProgressFiles(session, current)), reports);
}

function changeFrom(session: Session, { record, attempt, status, isPaused }: Report, mayRetry: boolean): Change {
  if (attempt.endedAt !== undefined) {
    const isNews = status && hasEnded(status.state) && JSON.stringify(status) !== JSON.stringify(attempt.status);
    return [record, (current) => (isNews && current === record ? withLastAttempt(record, { status }) : undefined)];
  }
  const observe = (current: TaskRecord): TaskRecord | undefined => {
    if (current.stop || isPaused) return undefined;
    return status ? heard(session, current, status, mayRetry) : unheard(session, current);
  };
  return [record, whileLive(attempt, observe)];
}

/** Figures such as the time used change on every poll, and are not worth a write. */
function withLatestFigures(records: readonly TaskRecord[], reports: readonly Report[]): TaskRecord[] {
  const statuses = new Map(reports.map(({ uri, status }) => [uri, status]));
  return records.map((record) => {
    const attempt = liveAttempt(record);
    const status = statuses.get(attempt?.uri ?? "");
    return status && status.rawState === attempt?.status?.rawState ? withLastAttempt(record, { status }) : record;
  });
}

export function reportTroubles(session: Session, changed: readonly TaskRecord[]): void {
  for (const record of changed) {
    const site = lastAttempt(record)?.site;
    if (record.state === "doubtful") {
      session.warn(
        "doubtful",
        `jobs at ${site} are doubtful: it has long said nothing of them, and they may be running`,
      );
    } else if (record.reason && (record.state === "queued" || record.state === "running")) {
      session.warn("stuck", `task ${record.id}: ${record.reason}`);
    }
  }
}

async function readProgressFiles(session: Session, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const reporting = presencesOf(records.filter(({ state, job }) => state === "running" && job.progressFile));
  // Those that have gone longest without news come first, so that all get their turn.
  const due = reporting.sort((a, b) => a.record.updatedAt - b.record.updatedAt).slice(0, MAX_PROGRESS_FILES);
  const changes = await perJob(session, due, async ({ record, attempt, uri }): Promise<Change> => {
    const file = jobOf(record, attempt).progressFile ?? "";
    const { value } = await askSite(session, attempt, async (site) =>
      readBytes(await site.read(uri, file, session.signal), MAX_PROGRESS_BYTES, file),
    );
    const fractionDone = fractionIn(String(value ?? "")) ?? record.fractionDone;
    const isWorthWriting = fractionDone !== record.fractionDone || reporting.length > due.length;
    return [record, whileLive(attempt, (current) => (isWorthWriting ? { ...current, fractionDone } : undefined))];
  });
  return session.ledger.change(changes);
}

/** The last line that is not blank, as `0.4`, `40%` or `2/5`. */
export function fractionIn(text: string): number | undefined {
  const trimmed = text.trim();
  const line = trimmed.slice(Math.max(trimmed.lastIndexOf("\n"), trimmed.lastIndexOf("\r")) + 1).trim();
  const [, amount, percent, total] = /^([\d.e+-]{1,30}) *(?:(%)|\/ *([\d.]{1,30}))?$/i.exec(line) ?? [];
  const fraction = Number(amount) / (percent ? 100 : Number(total ?? 1));
  return fraction >= 0 && fraction <= 1 ? fraction : undefined;
}
