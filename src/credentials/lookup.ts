import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { readFileBytes, readTextFile, unlessMissing } from "../io/files.ts";
import { type Environment, userHome } from "../io/home.ts";
import { shellWord } from "../io/shell.ts";
import { BrokerError } from "../model/errors.ts";
import type { Credentials } from "../model/identity.ts";
import { readChain } from "./certificate.ts";
import { MAKE_A_PROXY } from "./identity.ts";

export const MAX_CREDENTIAL_BYTES = 1024 * 1024;

/** The part of client.conf that concerns credentials. */
interface CredentialPaths {
  readonly proxyPath?: string;
  readonly certificatePath?: string;
  readonly keyPath?: string;
  readonly caCertificatesDirectory?: string;
  readonly caUseSystem?: boolean;
}

export interface Lookup {
  readonly environment: Environment;
  readonly clientConf?: CredentialPaths;
}

/** ARC 7's `--no-authentication`, `--x509-authentication` and `--token-authentication`. By default, all that is found. */
export type Authentication = "none" | "x509" | "token";

/**
 * Finds the proxy and the token where ARC does; either may be absent or expired. Throws a `credentials` error for one
 * that is damaged or open to others, and where all that the user named is missing.
 */
export async function findCredentials(lookup: Lookup & { authentication?: Authentication }): Promise<Credentials> {
  const { environment, authentication } = lookup;
  const wants = (kind: Authentication): boolean => (authentication ?? kind) === kind;
  const proxy = wants("x509") ? await unlessMissing(readProxy(proxyPath(lookup))) : undefined;
  const token = wants("token") ? await findToken(environment) : undefined;
  if (proxy || token) return { proxy, token };

  const namedProxy = namedProxyPath(lookup);
  if (wants("x509") && namedProxy) {
    throw new BrokerError("credentials", `the proxy ${namedProxy} does not exist`, { suggestion: MAKE_A_PROXY });
  }
  if (wants("token") && environment.BEARER_TOKEN_FILE) {
    throw new BrokerError("credentials", `the token file ${environment.BEARER_TOKEN_FILE} is missing or empty`);
  }
  return {};
}

/** Where the proxy is, or would be. */
export function proxyPath(lookup: Lookup): string {
  return namedProxyPath(lookup) ?? join(lookup.environment.TMPDIR || "/tmp", `x509up_u${userId()}`);
}

export async function readProxy(path: string): Promise<string> {
  const proxy = (await readSecret(path)).toString();
  readChain(proxy, path);
  if (!/-----BEGIN (RSA |EC )?PRIVATE KEY-----/.test(proxy) || proxy.includes("Proc-Type: 4,ENCRYPTED")) {
    throw new BrokerError("credentials", `${path} is no proxy: it holds no unencrypted key`, {
      suggestion: MAKE_A_PROXY,
    });
  }
  return proxy;
}

/** Reads a file that holds a private key, which nobody else may have written or be able to read. */
export async function readSecret(path: string): Promise<Buffer> {
  const content = await readFileBytes(path, MAX_CREDENTIAL_BYTES);
  await requireOwnFile(path);
  if ((await stat(path)).mode & 0o077) {
    throw new BrokerError("credentials", `${path} holds a private key, and others have access to it`, {
      suggestion: `run chmod 600 ${shellWord(path)}`,
    });
  }
  return content;
}

/** The first of these that exists, under the user's `.arc` and `.globus` folders and then in ARC's installation. */
export function firstExisting(
  environment: Environment,
  places: { inHome: string; inInstallation: readonly string[]; last: string },
): string | undefined {
  const installation = environment.ARC_LOCATION || "/usr";
  return [
    ...[".arc", ".globus"].map((folder) => join(userHome(environment), folder, places.inHome)),
    ...places.inInstallation.map((path) => join(installation, path)),
    places.last,
  ].find(existsSync);
}

function namedProxyPath({ environment, clientConf }: Lookup): string | undefined {
  return environment.X509_USER_PROXY || clientConf?.proxyPath || undefined;
}

/** The WLCG Bearer Token Discovery procedure. */
async function findToken(environment: Environment): Promise<string | undefined> {
  const direct = environment.BEARER_TOKEN?.trim();
  if (direct) return checkedToken(direct, "BEARER_TOKEN");
  const defaults = [environment.XDG_RUNTIME_DIR, "/tmp"].map((folder) => folder && join(folder, `bt_u${userId()}`));
  for (const path of [environment.BEARER_TOKEN_FILE, ...defaults]) {
    const token = path && (await unlessMissing(readTextFile(path, MAX_CREDENTIAL_BYTES)))?.trim();
    if (!token) continue;
    // Anyone can put a file into /tmp, and so have our jobs run under their name.
    if (defaults.includes(path)) await requireOwnFile(path);
    return checkedToken(token, path);
  }
  return undefined;
}

function checkedToken(token: string, origin: string): string {
  if (/^[\w.~+/-]+=*$/.test(token)) return token;
  throw new BrokerError("credentials", `${origin} does not hold a bearer token`, {
    suggestion: "it must hold the token alone, on one line, without quotes or `Bearer`",
  });
}

async function requireOwnFile(path: string): Promise<void> {
  const { uid } = await stat(path);
  if (uid === userId() || uid === 0) return;
  throw new BrokerError("credentials", `${path} belongs to another user`, { suggestion: "use a file of your own" });
}

function userId(): number {
  return process.getuid?.() ?? 0;
}
