import * as v from "valibot";
import { memoryCache } from "../../src/io/disk/cache.ts";
import { createGatherer } from "../../src/io/net/gather.ts";
import { validate } from "../../src/io/text/validate.ts";
import { createTarget } from "../../src/model/target.ts";
import { systemClock } from "../../src/model/time.ts";
import { createMonitoring } from "../../src/monitor/monitor.ts";
import { monitorSettingsEntries } from "../../src/monitor/settings.ts";

export function monitorSettings(settings) {
  return validate(v.strictObject(monitorSettingsEntries), settings);
}

/** The deadline is long unless a test says otherwise, so that a busy machine fails nothing. */
export function startMonitoring(settings, { now = systemClock, cache = memoryCache(), home = "/", monitors } = {}) {
  const warnings = [];
  const monitoring = createMonitoring({
    settings: monitorSettings({ monitoring: { deadline: 60 }, ...settings }),
    gatherer: createGatherer({ cache, now }),
    warn: (warning) => warnings.push(warning),
    now,
    cache,
    home,
    monitors,
  });
  return { ...monitoring, warnings };
}

/** What one monitor yields: values to six digits and times, each by site and then by figure. */
export async function readMonitor(monitor, options) {
  const monitoring = startMonitoring({ monitors: [monitor] }, options);
  const values = {};
  const times = {};
  for (const { site, figure, value, measuredAt } of await monitoring.figures()) {
    values[site] = { ...values[site], [figure]: Number(value.toPrecision(6)) };
    times[site] = { ...times[site], [figure]: measuredAt };
  }
  return { values, times, warnings: monitoring.warnings.map(({ message }) => message) };
}

export function targetAt(site, fields = {}) {
  return createTarget({ site, queue: "main", endpoint: `local://${site}`, source: "test", fetchedAt: 0, ...fields });
}
