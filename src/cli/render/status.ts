import { formatDuration } from "../../model/format.ts";
import type { JobState, JobStatus } from "../../model/status.ts";
import { asDeleted } from "../../model/status.ts";
import type { Task, TaskState } from "../../model/task.ts";
import { jobIdOf, shortIdOf } from "../../model/task.ts";
import type { EpochSeconds } from "../../model/time.ts";

const STATE_WITHOUT_REPORT: Readonly<Record<TaskState, JobState>> = {
  waiting: "Hold",
  held: "Hold",
  submitting: "Accepted",
  queued: "Accepted",
  running: "Running",
  doubtful: "Undefined",
  finished: "Finished",
  failed: "Failed",
  cancelled: "Killed",
  blocked: "Failed",
};

/** The site's last word, where that still describes the task. */
export function statusOf(task: Task): JobStatus {
  const reported = task.uri === undefined ? undefined : task.attempts.findLast(({ uri }) => uri === task.uri)?.status;
  const cause = task.attempts.at(-1)?.cause;
  if (reported?.state === "Finished" && cause === "expiry") return asDeleted(reported);
  // To ARC, a job that left out an output has finished.
  const isAsArcHasIt = reported?.state === "Deleted" || (task.state === "failed" && cause === "missing-output");
  const siteKnowsBest = task.state === "queued" || task.state === "running" || isAsArcHasIt;
  if (reported && siteKnowsBest) return reported;
  const state = STATE_WITHOUT_REPORT[task.state];
  return reported?.state === state ? reported : { ...reported, state, rawState: task.state };
}

type Detail = string | number | readonly string[] | undefined;

interface Field {
  readonly label: string;
  /** In `--json`; those that ARC has are spelt as ARC does. */
  readonly key: string;
  readonly long?: boolean;
  readonly of: (status: JobStatus, task: Task) => Detail;
  readonly format?: (figure: number) => string;
  readonly formatForJson?: (figure: number) => string;
}

const FIELDS: readonly Field[] = [
  { label: "Name", key: "name", of: (status, task) => task.job.name ?? status.name },
  { label: "State", key: "state", of: (status) => status.state },
  { label: "Specific state", key: "specificState", long: true, of: (status) => status.rawState },
  { label: "Waiting Position", key: "waitingPosition", of: (status) => status.waitingPosition },
  { label: "Exit Code", key: "exitCode", of: (status) => status.exitCode },
  { label: "Job Error", key: "jobError", of: (status) => (status.errors?.length ? status.errors : undefined) },
  { label: "Note", key: "note", of: (status, task) => (status.errors?.length ? undefined : task.reason) },
  { label: "Segment", key: "segment", of: (_, task) => task.segment },
  { label: "Time so far", key: "secondsSoFar", of: (_, task) => task.secondsSoFar, format: formatDuration },
  { label: "Owner", key: "owner", long: true, of: (status) => status.owner },
  { label: "Queue", key: "queue", long: true, of: (status, task) => status.queue ?? task.attempts.at(-1)?.queue },
  { label: "Requested Slots", key: "requestedSlots", long: true, of: (status, task) => status.cores ?? task.job.cores },
  { label: "Stdin", key: "stdin", long: true, of: (status, task) => task.job.stdin ?? status.stdin },
  { label: "Stdout", key: "stdout", long: true, of: (status, task) => task.job.stdout ?? status.stdout },
  { label: "Stderr", key: "stderr", long: true, of: (status, task) => task.job.stderr ?? status.stderr },
  instant("Submitted", "submitted", (status, task) => status.submittedAt ?? task.createdAt),
  instant("End Time", "endTime", (status) => status.endedAt),
  period("Requested CPU Time", "requestedCPUTime", (_, task) => task.job.cpuSeconds),
  period("Used CPU Time", "usedCPUTimeTotal", (status) => status.usedCpuSeconds),
  period("Used Wall Time", "usedWallTimeTotal", (status) => status.usedWallSeconds),
  { label: "Used Memory", key: "usedMemory", long: true, of: (status) => status.usedMemoryMb },
  instant("Results must be retrieved before", "resultsMustBeRetrieved", (status) => status.resultsExpireAt),
  instant("Proxy valid until", "proxyValidUntil", (status) => status.proxyExpiresAt),
  { label: "Old job ID", key: "oldJobIds", long: true, of: (_, task) => oldUrisOf(task) },
  { label: "ID on service", key: "serviceId", long: true, of: (_, task) => task.uri && shortIdOf(task) },
  { label: "Job management URL", key: "jobManagementURL", long: true, of: (_, task) => task.attempts.at(-1)?.endpoint },
  { label: "Task", key: "task", long: true, of: (_, task) => task.id },
  { label: "Done", key: "fractionDone", long: true, of: (_, task) => task.fractionDone, format: formatPercentage },
];

function instant(label: string, key: string, of: Field["of"]): Field {
  return { label, key, long: true, of, format: formatLocalTime, formatForJson: formatLocalTime };
}

function period(label: string, key: string, of: Field["of"]): Field {
  return {
    label,
    key,
    long: true,
    of,
    format: formatDuration,
    formatForJson: (seconds) => `PT${Math.round(seconds)}S`,
  };
}

function oldUrisOf(task: Task): string[] {
  return task.attempts.flatMap(({ uri }) => (uri && uri !== task.uri ? [uri] : []));
}

function detailsOf(task: Task, long: boolean): (readonly [Field, Detail])[] {
  const status = statusOf(task);
  return FIELDS.filter((field) => long || !field.long).map((field) => [field, field.of(status, task)]);
}

/** `arcstat`'s block for one job, blank line included. */
export function formatStatus(task: Task, long: boolean): string {
  const lines = detailsOf(task, long).flatMap(([{ label, format = String }, detail]) =>
    [detail ?? []].flat().map((item) => ` ${label}: ${typeof item === "number" ? format(item) : oneLine(item)}\n`),
  );
  return `Job: ${jobIdOf(task)}\n${lines.join("")}`;
}

/** Scripts read these blocks line by line, so a name must not be able to add one. */
function oneLine(text: string): string {
  return text.replace(/\s*\n\s*/g, " ");
}

export function statusDocument(task: Task, long: boolean): object {
  const entries = detailsOf(task, long).map(([{ key, formatForJson }, detail]) => [
    key,
    formatForJson && typeof detail === "number" ? formatForJson(detail) : detail,
  ]);
  return { id: jobIdOf(task), ...Object.fromEntries(entries) };
}

/** `2026-03-01 14:05:09`, in the user's time zone. */
export function formatLocalTime(instant: EpochSeconds): string {
  const date = new Date(instant * 1000);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}

function formatPercentage(fraction: number): string {
  return `${Math.floor(fraction * 100)} %`;
}
