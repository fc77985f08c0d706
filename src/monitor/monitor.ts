import type { Cache } from "../io/disk/cache.ts";
import type { Gatherer } from "../io/net/gather.ts";
import type { Warn } from "../model/errors.ts";
import type { Job } from "../model/job.ts";
import type { Monitor } from "../model/sources.ts";
import type { Target } from "../model/target.ts";
import type { Clock, EpochSeconds } from "../model/time.ts";
import { askMonitor } from "./ask-monitor.ts";
import { type CacheCheck, type CachedBytes, findCachedBytes } from "./cached-inputs.ts";
import { configuredMonitors } from "./configured.ts";
import { CONFIGURED, createFigureAttacher, type SiteFigure } from "./figures.ts";
import { createLinkHistory, type LinkHistory } from "./links/link-history.ts";
import type { ProbeOptions, ProbeResult } from "./links/probe.ts";
import type { MonitoringSettings } from "./settings.ts";

export interface MonitoringContext {
  readonly settings: MonitoringSettings;
  /** Where relative paths in the settings start. */
  readonly home: string;
  readonly cache: Cache;
  readonly gatherer: Gatherer;
  readonly now: Clock;
  readonly warn: Warn;
  /** The caller's own, which rank after those in the settings. */
  readonly monitors?: readonly Monitor[];
}

interface AskOptions {
  readonly signal?: AbortSignal;
  /** Ask the monitors again, whatever is cached. */
  readonly fresh?: boolean;
  /** Replaces the context's for this call. */
  readonly warn?: Warn;
}

/** All that we measure of sites, beyond what they publish. No failure of a source is more than a warning. */
export interface Monitoring extends Pick<LinkHistory, "recordTransfer" | "recordFetches"> {
  attachFigures(targets: readonly Target[], options?: AskOptions): Promise<readonly Target[]>;
  /** Every usable figure of every source, in order of precedence. */
  figures(options?: AskOptions): Promise<readonly SiteFigure[]>;
  /** `checks` is by site. The result is in the order of the jobs. */
  findCachedBytes(
    jobs: readonly Job[],
    checks: ReadonlyMap<string, CacheCheck>,
    options?: AskOptions,
  ): Promise<readonly CachedBytes[]>;
  /** Probes the links that are due. Takes seconds, so it belongs beside a round of decisions, not in one. */
  probe(options?: ProbeOptions): Promise<readonly ProbeResult[]>;
}

/** A cache check needs a TLS handshake and a look at the site's disk, and the policy that asks depends on it. */
const MIN_CACHE_CHECK_SECONDS = 3;

export function createMonitoring(context: MonitoringContext): Monitoring {
  const { settings, home, gatherer, now } = context;
  const { deadline: deadlineSeconds, linkMaxAge } = settings.monitoring;
  const monitors = [
    ...configuredMonitors(settings.monitors, { directory: home, deadlineSeconds, now }),
    ...(context.monitors ?? []),
  ];
  const constants = constantFigures(settings, now());
  const history = createLinkHistory(context.cache, now);
  const attach = createFigureAttacher();

  async function figures({ warn = context.warn, ...options }: AskOptions = {}): Promise<SiteFigure[]> {
    const ask = gatherer.withDeadline({ deadlineSeconds, warn, ...options });
    const [links, ...monitored] = await Promise.all([
      history.forecasts(),
      ...monitors.map((monitor) => askMonitor(monitor, { ask, now, warn })),
    ]);
    // A monitor's figure is minutes old at most; what we learnt of a link may be hours old.
    return [...monitored.flat(), ...links.filter(({ measuredAt }) => now() - measuredAt <= linkMaxAge), ...constants];
  }

  return {
    figures,
    attachFigures: async (targets, options) => attach(targets, await figures(options)),
    recordTransfer: history.recordTransfer,
    recordFetches: history.recordFetches,
    findCachedBytes(jobs, checks, { warn = context.warn, ...options } = {}) {
      const round = { deadlineSeconds: Math.max(deadlineSeconds, MIN_CACHE_CHECK_SECONDS), warn, ...options };
      return findCachedBytes(jobs, checks, { ask: gatherer.withDeadline(round), warn });
    },
    async probe(options) {
      if (settings.probes.sites.length === 0) return [];
      const { probeSites } = await import("./links/probe.ts");
      return probeSites(settings.probes, { home, history, now, warn: context.warn, ...options });
    },
  };
}

function constantFigures({ monitors }: MonitoringSettings, measuredAt: EpochSeconds): SiteFigure[] {
  return monitors
    .flatMap((monitor) => (monitor.type === "constant" ? Object.entries(monitor.sites) : []))
    .flatMap(([site, values]) =>
      Object.entries(values).map(([figure, value]) => ({ site, figure, value, measuredAt, source: CONFIGURED })),
    );
}
