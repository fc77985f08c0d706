import { hash } from "node:crypto";
import { groupBy } from "../model/collections.ts";
import type { Monitor } from "../model/sources.ts";
import type { Figures } from "../model/target.ts";
import type { Clock } from "../model/time.ts";
import type { ReadContext, Reading } from "./readers/reading.ts";
import type { MonitorSettings } from "./settings.ts";

export interface ConfiguredMonitor extends Monitor {
  readonly maxAgeSeconds: number;
  /** Changes with the settings, so that an edit takes effect at once. */
  readonly version: string;
}

type LiveSettings = Exclude<MonitorSettings, { type: "constant" }>;

/** What can fail by itself: a whole monitor, one of Prometheus's queries, or one site's series. */
interface Part {
  readonly name?: string;
  readonly sites?: readonly string[];
  read(context: ReadContext): Promise<readonly Reading[]>;
}

interface Surroundings {
  readonly directory: string;
  readonly deadlineSeconds: number;
  readonly now: Clock;
}

export function configuredMonitors(all: readonly MonitorSettings[], surroundings: Surroundings): ConfiguredMonitor[] {
  const timesNamed = new Map<string, number>();
  return all.flatMap((settings) => {
    if (settings.type === "constant") return [];
    // The cache knows a monitor by its name, so no two may share one.
    const name = nameOf(settings);
    const count = (timesNamed.get(name) ?? 0) + 1;
    timesNamed.set(name, count);
    const uniqueName = count > 1 ? `${name} #${count}` : name;
    return partsOf(settings).map((part) => monitorOf(part, uniqueName, settings, surroundings));
  });
}

function nameOf(settings: LiveSettings): string {
  // A query string may hold a key, and names appear in messages.
  const origin = settings.type === "series" ? settings.figure : settings.from.split("?", 1)[0];
  return settings.name ?? `${settings.type} ${origin}`;
}

/** A reader is loaded only when its monitor's answer is not in the cache. */
function partsOf(settings: LiveSettings): Part[] {
  switch (settings.type) {
    case "ganglia":
      return [{ read: async (context) => (await import("./readers/ganglia.ts")).readGanglia(settings, context) }];
    case "nagios":
      return [{ read: async (context) => (await import("./readers/nagios.ts")).readNagios(settings, context) }];
    case "json":
      return [{ read: async (context) => (await import("./readers/json.ts")).readJson(settings, context) }];
    case "prometheus":
      return Object.entries(settings.figures).map(([figure, query]) => ({
        name: figure,
        read: async (context) =>
          (await import("./readers/prometheus.ts")).readPrometheus(settings, { figure, ...query }, context),
      }));
    case "series":
      return Object.entries(settings.sites).map(([site, origin]) => ({
        name: site,
        sites: [site],
        read: async (context) =>
          (await import("./readers/series.ts")).readSeries(origin, { ...settings, site }, context),
      }));
  }
}

function monitorOf(part: Part, name: string, settings: LiveSettings, surroundings: Surroundings): ConfiguredMonitor {
  const id = part.name ? `${name} (${part.name})` : name;
  return {
    id,
    cacheSeconds: settings.cacheFor,
    maxAgeSeconds: settings.maxAge,
    version: hash("sha256", JSON.stringify(settings), "base64url"),
    async read(options) {
      const oldestUsable = surroundings.now() - settings.maxAge;
      const bySite = groupBy(await part.read({ ...surroundings, ...options, oldestUsable }), ({ site }) => site);
      const missing = (part.sites ?? Object.keys(settings.sites)).filter((site) => !bySite.has(site));
      if (missing.length > 0) {
        const message = `monitor ${id} has no figures for ${missing.join(", ")}; check its sites in the settings`;
        options.warn({ code: "monitor-unmapped", message });
      }
      return Object.fromEntries([...bySite].map(([site, readings]) => [site, figuresOf(readings, id)]));
    },
  };
}

function figuresOf(readings: readonly Reading[], source: string): Figures {
  return Object.fromEntries(readings.map(({ figure, value, measuredAt }) => [figure, { value, measuredAt, source }]));
}
