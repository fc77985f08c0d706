import type { Cache } from "../../io/disk/cache.ts";
import { unlessMissing } from "../../io/disk/files.ts";
import { measureInput } from "../../io/disk/measure.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { maxOf } from "../../model/collections.ts";
import { hasCode } from "../../model/errors.ts";
import { createJob, type InputFile, type Job } from "../../model/job.ts";
import type { JobStatus } from "../../model/status.ts";
import { type Clock, DAY, type EpochSeconds, HOUR } from "../../model/time.ts";
import { inTurn, type Upload, uploadsOf } from "../transfers.ts";
import { gated } from "./gate.ts";
import type { RestApi } from "./rest.ts";
import type { SessionDirectories } from "./session.ts";

// A-REX can fetch one job's file as another's input. So a shared input is put, once, in the folder of a *holder*: a job
// that is never released, and is killed as soon as it has the file. The jobs that need it name it by URL.

export interface SharingContext {
  readonly api: RestApi;
  readonly endpoint: string;
  /** Holders are remembered for each owner, since a site shows a job to nobody else. */
  readonly owner?: string;
  readonly cache: Cache;
  readonly sessions: SessionDirectories;
  readonly now: Clock;
  /** Gives the new job's ID, or nothing if the site refuses it. */
  createHolder(job: Job, signal?: AbortSignal): Promise<string | undefined>;
  /** Whether the site can be given a credential with which to fetch this job's remote inputs. */
  canDelegate(job: Job): Promise<boolean>;
}

export interface Sharing {
  /** The jobs, with each shared input that the site now holds named by its URL. The others stay uploads. */
  share(jobs: readonly Job[], signal?: AbortSignal): Promise<readonly Job[]>;
  /** The job as `share` left it, perhaps in another process. */
  asCreated(id: string, job: Job, signal?: AbortSignal): Promise<Job>;
  /** Marks the jobs, by ID, that the site cannot give a shared input. They have not run, and are to be sent again. */
  excuse(statuses: ReadonlyMap<string, JobStatus>, signal?: AbortSignal): Promise<ReadonlyMap<string, JobStatus>>;
  holderIds(): Promise<ReadonlySet<string>>;
}

interface Memory {
  /** By digest. */
  readonly holders: Readonly<Record<string, { readonly id: string; readonly usedAt: EpochSeconds }>>;
  readonly failedAt?: EpochSeconds;
}

const PREFIX = "arcbroker-shared-";
const UNUSED_SECONDS = 2 * DAY;
const DISTRUST_SECONDS = 6 * HOUR;
const SLOW_SECONDS = 45;
const FAILED_TRIES = 3;
const PROBE_EVERY_SECONDS = 10;
const MAX_PROBES = 50;
const PROBES_AT_ONCE = 2;

export function createSharing(context: SharingContext): Sharing {
  const { api, endpoint, cache, sessions, now } = context;
  const key = `holders ${JSON.stringify([endpoint, context.owner])}`;
  let probedAt = 0;
  const recall = async (): Promise<Memory> => (await cache.get<Memory>(key)) ?? { holders: {} };
  const remember = (change: (memory: Memory) => Partial<Memory>): Promise<unknown> =>
    inTurn(key, async () => {
      const memory = await recall();
      return cache.set(key, { ...memory, ...change(memory) });
    });

  async function holds(id: string, name: string, sizeBytes?: number, signal?: AbortSignal): Promise<boolean> {
    const files = await unlessMissing(sessions.files(id, signal));
    return files?.some((file) => file.path === name && file.sizeBytes === sizeBytes) ?? false;
  }

  async function fill(upload: Upload, queue: string | undefined, signal?: AbortSignal): Promise<string | undefined> {
    const name = PREFIX + upload.digest;
    const holder = createJob({ name, queue, executable: "/bin/true", outputs: [{ name }] });
    const id = await context.createHolder(gated(holder), signal);
    if (id === undefined) return undefined;
    try {
      await sessions.upload(
        id,
        { ...holder, inputs: [{ name, source: { kind: "local", path: upload.path } }] },
        { signal },
      );
    } finally {
      await api.bulk("kill", [id], () => {});
    }
    // Under that name, a file that had changed would be given to later jobs too.
    const isTrue = (await measureInput(upload.path, signal)).digest === upload.digest;
    return isTrue && (await holds(id, name, upload.sizeBytes, signal)) ? id : undefined;
  }

  async function holderOf(
    upload: Upload,
    queue: string | undefined,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    const { digest = "" } = upload;
    const { holders } = await recall();
    const known = holders[digest]?.id;
    const isHeld = known !== undefined && (await holds(known, PREFIX + digest, upload.sizeBytes, signal));
    const id = isHeld ? known : await fill(upload, queue, signal);
    const unused = Object.values(holders).filter((each) => each.id !== id && now() - each.usedAt > UNUSED_SECONDS);
    await api.bulk(
      "clean",
      unused.map((each) => each.id),
      () => {},
      signal,
    );
    await remember((memory) => {
      const kept = Object.entries(memory.holders).filter(([, each]) => !unused.some((old) => old.id === each.id));
      return id ? { holders: { ...Object.fromEntries(kept), [digest]: { id, usedAt: now() } } } : { failedAt: now() };
    });
    return id;
  }

  /** A-REX tries a transfer for an hour before it fails the job, and until then only the job's log tells. */
  async function stalledAmong(
    statuses: ReadonlyMap<string, JobStatus>,
    signal?: AbortSignal,
  ): Promise<[string, JobStatus][]> {
    const slow = [...statuses].filter(
      ([, { state, submittedAt = 0 }]) => state === "Preparing" && now() - submittedAt > SLOW_SECONDS,
    );
    if (
      slow.length === 0 ||
      now() - probedAt < PROBE_EVERY_SECONDS ||
      Object.keys((await recall()).holders).length === 0
    )
      return [];
    probedAt = now();
    const probe = async (entry: [string, JobStatus]): Promise<[string, JobStatus][]> => {
      const lines = (await api.diagnose(entry[0], "errors", signal))?.split("\n") ?? [];
      return lines.filter((line) => line.includes("[ERROR]") && line.includes(PREFIX)).length >= FAILED_TRIES
        ? [entry]
        : [];
    };
    return (await mapInParallel(slow.slice(0, MAX_PROBES), probe, PROBES_AT_ONCE)).flat();
  }

  return {
    async share(jobs, signal) {
      const wanted = new Map(jobs.flatMap((job) => sharedOf(job).map((upload) => [upload.digest, { job, upload }])));
      const urls = new Map<string | undefined, string>();
      for (const [digest, { job, upload }] of wanted) {
        const { failedAt = 0 } = await recall();
        if (now() - failedAt < DISTRUST_SECONDS || !(await context.canDelegate(withUrls(job, () => endpoint)))) break;
        const id = await inTurn(`${key} ${digest}`, () => holderOf(upload, job.queue, signal)).catch((error) => {
          // No job has been made yet, so the caller must not go looking for any.
          if (hasCode(error, "refused", "bad-reply", "outcome-unknown", "not-found", "limit-exceeded", "invalid-input"))
            return;
          throw error;
        });
        if (id) urls.set(digest, `${endpoint}/rest/1.0/jobs/${id}/session/${PREFIX}${digest}`);
      }
      return urls.size > 0 ? jobs.map((job) => withUrls(job, (digest) => urls.get(digest))) : jobs;
    },
    async asCreated(id, job, signal) {
      if (sharedOf(job).length === 0) return job;
      const description = await api.text(`jobs/${id}/diagnose/description`, { signal });
      return withUrls(job, (digest) => (description.includes(PREFIX + digest) ? endpoint : undefined));
    },
    async excuse(statuses, signal) {
      const excused = new Map(statuses);
      const failed = [...statuses].filter(([, { state, errors }]) => state === "Failed" && errors?.some(isAboutShared));
      for (const [id, status] of failed) excused.set(id, { ...status, blame: "site", neverStarted: true });
      const stalled = await stalledAmong(statuses, signal);
      for (const [id, status] of stalled) {
        excused.set(id, { ...status, neverStarted: true, errors: [`${api.host} cannot fetch a shared input`] });
      }
      const latest = maxOf([...failed, ...stalled], ([, { endedAt = now() }]) => endedAt);
      if (latest > 0) await remember(({ failedAt = 0 }) => ({ failedAt: Math.max(failedAt, latest) }));
      return excused;
    },
    holderIds: async () => new Set(Object.values((await recall()).holders).map(({ id }) => id)),
  };
}

function isAboutShared(error: string): boolean {
  return error.startsWith("Failed in data staging") && error.includes(PREFIX);
}

function sharedOf(job: Job): Upload[] {
  return uploadsOf(job).filter(({ digest }) => digest);
}

function withUrls(job: Job, urlOf: (digest: string) => string | undefined): Job {
  const digests = new Map(sharedOf(job).map(({ name, digest }) => [name, digest]));
  const inputs = job.inputs.map((input): InputFile => {
    const digest = digests.get(input.name);
    const url = digest && urlOf(digest);
    // The file is at the site already, and ARC 7's cache may fail one of two jobs that ask for it at once.
    return url ? { ...input, source: { kind: "remote", url, options: { cache: "no" } } } : input;
  });
  return { ...job, inputs };
}
