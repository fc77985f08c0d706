import { discoverTargets } from "../discover/discover.ts";
import type { DiscoveryContext } from "../discover/search.ts";
import { BrokerError } from "../model/errors.ts";
import type { SiteSelection } from "../model/selection.ts";
import type { Grid } from "../tasks/grid.ts";
import type { Discovery } from "./broker.ts";
import type { Connection } from "./connection.ts";
import type { Workspace } from "./workspace.ts";

export interface OwnerGrid extends Grid {
  /** Steps 2 and 3. */
  discover(selection: SiteSelection, signal?: AbortSignal): Promise<Discovery>;
}

export interface Viewpoint {
  readonly owner: string;
  readonly connection: Connection;
  /** The first look at the sites ignores what is cached. */
  readonly fresh?: boolean;
}

/** Joins the six steps into what the tracker drives. */
export function createGrid({ owner, connection, fresh = false }: Viewpoint, workspace: Workspace): OwnerGrid {
  const { configuration, options, siteKinds, gatherer, monitoring, now } = workspace;
  const { sources = [], admits = () => true } = options;
  const warn = workspace.events.warnOwner(owner);
  let ignoresCache = fresh;

  async function discover(selection: SiteSelection, signal?: AbortSignal): Promise<Discovery> {
    const asking = { signal, warn, fresh: ignoresCache };
    ignoresCache = false;
    const { targets, failures } = await workspace.recentDiscoveries(selection, asking, async (warn) => {
      const found = await discoverTargets(selection, { ...discoveryContext(), ...asking, warn });
      return { ...found, targets: await monitoring.attachFigures(found.targets, { ...asking, warn }) };
    });
    return { targets: targets.filter(({ endpoint }) => admits(owner, endpoint)), failures };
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
    discover,
    async targets(selection, signal) {
      const { targets, failures } = await discover(selection, signal);
      for (const { source, message } of failures) warn({ code: "site-silent", message: `${source}: ${message}` });
      if (targets.length > 0) return targets;
      throw new BrokerError("unreachable", "no resource returned any information");
    },
    async site(endpoint) {
      if (!admits(owner, endpoint)) throw new BrokerError("forbidden", `${owner} may not use ${endpoint}`);
      if (/^https?:/.test(endpoint)) return connection.arexSite(endpoint);
      const kind = siteKinds.find(({ scheme }) => endpoint.startsWith(`${scheme}:`));
      if (!kind) throw new BrokerError("unsupported", `jobs cannot be sent to ${endpoint}`);
      return kind.site(endpoint, owner);
    },
    withScheduler: (policy, use) => workspace.schedulers.withScheduler(policy, use),
  };
}
