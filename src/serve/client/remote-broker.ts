import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import pLimit from "p-limit";
import * as v from "valibot";
import type { Broker, CallOptions, RankOptions, TaskQuery } from "../../broker/broker.ts";
import { namedPolicy } from "../../broker/brokering.ts";
import { type Configuration, loadConfiguration } from "../../broker/configuration.ts";
import { describeOn } from "../../broker/describing.ts";
import { createEvents } from "../../broker/events.ts";
import type { ResultAccess } from "../../broker/fetching.ts";
import { fetchingMethods } from "../../broker/fetching.ts";
import { BROKER_OPTIONS, type BrokerOptions } from "../../broker/options.ts";
import { noteRecipeSent } from "../../broker/recipes.ts";
import type { CampaignAccess } from "../../broker/rerunning.ts";
import { readingHere, rerunOn } from "../../broker/rerunning.ts";
import { refusingMisspeltOptions, SELECTION, TERMS, termsOf } from "../../broker/terms.ts";
import { findCredentials } from "../../credentials/lookup.ts";
import { jobSchema } from "../../describe/job-schema.ts";
import { prepareJobs } from "../../describe/prepare.ts";
import { contentOfInput } from "../../io/disk/archive.ts";
import { pause } from "../../io/pacing/pause.ts";
import { refuseMisspeltKeys } from "../../io/text/suggest.ts";
import { validate } from "../../io/text/validate.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import { mapValues } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Emit } from "../../model/events.ts";
import type { Job } from "../../model/job.ts";
import { type AgentOptions, isFinal, type Task } from "../../model/task.ts";
import { jobsOfRevision } from "../../tracker/campaigns/revision.ts";
import { sourcesOf } from "../../tracker/record/sources.ts";
import { withLog } from "../../tracker/results/copy.ts";
import type { OperationName, ReplyOf, RequestOf } from "../api/operations.ts";
import { MAX_PAGE, type SentFile } from "../api/requests.ts";
import { createIntroducer } from "./delegation.ts";
import { followEvents, outlastingOutages } from "./follow.ts";
import { findServer, type ServerAddress } from "./server.ts";
import { createTransport, type Sending } from "./transport.ts";

type Shared = "home" | "directory" | "environment" | "settings" | "clientConf" | "timeoutSeconds" | "authentication";

/** What is not given is found as the commands find it. */
export interface ConnectOptions extends Partial<ServerAddress>, Pick<BrokerOptions, Shared | "onEvent"> {}

const TRANSFERS_AT_ONCE = 8;

/** A `Broker` whose work is done by somebody's `arcbroker serve`, for the one owner whose token it has. */
export async function connectBroker(options: ConnectOptions = {}): Promise<Broker> {
  refuseMisspeltKeys(Object.keys(options), [...BROKER_OPTIONS, "url", "token", "ca"], "connectBroker");
  const configuration = await loadConfiguration(options, (warning) => options.onEvent?.({ type: "warning", warning }));
  return refusingMisspeltOptions(await openRemoteBroker(configuration, options));
}

/** @internal */
export async function openRemoteBroker(configuration: Configuration, options: ConnectOptions): Promise<Broker> {
  const { directory, settings, timeoutSeconds } = configuration;
  const { emit, warn, subscribe } = createEvents(options.onEvent);
  const transport = createTransport(await findServer(options, configuration), warn, timeoutSeconds);
  const { authentication } = options;
  const introduce = createIntroducer(transport, () => findCredentials({ ...configuration, authentication }), warn);

  async function ask<Name extends OperationName>(
    name: Name,
    input: RequestOf<Name>,
    call: CallOptions = {},
    sending?: Sending,
  ): Promise<ReplyOf<Name>> {
    await introduce(call);
    return transport.call(name, input, { signal: call.signal, ...sending });
  }

  async function open<Name extends "file" | "log">(name: Name, input: RequestOf<Name>, call: CallOptions = {}) {
    await introduce(call);
    return transport.open(name, input, { signal: call.signal });
  }

  /** As with a broker of one's own, subscribers hear of what this one's calls have changed. */
  function announced(tasks: readonly Task[]): readonly Task[] {
    for (const task of tasks) emit({ type: "task", owner: task.owner, task });
    return tasks;
  }

  function resultsIn({ results }: ReplyOf<"cancel">): ReplyOf<"cancel">["results"] {
    announced(results.map(({ task }) => task));
    return results;
  }

  const brokeringOf = (call: RankOptions) => ({
    ...termsOf(SELECTION, call),
    policy: namedPolicy(call.policy, configuration)?.spec,
  });

  async function upload(jobs: readonly Job[], { signal }: CallOptions): Promise<SentFile[]> {
    const paths = jobs.flatMap(sourcesOf).flatMap((source) => (source.kind === "local" ? source.path : []));
    return pLimit(TRANSFERS_AT_ONCE).map(new Set(paths), async (path) => {
      const { id } = await transport.call("upload", {}, { signal, content: () => Readable.from(contentOfInput(path)) });
      return { path, upload: id };
    });
  }

  async function tasks(query: TaskQuery = {}): Promise<readonly Task[]> {
    const { limit = Number.POSITIVE_INFINITY, ...terms } = termsOf(TERMS.tasks, query);
    const found: Task[] = [];
    let { before } = query;
    while (found.length < limit) {
      const pageSize = terms.refs && query.limit === undefined ? undefined : Math.min(MAX_PAGE, limit - found.length);
      const page = await ask("search", { ...terms, before, limit: pageSize }, query);
      for (const task of page.tasks) found.push(task);
      before = page.next;
      if (before === undefined) break;
    }
    return found;
  }

  /** The service's agent does the work. What is left for this side is to listen, and to pass on a renewed proxy. */
  async function attend(hear: Emit, call: CallOptions & AgentOptions, signal: AbortSignal): Promise<never> {
    async function keepDelegating(): Promise<never> {
      for (;;) {
        await pause(call.intervalSeconds ?? settings.tracking.interval, signal);
        await outlastingOutages(emit, signal, () => introduce({ ...call, signal }));
      }
    }
    return Promise.race([followEvents(transport, hear, signal), keepDelegating()]);
  }

  async function attending<Result>(hear: Emit, call: CallOptions, work: (signal: AbortSignal) => Promise<Result>) {
    await introduce(call);
    const done = new AbortController();
    const signal = AbortSignal.any(call.signal ? [call.signal, done.signal] : [done.signal]);
    return Promise.race([work(signal), attend(hear, call, signal)]).finally(() => done.abort());
  }

  const prepared = (jobs: readonly Job[]) => prepareJobs(validate(v.array(jobSchema), jobs, "jobs"), directory);
  const files = async (ref: string, call?: CallOptions) => (await ask("files", { ref }, call)).files;

  const access: ResultAccess & CampaignAccess = {
    async open({ id: ref, state, job }, call) {
      const read = (path: string): Promise<Readable> => open("file", { ref, path }, call);
      const source = { files: await files(ref, call), read, isLive: !isFinal(state) };
      return withLog(source, job.logDirectory, () => open("log", { ref }, call));
    },
    noteCopied: async (refs, call) => void (await ask("copied", { refs }, call)),
    recipes: async (campaign, call) => new Map(Object.entries((await ask("recipes", { campaign }, call)).recipes)),
    async revise(revision, call) {
      const files = await upload(jobsOfRevision(revision), call);
      const { results } = await ask("revise", { revision, files, policy: call.policy }, call);
      const refs = results.flatMap(({ id, uri }) => (id && uri ? id : []));
      if (refs.length > 0) announced(await tasks({ ...call, refs }));
      return results;
    },
  };

  const core: Omit<Broker, "fetch" | "download" | "rerun" | "describe"> = {
    async discover(call = {}) {
      const { targets, failures } = await ask("sites", termsOf(SELECTION, call), call);
      return { targets, failures };
    },
    async rank(given, call = {}) {
      const jobs = call.inputsElsewhere ? given : await prepared(given);
      return (await ask("rank", { jobs, ...brokeringOf(call) }, call)).decisions;
    },
    async submit(given, call = {}) {
      const { idempotencyKey = randomUUID() } = call;
      const jobs = await prepared(given);
      await introduce(call);
      if (call.recipe) await noteRecipeSent(configuration.home, call.recipe);
      const request = {
        jobs,
        files: await upload(jobs, call),
        ...termsOf(TERMS.submit, call),
        ...brokeringOf(call),
      };
      const reply = await ask("submit", request, call, { idempotencyKey });
      const explained = new Map(reply.decisions?.map((decision) => [decision.id, decision]));
      for (const { id, owner, decision: brief } of reply.tasks) {
        const decision = explained.get(id) ?? brief;
        if (decision) emit({ type: "decision", owner, decision });
      }
      return announced(reply.tasks);
    },

    tasks,
    count: async (call) => (await ask("counts", {}, call)).counts,
    campaigns: async (query) => (await ask("campaigns", termsOf(TERMS.campaigns, query), query)).campaigns,
    async summaries(query = {}) {
      const { limit = Number.POSITIVE_INFINITY, ...terms } = termsOf(TERMS.summaries, query);
      const found: TaskSummary[] = [];
      let { after } = query;
      do {
        const size = Math.min(MAX_PAGE, limit - found.length);
        const page = await ask("summaries", { ...terms, after, limit: size }, query);
        found.push(...page.summaries);
        after = page.next;
      } while (after !== undefined && found.length < limit);
      return found;
    },
    async wait(refs, call = {}) {
      const awaited = new Set(refs);
      const hear: Emit = (event) => {
        if (event.type === "warning" || awaited.has(event.type === "task" ? event.task.id : event.decision.id))
          emit(event);
      };
      const reply = await attending(hear, call, (signal) =>
        outlastingOutages(emit, signal, () =>
          transport.call("wait", { refs, ...termsOf(TERMS.wait, call) }, { signal, timeoutSeconds: 0, warn() {} }),
        ),
      );
      return announced(reply.tasks);
    },

    cancel: (refs, call) => ask("cancel", { refs }, call).then(resultsIn),
    clean: async (refs, call) => (await ask("clean", { refs, ...termsOf(TERMS.clean, call) }, call)).results,
    async resubmit(refs, call = {}) {
      const jobs = call.jobs && (await mapValues(call.jobs, prepared));
      const files = jobs && (await upload(Object.values(jobs), call));
      const request = {
        refs,
        ...termsOf(TERMS.resubmit, call),
        policy: call.policy,
        jobs,
        files,
        ...termsOf(SELECTION, call),
      };
      return resultsIn(await ask("resubmit", request, call));
    },
    async forget(campaign, call) {
      const request = { campaign, ...termsOf(TERMS.forget, call) };
      const { total, open, unfetched, left } = await ask("forget", request, call, { timeoutSeconds: 0 });
      return { total, open, unfetched, left };
    },
    resume: (refs, call) => ask("resume", { refs }, call).then(resultsIn),
    renew: (refs, call) => ask("renew", { refs }, call).then(resultsIn),
    pin: (refs, pinned, call) => ask(pinned ? "pin" : "unpin", { refs }, call).then(resultsIn),
    sync: async (call = {}) =>
      announced((await ask("sync", { ...termsOf(SELECTION, call), ...termsOf(TERMS.sync, call) }, call)).tasks),
    adopt: async (jobs, call) => announced((await ask("adopt", { jobs, ...termsOf(TERMS.adopt, call) }, call)).tasks),

    files,
    read: (ref, path, call) => open("file", { ref, path, ...termsOf(TERMS.read, call) }, call),
    log: (ref, call) => open("log", { ref, ...termsOf(TERMS.log, call) }, call),
    layOut: () =>
      Promise.reject(new BrokerError("unsupported", "a service does not hand back the inputs of its tasks")),

    taskTypes: async (call) => (await ask("taskTypes", {}, call)).taskTypes,
    addTaskType: async (taskType, call) => void (await ask("addTaskType", { taskType }, call)),
    removeTaskType: async (name, call) => void (await ask("removeTaskType", { name }, call)),

    async runAgent(run = {}) {
      if (run.outputDirectory !== undefined) {
        throw new BrokerError("unsupported", "a server's agent cannot fetch outputs to this machine", {
          suggestion: "use arcget, or arcsub --fetch",
        });
      }
      const running = run.once ? introduce(run) : attending(emit, run, () => new Promise<void>(() => {}));
      await running.catch((error) => (run.signal?.aborted ? undefined : Promise.reject(error)));
    },
    hasAgent: async (call) => (await ask("account", {}, call)).hasAgent,

    subscribe,
    close: transport.close,
  };
  const storage = { configuration, authentication, warn };
  const rerun = rerunOn(core, access, { readingOf: readingHere(configuration, { isRemote: true }), warn, storage });
  const describe = describeOn(core, access, storage);
  return { ...core, ...fetchingMethods(core, access, configuration, warn), rerun, describe };
}
