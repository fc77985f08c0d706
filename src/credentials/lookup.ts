import { join, resolve } from "node:path";
import { unlessMissing } from "../io/disk/files.ts";
import type { Environment } from "../io/disk/home.ts";
import { BrokerError, type Warn } from "../model/errors.ts";
import type { Credentials } from "../model/identity.ts";
import { systemClock } from "../model/time.ts";
import { readChain } from "./certificate.ts";
import { MAKE_A_PROXY } from "./identity.ts";
import { readLogin } from "./login/stored.ts";
import { readSecret, userId } from "./secrets.ts";
import type { CredentialSettings } from "./settings.ts";
import { checkedToken } from "./token.ts";
import { findDefaultToken, readTokenFile } from "./token-files.ts";
import { createTokenSource, currentOf, type RenewableCredentials, type TokenUse } from "./token-source.ts";

/** The part of client.conf that concerns credentials. */
interface CredentialPaths {
  readonly proxyPath?: string;
  readonly certificatePath?: string;
  readonly keyPath?: string;
  readonly caCertificatesDirectory?: string;
  readonly vomsesPath?: string;
  readonly caUseSystem?: boolean;
}

export interface Lookup {
  readonly environment: Environment;
  readonly clientConf?: CredentialPaths;
  /** arcbroker's folder, which keeps the login. */
  readonly home?: string;
  readonly settings?: CredentialSettings;
  readonly warn?: Warn;
  /** A file that is named and missing is then as if it were not named. */
  readonly mayLack?: boolean;
}

/** ARC 7's `--no-authentication`, `--x509-authentication` and `--token-authentication`. By default, all that is found. */
export type Authentication = "none" | "x509" | "token";

export interface OwnCredentials extends RenewableCredentials {
  readonly tokenOrigin?: "variable" | "file" | "command" | "login";
}

/** The user's credentials as they are now, with a new token if one is due. */
export async function findCredentials(lookup: Lookup & { authentication?: Authentication }): Promise<Credentials> {
  const { proxy, token } = await currentOf(await openCredentials(lookup));
  return proxy || token ? { proxy, token } : {};
}

/**
 * Finds the proxy and the token where ARC does; either may be absent or expired. Throws a `credentials` error for one
 * that is damaged or open to others, and where all that the user named is missing.
 */
export async function openCredentials(lookup: Lookup & { authentication?: Authentication }): Promise<OwnCredentials> {
  const { environment, authentication } = lookup;
  const wants = (kind: Authentication): boolean => (authentication ?? kind) === kind;
  const proxy = wants("x509") ? await unlessMissing(readProxy(proxyPath(lookup))) : undefined;
  const found = wants("token") ? await findToken(lookup, proxy) : undefined;
  if (proxy || found || lookup.mayLack) return { proxy, ...found };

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

function namedProxyPath({ environment, clientConf }: Lookup): string | undefined {
  return environment.X509_USER_PROXY || clientConf?.proxyPath || undefined;
}

/** WLCG's order, with our own sources after what the environment names, and before the default files. */
async function findToken(lookup: Lookup, proxy: string | undefined): Promise<OwnCredentials | undefined> {
  const { environment, home, settings, warn } = lookup;
  const direct = environment.BEARER_TOKEN?.trim();
  if (direct) return { token: checkedToken(direct, "BEARER_TOKEN"), tokenOrigin: "variable" };

  const named = environment.BEARER_TOKEN_FILE;
  const login = home === undefined ? undefined : await readLogin(home);
  const inNamedFile = named && resolve(named) !== login?.tokenFile ? await readTokenFile(named) : undefined;
  if (inNamedFile) return { token: inNamedFile, tokenOrigin: "file" };

  if (settings?.tokenCommand) {
    const ofCommand = (await import("./token-command.ts")).commandTokenSource(settings, environment, warn);
    const { token } = await currentOf({ proxy, tokenSource: ofCommand });
    return token ? { token, tokenSource: ofCommand, tokenOrigin: "command" } : undefined;
  }
  if (login && home !== undefined) {
    const renew = async (use: TokenUse) =>
      (await (await import("./login/login.ts")).refreshLogin({ ...lookup, home }, use)).access;
    const tokenSource = createTokenSource({ first: login.access, renew, warn, now: systemClock });
    return { token: login.access.token, tokenSource, tokenOrigin: "login" };
  }
  const token = await findDefaultToken(environment);
  return token ? { token, tokenOrigin: "file" } : undefined;
}
