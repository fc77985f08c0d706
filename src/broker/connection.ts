import { createGridClient } from "../credentials/grid-client.ts";
import { identityOf } from "../credentials/identity.ts";
import { findTrust } from "../credentials/trust.ts";
import type { HttpClient } from "../io/http.ts";
import type { Credentials, Identity } from "../model/identity.ts";
import type { Site } from "../sites/site.ts";
import type { OnTransfer } from "../sites/transfers.ts";
import type { Workspace } from "./workspace.ts";

/** What one set of credentials can reach. Discovery and submission share it, and so one TLS handshake per site. */
export interface Connection {
  readonly identity?: Identity;
  client(): HttpClient;
  arexSite(endpoint: string): Promise<Site>;
  close(): Promise<void>;
}

export function connect(credentials: Credentials, owner: string, workspace: Workspace): Connection {
  const { configuration, options, cache, monitoring, now } = workspace;
  const warn = workspace.events.warnOwner(owner);
  const trust = findTrust({ ...configuration, kind: options.trust });
  const client = createGridClient({ credentials, trust, timeoutSeconds: configuration.timeoutSeconds, warn, now });
  const sites = new Map<string, Site>();

  return {
    identity: identityOf(credentials, now()),
    client: () => client,
    async arexSite(endpoint) {
      const [{ createArexSite }, { writeAdl }] = await Promise.all([
        import("../sites/arex/arex-site.ts"),
        import("../describe/adl/write.ts"),
      ]);
      const { delegation } = options;
      const { hostname } = new URL(endpoint);
      const onTransfer: OnTransfer = (bytes, seconds, direction) =>
        direction === "upload" ? monitoring.recordTransfer(hostname, bytes, seconds) : undefined;
      const site =
        sites.get(endpoint) ??
        createArexSite({
          endpoint,
          client,
          credentials,
          writeJobs: writeAdl,
          cache,
          delegation,
          onTransfer,
          onFetches: (fetches) => monitoring.recordFetches(hostname, fetches),
          warn,
          now,
        });
      sites.set(endpoint, site);
      return site;
    },
    close: () => client.close(),
  };
}

/** For credentials that cannot be read: that must stop only the work that needs them. */
export function brokenConnection(fault: Error): Connection {
  return {
    client() {
      throw fault;
    },
    arexSite: () => Promise.reject(fault),
    close: async () => {},
  };
}
