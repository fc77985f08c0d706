import { readBytes, unlessMissing } from "../../io/disk/files.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { keepRecent } from "../../model/collections.ts";
import { type Failure, hasCode } from "../../model/errors.ts";
import { type Job, TO_BE_CONTINUED } from "../../model/job.ts";
import { type JobStatus, limitReached } from "../../model/status.ts";
import type { JobRequest, Site } from "../site.ts";
import { uploadsOf } from "../transfers.ts";
import { FAULT_FILE, withFirstLayout } from "./first-layout.ts";
import { FLAT_VARIABLE, hasUntoldNodes, isFlatSite, type LaunchOptions, launched, NO_RUNTIME } from "./launcher.ts";
import type { PackedRun } from "./manifest.ts";
import { Results } from "./results.ts";
import { unpacking } from "./unpacking-site.ts";

const FAULT_STATUS = 213;
/** A program may exit with these too, so only the manifest tells what they mean. */
const LAUNCHERS_STATUSES = [FAULT_STATUS, TO_BE_CONTINUED, 124, 137];
const MAX_FAULT_BYTES = 64 * 1024;
const MANIFESTS_AT_ONCE = 4;
const CREATIONS_KEPT = 10_000;
const UNTOLD_NODES: Failure = {
  code: "refused",
  message:
    "the site does not name its batch system, and HTCondor would lose the results of a job of several nodes; " +
    "try again later, or make countpernode equal to count",
};

export interface LaunchingOptions extends Pick<LaunchOptions, "fetchesUrls"> {
  /** Hears of a job that found no container runtime. */
  onNoRuntime?(status: JobStatus): Promise<void>;
}

interface Memory {
  readonly results: Results;
  /** By URI, of the jobs that are yet to be released. */
  readonly isFlat: Map<string, boolean>;
}

/** By site, as each request may wrap its site anew. */
const memories = new WeakMap<Site, Memory>();

/** A site that takes any job, by way of the launcher, and shows nothing of that in the job's files. */
export function withLauncher(given: Site, { onNoRuntime, fetchesUrls }: LaunchingOptions = {}): Site {
  const site = withFirstLayout(given);
  const memory = memories.get(given) ?? { results: new Results(site), isFlat: new Map() };
  memories.set(given, memory);
  const { results } = memory;

  async function firstLayoutsFault(uri: string, signal?: AbortSignal): Promise<string | undefined> {
    const file = await unlessMissing(given.read(uri, FAULT_FILE, signal));
    return file && (await readBytes(file, MAX_FAULT_BYTES, FAULT_FILE).catch(() => "")).toString().trim();
  }

  async function explained(uri: string, status: JobStatus, signal?: AbortSignal): Promise<JobStatus> {
    // A manifest that is damaged for good must not keep the site's other jobs from being followed.
    const read = () => results.manifest(uri, signal);
    const manifest = await read()
      .catch(read)
      .catch((error) => (hasCode(error, "bad-reply", "limit-exceeded") ? undefined : Promise.reject(error)));
    if (manifest?.cause) return { ...status, ...limitReached(manifest.cause), exitCode: undefined };
    if (status.exitCode === TO_BE_CONTINUED) return withFigures(status, manifest?.runs.get(0));
    if (status.exitCode !== FAULT_STATUS) return status;
    const fault = manifest ? manifest.fault : await firstLayoutsFault(uri, signal);
    if (!fault) return status;
    if (fault === NO_RUNTIME) await onNoRuntime?.(status);
    return { ...status, blame: "site", exitCode: undefined, errors: [fault] };
  }

  /** The job as `create` sent it, perhaps in another process, so far as its uploads go. */
  async function asCreated(uri: string, job: Job, signal?: AbortSignal): Promise<Job> {
    const as = (isFlat: boolean): Job => launched(job, { fetchesUrls, isFlat });
    const isFlat = memory.isFlat.get(uri);
    memory.isFlat.delete(uri);
    if (isFlat !== undefined || !fetchesUrls) return as(isFlat ?? false);
    const isAlike = JSON.stringify(uploadsOf(as(true))) === JSON.stringify(uploadsOf(as(false)));
    return as(!isAlike && Boolean((await site.description?.(uri, signal))?.includes(FLAT_VARIABLE)));
  }

  const forgetting =
    (act: Site["clean"]): Site["clean"] =>
    (uris, signal) => {
      for (const uri of uris) results.forget(uri);
      return act(uris, signal);
    };

  return {
    ...site,
    ...unpacking(site, results),
    async create(asked, signal) {
      const requests = await withBatchSystem(site, asked, signal);
      const isRefused = ({ job, target }: JobRequest): boolean => hasUntoldNodes(job, { fetchesUrls, target });
      const sent = requests
        .filter((request) => !isRefused(request))
        .map((request) => ({ ...request, job: launched(request.job, { fetchesUrls, target: request.target }) }));
      const created = [...(await site.create(sent, signal))];
      for (const [index, request] of requests.entries()) {
        if (isRefused(request)) created.splice(index, 0, UNTOLD_NODES);
      }
      for (const [index, job] of created.entries()) {
        const isFlat = isFlatSite({ fetchesUrls, target: requests[index]?.target });
        if ("uri" in job) keepRecent(memory.isFlat, job.uri, isFlat, CREATIONS_KEPT);
      }
      return created;
    },
    release: async (uri, job, options) => site.release(uri, await asCreated(uri, job, options?.signal), options),
    async status(uris, signal) {
      const statuses = await site.status(uris, signal);
      const suspect = [...statuses].filter(
        ([, { state, exitCode = 0 }]) => state === "Failed" && LAUNCHERS_STATUSES.includes(exitCode),
      );
      if (suspect.length === 0) return statuses;
      const explain = async ([uri, status]: [string, JobStatus]) =>
        [uri, await explained(uri, status, signal)] as const;
      return new Map([...statuses, ...(await mapInParallel(suspect, explain, MANIFESTS_AT_ONCE))]);
    },
    clean: forgetting(site.clean),
    resume: forgetting(site.resume),
  };
}

/** What a job of several cores must ask for depends on the batch system, so even under `-Q NONE` the site is asked. */
async function withBatchSystem(
  site: Site,
  requests: readonly JobRequest[],
  signal?: AbortSignal,
): Promise<readonly JobRequest[]> {
  const needsIt = ({ job: { cores = 1 }, target }: JobRequest): boolean =>
    cores > 1 && target?.batchSystem === undefined;
  if (!requests.some(needsIt)) return requests;
  // Such a site may be named just because its information is out of order. It is then taken for HTCondor.
  const batchSystem = await site.batchSystem?.(signal).catch(() => void signal?.throwIfAborted());
  return requests.map((request) =>
    request.target && needsIt(request) ? { ...request, target: { ...request.target, batchSystem } } : request,
  );
}

/** A site misses what the processes used that outlived their parent. */
function withFigures(status: JobStatus, run: PackedRun | undefined): JobStatus {
  const larger = (name: "usedCpuSeconds" | "usedMemoryMb"): number | undefined =>
    (run?.[name] ?? 0) > (status[name] ?? 0) ? run?.[name] : status[name];
  return { ...status, usedCpuSeconds: larger("usedCpuSeconds"), usedMemoryMb: larger("usedMemoryMb") };
}
