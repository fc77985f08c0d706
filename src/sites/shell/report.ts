import * as v from "valibot";
import { withoutUndefined } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import { type JobStatus, limitReached } from "../../model/status.ts";
import { type EpochSeconds, MINUTE } from "../../model/time.ts";

/** What the site keeps for us about a job, so that any later command can report on it. */
const Notes = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    name: v.optional(v.string()),
    queue: v.optional(v.string()),
    cores: v.optional(v.number()),
    stdin: v.optional(v.string()),
    stdout: v.optional(v.string()),
    stderr: v.optional(v.string()),
    submittedAt: v.number(),
    outputs: v.array(v.string()),
  }),
);

export interface Report {
  readonly id: string;
  readonly status: JobStatus;
  /** The names of the job's outputs, as its description has them. */
  readonly outputs: readonly string[];
}

const OUTCOMES = new Map<string, Omit<JobStatus, "rawState">>([
  ["held", { state: "Preparing" }],
  ["queued", { state: "Queuing" }],
  ["running", { state: "Running" }],
  ["killed", { state: "Killed" }],
  ["dry-run", { state: "Failed", blame: "job", errors: ["The job asked for a dry run, and was skipped"] }],
  ["timed-out", limitReached("time")],
  ["out-of-memory", limitReached("memory")],
  ["rejected", { state: "Failed", blame: "site", errors: ["The batch system refused the job"] }],
  ["crashed", { state: "Failed", blame: "site", errors: ["The process that supervised the job disappeared"] }],
]);

export function writeNotes({ name, queue, cores, stdin, stdout, stderr, outputs }: Job, now: EpochSeconds): string {
  const names = outputs.map((output) => output.name);
  return JSON.stringify({ name, queue, cores, stdin, stdout, stderr, submittedAt: now, outputs: names });
}

export interface ReportContext {
  readonly host: string;
  readonly now: EpochSeconds;
  /** What the reason that the runner gives for a job's wait comes to. */
  describeWait?(reason: string): Pick<JobStatus, "state" | "errors">;
}

/** Reads what `report` and `explain_waits` in job-runner.sh printed. */
export function readReports(lines: readonly string[], context: ReportContext): Map<string, Report> {
  const reports = new Map<string, Report>();
  for (const line of lines) {
    const [, kind, id = "", rest = ""] = /^(because|peak) (\S+) (.*)/.exec(line) ?? [];
    const known = reports.get(id);
    const amend = kind === "peak" ? withPeak : explained;
    const report = kind ? known && amend(known, rest.trim(), context) : readReport(line, context);
    if (report) reports.set(report.id, report);
  }
  return reports;
}

function withPeak(report: Report, kilobytes: string): Report {
  return { ...report, status: { ...report.status, usedMemoryMb: Math.ceil(Number(kilobytes) / 1024) || undefined } };
}

function explained(report: Report, reason: string, { describeWait }: ReportContext): Report {
  const { status } = report;
  if (status.state === "Failed") return { ...report, status: { ...status, errors: [`${status.errors}: ${reason}`] } };
  if (status.state !== "Queuing") return report;
  const wait = describeWait?.(reason) ?? { state: "Hold", errors: [reason] };
  return { ...report, status: { ...status, ...wait, rawState: `${status.rawState}: ${reason}` } };
}

function readReport(line: string, { host, now }: ReportContext): Report {
  const [id = "", rawState = "", exit, started, ended, userTime, systemTime, ...rest] = line.split(" ");
  const notes = v.safeParse(Notes, rest.join(" "));
  if (!notes.success) throw new BrokerError("bad-reply", `${host} has a damaged record of job ${id}`);
  const { outputs, ...known } = notes.output;
  const [exitCode, startedAt, endedAt] = [exit, started, ended].map(optionalNumber);
  const figures = withoutUndefined({
    exitCode,
    startedAt,
    endedAt,
    usedWallSeconds: startedAt === undefined ? undefined : Math.max(0, (endedAt ?? now) - startedAt),
    usedCpuSeconds: optionalNumber(secondsOfTimes(userTime) + secondsOfTimes(systemTime)),
  });
  return { id, outputs, status: { ...known, ...figures, ...outcomeOf(rawState, exitCode), rawState } };
}

function outcomeOf(rawState: string, exitCode: number | undefined): Omit<JobStatus, "rawState"> {
  if (rawState !== "exited") return OUTCOMES.get(rawState) ?? { state: "Other" };
  if (exitCode === 0) return { state: "Finished" };
  return { state: "Failed", blame: "job", errors: [`The job ended with exit code ${exitCode}`] };
}

/** As the shell's `times` prints it: `1m2.5s`. */
export function secondsOfTimes(text = ""): number {
  const [minutes = "", seconds = ""] = text.replace(",", ".").split("m");
  return Number.parseFloat(minutes) * MINUTE + Number.parseFloat(seconds);
}

function optionalNumber(value: string | number | undefined): number | undefined {
  return Number.isFinite(Number(value)) ? Number(value) : undefined;
}
