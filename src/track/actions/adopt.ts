import { mapInParallel } from "../../io/parallel.ts";
import { groupBy } from "../../model/collections.ts";
import { createJob, type Job } from "../../model/job.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { JobStatus } from "../../model/status.ts";
import type { Site } from "../../sites/site.ts";
import { trackedUris } from "../../submit/leftovers.ts";
import type { Call } from "../../tasks/call.ts";
import { draftRecords } from "../../tasks/draft.ts";
import { label, withoutDefaultPort } from "../../tasks/labels.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import { updatedBy } from "../../tasks/refs.ts";
import type { Change } from "../../tasks/repository.ts";
import { askSite, perJob, type SiteAddress } from "../../tasks/site-client.ts";
import { siteJobsOf } from "../../tasks/site-job.ts";
import { heard } from "../../tasks/transitions/observing.ts";
import type { ForeignJob, Resubmission } from "../tracker.ts";

type Found = ForeignJob & { readonly status?: JobStatus };

export async function adopt(call: Call, jobs: readonly Found[], collection?: string): Promise<TaskRecord[]> {
  const distinct = [...new Map(jobs.map((job) => [withoutDefaultPort(job.uri), job]))];
  const tracked = await trackedUris(
    call,
    jobs.map(({ uri }) => uri),
  );
  const strangers = distinct.filter(([uri]) => !tracked.has(uri)).map(([, job]) => job);
  const drafts = await draftRecords(
    call,
    strangers.map(({ job }) => ({ ...job, pinned: true })),
  );
  const records = drafts.flatMap((draft, index) => {
    const stranger = strangers[index];
    return stranger ? adopted(call, { ...draft, collection }, stranger) : [];
  });
  const labels = strangers.map(({ uri }) => label("uri", call.owner, uri));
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

function adopted(call: Call, draft: TaskRecord, found: Found): TaskRecord {
  const { uri, endpoint, job, delegationId, status, submittedAt = draft.createdAt } = found;
  const site = URL.canParse(endpoint) ? new URL(endpoint).hostname : endpoint;
  const attempt = {
    site,
    queue: job.queue,
    targetId: job.queue && `${site}/${job.queue}`,
    endpoint,
    uri,
    delegationId,
    submittedAt,
    reason: "submitted by another client",
    marker: draft.id,
    phase: "released",
  } as const;
  const record: TaskRecord = { ...draft, state: "queued", attempts: [attempt], createdAt: submittedAt };
  return (status && heard(call, record, status, false)) ?? record;
}

export async function sync(call: Call, selection: SiteSelection, collection?: string): Promise<TaskRecord[]> {
  const sites = groupBy(await call.targets(selection), ({ endpoint }) => endpoint);
  const found = await mapInParallel(sites.values(), async ([target]) => {
    if (!target) return [];
    const { value, failure } = await askSite(call, target, (site) => strangersAt(call, target, site));
    if (failure) call.warn("site-silent", `cannot list the jobs at ${target.site}: ${failure.message}`);
    return value ?? [];
  });
  return adopt(call, found.flat(), collection);
}

async function strangersAt(call: Call, { endpoint }: SiteAddress, site: Site): Promise<Found[]> {
  const { repository, owner, signal } = call;
  const listed = await site.list(signal);
  // Read after the list: a job that is ours, but whose URI is not stored yet, must not become a second task.
  const unsettled = await repository.find({ owner, labels: [label("unsettled", owner)] });
  const tracked = await trackedUris(call, listed);
  const isKnown = (uri: string): boolean => tracked.has(withoutDefaultPort(uri));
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
  const changes = await perJob(call, foreign, async ({ record, attempt, uri }): Promise<Change> => {
    const { value: job } = await askSite(call, attempt, async (site) =>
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
