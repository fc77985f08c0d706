import * as v from "valibot";
import { EMPTY_CLIENT_CONF } from "../../src/config/client-conf.ts";
import { discoverTargets } from "../../src/discover/discover.ts";
import { discoverySettingsEntries } from "../../src/discover/settings.ts";
import { memoryCache } from "../../src/io/disk/cache.ts";
import { createGatherer } from "../../src/io/net/gather.ts";
import { createHttpClient } from "../../src/io/net/http.ts";
import { validate } from "../../src/io/text/validate.ts";

/**
 * Discovery on its own, as one process would have it. `clock.skew` moves its time. The deadline is long unless a test
 * wants a silence, so that a loaded machine cannot fake one.
 */
export function startDiscovery(t, { settings = {}, cache = memoryCache(), client = createHttpClient(), ...rest } = {}) {
  t.after(() => client.close());
  const clock = { skew: 0 };
  const now = () => Date.now() / 1000 + clock.skew;
  const warnings = [];
  const context = {
    clientConf: EMPTY_CLIENT_CONF,
    settings: validate(v.strictObject(discoverySettingsEntries), settings),
    gatherer: createGatherer({ cache, now }),
    gridClient: () => client,
    warn: (warning) => warnings.push(warning),
    deadlineSeconds: 120,
    now,
    ...rest,
  };
  return { clock, warnings, discover: (selection, options) => discoverTargets(selection, { ...context, ...options }) };
}
