import { createGridClient } from "../credentials/grid-client.ts";
import { identityOf, usableAt } from "../credentials/identity.ts";
import type { Authentication } from "../credentials/lookup.ts";
import { currentOf, type RenewableCredentials } from "../credentials/token-source.ts";
import { findTrust } from "../credentials/trust.ts";
import type { HttpClient } from "../io/net/http.ts";
import type { Credentials, Identity } from "../model/identity.ts";
import type { Site } from "../sites/site.ts";
import type { Workspace } from "./workspace.ts";

/** By default, A-REX accepts only the first (`tlscurve` in arc.conf). */
const AREX_CURVES = "P-521:X25519:P-256:P-384:X448";

/** What one set of credentials can reach. Discovery and submission share it, and so one TLS handshake per site. */
export interface Connection {
  readonly identity?: Identity;
  client(): HttpClient;
  /** What that host is shown now. */
  shownAt(hostname: string): Promise<Credentials>;
  arexSite(endpoint: string): Promise<Site>;
  close(): Promise<void>;
}

/** `authentication` limits what sites are shown, but not what is delegated to them. */
export function connect(
  all: RenewableCredentials,
  owner: string,
  workspace: Workspace,
  authentication?: Authentication,
): Connection {
  const { configuration, options, cache, monitoring, now } = workspace;
  const warn = workspace.events.warnOwner(owner);
  const trust = findTrust({ ...configuration, kind: options.trust });
  const { timeoutSeconds } = configuration;
  const showing = (credentials: RenewableCredentials) => ({
    credentials,
    client: createGridClient({ credentials, trust, timeoutSeconds, warn, now, curves: AREX_CURVES }),
  });
  const main = showing(only(authentication, all));
  const byToken = main.credentials.proxy && main.credentials.token ? showing(only("token", all)) : undefined;
  const sites = new Map<string, Promise<Site>>();

  async function openSite(endpoint: string): Promise<Site> {
    const [{ createArexSite }, { eitherIdentity }, { writeAdl }] = await Promise.all([
      import("../sites/arex/arex-site.ts"),
      import("../sites/arex/either-identity.ts"),
      import("../describe/adl/write.ts"),
    ]);
    const { hostname } = new URL(endpoint);
    const siteFor = (shown: typeof main): Site =>
      createArexSite({
        ...shown,
        endpoint,
        owner,
        delegable: all,
        delegation: options.delegation,
        writeJobs: writeAdl,
        cache,
        onTransfer: (bytes, seconds, direction) =>
          direction === "upload" ? monitoring.recordTransfer(hostname, bytes, seconds) : undefined,
        onFetches: (fetches) => monitoring.recordFetches(hostname, fetches),
        warn,
        now,
      });
    return byToken ? eitherIdentity(siteFor(main), () => siteFor(byToken), now) : siteFor(main);
  }

  return {
    identity: identityOf(main.credentials, now()),
    client: () => main.client,
    shownAt: async (hostname) => usableAt(hostname, await currentOf(main.credentials), now()),
    arexSite(endpoint) {
      const site = sites.get(endpoint) ?? openSite(endpoint);
      sites.set(endpoint, site);
      return site;
    },
    close: async () => void (await Promise.all([main.client.close(), byToken?.client.close()])),
  };
}

function only(kind: Authentication | undefined, credentials: RenewableCredentials): RenewableCredentials {
  const { proxy, token, tokenSource } = credentials;
  return kind ? { none: {}, x509: { proxy }, token: { token, tokenSource } }[kind] : credentials;
}

/** For credentials that cannot be read: that must stop only the work that needs them. */
export function brokenConnection(fault: Error): Connection {
  return {
    client() {
      throw fault;
    },
    shownAt: () => Promise.reject(fault),
    arexSite: () => Promise.reject(fault),
    close: async () => {},
  };
}
