import { resolve } from "node:path";
import type { Configuration } from "../../broker/configuration.ts";
import { MAX_CREDENTIAL_BYTES } from "../../credentials/secrets.ts";
import { readTextFile, unlessMissing } from "../../io/disk/files.ts";
import { settingsPath } from "../../io/disk/home.ts";
import { isLoopback } from "../../io/net/loopback.ts";
import { BrokerError } from "../../model/errors.ts";

/** How to reach somebody's `arcbroker serve`. */
export interface ServerAddress {
  /** Of its root. */
  readonly url: string;
  /** From `arcbroker token issue`. */
  readonly token: string;
  /** The authorities that may vouch for the server, in PEM, in place of Node's. */
  readonly ca?: string;
}

/** Fills in what is not `given` from the environment, and then from the settings. @internal */
export async function findServer(given: Partial<ServerAddress>, configuration: Configuration): Promise<ServerAddress> {
  const { environment, settings, home, directory } = configuration;
  const inHome = (path: string): string => settingsPath(path, home, environment);
  const { ARCBROKER_TOKEN, ARCBROKER_TOKEN_FILE } = environment;
  const { caFile, tokenFile = "token" } = settings.server;
  const url = checkedUrl(given.url ?? configuration.server);
  const path = ARCBROKER_TOKEN_FILE ? resolve(directory, ARCBROKER_TOKEN_FILE) : inHome(tokenFile);
  const token = given.token ?? (ARCBROKER_TOKEN || (await unlessMissing(readTextFile(path, MAX_CREDENTIAL_BYTES))));
  if (!token || !/^[\w-]+$/.test(token.trim())) {
    throw new BrokerError("credentials", token ? `the token for ${url} is malformed` : `there is no token for ${url}`, {
      suggestion: `put the one from its operator, alone, into ${path} or ARCBROKER_TOKEN`,
    });
  }
  const ca = given.ca ?? (caFile && (await readTextFile(inHome(caFile), MAX_CREDENTIAL_BYTES)));
  return { url, token: token.trim(), ca };
}

function checkedUrl(text: string | undefined): string {
  if (text === undefined) throw new BrokerError("invalid-input", "no server is named");
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url) throw new BrokerError("invalid-input", `the server "${text}" is not a URL like https://host:8470`);
  if (url.protocol === "http:" && !isLoopback(url.hostname)) {
    throw new BrokerError("invalid-input", `the server ${text} would get your token and proxy unencrypted`, {
      suggestion: "use https",
    });
  }
  return url.origin + url.pathname.replace(/\/$/, "");
}
