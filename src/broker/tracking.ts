import { settingsPath } from "../io/disk/home.ts";
import { groupBy } from "../model/collections.ts";
import { failureOf } from "../model/errors.ts";
import type { Target } from "../model/target.ts";
import type { CacheCheck } from "../monitor/cached-inputs.ts";
import type { Services } from "../tracker/call/call.ts";
import { createServices } from "../tracker/call/call.ts";
import { createQuota } from "../tracker/inputs/quota.ts";
import type { Grid } from "../tracker/record/grid.ts";
import { openStore } from "../tracker/record/store/open.ts";
import { createTaskRegistry, type TaskRegistry } from "../tracker/record/types/registry.ts";
import { CHANNEL_RECHECK_SECONDS, type Workspace } from "./workspace.ts";

export interface Tracking {
  readonly services: Services;
  readonly registry: TaskRegistry;
  close(): Promise<void>;
}

/** Gives the tracker its store, and its view of the six steps. */
export function openTracking(workspace: Workspace): Tracking {
  const { configuration, options, monitoring, events, now } = workspace;
  const { home, settings, storageQuotaBytes, sharesRecords } = configuration;
  const store = typeof options.store === "object" ? options.store : openStore(storeAddress(workspace, options.store));

  const registry = createTaskRegistry({ store, bundledTypes: () => bundledTypes(workspace), now, warn: events.warn });
  const spoolDirectory = settingsPath(settings.tracking.spool ?? "spool", home, configuration.environment);
  const services = createServices({
    store,
    home,
    spoolDirectory,
    savedDirectory: settingsPath("saved", home, configuration.environment),
    charge:
      storageQuotaBytes === undefined ? undefined : createQuota({ store, spoolDirectory, now }, storageQuotaBytes),
    sharesRecords,
    settings,
    now,
    emit: events.emit,
    forecasts: {
      kindOf: registry.kindOf,
      estimate: registry.estimate,
      learn: registry.learn,
      findCachedBytes: async (jobs, targets, { grid, owner, signal }) =>
        monitoring.findCachedBytes(jobs, await cacheChecks(targets, grid), { signal, warn: events.warnOwner(owner) }),
    },
  });
  async function close(): Promise<void> {
    await Promise.all([registry.close(), store !== options.store && store.close()]);
  }
  return { services, registry, close };
}

async function bundledTypes({ configuration, events: { warn }, now }: Workspace) {
  const { refreshChannels, subscribedTaskTypes } = await import("../policy/channels/subscribed.ts");
  await refreshChannels({ ...configuration, now, warn, recheckSeconds: CHANNEL_RECHECK_SECONDS });
  return subscribedTaskTypes(configuration.home);
}

export function storeAddress({ configuration }: Workspace, given?: string): string {
  const { home, directory, settings, environment } = configuration;
  const address = given ?? settings.tracking.store ?? "tasks.db";
  return /^postgres(ql)?:/i.test(address) ? address : settingsPath(address, given ? directory : home, environment);
}

async function cacheChecks(targets: readonly Target[], grid: Grid): Promise<Map<string, CacheCheck>> {
  const checks = new Map<string, CacheCheck>();
  for (const [name, [target]] of groupBy(targets, ({ site }) => site)) {
    // Only a site that answered for itself is asked: one from a recording may be anybody's.
    if (!target || target.source.startsWith("file:")) continue;
    const site = await grid.site(target.endpoint).catch(failureOf);
    if ("cached" in site && site.cached) checks.set(name, site.cached.bind(site));
  }
  return checks;
}
