import { requireUsableAt, usableAt } from "../../credentials/identity.ts";
import { currentOf, type RenewableCredentials } from "../../credentials/token-source.ts";
import type { Cache } from "../../io/disk/cache.ts";
import { unlessMissing } from "../../io/disk/files.ts";
import type { HttpClient } from "../../io/net/http.ts";
import { elementsAt, textAt, type XmlElement } from "../../io/text/xml.ts";
import { BrokerError, type Failure, messageOf, type Warn } from "../../model/errors.ts";
import type { Credentials } from "../../model/identity.ts";
import type { Job } from "../../model/job.ts";
import { type Clock, type EpochSeconds, systemClock } from "../../model/time.ts";
import { type CreatedJob, type Failures, marked, type Site } from "../site.ts";
import type { OnTransfer } from "../transfers.ts";
import { arexEndpoint, byUri, jobIdOf } from "../uri.ts";
import { checkCache } from "./cache-check.ts";
import { createCondorEvents } from "./condor-events.ts";
import { type DelegationKind, delegationsOf, renewDelegations } from "./delegation.ts";
import { createDelegator } from "./delegator.ts";
import { withExpiredTokens } from "./expired-tokens.ts";
import { createFinder } from "./find.ts";
import { gated, withoutGate } from "./gate.ts";
import { readProgress } from "./progress.ts";
import { type Fetch, readFetches } from "./reports.ts";
import { BULK_TIMEOUT_SECONDS, type BulkAction, createRestApi, entryFailure } from "./rest.ts";
import { createSessionDirectories, sessionPath } from "./session.ts";
import { createSharing } from "./shared-inputs.ts";
import { createStatusReader } from "./status.ts";

export interface ArexOptions {
  readonly endpoint: string;
  readonly owner?: string;
  /** From `createGridClient`, with the same credentials. */
  readonly client: HttpClient;
  readonly credentials: RenewableCredentials;
  /** Where they differ from those by which the site knows us. */
  readonly delegable?: RenewableCredentials;
  /** Writes one document that holds all the jobs. */
  readonly writeJobs: (jobs: readonly Job[]) => string;
  /** Where delegations are remembered between invocations. */
  readonly cache: Cache;
  readonly delegation?: DelegationKind;
  readonly onTransfer?: OnTransfer;
  readonly onFetches?: (fetches: readonly Fetch[]) => Promise<void>;
  readonly warn?: Warn;
  readonly now?: Clock;
}

/** The site has as many jobs as its `maxjobs` allows, and will take more later. */
const AT_JOB_LIMIT = /No more jobs allowed/;
const BATCH_SYSTEM = /<ProductName>([^<]+)</;

/** Throws a `credentials` error if none is of use at this site. Keep the result: it remembers what it has learnt. */
export function createArexSite(options: ArexOptions): Site {
  const { client, writeJobs, cache, now = systemClock } = options;
  const endpoint = arexEndpoint(options.endpoint);
  const { hostname } = new URL(endpoint);
  if (!options.credentials.tokenSource) requireUsableAt(hostname, options.credentials, now());
  const api = createRestApi(endpoint, client, credentialsAt(hostname, options.credentials, now));
  const credentials = async (): Promise<Credentials> =>
    usableAt(hostname, await currentOf(options.delegable ?? options.credentials, "delegation"), now());
  const delegations = { api, endpoint, credentials, cache, now };
  const delegate = createDelegator(delegations, options.delegation, options.warn);
  const sessions = createSessionDirectories(api, options.onTransfer);
  const condor = createCondorEvents(api, endpoint, cache);
  const statuses = createStatusReader(api, condor, now);
  const find = createFinder(api);
  let batchSystem: string | undefined;
  const uriOf = (id: string): string => `${endpoint}/rest/1.0/jobs/${id}`;

  const sharing = createSharing({
    ...delegations,
    owner: options.owner,
    sessions,
    createHolder: async (job, signal) => textAt((await post([job], signal))[0], "id") || undefined,
    canDelegate: async (job) => (await delegate([job])).some((each) => isJob(each) && each.delegationId),
  });

  async function post(jobs: readonly Job[], signal?: AbortSignal): Promise<XmlElement[]> {
    const request = { method: "POST", body: writeJobs(jobs), timeoutSeconds: BULK_TIMEOUT_SECONDS, signal } as const;
    const entries = elementsAt(await api.xml("jobs?action=new", request).catch(explainFailedCreation), "job");
    if (entries.length === jobs.length) return entries;
    throw new BrokerError("outcome-unknown", `${api.host} answered for ${entries.length} of ${jobs.length} jobs`);
  }

  function created(entry: XmlElement | undefined, delegationId: string | undefined): CreatedJob | Failure {
    const id = textAt(entry, "id") ?? "";
    const failure = entryFailure(entry, api.host);
    if (failure) return { ...failure, code: AT_JOB_LIMIT.test(failure.message) ? "unreachable" : "refused" };
    if (/^[\w-]+$/.test(id)) return { uri: uriOf(id), ...(delegationId && { delegationId }) };
    return { code: "bad-reply", message: `${api.host} gave a job the impossible ID ${JSON.stringify(id)}` };
  }

  const act =
    (action: BulkAction) =>
    async (uris: readonly string[], signal?: AbortSignal): Promise<Failures> => {
      const ids = uris.map(jobIdOf);
      statuses.forget(ids);
      const failures = await api.bulk(action, ids, (entry) => entryFailure(entry, api.host), signal);
      return byUri(uris, (id) => failures.get(id));
    };

  return {
    async create(requests, signal) {
      const prepared = await delegate((await sharing.share(requests.map(marked), signal)).map(gated));
      const jobs = prepared.filter(isJob);
      try {
        const entries = (jobs.length > 0 ? await post(jobs, signal) : []).values();
        return prepared.map((job) => (isJob(job) ? created(entries.next().value, job.delegationId) : job));
      } catch (error) {
        if (!AT_JOB_LIMIT.test(messageOf(error))) throw error;
        return prepared.map((job) => (isJob(job) ? { code: "unreachable", message: messageOf(error) } : job));
      }
    },
    release: async (uri, job, releaseOptions = {}) =>
      sessions.upload(jobIdOf(uri), await sharing.asCreated(jobIdOf(uri), job, releaseOptions.signal), releaseOptions),
    async find(markers, isKnown, signal) {
      const ids = await find(markers, (id) => isKnown(uriOf(id)), signal);
      return new Map([...ids].map(([marker, id]) => [marker, { uri: uriOf(id) }]));
    },
    async batchSystem(signal) {
      batchSystem ??= BATCH_SYSTEM.exec((await unlessMissing(api.text("info", { signal }))) ?? "")?.[1]?.toLowerCase();
      return batchSystem;
    },

    async list(signal) {
      const jobs = elementsAt(await api.xml("jobs", { timeoutSeconds: BULK_TIMEOUT_SECONDS, signal }), "job");
      const holders = await sharing.holderIds();
      return jobs
        .flatMap((job) => textAt(job, "id") ?? [])
        .filter((id) => !holders.has(id))
        .map(uriOf);
    },
    async status(uris, signal) {
      const byId = await withExpiredTokens(api, await statuses.read(uris.map(jobIdOf), signal), now(), signal);
      const excused = await sharing.excuse(byId, signal);
      return byUri(uris, (id) => excused.get(id));
    },
    async unended(uris, signal) {
      const ids = await statuses.unended(uris.map(jobIdOf), signal);
      return uris.filter((uri) => ids.has(jobIdOf(uri)));
    },
    progress: async (uri, job, signal) => readProgress(api, condor, jobIdOf(uri), job, signal),
    description: async (uri, signal) =>
      withoutGate(await api.text(`jobs/${jobIdOf(uri)}/diagnose/description`, { signal })),

    kill: act("kill"),
    clean: act("clean"),
    resume: act("restart"),
    async renew(uris, signal) {
      const jobs = await delegationsOf(api, uris.map(jobIdOf), signal);
      const used = new Set([...jobs.values()].flatMap(({ delegationIds }) => delegationIds));
      const failures = await renewDelegations(delegations, used, signal);
      return byUri(uris, (id) => {
        const { failure, delegationIds = [] } = jobs.get(id) ?? {};
        return failure ?? delegationIds.flatMap((delegationId) => failures.get(delegationId) ?? [])[0];
      });
    },

    files: async (uri, signal, within) => sessions.files(jobIdOf(uri), signal, within),
    read: async (uri, ...request) => sessions.read(jobIdOf(uri), ...request),
    touch: async (uri, name, signal) =>
      void (await api.text(sessionPath(jobIdOf(uri), name), { method: "PUT", body: "\n", signal })),
    hidesFiles: async (uri, signal) => (await condor(jobIdOf(uri), signal))?.isOnCopy ?? false,
    log: async (uri, signal) => (await api.send(`jobs/${jobIdOf(uri)}/diagnose/errors`, { signal })).stream(),
    measureFetches: async (uri, signal) =>
      options.onFetches?.(readFetches(await api.diagnose(jobIdOf(uri), "statistics", signal))),
    cached: (urls, signal) => checkCache(client, endpoint, urls, signal),
  };
}

/** Reading the certificates for every request would cost more than the request. */
function credentialsAt(hostname: string, credentials: RenewableCredentials, now: Clock): () => Promise<Credentials> {
  let last: { readonly usable: Credentials; readonly at: EpochSeconds } | undefined;
  return async () => {
    if (!last || now() - last.at > 1) {
      last = { usable: requireUsableAt(hostname, await currentOf(credentials), now()), at: now() };
    }
    return last.usable;
  };
}

function isJob(prepared: Job | Failure): prepared is Job {
  return "inputs" in prepared;
}

function explainFailedCreation(error: unknown): never {
  if (!(error instanceof BrokerError)) throw error;
  // An unreadable reply may have named new jobs, and a missing route means that this is no A-REX.
  if (error.code === "bad-reply") throw new BrokerError("outcome-unknown", error.message, { cause: error });
  throw error.code === "not-found" ? new BrokerError("refused", error.message, { cause: error }) : error;
}
