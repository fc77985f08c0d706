import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { resolve } from "node:path";
import type { Configuration } from "../../broker/configuration.ts";
import { MAX_CREDENTIAL_BYTES, readSecret } from "../../credentials/secrets.ts";
import { readFileBytes } from "../../io/disk/files.ts";
import { isLoopback } from "../../io/net/loopback.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";

const SERVER_OPTIONS = {
  // A large upload may take hours. No body is read before its token has been checked.
  requestTimeout: 0,
  headersTimeout: 20_000,
  keepAliveTimeout: 60_000,
  keepAlive: true,
};

/** Makes the server, which is not listening yet. Beyond loopback it must have TLS, as tokens and keys travel in it. */
export async function createHttpServer({ settings, home }: Configuration, answer: RequestListener): Promise<Server> {
  const { host, certificate, key = certificate } = settings.service;
  if (key === undefined) {
    if (isLoopback(host)) return createServer(SERVER_OPTIONS, answer);
    throw new BrokerError("invalid-input", `serving on ${host} needs TLS`, {
      suggestion: "give --certificate and --key, or leave the host at 127.0.0.1",
    });
  }
  if (certificate === undefined) throw new BrokerError("invalid-input", "a key needs its certificate");
  const tls = {
    cert: await readFileBytes(resolve(home, certificate), MAX_CREDENTIAL_BYTES),
    key: await readSecret(resolve(home, key)),
  };
  try {
    return createSecureServer({ ...SERVER_OPTIONS, ...tls }, answer);
  } catch (cause) {
    throw new BrokerError("credentials", `cannot serve with ${certificate} and ${key}: ${messageOf(cause)}`, { cause });
  }
}

/** Resolves to the URL of the service's root. */
export async function listen(server: Server, { settings }: Configuration): Promise<string> {
  const { host, port, certificate } = settings.service;
  await once(server.listen(port, host), "listening").catch((cause) => {
    throw new BrokerError("conflict", `cannot listen on port ${port} of ${host}: ${messageOf(cause)}`, { cause });
  });
  const address = server.address();
  const authority = `${host.includes(":") ? `[${host}]` : host}:${typeof address === "object" ? address?.port : port}`;
  return `${certificate ? "https" : "http"}://${authority}`;
}
