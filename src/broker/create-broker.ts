import { resolve } from "node:path";
import type { Readable } from "node:stream";
import * as v from "valibot";
import { requireWork } from "../describe/check.ts";
import { jobSchema } from "../describe/job-schema.ts";
import { completeJobs, prepareJobs } from "../describe/prepare.ts";
import { refuseMisspeltKeys } from "../io/text/suggest.ts";
import { validate } from "../io/text/validate.ts";
import { requireCampaignName } from "../model/campaign.ts";
import { mapValues } from "../model/collections.ts";
import { BrokerError } from "../model/errors.ts";
import type { Job } from "../model/job.ts";
import type { SiteSelection } from "../model/selection.ts";
import type { ForeignJob, Task } from "../model/task.ts";
import type { Site } from "../sites/site.ts";
import { parseJobUri } from "../sites/uri.ts";
import { pin, renew, resume } from "../tracker/actions/adjust.ts";
import { adopt, sync } from "../tracker/actions/adopt.ts";
import { campaigns, summaries } from "../tracker/actions/campaigns.ts";
import { cancel } from "../tracker/actions/cancel.ts";
import { clean } from "../tracker/actions/clean.ts";
import { forget } from "../tracker/actions/forget.ts";
import type { Overview } from "../tracker/actions/overview.ts";
import { overviewOf } from "../tracker/actions/overview.ts";
import { resubmit } from "../tracker/actions/resubmit.ts";
import { revise } from "../tracker/actions/revise.ts";
import { count, search } from "../tracker/actions/search.ts";
import { rank, submit } from "../tracker/actions/submit.ts";
import type { Call } from "../tracker/call/call.ts";
import { withCall } from "../tracker/call/call.ts";
import { requireOne } from "../tracker/call/refs.ts";
import { hasAgent } from "../tracker/call/roster.ts";
import { batchesOf } from "../tracker/campaigns/batches.ts";
import { withJobsChanged } from "../tracker/campaigns/revision.ts";
import type { Caller } from "../tracker/record/context.ts";
import type { Brokering, TaskRecord } from "../tracker/record/record.ts";
import type { Resubmission } from "../tracker/record/transitions/requests.ts";
import type { Editor } from "../tracker/record/types/registry.ts";
import { tasksOf } from "../tracker/record/view.ts";
import type { JobFiles } from "../tracker/results/saved.ts";
import { atSite, filesOf, noteCopied, sourceOf } from "../tracker/results/source.ts";
import { endOf } from "../tracker/results/tail.ts";
import { waitFor } from "../tracker/watching/wait.ts";
import { runAgent } from "./agent.ts";
import type { Broker, CallOptions, DiscoverOptions, RankOptions, ReadOptions } from "./broker.ts";
import { choosePolicy, chooseSites, namesSites } from "./brokering.ts";
import { type Configuration, loadConfiguration } from "./configuration.ts";
import { createConnections } from "./connections.ts";
import { describeOn } from "./describing.ts";
import type { ResultAccess } from "./fetching.ts";
import { fetchingMethods } from "./fetching.ts";
import { createGrid, type OwnerGrid } from "./grid.ts";
import { BROKER_OPTIONS, type BrokerOptions } from "./options.ts";
import type { CampaignAccess } from "./rerunning.ts";
import { readingHere, rerunOn } from "./rerunning.ts";
import { nameSchema, refsSchema, refusingMisspeltOptions, TERMS, termsOf } from "./terms.ts";
import { openTracking } from "./tracking.ts";
import { openWorkspace } from "./workspace.ts";

const FETCHER_REUSE_MS = 1_000;

/** Reads the configuration, and contacts nothing until it is asked to. Close it when done. */
export async function createBroker(options: BrokerOptions = {}): Promise<Broker> {
  refuseMisspeltKeys(Object.keys(options), BROKER_OPTIONS, "createBroker");
  const configuration = await loadConfiguration(options, (warning) => options.onEvent?.({ type: "warning", warning }));
  return refusingMisspeltOptions(await openBroker(configuration, options));
}

/** @internal */
export async function openBroker(configuration: Configuration, options: BrokerOptions): Promise<Broker> {
  return (await assembleBroker(configuration, options)).broker;
}

/** @internal */
export interface Assembly {
  readonly broker: Broker;
  /** The site as the broker's own calls reach it. */
  siteAt(endpoint: string, call: CallOptions): Promise<Site>;
  readonly access: ResultAccess & CampaignAccess;
  overview<Result>(call: CallOptions, use: (overview: Overview) => Promise<Result>): Promise<Result>;
}

/** @internal */
export async function assembleBroker(configuration: Configuration, options: BrokerOptions): Promise<Assembly> {
  const workspace = await openWorkspace(configuration, options);
  const connections = createConnections(workspace);
  const tracking = openTracking(workspace);
  const { services, registry } = tracking;
  const { directory, user } = configuration;
  const { warn } = workspace.events;
  const storage = { configuration, authentication: options.authentication, trust: options.trust, warn };

  async function callerOf(call: DiscoverOptions = {}): Promise<Caller & { readonly grid: OwnerGrid }> {
    const { owner = user, signal, fresh } = call;
    signal?.throwIfAborted();
    const grid = createGrid({ owner, connection: await connections.forCall(call), fresh }, workspace);
    return { owner, signal, grid };
  }

  async function calling<Result>(
    options: DiscoverOptions | undefined,
    work: (call: Call) => Promise<Result>,
  ): Promise<Result> {
    return withCall(services, await callerOf(options), work);
  }

  async function tasksFrom(
    options: DiscoverOptions | undefined,
    work: (call: Call) => Promise<TaskRecord[]>,
  ): Promise<Task[]> {
    return tasksOf(services, await calling(options, work));
  }

  function reading(
    ref: string,
    options: ReadOptions,
    open: (site: JobFiles, uri: string, lastBytes?: number) => Promise<Readable>,
  ) {
    return calling(options, async (call) => {
      const { lastBytes } = termsOf(TERMS.read, options);
      return atSite(call, await requireOne(call, ref), async (site, uri) =>
        endOf(await open(site, uri, lastBytes), lastBytes),
      );
    });
  }

  function brokeringOf(call: RankOptions): Brokering {
    const policy = choosePolicy(call.policy, configuration).spec;
    // The sandbox starts while the sites are being asked.
    void workspace.schedulers.prepare(policy);
    return { policy, selection: chooseSites(call, configuration) };
  }

  /** What the options leave out stays as each task was submitted. */
  function brokeringAgain(options: RankOptions, defaultSites: SiteSelection = {}): Resubmission {
    return {
      fallback: {
        policy: choosePolicy(undefined, configuration).spec,
        selection: chooseSites(defaultSites, configuration),
      },
      policy: options.policy && choosePolicy(options.policy, configuration).spec,
      selection: namesSites(options) ? chooseSites(options, configuration) : undefined,
    };
  }

  const editorOf = ({ owner }: CallOptions = {}): Editor => ({ owner: owner ?? user, isOperator: owner === undefined });

  function prepared(given: readonly Job[], inputsElsewhere = false): Promise<Job[]> {
    const jobs = validate(v.array(jobSchema), given, "jobs");
    return inputsElsewhere ? completeJobs(jobs) : prepareJobs(jobs, directory);
  }

  async function toBeRun(given: readonly Job[]): Promise<Job[]> {
    const jobs = await prepared(given);
    requireWork(jobs);
    return jobs;
  }

  /** A fetch opens all its tasks with one object of options. Reading the credentials for each would cost more than its files. */
  const fetchers = new WeakMap<CallOptions, { readonly caller: Promise<Caller>; readonly atMs: number }>();
  function fetcherOf(options: CallOptions): Promise<Caller> {
    const last = fetchers.get(options);
    if (last && performance.now() - last.atMs < FETCHER_REUSE_MS) return last.caller;
    const caller = callerOf(options);
    fetchers.set(options, { caller, atMs: performance.now() });
    return caller;
  }

  const access: ResultAccess & CampaignAccess = {
    open: async ({ id }, options) =>
      withCall(services, await fetcherOf(options), async (call) => sourceOf(call, await requireOne(call, id))),
    noteCopied: (ids, options) => calling(options, (call) => noteCopied(call, ids)),
    async recipes(campaign, options) {
      const batches = await calling(options, (call) => batchesOf(call, campaign));
      return new Map([...batches].flatMap(([id, { recipe }]) => (recipe ? [[id, recipe] as const] : [])));
    },
    async revise(given, options, defaultSites) {
      const revision = await withJobsChanged(given, toBeRun);
      return calling(options, (call) => revise(call, revision, brokeringAgain(options, defaultSites)));
    },
  };

  const core: Omit<Broker, "fetch" | "download" | "rerun" | "describe"> = {
    discover: async (options = {}) =>
      (await callerOf(options)).grid.survey(chooseSites(options, configuration), options.signal),
    async rank(jobs, options = {}) {
      const brokering = brokeringOf(options);
      return calling(options, async (call) => rank(call, await prepared(jobs, options.inputsElsewhere), brokering));
    },
    async submit(jobs, options = {}) {
      const { campaign, idempotencyKey } = options;
      if (campaign !== undefined) requireCampaignName(campaign);
      const request = { ...termsOf(TERMS.submit, options), ...brokeringOf(options), idempotencyKey };
      return tasksFrom(options, async (call) => submit(call, await toBeRun(jobs), request));
    },

    async tasks(query) {
      // Taken for a query without conditions, an ID would give every task.
      if (typeof query === "string" || Array.isArray(query)) {
        throw new BrokerError("invalid-input", "tasks takes a query, such as { refs: [task.id] }");
      }
      return tasksFrom(query, (call) => search(call, termsOf(TERMS.tasks, query)));
    },
    count: (options) => count(services, options?.owner ?? user),
    campaigns: (query) => calling(query, (call) => campaigns(call, termsOf(TERMS.campaigns, query))),
    summaries: (query) => calling(query, (call) => summaries(call, termsOf(TERMS.summaries, query))),
    wait: async (refs, options) =>
      waitFor(services, () => callerOf({ ...options, fresh: false }), listed(refs), {
        ...termsOf(TERMS.wait, options),
        known: options?.known,
      }),

    cancel: (refs, options) => calling(options, (call) => cancel(call, listed(refs))),
    clean: (refs, options) => calling(options, (call) => clean(call, listed(refs), termsOf(TERMS.clean, options))),
    async resubmit(refs, options = {}) {
      const resubmission = {
        ...termsOf(TERMS.resubmit, options),
        jobs: options.jobs && (await mapValues(options.jobs, toBeRun)),
        ...brokeringAgain(options),
      };
      return calling(options, (call) => resubmit(call, listed(refs), resubmission));
    },
    forget: (campaign, options) =>
      calling(options, (call) =>
        forget(call, validate(nameSchema, campaign, "campaign"), {
          ...termsOf(TERMS.forget, options),
          wait: (ids, signal) => core.wait(ids, { ...options, signal }),
        }),
      ),
    resume: (refs, options) => calling(options, (call) => resume(call, listed(refs))),
    renew: (refs, options) => calling(options, (call) => renew(call, listed(refs))),
    pin: (refs, pinned, options) => calling(options, (call) => pin(call, listed(refs), pinned)),
    sync: (options = {}) =>
      tasksFrom(options, (call) =>
        sync(call, chooseSites(options, configuration), termsOf(TERMS.sync, options).collection),
      ),
    adopt: (jobs, options) =>
      tasksFrom(options, (call) => adopt(call, jobs.flatMap(withEndpoint), termsOf(TERMS.adopt, options).collection)),

    files: (ref, options) => calling(options, async (call) => filesOf(call, await requireOne(call, ref))),
    read: (ref, path, options = {}) =>
      reading(ref, options, (site, uri, lastBytes) => site.read(uri, path, options.signal, lastBytes)),
    log: (ref, options = {}) => reading(ref, options, (site, uri) => site.log(uri, options.signal)),
    async layOut(ref, into, options) {
      const { layOut } = await import("./laying-out.ts");
      return calling(options, (call) => layOut(call, ref, resolve(directory, into), { ...storage, ...options }));
    },

    taskTypes: () => registry.list(),
    addTaskType: (type, call) => registry.add(type, editorOf(call)),
    removeTaskType: (name, call) => registry.remove(name, editorOf(call)),

    runAgent: (run = {}) => runAgent(services, workspace, connections, run),
    hasAgent: (options) => hasAgent(services, options?.owner ?? user, options?.ids),

    subscribe: workspace.events.subscribe,
    async close() {
      await Promise.all([connections.close(), tracking.close()]);
      await workspace.close();
    },
  };
  const rerun = rerunOn(core, access, { readingOf: readingHere(configuration, { isRemote: false }), warn, storage });
  const describe = describeOn(core, access, storage);
  return {
    broker: { ...core, ...fetchingMethods(core, access, configuration, warn), rerun, describe },
    access,
    siteAt: async (endpoint, call) => (await callerOf(call)).grid.site(endpoint),
    overview: (options, use) => calling(options, (call) => use(overviewOf(call))),
  };
}

function listed(refs: readonly string[]): readonly string[] {
  return validate(refsSchema, refs);
}

/** A job that was sent over an interface that we do not speak cannot be tracked. */
function withEndpoint(job: ForeignJob): (ForeignJob & { readonly endpoint: string })[] {
  const address = parseJobUri(job.uri);
  return address ? [{ ...job, endpoint: address.endpoint }] : [];
}
