import { didYouMean } from "../../io/text/suggest.ts";
import { BrokerError } from "../../model/errors.ts";
import type { InformationSource } from "../../model/sources.ts";
import type { Site } from "../../sites/site.ts";
import type { Network, NetworkOptions, Peer } from "../network.ts";

export interface PeerSites {
  /** For `peer://NAME`, `peer:NAME`, or the bare name of a provider in the settings; otherwise absent. */
  sourceNamed(text: string): InformationSource | undefined;
  readonly defaultSources: readonly InformationSource[];
  site(endpoint: string, owner: string): Promise<Site>;
  close(): Promise<void>;
}

/** The brokers that provide for this one. Nothing is loaded or opened until one of them is used. */
export function createPeerSites(options: NetworkOptions): PeerSites {
  const providers = new Map(Object.entries(options.settings.peers).filter(([, { role }]) => role !== "consumer"));
  let opening: Promise<Network> | undefined;

  function unlisted(name: string): BrokerError {
    return new BrokerError("invalid-input", `the settings list no provider named ${name}`, {
      suggestion: didYouMean(name, providers.keys()),
    });
  }

  async function reach(name: string): Promise<{ network: Network; peer: Peer }> {
    if (!providers.has(name)) throw unlisted(name);
    opening ??= import("../network.ts").then(({ openNetwork }) => openNetwork(options));
    const network = await opening;
    const peer = network.peers.get(name);
    if (!peer) throw unlisted(name);
    return { network, peer };
  }

  function sourceOf(name: string): InformationSource {
    if (!providers.has(name)) throw unlisted(name);
    return {
      id: `peer://${name}`,
      cacheSeconds: 0,
      async query({ signal }) {
        const { connection, copy } = (await reach(name)).peer;
        if (copy.isFresh() && copy.targets().length > 0) return copy.targets();
        const { reason, retriedBy = 0 } = connection.record();
        // Discovery would remember an outage for minutes, past the moment at which our server reconnects.
        if (retriedBy > options.now()) throw new BrokerError("refused", `there is no connection: ${reason}`);
        await copy.pull({ signal });
        return copy.targets();
      },
    };
  }

  return {
    sourceNamed(text) {
      const name = providers.has(text) ? text : peerNameIn(text);
      return name === undefined ? undefined : sourceOf(name);
    },
    defaultSources: [...providers].flatMap(([name, peer]) => (peer.default ? sourceOf(name) : [])),
    async site(endpoint, owner) {
      const { network, peer } = await reach(peerNameIn(endpoint) ?? endpoint);
      return (await import("./peer-site.ts")).createPeerSite(network, peer, owner);
    },
    async close() {
      // A network that could not be opened has been reported to whoever wanted it.
      await (await opening?.catch(() => undefined))?.close();
    },
  };
}

function peerNameIn(address: string): string | undefined {
  return /^peer:(?:\/\/)?([^/]*)\/?$/i.exec(address)?.[1]?.toLowerCase();
}
