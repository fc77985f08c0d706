import { groupBy } from "../model/collections.ts";
import { BrokerError, type Warn } from "../model/errors.ts";
import type { Task } from "../model/task.ts";
import { answerOpening, takeNotice } from "./connection/accept.ts";
import type { PeerRequest } from "./connection/request.ts";
import { createKeeper, type Keeper, repeat } from "./keeper.ts";
import type { Network, Peer } from "./network.ts";
import type { Message, MessageOf } from "./protocol/messages.ts";
import type { Limits, Terms } from "./protocol/negotiation.ts";
import type { Backend } from "./provider/backend.ts";
import { openProvider } from "./provider/context.ts";
import { createDispatch } from "./provider/dispatch.ts";
import { createFeed, type Feed } from "./provider/feed.ts";
import { takeIn } from "./provider/intake.ts";
import { type ConsumerJobs, jobsOf } from "./provider/jobs.ts";
import { statusOfTask } from "./provider/status.ts";

/** The part of peering that needs a running server, short of HTTP. */
export interface PeerServer {
  answer(visit: PeerRequest, message: Message): Promise<object>;
  jobsOf(visit: PeerRequest): ConsumerJobs;
  /** To be told of every change of a task that is run for a consumer. */
  taskChanged(peer: string, task: Task): void;
  /** Keeps the connections and the jobs going until the signal aborts, and then closes the connections. */
  run(signal: AbortSignal): Promise<void>;
}

export interface PeerServerOptions {
  readonly network: Network;
  readonly backend: Backend;
  /** A provider has news of these jobs of one of our users. */
  readonly onNews: (owner: string, uris: readonly string[]) => void;
  readonly warn: Warn;
}

const CATCH_UP_SECONDS = 10;

export function createPeerServer({ network, backend, onNews, warn }: PeerServerOptions): PeerServer {
  const provider = openProvider(network, backend, warn);
  const dispatch = createDispatch(provider);
  const desks = new Map<string, { readonly feed: Feed; readonly keeper: Keeper; readonly jobs: ConsumerJobs }>();

  function deskOf(peer: Peer) {
    const known = desks.get(peer.name);
    if (known) return known;
    const feed = createFeed(peer, provider);
    const desk = {
      feed,
      keeper: createKeeper(peer, feed, network.now, warn),
      jobs: jobsOf(peer.name, provider, dispatch),
    };
    desks.set(peer.name, desk);
    return desk;
  }

  function submitJob(peer: Peer, terms: Terms, message: MessageOf<"submitJob">): Promise<object> {
    const { jobs } = deskOf(peer);
    const quota = quotaUnder(terms);
    if (message.phase === "create") return takeIn(provider, { ...message, peer, quota });
    return message.phase === "release" ? jobs.release(message.id, message.shared) : jobs.resume(message.ids, quota);
  }

  async function queryJob(peer: Peer, message: MessageOf<"queryJob">): Promise<object> {
    const { jobs } = deskOf(peer);
    if (message.about === "list") return { ids: provider.register.idsOf(peer.name, message.account) };
    return message.about === "status" ? jobs.status(message.ids) : jobs[message.about](message.id);
  }

  function notifyJob({ name }: Peer, { jobs }: MessageOf<"notifyJob">): void {
    for (const [account, some] of groupBy(jobs, (job) => job.account)) {
      const owner = network.owners.get(account);
      const uris = some.map(({ id }) => `peer://${name}/${id}`);
      if (owner !== undefined) onNews(owner, uris);
    }
  }

  async function answer(visit: PeerRequest, message: Message): Promise<object | undefined> {
    const { peer } = visit;
    if (message.type === "openConn") return answerOpening(peer, message, visit.proven);
    if (message.type === "notifyConn") return void takeNotice(peer, message);
    const terms = visit.terms();
    const { feed, keeper, jobs } = deskOf(peer);
    switch (message.type) {
      case "heartbeat":
        return undefined;
      case "requestResourceData": {
        const data = await feed.data(message.detail, quotaUnder(terms), message.have);
        if (message.pushSeconds) keeper.subscribe(message.detail, message.pushSeconds);
        return data;
      }
      case "sendResourceData":
        if (terms.role === "provider" || peer.settings.updates !== "push" || peer.settings.detail !== message.detail) {
          throw new BrokerError("refused", "these resources were not asked for");
        }
        return { needsFullCopy: !peer.copy.receive(message) };
      case "submitJob":
        return submitJob(peer, terms, message);
      case "queryJob":
        return queryJob(peer, message);
      case "notifyJob":
        return void notifyJob(peer, message);
      case "cancelJob":
        return message.remove ? jobs.remove(message.ids) : jobs.cancel(message.ids);
    }
  }

  return {
    answer: async (visit, message) => (await answer(visit, message)) ?? {},
    jobsOf(visit) {
      visit.terms();
      return deskOf(visit.peer).jobs;
    },
    taskChanged(name, task) {
      const key = { peer: name, id: task.collection ?? "" };
      dispatch.observe(key, task);
      const [peer, account] = [network.peers.get(name), provider.register.get(key)?.account];
      if (peer && account !== undefined)
        deskOf(peer).keeper.announce({ id: key.id, account, state: statusOfTask(task).state });
    },
    async run(signal) {
      const keeping = [...network.peers.values()].map((peer) => deskOf(peer).keeper.run(signal));
      const catchingUp = repeat(dispatch.catchUp, {
        pauseSeconds: () => CATCH_UP_SECONDS,
        onFailure: ({ message }) => warn({ code: "peer-job-stalled", message }),
        signal,
      });
      await Promise.all([...keeping, catchingUp]);
      await dispatch.idle();
    },
  };
}

function quotaUnder({ role, gives }: Terms): Limits {
  if (role !== "consumer") return gives;
  throw new BrokerError("refused", "on this connection, this broker is only a consumer");
}
