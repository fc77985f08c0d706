import { posix } from "node:path";
import { covers, isPattern } from "../../io/text/patterns.ts";
import type { Job } from "../../model/job.ts";
import { asDeleted } from "../../model/status.ts";
import type { SessionFile } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import type { Answer } from "../call/site-client.ts";
import { jobOf } from "../record/record.ts";
import type { Report, SiteJob } from "../record/site-job.ts";
import { hasExpired } from "../record/transitions/ending.ts";

/** The outputs that the job must leave at its site. One may be a folder or a pattern, but `@list` only names others. */
function requiredOutputsOf({ outputs, logDirectory }: Job): string[] {
  const unlisted = ["/", logDirectory && posix.join("/", logDirectory, ".")];
  // No site lists arcbroker's own files.
  const isListed = (name: string): boolean =>
    !/^(@|\.arcbroker)/.test(name) && !unlisted.includes(posix.join("/", name, "."));
  return outputs.flatMap(({ name, destination, optional }) => (destination || optional || !isListed(name) ? [] : name));
}

export function missingOutputs(job: Job, files: readonly SessionFile[]): string[] {
  const paths = new Set(files.map(({ path }) => path));
  return requiredOutputsOf(job).filter((name) => {
    const folder = posix.join("/", name, "/");
    const isMatch = ({ path }: SessionFile): boolean =>
      `/${path}/`.startsWith(folder) || (isPattern(name) && covers(name, path));
    return !paths.has(name) && !files.some(isMatch);
  });
}

/** Every site opens a job's streams itself, so they alone are not worth a request when it ends. */
function isWorthListing(job: Job): boolean {
  const streams = [job.stdout, job.stderr].map((name) => name && posix.normalize(name));
  return requiredOutputsOf(job).some((name) => !streams.includes(posix.normalize(name)));
}

/** For a run whose program has succeeded. A failure leaves it open whether the run has finished. */
export async function checkOutputs(call: Call, { record, attempt, uri }: SiteJob): Promise<Answer<string[]>> {
  const job = jobOf(record, attempt);
  if (record.pack || !record.brokering || !isWorthListing(job)) return { value: [] };
  const answer = await call.sites.ask(attempt, async (site) => missingOutputs(job, await site.files(uri, call.signal)));
  if (answer.failure)
    call.warn("outputs-unchecked", `cannot list the outputs of a job at ${attempt.site}: ${answer.failure.message}`);
  return answer;
}

/** The reports, with what each run that has just succeeded is missing. Where that cannot be told, its site is silent. */
export async function withOutputsChecked(
  call: Call,
  reports: readonly Report[],
  hasSucceeded = (report: Report): boolean => report.status?.state === "Finished",
): Promise<Report[]> {
  const due = reports.filter((report) => report.attempt.endedAt === undefined && hasSucceeded(report));
  const answers = new Map(
    await call.sites.perJob(due, async (report) => [report, await checkOutputs(call, report)] as const),
  );
  return reports.map((report) => {
    const answer = answers.get(report);
    if (!answer) return report;
    if (!answer.failure) return { ...report, missing: answer.value };
    const isExpired =
      answer.failure.code === "not-found" && hasExpired(call, { ...report.attempt, status: report.status });
    return isExpired
      ? { ...report, status: asDeleted(report.status) }
      : { ...report, status: undefined, failure: answer.failure };
  });
}
