import { mapInParallel } from "../../io/pacing/parallel.ts";
import { groupBy } from "../../model/collections.ts";
import { createJob, type Job } from "../../model/job.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { Site } from "../../sites/site.ts";
import { inVersion, uriKey } from "../../sites/uri.ts";
import type { Call } from "../call/call.ts";
import { draftRecords } from "../call/draft.ts";
import { updatedBy } from "../call/refs.ts";
import type { SiteAddress } from "../call/site-client.ts";
import { trackedUris } from "../placing/leftovers.ts";
import { label } from "../record/labels.ts";
import type { TaskRecord } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { siteJobsOf } from "../record/site-job.ts";
import { adopted, type FoundJob, type Resubmission } from "../record/transitions/requests.ts";

export async function adopt(call: Call, jobs: readonly FoundJob[], collection?: string): Promise<TaskRecord[]> {
  const distinct = [...new Map(jobs.map((job) => [uriKey(job.uri), { ...job, uri: inVersion(job.uri, "1.0") }]))];
  const tracked = await trackedUris(
    call,
    jobs.map(({ uri }) => uri),
  );
  const foreign = distinct.filter(([uri]) => !tracked.has(uri)).map(([, job]) => job);
  const drafts = await draftRecords(
    call,
    foreign.map(({ job }) => ({ ...job, pinned: true })),
  );
  const records = drafts.flatMap((draft, index) => {
    const found = foreign[index];
    return found ? adopted(call, { ...draft, collection }, found) : [];
  });
  const labels = foreign.map(({ uri }) => label("uri", call.owner, uri));
  const stored = await call.repository.add(records, labels);
  if (stored) return stored;
  // Another process has just adopted some, or a damaged record holds a URI, so each is tried on its own.
  const singly = await mapInParallel(
    records.entries(),
    ([index, record]) => call.repository.add([record], labels.slice(index, index + 1)),
    1,
  );
  return singly.flatMap((added) => added ?? []);
}

export async function sync(call: Call, selection: SiteSelection, collection?: string): Promise<TaskRecord[]> {
  const sites = groupBy(await call.grid.monitor(await call.grid.discover(selection)), ({ endpoint }) => endpoint);
  const found = await mapInParallel(sites.values(), async ([target]) => {
    if (!target) return [];
    const { value, failure } = await call.sites.ask(target, (site) => foreignJobsAt(call, target, site));
    if (failure) call.warn("site-silent", `cannot list the jobs at ${target.site}: ${failure.message}`);
    return value ?? [];
  });
  return adopt(call, found.flat(), collection);
}

async function foreignJobsAt(call: Call, { endpoint }: SiteAddress, site: Site): Promise<FoundJob[]> {
  const { repository, owner, signal } = call;
  const listed = await site.list(signal);
  // Read after the list: a job that is ours, but whose URI is not stored yet, must not become a second task.
  const unsettled = await repository.find({ owner, labels: [label("unsettled", owner)] });
  const tracked = await trackedUris(call, listed);
  const isKnown = (uri: string): boolean => tracked.has(uriKey(uri));
  const markers = unsettled
    .flatMap(({ attempts, leftovers = [] }) => [...attempts, ...leftovers])
    .filter((attempt) => attempt.endpoint === endpoint && !attempt.uri)
    .map(({ marker }) => marker);
  const ours = new Set(
    [...(markers.length > 0 ? await site.find(markers, isKnown, signal) : [])].map(([, job]) => job.uri),
  );
  const uris = listed.filter((uri) => !isKnown(uri) && !ours.has(uri));
  return [...(await site.status(uris, signal))].map(([uri, status]) => {
    const { name, queue, stdin, stdout, stderr, cores, submittedAt } = status;
    return { uri, endpoint, status, submittedAt, job: createJob({ name, queue, stdin, stdout, stderr, cores }) };
  });
}

/**
 * We know little of an adopted job, so to resubmit it we ask its site for the description. Its local inputs were on
 * some other machine, so one that has any is left as it is.
 */
export async function withFullDescriptions(
  call: Call,
  records: readonly TaskRecord[],
  { selection, policy, fallback }: Resubmission,
): Promise<TaskRecord[]> {
  if (!fallback) return [...records];
  const brokering = { selection: selection ?? fallback.selection, policy: policy ?? fallback.policy };
  const foreign = siteJobsOf(records.filter((record) => !record.brokering));
  const changes = await call.sites.perJob(foreign, async ({ record, attempt, uri }): Promise<Change> => {
    const { value: job } = await call.sites.ask(attempt, async (site) =>
      sendableJob(await site.description?.(uri, call.signal)),
    );
    return [record, (current) => job && { ...current, job, brokering }];
  });
  return updatedBy(records, await call.repository.change(changes));
}

async function sendableJob(description: string | undefined): Promise<Job | undefined> {
  if (description === undefined) return undefined;
  const { parseJobs } = await import("../../describe/parse.ts");
  const [job] = (await parseJobs(description, { dialect: "server" })).jobs;
  if (!job || job.inputs.some(({ source }) => source.kind !== "remote")) return undefined;
  // The queue and the delegation belong to the old site.
  return { ...job, queue: undefined, delegationId: undefined, pinned: true };
}
