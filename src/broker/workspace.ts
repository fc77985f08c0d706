import { join } from "node:path";
import { type Cache, openCache } from "../io/disk/cache.ts";
import { createGatherer, type Gatherer } from "../io/net/gather.ts";
import { type Clock, systemClock } from "../model/time.ts";
import { createMonitoring, type Monitoring } from "../monitor/monitor.ts";
import { loadPolicy } from "../policy/catalogue.ts";
import { createSchedulerPool, type SchedulerPool } from "../rank/pool/pool.ts";
import type { Configuration } from "./configuration.ts";
import { createEvents, type Events } from "./events.ts";
import type { BrokerOptions } from "./options.ts";
import { createRecentDiscoveries, type RecentDiscoveries } from "./recent-discoveries.ts";
import { createSiteKinds, type SiteKind } from "./sites.ts";

/** The parts of one broker that all its owners share. */
export interface Workspace {
  readonly configuration: Configuration;
  readonly options: BrokerOptions;
  readonly now: Clock;
  readonly events: Events;
  readonly cache: Cache;
  readonly gatherer: Gatherer;
  readonly recentDiscoveries: RecentDiscoveries;
  readonly monitoring: Monitoring;
  readonly schedulers: SchedulerPool;
  readonly siteKinds: readonly SiteKind[];
  close(): Promise<void>;
}

/** How long a running broker goes without asking a VO for a newer policy. */
export const CHANNEL_RECHECK_SECONDS = 10;

export async function openWorkspace(configuration: Configuration, options: BrokerOptions): Promise<Workspace> {
  const { home, settings } = configuration;
  const now = systemClock;
  const events = createEvents(options.onEvent);
  const { warn } = events;
  const { cache, close: closeCache } = await openCache(join(home, "cache.db"), warn);
  const gatherer = createGatherer({ cache, now });
  const recentDiscoveries = createRecentDiscoveries(configuration.reuseSeconds ?? 0, now);
  const monitoring = createMonitoring({ settings, home, cache, gatherer, now, warn, monitors: options.monitors });
  const schedulers = createSchedulerPool({
    load: (spec) => loadPolicy(spec, { ...configuration, now, warn, recheckSeconds: CHANNEL_RECHECK_SECONDS }),
    reuseSeconds: configuration.reuseSeconds,
    utcOffsetHours: -new Date().getTimezoneOffset() / 60,
    warn,
  });
  const siteKinds = createSiteKinds(configuration, now);

  async function close(): Promise<void> {
    await Promise.all([schedulers.close(), ...siteKinds.map((kind) => kind.close?.())]);
    closeCache();
  }
  return {
    configuration,
    options,
    now,
    events,
    cache,
    gatherer,
    recentDiscoveries,
    monitoring,
    schedulers,
    siteKinds,
    close,
  };
}
