import { userInfo } from "node:os";
import { join, resolve } from "node:path";
import { type ClientConf, loadClientConf } from "../config/client-conf.ts";
import { brokerHome, type Environment } from "../io/disk/home.ts";
import type { Warn } from "../model/errors.ts";
import type { BrokerOptions } from "./options.ts";
import { checkSettings, readSettings, type Settings } from "./settings.ts";

/** All that the options, the environment and the two configuration files say. */
export interface Configuration {
  readonly home: string;
  readonly directory: string;
  readonly environment: Environment;
  readonly clientConf: ClientConf;
  readonly settings: Settings;
  /** Who owns the tasks of calls that name no owner. */
  readonly user: string;
  readonly timeoutSeconds?: number;
  /** The URL of the service that the commands use in place of a broker of their own. */
  readonly server?: string;
  /** A service decides hundreds of times a second, which is too often to go through policies and sources each time. */
  readonly reuseSeconds?: number;
  /** As in `TrackerContext`. A command can promise that, and the library's callers cannot. */
  readonly sharesRecords?: boolean;
  /** How much a service keeps for one owner. A broker of one's own has no such bound. */
  readonly storageQuotaBytes?: number;
}

export async function loadConfiguration(options: BrokerOptions, warn: Warn): Promise<Configuration> {
  const { environment = process.env } = options;
  const directory = resolve(options.directory ?? ".");
  const home = options.home === undefined ? brokerHome(environment) : resolve(directory, options.home);
  const [clientConf, settings] = await Promise.all([
    loadClientConf({ path: options.clientConf && resolve(directory, options.clientConf), environment, warn }),
    options.settings ? checkSettings(options.settings) : readSettings(join(home, "settings.toml")),
  ]);
  const user = settings.owner ?? loginName();
  const timeoutSeconds = options.timeoutSeconds ?? clientConf.timeoutSeconds;
  // An empty variable switches off the server in the settings.
  const server = (environment.ARCBROKER_SERVER ?? settings.server.url)?.trim() || undefined;
  return { home, directory, environment, clientConf, settings, user, timeoutSeconds, server };
}

function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    // Containers often run under a user ID that has no entry in the password file.
    return `uid${process.getuid?.()}`;
  }
}
