import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import type { PoolConfig } from "pg";
import { didYouMean } from "../../../io/text/suggest.ts";
import { BrokerError } from "../../../model/errors.ts";

// The driver reads a URL otherwise than libpq, and so psql, does. This reads it as libpq does.

const URL_PARTS = /^\w+:\/\/(?<user>[^/?]*@)?(?<hosts>[^/?]*)(?<database>\/[^?]*)?(?:\?(?<query>.*))?$/s;
const CONNECT_SECONDS = 30;
const SOCKET_FOLDER = "/var/run/postgresql";

/** For each `sslmode`: whether to use TLS, in the order in which libpq tries. `no-verify` is the driver's own. */
const TLS_TRIES = new Map([
  ["disable", [false]],
  ["allow", [false, true]],
  ["prefer", [true, false]],
  ...["require", "verify-ca", "verify-full", "no-verify"].map((mode): [string, boolean[]] => [mode, [true]]),
]);

/** Ignoring these would connect elsewhere, or less safely, than the user has asked. */
const UNSUPPORTED: Readonly<Record<string, string>> = {
  service: "write the service's host, database and user in the URL",
  passfile: "name the file in PGPASSFILE",
  sslcrl: "leave it out",
  sslcrldir: "leave it out",
  require_auth: "leave it out",
};

/** Without its user, password and parameters. */
export function nameOfDatabase(url: string): string {
  const { hosts = "", database = "" } = URL_PARTS.exec(url)?.groups ?? {};
  // A slash in a password that is not percent-encoded puts the rest of it in the path.
  return database.includes("@") ? "the PostgreSQL store" : `postgres://${hosts}${database}`;
}

/** The ways to connect that the URL allows, in the order in which to try them. */
export function waysToConnect(url: string, environment: NodeJS.ProcessEnv): PoolConfig[] {
  const { user = "", hosts = "", database = "/", query = "" } = URL_PARTS.exec(url)?.groups ?? {};
  const parameters = new URLSearchParams(query.replaceAll("+", "%2B"));
  const take = (name: string): string | undefined => {
    const value = parameters.get(name) ?? environment[`PG${name.toUpperCase()}`];
    parameters.delete(name);
    return value || undefined;
  };
  for (const [name, suggestion] of Object.entries(UNSUPPORTED)) {
    if (parameters.has(name))
      throw new BrokerError("unsupported", `the parameter ${name} is not supported`, { suggestion });
  }
  const [givesHost, givesPort] = [parameters.has("host"), parameters.has("port")];
  const [named, ports = "", path] = [take("host"), take("port"), parameters.get("dbname")];
  const addresses = (givesHost || hosts === "" ? (named ?? `localhost,${SOCKET_FOLDER}`) : hosts)
    .split(",")
    .map((address, index) => {
      const [, host = "", port] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(address) ?? [];
      const listed = ports.split(",")[index] ?? ports.split(",")[0];
      return { host: decodeURIComponent(host), port: (givesPort ? listed : (port ?? listed)) || "5432" };
    });
  const mode = take("sslmode") ?? (take("ssl") === "true" ? "require" : "prefer");
  const tries = TLS_TRIES.get(mode);
  if (!tries)
    throw new BrokerError("invalid-input", `there is no sslmode ${mode}`, {
      suggestion: didYouMean(mode, TLS_TRIES.keys()),
    });
  const tls = tries.includes(true) && tlsOptions(mode, take, join(environment.HOME ?? homedir(), ".postgresql"));
  const seconds = Number(take("connect_timeout") ?? CONNECT_SECONDS);
  const enableChannelBinding = take("channel_binding") !== "disable";

  return addresses.flatMap(({ host, port }) =>
    (host.startsWith("/") ? [false] : tries).map((usesTls) => ({
      connectionString: `postgres://${user}any${path ? `/${encodeURIComponent(path)}` : database}?${new URLSearchParams([...parameters, ["host", host], ["port", port]])}`,
      ssl: usesTls && tls,
      connectionTimeoutMillis: seconds * 1000,
      enableChannelBinding,
    })),
  );
}

function tlsOptions(mode: string, take: (name: string) => string | undefined, folder: string): ConnectionOptions {
  const read = (name: string, usual: string): Buffer | undefined => {
    const given = take(name);
    const path = given ?? join(folder, usual);
    return given !== "system" && (given || existsSync(path)) ? readFileSync(path) : undefined;
  };
  const ca = read("sslrootcert", "root.crt");
  return {
    ca,
    cert: read("sslcert", "postgresql.crt"),
    key: read("sslkey", "postgresql.key"),
    passphrase: take("sslpassword"),
    rejectUnauthorized: mode.startsWith("verify-") || (ca !== undefined && mode !== "no-verify"),
    // Without an authority of the user's own, any certificate from a public one would pass unless its name is checked.
    ...(mode !== "verify-full" && ca && { checkServerIdentity: () => undefined }),
  };
}
