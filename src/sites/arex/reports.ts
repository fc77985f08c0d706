import { elementsAt, textAt, type XmlElement } from "../../io/text/xml.ts";
import { withoutUndefined } from "../../model/collections.ts";
import type { JobStatus } from "../../model/status.ts";
import { type EpochSeconds, MINUTE } from "../../model/time.ts";

export type JobDetails = Omit<JobStatus, "state" | "rawState">;

export interface Activity {
  readonly published: string;
  readonly details: JobDetails;
}

/** Reads a job's entry in the reply to `action=info`. */
export function readActivity(entry: XmlElement | undefined): Activity {
  const [activity] = elementsAt(entry, "info_document", "ComputingActivity");
  const texts = (name: string): string[] => elementsAt(activity, name).map(({ text }) => text.trim());
  const text = (name: string): string | undefined => textAt(activity, name);
  const errors = texts("Error").filter(Boolean);
  const state = texts("State").find((candidate) => candidate.startsWith("arcrest:"));
  const cores = amount(text("RequestedSlots"));
  const coreSeconds = amount(text("UsedTotalWallTime"));
  const submittedAt = instant(text("SubmissionTime"));
  const proxyExpiresAt = instant(text("ProxyExpirationTime")) ?? 0;
  return {
    published: state?.slice("arcrest:".length) ?? "None",
    details: withoutUndefined({
      name: text("Name"),
      owner: text("Owner"),
      queue: text("Queue"),
      stdin: text("StdIn"),
      stdout: text("StdOut"),
      stderr: text("StdErr"),
      errors: errors.length > 0 ? errors : undefined,
      exitCode: amount(text("ExitCode")),
      // A-REX publishes 0 for a job that is not waiting.
      waitingPosition: amount(text("WaitingPosition")) || undefined,
      cores,
      usedWallSeconds: coreSeconds && coreSeconds / (cores || 1),
      usedCpuSeconds: amount(text("UsedTotalCPUTime")),
      usedMemoryMb: amount(text("UsedMainMemory")) || undefined,
      submittedAt,
      startedAt: instant(text("StartTime")),
      // The second is when A-REX was done with the job, which may be minutes later.
      endedAt: instant(text("ComputingManagerEndTime")) ?? instant(text("EndTime")),
      resultsExpireAt: instant(text("WorkingAreaEraseTime")),
      // For a job that has no proxy, A-REX publishes the moment at which it took the job.
      proxyExpiresAt: proxyExpiresAt > (submittedAt ?? 0) + MINUTE ? proxyExpiresAt : undefined,
    }),
  };
}

/** Reads `diagnose/diag`, to which the job's wrapper and then the batch system add lines. The last value counts. */
export function readDiag(diag = ""): JobDetails {
  const values = new Map(
    diag.split("\n").map((line) => {
      const [key = "", value] = line.split("=", 2);
      return [key.toLowerCase(), value];
    }),
  );
  const userSeconds = amount(values.get("usertime"));
  const memoryKb = amount(values.get("maxresidentmemory"));
  return withoutUndefined({
    exitCode: amount(values.get("exitcode")),
    usedWallSeconds: amount(values.get("walltime")),
    usedCpuSeconds: userSeconds === undefined ? undefined : userSeconds + (amount(values.get("kerneltime")) ?? 0),
    usedMemoryMb: memoryKb === undefined ? undefined : Math.ceil(memoryKb / 1024),
    startedAt: instant(values.get("lrmsstarttime")),
    endedAt: instant(values.get("lrmsendtime")),
  });
}

export interface Fetch {
  readonly start: EpochSeconds;
  readonly end: EpochSeconds;
  readonly bytes: number;
}

/** Reads `diagnose/statistics`, which has a line for each transfer. Inputs from the cache crossed no link. */
export function readFetches(statistics = ""): Fetch[] {
  return statistics.split("\n").flatMap((line) => {
    // From the end, since the URL before them may hold anything.
    const [size, started, ended, fromCache] = line
      .split(",")
      .slice(-4)
      .map((field) => field.split("=")[1]);
    const [bytes, start, end] = [amount(size), instant(started), instant(ended)];
    const isFetch = line.startsWith("inputfile:") && fromCache === "no";
    // The times are in whole seconds.
    return isFetch && bytes && start && end ? { start, end: Math.max(end, start + 1), bytes } : [];
  });
}

/** A number that may have a unit after it. Sites write -1 for unknown. */
function amount(text: string | undefined): number | undefined {
  const value = Number.parseFloat(text ?? "");
  return Number.isFinite(value) && value >= 0 ? value : undefined;
}

/** ISO 8601, or the same digits without separators. */
function instant(text: string | undefined): EpochSeconds | undefined {
  const time = Date.parse(text?.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)Z$/, "$1-$2-$3T$4:$5:$6Z") ?? "");
  return time > 0 ? time / 1000 : undefined;
}
