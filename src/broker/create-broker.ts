import { resolve } from "node:path";
import * as v from "valibot";
import { jobSchema } from "../describe/job-schema.ts";
import { completeJobs, prepareJobs } from "../describe/prepare.ts";
import { refuseMisspeltKeys } from "../io/text/suggest.ts";
import { validate } from "../io/text/validate.ts";
import { requireCampaignName } from "../model/campaign.ts";
import { mapValues } from "../model/collections.ts";
import { BrokerError } from "../model/errors.ts";
import type { Job } from "../model/job.ts";
import type { ForeignJob } from "../model/task.ts";
import type { Site } from "../sites/site.ts";
import { parseJobUri } from "../sites/uri.ts";
import type { Overview } from "../tracker/actions/overview.ts";
import { packSchema } from "../tracker/packs/sizes.ts";
import type { Caller } from "../tracker/record/context.ts";
import type { Brokering } from "../tracker/record/record.ts";
import type { Editor } from "../tracker/record/types/registry.ts";
import { lastBytesSchema } from "../tracker/results/tail.ts";
import { runAgent } from "./agent.ts";
import type { Broker, CallOptions, DiscoverOptions, RankOptions, ReadOptions } from "./broker.ts";
import { choosePolicy, chooseSites, namesSites } from "./brokering.ts";
import { type Configuration, loadConfiguration } from "./configuration.ts";
import { createConnections } from "./connections.ts";
import { createGrid, type OwnerGrid } from "./grid.ts";
import { refusingMisspeltOptions } from "./misspelt-options.ts";
import { BROKER_OPTIONS, type BrokerOptions } from "./options.ts";
import { openTracking } from "./tracking.ts";
import { openWorkspace } from "./workspace.ts";

const limitsSchema = v.object({
  pack: v.optional(packSchema),
  maxFailures: v.optional(v.pipe(v.number(), v.integer(), v.minValue(0))),
  wallSeconds: jobSchema.entries.wallSeconds,
  memoryMb: jobSchema.entries.memoryMb,
});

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
  overview<Result>(call: CallOptions, use: (overview: Overview) => Promise<Result>): Promise<Result>;
}

/** @internal */
export async function assembleBroker(configuration: Configuration, options: BrokerOptions): Promise<Assembly> {
  const workspace = await openWorkspace(configuration, options);
  const connections = createConnections(workspace);
  const tracking = openTracking(workspace, connections);
  const { tracker, registry } = tracking;
  const { directory, user } = configuration;

  async function callerOf(call: DiscoverOptions = {}): Promise<Caller & { readonly grid: OwnerGrid }> {
    const { owner = user, signal, fresh } = call;
    signal?.throwIfAborted();
    const grid = createGrid({ owner, connection: await connections.forCall(call), fresh }, workspace);
    const currentGrid = async () => createGrid({ owner, connection: await connections.forCall(call) }, workspace);
    return { owner, signal, grid, currentGrid };
  }

  function brokeringOf(call: RankOptions): Brokering {
    const policy = choosePolicy(call.policy, configuration).spec;
    // The sandbox starts while the sites are being asked.
    void workspace.schedulers.prepare(policy);
    return { policy, selection: chooseSites(call, configuration) };
  }

  const editorOf = ({ owner }: CallOptions = {}): Editor => ({ owner: owner ?? user, isOperator: owner === undefined });

  function prepared(given: readonly Job[], inputsElsewhere = false): Promise<Job[]> {
    const jobs = validate(v.array(jobSchema), given, "jobs");
    return inputsElsewhere ? completeJobs(jobs) : prepareJobs(jobs, directory);
  }

  const broker: Broker = {
    discover: async (call = {}) => (await callerOf(call)).grid.survey(chooseSites(call, configuration), call.signal),
    async rank(jobs, call = {}) {
      const brokering = brokeringOf(call);
      return tracker.rank(await callerOf(call), await prepared(jobs, call.inputsElsewhere), brokering);
    },
    async submit(jobs, call = {}) {
      const { hold, idempotencyKey, collection, explain, campaign, maxFailures, pack } = call;
      if (campaign !== undefined) requireCampaignName(campaign);
      validate(limitsSchema, { maxFailures, pack }, "options");
      const submission = {
        ...brokeringOf(call),
        hold,
        idempotencyKey,
        collection,
        explain,
        campaign,
        maxFailures,
        pack,
      };
      return tracker.submit(await callerOf(call), await prepared(jobs), submission);
    },

    async tasks(query) {
      // Taken for a query without conditions, an ID would give every task.
      if (typeof query === "string" || Array.isArray(query)) {
        throw new BrokerError("invalid-input", "tasks takes a query, such as { refs: [task.id] }");
      }
      if (query?.refs !== undefined) listed(query.refs);
      return tracker.tasks(await callerOf(query), query);
    },
    count: (call) => tracker.count({ owner: call?.owner ?? user }),
    campaigns: async (query) => tracker.campaigns(await callerOf(query), query),
    async summaries(query = {}) {
      const { campaign, states, site, cause, search, limit, after } = query;
      return tracker.summaries(await callerOf(query), { campaign, states, site, cause, search, limit, after });
    },
    wait: async (refs, call) => tracker.wait(await callerOf(call), listed(refs), call?.maxFailures),

    cancel: async (refs, call) => tracker.cancel(await callerOf(call), listed(refs)),
    clean: async (refs, call) => tracker.clean(await callerOf(call), listed(refs), call),
    async resubmit(refs, call = {}) {
      const { wallSeconds, memoryMb } = call;
      validate(limitsSchema, { wallSeconds, memoryMb }, "options");
      return tracker.resubmit(await callerOf(call), listed(refs), {
        wallSeconds,
        memoryMb,
        jobs: call.jobs && (await mapValues(call.jobs, prepared)),
        where: call.where,
        keep: call.keep,
        fallback: { policy: choosePolicy(undefined, configuration).spec, selection: {} },
        policy: call.policy && choosePolicy(call.policy, configuration).spec,
        selection: namesSites(call) ? chooseSites(call, configuration) : undefined,
      });
    },
    resume: async (refs, call) => tracker.resume(await callerOf(call), listed(refs)),
    renew: async (refs, call) => tracker.renew(await callerOf(call), listed(refs)),
    pin: async (refs, pinned, call) => tracker.pin(await callerOf(call), listed(refs), pinned),
    sync: async (call = {}) => tracker.sync(await callerOf(call), chooseSites(call, configuration), call.collection),
    adopt: async (jobs, call) => tracker.adopt(await callerOf(call), jobs.flatMap(withEndpoint), call?.collection),

    files: async (ref, call) => tracker.files(await callerOf(call), ref),
    read: async (ref, path, call) => tracker.read(await callerOf(call), ref, path, lastBytesIn(call)),
    log: async (ref, call) => tracker.log(await callerOf(call), ref, lastBytesIn(call)),
    download: async (ref, into, call) => tracker.download(await callerOf(call), ref, resolve(directory, into)),

    taskTypes: () => registry.list(),
    addTaskType: (type, call) => registry.add(type, editorOf(call)),
    removeTaskType: (name, call) => registry.remove(name, editorOf(call)),

    runAgent: (run = {}) => runAgent(tracker, workspace, run),
    hasAgent: (call) => tracker.hasAgent({ owner: call?.owner ?? user }, call?.ids),

    subscribe: workspace.events.subscribe,
    async close() {
      await Promise.all([connections.close(), tracking.close()]);
      await workspace.close();
    },
  };
  return {
    broker,
    siteAt: async (endpoint, call) => (await callerOf(call)).grid.site(endpoint),
    overview: async (call, use) => tracker.overview(await callerOf(call), use),
  };
}

function lastBytesIn(call?: ReadOptions): number | undefined {
  return validate(v.optional(lastBytesSchema), call?.lastBytes, "lastBytes");
}

/** Plain JavaScript may pass one ID, whose letters would each be taken for a job's name. */
function listed(refs: readonly string[]): readonly string[] {
  if (v.is(v.array(v.string()), refs)) return refs;
  throw new BrokerError("invalid-input", "tasks are named by a list of IDs, URIs or names, such as [task.id]");
}

/** A job that was sent over an interface that we do not speak cannot be tracked. */
function withEndpoint(job: ForeignJob): (ForeignJob & { readonly endpoint: string })[] {
  const address = parseJobUri(job.uri);
  return address ? [{ ...job, endpoint: address.endpoint }] : [];
}
