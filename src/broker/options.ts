import type { Environment } from "../io/disk/home.ts";
import type { BrokerEvent } from "../model/events.ts";
import type { Credentials } from "../model/identity.ts";
import type { InformationSource, Monitor } from "../model/sources.ts";
import type { Store } from "../tracker/record/store/store.ts";

export interface BrokerOptions {
  /** The folder of settings and state. Defaults to `$ARCBROKER_HOME`, or else `~/.arc/arcbroker`. */
  readonly home?: string;
  /** Where relative paths in jobs, policies and recordings start. Defaults to the current directory. */
  readonly directory?: string;
  /** Defaults to `process.env`. */
  readonly environment?: Environment;
  /** Used in place of `settings.toml`, and written like it. */
  readonly settings?: Readonly<Record<string, unknown>>;
  /** The path of ARC's client.conf, in place of `~/.arc/client.conf`. */
  readonly clientConf?: string;
  /** How long a service may stay silent. */
  readonly timeoutSeconds?: number;

  /**
   * Gives an owner's credentials whenever a call brings none, and to the agent, which leaves alone the owners for whom
   * it gives nothing. Without it, the broker's own user has those that ARC would find, and other owners have none.
   */
  readonly credentialsOf?: (owner: string) => Credentials | undefined | Promise<Credentials | undefined>;
  /** Whom the agent promises to look after before they have any task. Defaults to the broker's own user. */
  readonly owners?: () => Promise<readonly string[]>;
  /** Keeps an owner from the sites whose endpoint it refuses, in every call and in all that the agent does. */
  readonly admits?: (owner: string, endpoint: string) => boolean;
  /** Which of the user's own credentials to use. Defaults to all that are found. */
  readonly authentication?: "x509" | "token" | "none";
  /** What sites get for transferring a job's remote files. */
  readonly delegation?: "x509" | "token" | "none";
  /** Whose certificates to accept from sites. */
  readonly trust?: "grid" | "system" | "insecure";

  /** Asked when a call names no sites, beside the configured defaults, and when it names one by its `id`. */
  readonly sources?: readonly InformationSource[];
  readonly monitors?: readonly Monitor[];
  /** A file's path, a `postgres://` URL, or a store of your own, which you close yourself. */
  readonly store?: string | Store;
  /** Hears every event, from the warnings about configuration on. */
  readonly onEvent?: (event: BrokerEvent) => void;
}

/** @internal */
export const BROKER_OPTIONS: readonly (keyof BrokerOptions)[] = [
  "home",
  "directory",
  "environment",
  "settings",
  "clientConf",
  "timeoutSeconds",
  "credentialsOf",
  "owners",
  "admits",
  "authentication",
  "delegation",
  "trust",
  "sources",
  "monitors",
  "store",
  "onEvent",
];
