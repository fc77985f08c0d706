import { readLines } from "../../io/disk/lines.ts";
import { groupBy } from "../../model/collections.ts";
import { BrokerError, type Warn } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import { type DraftJob, largestCores, MAX_JOBS, type SiteDescription } from "./scenario.ts";
import type { ScenarioFile } from "./schema.ts";
import { type SwfRecord, swfRecords } from "./swf.ts";

/** The jobs of a log that can run on these sites. */
export async function readTrace(
  file: string,
  scenario: ScenarioFile,
  sites: readonly SiteDescription[],
  warn: Warn,
): Promise<DraftJob[]> {
  const [from, to] = scenario.records ?? [1, Number.POSITIVE_INFINITY];
  const largest = largestCores(sites);
  const jobs: DraftJob[] = [];
  let read = 0;
  const dropped: string[] = [];
  for await (const record of swfRecords(readLines(file), [from, to], file)) {
    if (++read > MAX_JOBS) {
      const suggestion = 'choose a part of it with "records"';
      throw new BrokerError("limit-exceeded", `${file} has more than ${MAX_JOBS} records`, { suggestion });
    }
    const job = jobOf(record, scenario);
    const room = job.localSite === undefined ? largest : (sites[job.localSite]?.cores ?? 0);
    const flaw = flawOf(job, room);
    if (flaw) {
      dropped.push(flaw);
      continue;
    }
    if (job.submitSeconds < (jobs.at(-1)?.submitSeconds ?? 0)) {
      const message = "the submit time is unknown, or earlier than that of the record before";
      const location = { file, line: record.line };
      throw new BrokerError("invalid-input", message, { location, suggestion: "sort the log by its second column" });
    }
    jobs.push(job);
  }
  if (read === 0) throw new BrokerError("invalid-input", `${file} has no record number ${from}`);
  if (scenario.records && from + read <= to) {
    warn({ code: "trace-short", message: `${file} ends at record ${from + read - 1}, before record ${to}` });
  }
  warnOfDropped(file, read, dropped, warn);
  const origin = jobs[0]?.submitSeconds ?? 0;
  return jobs.map((job) => ({ ...job, submitSeconds: job.submitSeconds - origin }));
}

function flawOf({ runSeconds, cores }: DraftJob, room: number): string | undefined {
  if (runSeconds <= 0) return "with no run time";
  if (cores <= 0) return "with no cores";
  return cores > room ? "too wide for the sites" : undefined;
}

function warnOfDropped(file: string, read: number, flaws: readonly string[], warn: Warn): void {
  if (flaws.length === 0) return;
  const counts = Array.from(groupBy(flaws, String), ([flaw, records]) => `${records.length} ${flaw}`).join(", ");
  const message = `${file}: left out ${flaws.length} of ${formatCount(read, "record")}: ${counts}`;
  warn({ code: "records-dropped", message });
}

function jobOf(record: SwfRecord, { queueLimits, defaultRequest, ourUsers }: ScenarioFile): DraftJob {
  const { submitSeconds, runSeconds, requestedSeconds, cores, user, queue, partition } = record;
  const isOurs = !ourUsers || user % ourUsers.modulo === ourUsers.remainder;
  return {
    submitSeconds,
    runSeconds,
    requestedSeconds: requestedSeconds > 0 ? requestedSeconds : (queueLimits[queue] ?? defaultRequest),
    cores,
    user,
    localSite: isOurs ? undefined : partition - 1,
  };
}
