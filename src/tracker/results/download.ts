import { BrokerError } from "../../model/errors.ts";
import type { SessionFile } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import { jobOf, type TaskRecord } from "../record/record.ts";
import { type SiteJob, siteJobOf } from "../record/site-job.ts";
import { copyFiles, sourceAt, withLog } from "./copy.ts";

export function requireSiteJob(record: TaskRecord): SiteJob {
  const job = siteJobOf(record);
  if (job) return job;
  throw new BrokerError("not-found", `task ${record.id} is ${record.state}, and has no job at a site`);
}

/** Resolves only once every file that the site lists is on the disk, so the job may then be cleaned. */
export async function download(call: Call, record: TaskRecord, directory: string): Promise<SessionFile[]> {
  const { signal, settings } = call;
  const { attempt, uri } = requireSiteJob(record);
  const job = jobOf(record, attempt);
  const files = await call.sites.use(attempt, async (site) => {
    const source = { ...(await sourceAt(site, uri, signal)), isLive: attempt.endedAt === undefined };
    const all = withLog(source, job.logDirectory, () => site.log(uri, signal));
    return copyFiles(all, directory, settings.tracking.transfersPerSite, signal);
  });
  return files;
}
