import { isDefined } from "../../model/collections.ts";
import type { Task, TaskState } from "../../model/task.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { Entry, Heading } from "./ledger.ts";
import type { TesLog, TesState, View } from "./schema.ts";

/**
 * A task that the broker has ended is running still, until its outputs are in place. One that is being cancelled stays
 * as it was, since py-tes throws on `CANCELING`.
 */
const OPEN_STATES: Readonly<Partial<Record<TaskState, TesState>>> = {
  held: "QUEUED",
  submitting: "INITIALIZING",
  queued: "QUEUED",
  running: "RUNNING",
  doubtful: "RUNNING",
};

export function stateOf({ state }: Heading, task?: Task): TesState {
  const hasRun = task?.attempts.some(({ status }) => status?.state !== "Killed");
  return state ?? (task && OPEN_STATES[task.state]) ?? (hasRun ? "RUNNING" : "QUEUED");
}

export function timeOf(seconds: EpochSeconds): string {
  return new Date(seconds * 1000).toISOString();
}

/** Nextflow reads a task's first log and other engines its last, so there is one. It tells of earlier attempts too. */
export function logsOf(task: Task | undefined, warnings: readonly string[], ending: Partial<TesLog> = {}): TesLog[] {
  const attempts = task?.attempts ?? [];
  const last = attempts.at(-1);
  const earlier = attempts
    .slice(0, -1)
    .map(({ site, endReason = "it ended" }, index) => `attempt ${index + 1}, at ${site}: ${endReason}`);
  const rejected = task?.decision?.action === "reject" ? task.decision.rejected : [];
  const refusals = rejected.map(({ site, queue, message }) => `${site}/${queue}: ${message}`);
  const notes = [...warnings, ...earlier, last?.endReason, task?.reason, ...refusals, ...(ending.system_logs ?? [])];
  const log = {
    logs: [],
    outputs: [],
    metadata: last && { site: last.site, uri: last.uri ?? "", campaign: task?.campaign ?? "" },
    start_time: last?.submittedAt === undefined ? undefined : timeOf(last.submittedAt),
    end_time: last?.endedAt === undefined ? undefined : timeOf(last.endedAt),
  };
  return [{ ...log, ...ending, system_logs: [...new Set(notes)].filter(isDefined) }];
}

/** `task` is the broker's, for one that has not ended. */
export function viewOf(view: Exclude<View, "MINIMAL">, entry: Entry, task?: Task): object {
  const logs = entry.logs ?? logsOf(task, entry.warnings);
  const full = { ...entry.task, logs, creation_time: timeOf(entry.createdAt) };
  if (view === "FULL") return full;
  return {
    ...full,
    inputs: full.inputs?.map(({ content, ...input }) => input),
    logs: logs.map(({ system_logs, ...log }) => ({ ...log, logs: log.logs.map(({ stdout, stderr, ...run }) => run) })),
  };
}
