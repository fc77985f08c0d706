import { join } from "node:path";
import { type Environment, settingsPath } from "../../io/disk/home.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError } from "../../model/errors.ts";
import type { InformationSource } from "../../model/sources.ts";
import { createTarget } from "../../model/target.ts";
import { type Clock, systemClock } from "../../model/time.ts";
import { createShellSite } from "../shell/shell-site.ts";
import type { Site } from "../site.ts";
import { type Connection, connect } from "./connection.ts";
import { readMachine } from "./machine.ts";
import { SshDestination, type SshSiteSettings } from "./settings.ts";
import { describeWait, type Partition, readPartitions } from "./slurm.ts";
import { sbatchHeader, slurmEnvironment, slurmOverrides } from "./slurm-options.ts";

const DEFAULT_TIMEOUT_SECONDS = 20;

export interface SshSitesOptions {
  /** arcbroker's own folder. */
  readonly home: string;
  /** The `[ssh.NAME]` tables. */
  readonly settings?: Readonly<Record<string, SshSiteSettings>>;
  readonly environment: Environment;
  readonly timeoutSeconds?: number;
  readonly now?: Clock;
}

export interface SshHost {
  readonly name: string;
  readonly host: Connection;
  /** Holds all that we keep on the host. */
  readonly folder: string;
  readonly settings: SshSiteSettings;
}

export interface SshSites {
  /** For `ssh://NAME`, `ssh://user@host:port`, or the bare name of a site in the settings; otherwise absent. */
  sourceNamed(text: string): InformationSource | undefined;
  /** Of the sites whose settings say `default = true`. */
  readonly defaultSources: readonly InformationSource[];
  site(endpoint: string): Site;
  hostAt(endpoint: string): SshHost;
}

/** Sites that are reached by SSH, and run jobs directly or through Slurm. */
export function createSshSites(options: SshSitesOptions): SshSites {
  const { home, environment, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS, now = systemClock } = options;
  const configured = new Map(Object.entries(options.settings ?? {}));
  const hosts = new Map<string, SshHost>();
  const sites = new Map<string, Site>();
  const discoveredSlots = new Map<string, number>();

  function hostNamed(name: string): SshHost {
    const known = hosts.get(name);
    if (known) return known;
    const settings = configured.get(name) ?? {};
    const host = connect({
      name: `ssh://${name}`,
      destination: settings.host ?? name,
      configFile: settings.configFile && settingsPath(settings.configFile, home, environment),
      preamble: preambleOf(settings),
      socketFolder: join(home, "ssh"),
      environment,
      timeoutSeconds,
    });
    // Hosts often share a home, so each site has a folder of its own in it.
    const folder = settings.folder?.replace(/^~\//, "") ?? `.arcbroker/${name}`;
    hosts.set(name, { name, host, folder, settings });
    return hostNamed(name);
  }

  function hostAt(endpoint: string): SshHost {
    const name = nameIn(endpoint);
    if (name === undefined) throw new BrokerError("invalid-input", `${endpoint} is not an SSH site`);
    return hostNamed(name);
  }

  async function readQueues(site: SshHost, signal: AbortSignal): Promise<Partition[]> {
    if (site.settings.slurm) return readPartitions(site.host, site.settings.partitions, signal);
    const machine = await readMachine(site, site.settings.slots, signal);
    discoveredSlots.set(site.name, machine.totalSlots);
    return [{ queue: "direct", servingState: "production", ...machine }];
  }

  function sourceOf(name: string): InformationSource {
    const endpoint = `ssh://${name}`;
    return {
      id: endpoint,
      cacheSeconds: 0,
      async query({ signal }) {
        const site = hostNamed(name);
        const common = { site: name, endpoint, source: endpoint, fetchedAt: now(), speed: site.settings.speed };
        const queues = await readQueues(site, signal).catch((error) => {
          // Whoever reports a source's failure names the source.
          if (error instanceof BrokerError) error.message = error.message.replace(`${endpoint}: `, "");
          throw error;
        });
        return queues.map((queue) => createTarget({ ...common, health: "ok", ...queue }));
      },
    };
  }

  return {
    sourceNamed(text) {
      const name = configured.has(text) ? text : nameIn(text);
      return name === undefined ? undefined : sourceOf(name);
    },
    defaultSources: [...configured].flatMap(([name, site]) => (site.default ? [sourceOf(name)] : [])),
    site(endpoint) {
      const { name, host, folder, settings } = hostAt(endpoint);
      const site =
        sites.get(name) ??
        createShellSite({
          endpoint: `ssh://${name}`,
          host,
          folder,
          isRemote: true,
          variables: () => [
            ["ARCBROKER_SITE", name],
            ["ARCBROKER_SPEED", String(settings.speed ?? 1)],
          ],
          now,
          ...(settings.slurm
            ? { overrides: slurmOverrides(settings), header: (job) => sbatchHeader(job, settings), describeWait }
            : { slots: () => settings.slots ?? discoveredSlots.get(name) }),
        });
      sites.set(name, site);
      return site;
    },
    hostAt,
  };
}

function preambleOf(settings: SshSiteSettings): string {
  // It must neither read a command's input, nor move the folder from which a command's paths start.
  const setup = settings.setup && `start=$PWD; { ${settings.setup}\n} </dev/null >&2 || exit 1; cd "$start"`;
  return [setup, settings.slurm && slurmEnvironment(settings)].filter(Boolean).join("\n");
}

function nameIn(address: string): string | undefined {
  if (!/^ssh:\/\//i.test(address)) return undefined;
  return validate(SshDestination, address.slice("ssh://".length).replace(/\/$/, ""), address);
}
