import { join } from "node:path";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { failureOf } from "../../model/errors.ts";
import type { Call } from "../call/call.ts";
import { perSite } from "../call/site-client.ts";
import { label } from "../record/labels.ts";
import { lastAttempt, type Transition } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { type SiteJob, siteJobsOf } from "../record/site-job.ts";
import { fetched, fetchFailed } from "../record/transitions/fetching.ts";
import { download } from "./download.ts";

const FETCHES_PER_WRITE = 25;
const FETCHES_AT_ONCE = 4;

/** Into a folder named after each task's ID. The jobs stay at their sites, so that `arcget` still works. */
export async function fetchFinished(call: Call, directory: string): Promise<void> {
  const { repository, owner } = call;
  for await (const page of repository.pages({ owner, labels: [label("unfetched", owner)] }, FETCHES_PER_WRITE)) {
    const due = siteJobsOf(page.filter(({ course }) => (course.fetchTrouble?.retryAt ?? 0) <= call.now()));
    const changes = await perSite(due, async (_, jobs) => {
      const fetchAll = (some: readonly SiteJob[]): Promise<Change[]> =>
        mapInParallel(some, (job) => fetchOne(call, job, directory), FETCHES_AT_ONCE);
      // One goes ahead, so that a site which is down is asked only once.
      return [...(await fetchAll(jobs.slice(0, 1))), ...(await fetchAll(jobs.slice(1)))];
    });
    await repository.change(changes);
  }
}

async function fetchOne(call: Call, { record, attempt }: SiteJob, directory: string): Promise<Change> {
  const folder = join(directory, record.id);
  const isTried = !call.sites.isDown(attempt);
  const failure = await download(call, record, folder).then(() => undefined, failureOf);
  if (failure) {
    const which = call.sites.isDown(attempt) ? `the jobs at ${attempt.site}` : `task ${record.id}`;
    call.warn("fetch-failed", `cannot fetch the outputs of ${which}: ${failure.message}`);
  }
  const note: Transition = (current) => {
    if (current.state !== "finished" || current.course.fetchedTo || lastAttempt(current)?.marker !== attempt.marker)
      return undefined;
    if (!failure) return fetched(current, folder);
    const troubled = fetchFailed(call, current, failure);
    // Otherwise each outage would rewrite the whole backlog, and a shaky site's would never be worked off.
    return isTried || !current.course.fetchTrouble || !troubled.course.fetchTrouble?.retryAt ? troubled : undefined;
  };
  return [record, note];
}
