import { readBytes } from "../../io/disk/files.ts";
import { MEGABYTE } from "../../io/text/quantities.ts";
import type { Call } from "../call/call.ts";
import { jobOf, type TaskRecord, whileLive } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { siteJobsOf } from "../record/site-job.ts";

const MAX_PROGRESS_FILES = 100;
const MAX_PROGRESS_BYTES = MEGABYTE;

/** Stores what running jobs say of their own progress, and gives the tasks that changed. */
export async function readProgressFiles(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const reporting = siteJobsOf(records.filter(({ state, job }) => state === "running" && job.progressFile));
  // Those that have gone longest without news come first, so that all get their turn.
  const due = reporting.sort((a, b) => a.record.updatedAt - b.record.updatedAt).slice(0, MAX_PROGRESS_FILES);
  const changes = await call.sites.perJob(due, async ({ record, attempt, uri }): Promise<Change> => {
    const file = jobOf(record, attempt).progressFile ?? "";
    const { value } = await call.sites.ask(attempt, async (site) =>
      readBytes(await site.read(uri, file, call.signal), MAX_PROGRESS_BYTES, file),
    );
    const fractionDone = fractionIn(String(value ?? "")) ?? record.fractionDone;
    const isWorthWriting = fractionDone !== record.fractionDone || reporting.length > due.length;
    return [record, whileLive(attempt, (current) => (isWorthWriting ? { ...current, fractionDone } : undefined))];
  });
  return call.repository.change(changes);
}

/** The last line that is not blank, as `0.4`, `40%` or `2/5`. */
export function fractionIn(text: string): number | undefined {
  const trimmed = text.trim();
  const line = trimmed.slice(Math.max(trimmed.lastIndexOf("\n"), trimmed.lastIndexOf("\r")) + 1).trim();
  const [, amount, percent, total] =
    /^([\d.e+-]{1,30}) *(?:(%)|\/ *([\d.]{1,30}))?$/i.exec(line.replace(",", ".")) ?? [];
  const fraction = Number(amount) / (percent ? 100 : Number(total ?? 1));
  return fraction >= 0 && fraction <= 1 ? fraction : undefined;
}
