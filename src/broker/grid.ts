import { discoverTargets } from "../discover/discover.ts";
import type { DiscoveryContext } from "../discover/search.ts";
import { BrokerError } from "../model/errors.ts";
import type { SiteSelection } from "../model/selection.ts";
import type { JobStatus } from "../model/status.ts";
import type { Target } from "../model/target.ts";
import { withLauncher } from "../sites/launcher/launching-site.ts";
import type { Discovered, Grid } from "../tracker/record/grid.ts";
import type { Discovery } from "./broker.ts";
import type { Connection } from "./connection.ts";
import { noteNoRuntime, withRuntimes } from "./runtimes.ts";
import type { Workspace } from "./workspace.ts";

export interface OwnerGrid extends Grid {
  /** Steps 2 and 3, with the sources that failed. */
  survey(selection: SiteSelection, signal?: AbortSignal): Promise<Discovery>;
}

export interface Viewpoint {
  readonly owner: string;
  readonly connection: Connection;
  /** The first look at the sites ignores what is cached. */
  readonly fresh?: boolean;
}

/** Calls that come close together share a discovery, and so its figures. */
const monitored = new WeakMap<Discovered, readonly Target[]>();

/** Joins the six steps into what the tracker drives. */
export function createGrid({ owner, connection, fresh = false }: Viewpoint, workspace: Workspace): OwnerGrid {
  const { configuration, options, siteKinds, gatherer, monitoring, now } = workspace;
  const { sources = [], admits = () => true } = options;
  const warn = workspace.events.warnOwner(owner);
  const isAdmitted = ({ endpoint }: Target): boolean => admits(owner, endpoint);
  let ignoresCache = fresh;

  function search(selection: SiteSelection, signal?: AbortSignal): Promise<Discovery> {
    const asking = { signal, warn, fresh: ignoresCache };
    ignoresCache = false;
    return workspace.recentDiscoveries(selection, asking, (warn) =>
      discoverTargets(selection, { ...discoveryContext(), ...asking, warn }),
    );
  }

  async function monitor(discovered: Discovered, signal?: AbortSignal): Promise<readonly Target[]> {
    const asking = { signal, warn, fresh };
    const targets = monitored.get(discovered) ?? (await monitoring.attachFigures(discovered.targets, asking));
    monitored.set(discovered, targets);
    return (fresh ? targets : await withRuntimes(workspace, targets)).filter(isAdmitted);
  }

  function discoveryContext(): Omit<DiscoveryContext, "warn"> {
    return {
      clientConf: configuration.clientConf,
      settings: configuration.settings,
      deadlineSeconds: options.timeoutSeconds,
      gatherer,
      now,
      gridClient: connection.client,
      sourceNamed: (name) =>
        sources.find(({ id }) => id === name) ?? siteKinds.flatMap((kind) => kind.sourceNamed(name) ?? [])[0],
      defaultSources: [...sources, ...siteKinds.flatMap((kind) => kind.defaultSources)],
    };
  }

  return {
    identity: connection.identity,
    monitor,
    async discover(selection, signal) {
      const found = await search(selection, signal);
      for (const { source, message } of found.failures) warn({ code: "site-silent", message: `${source}: ${message}` });
      if (found.targets.some(isAdmitted)) return found;
      const closed = `the only sites that answered are closed to ${owner}`;
      throw new BrokerError("unreachable", found.targets.length > 0 ? closed : "no resource returned any information");
    },
    async survey(selection, signal) {
      const found = await search(selection, signal);
      return { targets: await monitor(found, signal), failures: found.failures };
    },
    async site(endpoint) {
      if (!admits(owner, endpoint)) throw new BrokerError("forbidden", `${owner} may not use ${endpoint}`);
      const onNoRuntime = (status: JobStatus) => noteNoRuntime(workspace, endpoint, status);
      if (/^https?:/.test(endpoint))
        return withLauncher(await connection.arexSite(endpoint), { onNoRuntime, fetchesUrls: true });
      const kind = siteKinds.find(({ scheme }) => endpoint.startsWith(`${scheme}:`));
      if (!kind) throw new BrokerError("unsupported", `jobs cannot be sent to ${endpoint}`);
      const site = await kind.site(endpoint, owner);
      // A peer is given the job as it is, and launches it at a site of its own.
      return kind.scheme === "peer" ? site : withLauncher(site, { onNoRuntime });
    },
    withScheduler: (policy, use) => workspace.schedulers.withScheduler(policy, use),
  };
}
