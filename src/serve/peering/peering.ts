import type { BrokerOptions } from "../../broker/options.ts";
import { findCredentials } from "../../credentials/lookup.ts";
import { messageOf } from "../../model/errors.ts";
import { systemClock } from "../../model/time.ts";
import { openNetwork } from "../../peer/network.ts";
import { createPeerServer } from "../../peer/server.ts";
import type { App } from "../app.ts";
import type { ServiceContext } from "../context.ts";
import { openRelay } from "./relay.ts";
import { peerRoutes } from "./routes.ts";

export interface Peering {
  /** To be mounted at /peer. */
  readonly routes: App;
  /** Resolves after the signal has aborted and the connections are closed. */
  run(): Promise<void>;
  close(): Promise<void>;
}

export async function openPeering(context: ServiceContext, options: BrokerOptions): Promise<Peering> {
  const { broker: usersBroker, configuration, metrics, warn, closing: signal } = context;
  const network = await openNetwork({ ...configuration, now: systemClock });
  const relay = await openRelay(network, { configuration, options, warn, signal });
  const refreshes = new Set<Promise<unknown>>();

  /** A notice is taken as a reason to ask, so it does not matter in what order notices arrive. */
  async function refresh(owner: string, refs: readonly string[]): Promise<void> {
    const credentials = owner === configuration.user ? await findCredentials(configuration) : undefined;
    const broker = relay.peerOf(owner) ? relay.broker : usersBroker;
    await broker.tasks({ owner, credentials, refs, refresh: true, signal });
  }

  function onNews(owner: string, uris: readonly string[]): void {
    const refreshing = refresh(owner, uris)
      .catch((error) => signal.aborted || warn({ code: "peer-failed", message: messageOf(error) }))
      .finally(() => refreshes.delete(refreshing));
    refreshes.add(refreshing);
  }

  const peerServer = createPeerServer({ network, backend: relay, onNews, warn });
  relay.broker.subscribe(metrics.countEvent);
  relay.broker.subscribe((event) => {
    if (event.type !== "task") return;
    const peer = relay.peerOf(event.owner);
    if (peer) peerServer.taskChanged(peer, event.task);
  });

  return {
    routes: peerRoutes(network, peerServer, context),
    async run() {
      await Promise.all([peerServer.run(signal), relay.broker.runAgent({ signal })]);
    },
    async close() {
      await Promise.all(refreshes);
      await relay.broker.close();
      await network.close();
    },
  };
}
