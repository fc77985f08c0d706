import { mapInParallel } from "../../io/pacing/parallel.ts";
import { failureOf } from "../../model/errors.ts";
import type { Call } from "../call/call.ts";
import { perSite } from "../call/site-client.ts";
import { label } from "../record/labels.ts";
import { lastAttempt, type Transition } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { type SiteJob, siteJobsOf } from "../record/site-job.ts";
import { fetched, fetchFailed } from "../record/transitions/fetching.ts";
import { taskOf } from "../record/view.ts";
import type { Saved } from "./folders.ts";
import { type ResultFolders, shelfOf } from "./folders.ts";
import { sourceOf } from "./source.ts";

const FETCHES_PER_WRITE = 100;
const FETCHES_AT_ONCE = 4;

/** Into a folder named after each task's ID. The jobs stay at their sites, so that `arcget` still works. */
export async function fetchFinished(call: Call, folders: ResultFolders): Promise<void> {
  const { repository, owner } = call;
  const retired = new Set(await repository.summaries?.ids({ owner, retired: "only" }));
  for (const id of retired) folders.shelve(id, [id]);
  for await (const page of repository.pages({ owner, labels: [label("unfetched", owner)] }, FETCHES_PER_WRITE)) {
    const due = siteJobsOf(page.filter(({ course }) => (course.fetchTrouble?.retryAt ?? 0) <= call.now()));
    const changes = await perSite(due, async (_, jobs) => {
      const fetchAll = (some: readonly SiteJob[]): Promise<Change[]> =>
        mapInParallel(some, (job) => fetchOne(call, job, folders, retired.has(job.record.id)), FETCHES_AT_ONCE);
      // One goes ahead, so that a site which is down is asked only once.
      return [...(await fetchAll(jobs.slice(0, 1))), ...(await fetchAll(jobs.slice(1)))];
    });
    await folders.settle();
    await repository.change(changes);
  }
}

async function fetchOne(
  call: Call,
  { record, attempt }: SiteJob,
  folders: ResultFolders,
  isRetired: boolean,
): Promise<Change> {
  const isTried = !call.sites.isDown(attempt);
  const save = async (): Promise<Saved> => {
    const task = taskOf(record, call.now());
    const source = await sourceOf(call, record);
    return folders.save(task, source, { name: task.id, shelf: shelfOf(task, source, isRetired) });
  };
  const saved = await save().catch(failureOf);
  const failure = "code" in saved ? saved : undefined;
  if (failure) {
    const which = call.sites.isDown(attempt) ? `the jobs at ${attempt.site}` : `task ${record.id}`;
    call.warn("fetch-failed", `cannot fetch the outputs of ${which}: ${failure.message}`);
  }
  const note: Transition = (current) => {
    if (current.state !== "finished" || current.course.fetchedTo || lastAttempt(current)?.marker !== attempt.marker)
      return undefined;
    if (!("code" in saved)) return fetched(current, saved.directory);
    const troubled = fetchFailed(call, current, saved);
    // Otherwise each outage would rewrite the whole backlog, and a shaky site's would never be worked off.
    return isTried || !current.course.fetchTrouble || !troubled.course.fetchTrouble?.retryAt ? troubled : undefined;
  };
  return [record, note];
}
