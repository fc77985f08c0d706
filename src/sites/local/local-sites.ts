import { availableParallelism, machine } from "node:os";
import { join } from "node:path";
import type { Environment } from "../../io/disk/home.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError } from "../../model/errors.ts";
import type { InformationSource } from "../../model/sources.ts";
import { createTarget } from "../../model/target.ts";
import { type Clock, systemClock } from "../../model/time.ts";
import { createProcessHost } from "../shell/host.ts";
import { type RunnerOptions, readLoad } from "../shell/runner.ts";
import { createShellSite } from "../shell/shell-site.ts";
import type { Site } from "../site.ts";
import { LocalSiteName, LocalSiteSettings } from "./settings.ts";

export interface LocalSitesOptions {
  /** arcbroker's own folder. */
  readonly home: string;
  /** The `[local.NAME]` tables. */
  readonly settings?: Readonly<Record<string, LocalSiteSettings>>;
  readonly environment: Environment;
  readonly now?: Clock;
}

export interface LocalSites {
  /** For `local:NAME?slots=4&speed=2`, an endpoint, or the bare name of a site in the settings; otherwise absent. */
  sourceNamed(text: string): InformationSource | undefined;
  /** Of the sites whose settings say `default = true`. */
  readonly defaultSources: readonly InformationSource[];
  /** The site at `local://NAME`, with the slots that it was last named with. */
  site(endpoint: string): Site;
}

const ADDRESS = /^local:(?:\/\/)?([^?]*)(?:\?(.*))?$/is;

/** Sites that run jobs as processes on this machine. */
export function createLocalSites({
  home,
  settings = {},
  environment,
  now = systemClock,
}: LocalSitesOptions): LocalSites {
  const configured = new Map(Object.entries(settings));
  const sites = new Map<string, Site>();
  const named = new Map<string, { readonly slots: number; readonly speed?: number }>();
  // Jobs inherit nothing of the submitter's but this, so that no token leaks into them.
  const path = { PATH: environment.PATH ?? "/usr/local/bin:/usr/bin:/bin" };
  const runnerOf = (name: string): RunnerOptions => ({
    host: createProcessHost(`local:${name}`, (command) => ["/bin/sh", "-c", command], path),
    folder: join(home, "local", name),
  });

  function sourceOf(name: string, given: LocalSiteSettings = {}): InformationSource {
    const { slots = availableParallelism(), speed } = { ...configured.get(name), ...given };
    named.set(name, { slots, speed });
    const endpoint = `local://${name}`;
    return {
      id: `${endpoint}?slots=${slots}${speed ? `&speed=${speed}` : ""}`,
      cacheSeconds: 0,
      async query({ signal }) {
        if (process.platform !== "linux") {
          const suggestion = "use an ARC site, an SSH site on a Linux machine, or somebody's service";
          throw new BrokerError("unsupported", "a local site needs Linux", { suggestion });
        }
        const fetchedAt = now();
        const { usedSlots, runningJobs, waitingJobs } = await readLoad(runnerOf(name), signal);
        const load = { totalSlots: slots, freeSlots: Math.max(0, slots - usedSlots), runningJobs, waitingJobs };
        const nodeTypes = [{ nodes: 1, cores: slots, architecture: machine() }];
        const identity = { site: name, queue: "local", endpoint, source: endpoint, fetchedAt };
        const state = { health: "ok", servingState: "production" };
        return [createTarget({ ...identity, ...state, ...load, speed, nodeTypes, limits: { maxSlotsPerJob: slots } })];
      },
    };
  }

  return {
    sourceNamed(text) {
      if (configured.has(text)) return sourceOf(text);
      const address = parseAddress(text);
      return address && sourceOf(address.name, address.given);
    },
    defaultSources: [...configured].flatMap(([name, site]) => (site.default ? [sourceOf(name)] : [])),
    site(endpoint) {
      const name = parseAddress(endpoint)?.name;
      if (!name) throw new BrokerError("invalid-input", `${endpoint} is not a local site`);
      const size = () => named.get(name) ?? configured.get(name);
      const site =
        sites.get(name) ??
        createShellSite({
          ...runnerOf(name),
          endpoint: `local://${name}`,
          slots: () => size()?.slots,
          variables: () => [
            ["ARCBROKER_SITE", name],
            ["ARCBROKER_SPEED", String(size()?.speed ?? 1)],
          ],
          now,
        });
      sites.set(name, site);
      return site;
    },
  };
}

function parseAddress(text: string): { name: string; given: LocalSiteSettings } | undefined {
  const [address, name, query] = ADDRESS.exec(text) ?? [];
  if (!address) return undefined;
  const numbers = [...new URLSearchParams(query)].map(([key, value]) => [key.toLowerCase(), Number(value)]);
  return {
    name: validate(LocalSiteName, name, text),
    given: validate(LocalSiteSettings, Object.fromEntries(numbers), text),
  };
}
