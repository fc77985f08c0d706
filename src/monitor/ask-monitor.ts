import type { Ask } from "../io/net/gather.ts";
import { BrokerError, messageOf, type Warn } from "../model/errors.ts";
import { formatDuration } from "../model/format.ts";
import type { Monitor, QueryOptions } from "../model/sources.ts";
import { type Clock, MINUTE } from "../model/time.ts";
import type { SiteFigure } from "./figures.ts";

const DEFAULT_MAX_AGE_SECONDS = 15 * MINUTE;

/** A monitor's figures that are recent enough to use. Whatever goes wrong with it is a warning. */
export async function askMonitor(
  monitor: Monitor & { readonly version?: string },
  { ask, now, warn }: { ask: Ask; now: Clock; warn: Warn },
): Promise<readonly SiteFigure[]> {
  const { id, cacheSeconds, version, maxAgeSeconds = DEFAULT_MAX_AGE_SECONDS } = monitor;
  const outcome = await ask({
    id: `monitor:${id}`,
    cacheSeconds,
    version,
    ask: (options) => read(monitor, now, options),
  });
  if (outcome.failure) {
    warn({ code: "monitor-failed", message: `going without monitor ${id}: ${outcome.failure.message}` });
    return [];
  }
  const oldestUsable = now() - maxAgeSeconds;
  const stale = outcome.answer.filter(({ measuredAt }) => measuredAt < oldestUsable);
  if (stale.length > 0) {
    const sites = [...new Set(stale.map(({ site }) => site))].join(", ");
    const age = formatDuration(now() - stale.reduce((newest, { measuredAt }) => Math.max(newest, measuredAt), 0));
    const limit = `past its maxAge of ${formatDuration(maxAgeSeconds)}`;
    warn({ code: "monitor-stale", message: `dropped figures of monitor ${id} for ${sites}, ${limit} (${age} old)` });
  }
  return outcome.answer.filter(({ measuredAt }) => measuredAt >= oldestUsable);
}

async function read(monitor: Monitor, now: Clock, options: QueryOptions): Promise<SiteFigure[]> {
  try {
    return Object.entries(await monitor.read(options)).flatMap(([site, figures]) =>
      Object.entries(figures).flatMap(([figure, reading]) =>
        reading && Number.isFinite(reading.value) && Number.isFinite(reading.measuredAt)
          ? // A monitor whose clock runs ahead gives figures of age zero, which then age like any others.
            [{ site, figure, ...reading, measuredAt: Math.min(reading.measuredAt, now()) }]
          : [],
      ),
    );
  } catch (cause) {
    // A portal's own monitor may throw anything, and must not stop a submission either.
    throw cause instanceof BrokerError ? cause : new BrokerError("bad-reply", messageOf(cause), { cause });
  }
}
