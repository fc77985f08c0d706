import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { writeFileAtomically } from "../../io/disk/files.ts";
import { withLock } from "../../io/disk/lock.ts";
import { BrokerError, failureOf, formatProblem, messageOf } from "../../model/errors.ts";
import { systemClock } from "../../model/time.ts";
import type { Lookup } from "../lookup.ts";
import { defaultTokenFile, readTokenFile } from "../token-files.ts";
import { isFit, type TokenUse } from "../token-source.ts";
import { createWebClient } from "../web-client.ts";
import { type Approval, type Issuer, type IssuerOptions, openIssuer } from "./issuer.ts";
import { type Login, readLogin, removeLogin, writeLogin } from "./stored.ts";

export interface LoginContext extends Lookup {
  readonly home: string;
  readonly timeoutSeconds?: number;
}

export interface LoginRequest extends Omit<IssuerOptions, "http"> {
  readonly issuer: string;
  readonly ask: (approval: Approval) => void;
  readonly signal?: AbortSignal;
}

/** Replaces any earlier login, which it revokes. */
export async function logIn({ issuer, ask, signal, ...options }: LoginRequest, context: LoginContext): Promise<Login> {
  if (URL.parse(issuer)?.protocol !== "https:") {
    throw new BrokerError("invalid-input", `an issuer's address begins with https://, and ${issuer} does not`);
  }
  const named = context.environment.BEARER_TOKEN_FILE;
  const { missingScopes, ...authorized } = await withIssuer(issuer, options, context, ({ authorize }) =>
    authorize(ask, signal),
  );
  const login = { issuer, ...authorized, tokenFile: named ? resolve(named) : undefined };
  if (missingScopes.length > 0) {
    const message = `${issuer} did not grant ${missingScopes.join(" ")}; ask your VO, if a site or storage refuses you`;
    context.warn?.({ code: "scopes-not-granted", message });
  }
  await exclusively(context, async () => {
    const earlier = await readLogin(context.home).catch(failureOf);
    await keep(login, context);
    if (!earlier || "code" in earlier) return;
    await revoke(earlier, context).catch((error) => {
      const message = `the earlier login could not be revoked: ${failureOf(error).message}`;
      context.warn?.({ code: "login-not-revoked", message });
    });
  });
  return login;
}

/**
 * A refresh token may work only once, and an issuer that sees it twice ends the login. So processes take turns, and
 * each first looks whether another has done the work. Nothing may interrupt it between the reply and the write.
 */
export function refreshLogin(context: LoginContext, use: TokenUse): Promise<Login> {
  return exclusively(context, async () => {
    const login = await requireLogin(context);
    if (isFit(login.access, use, systemClock())) return login;
    const { issuer, client, refreshToken } = login;
    if (!refreshToken) {
      const suggestion = `run \`arcbroker login ${issuer}\` again`;
      throw new BrokerError("credentials", `${issuer} gave no refresh token`, { suggestion });
    }
    const tokens = await withIssuer(issuer, { client }, context, ({ refresh }) => refresh(refreshToken));
    return keep({ ...login, ...tokens }, context);
  });
}

/** Unless forced, a login that could not be revoked is kept, so that revoking it can be tried again. */
export function logOut(context: LoginContext, force: boolean): Promise<{ issuer?: string; revoked: boolean }> {
  return exclusively(context, async () => {
    const isUnreadable = await readLogin(context.home).then(
      () => false,
      () => true,
    );
    if (isUnreadable && force) return removeLogin(context.home).then(() => ({ revoked: false }));
    const login = await requireLogin(context);
    const revoked = await revoke(login, context).catch((cause) => {
      if (!(cause instanceof BrokerError)) throw cause;
      if (force) return false;
      throw new BrokerError(cause.code, formatProblem(cause), { suggestion: "try again, or forget it with --force" });
    });
    const path = tokenFileOf(login, context);
    if ((await readTokenFile(path).catch(failureOf)) === login.access.token) await rm(path);
    await removeLogin(context.home);
    return { issuer: login.issuer, revoked };
  });
}

/** Where other grid tools find the access token. */
export function tokenFileOf({ tokenFile }: Login, { environment }: Lookup): string {
  return tokenFile ?? defaultTokenFile(environment);
}

export async function publishToken(login: Login, context: Lookup): Promise<void> {
  const path = tokenFileOf(login, context);
  await writeFileAtomically(path, `${login.access.token}\n`).catch((error) => {
    context.warn?.({ code: "token-not-published", message: `cannot write ${path}: ${messageOf(error)}` });
  });
}

async function keep(login: Login, context: LoginContext): Promise<Login> {
  await writeLogin(context.home, login).catch((cause) => {
    throw new BrokerError("credentials", `cannot store the login: ${messageOf(cause)}`, { cause });
  });
  await publishToken(login, context);
  return login;
}

async function revoke({ issuer, client, refreshToken }: Login, context: LoginContext): Promise<boolean> {
  return refreshToken !== undefined && withIssuer(issuer, { client }, context, (opened) => opened.revoke(refreshToken));
}

async function requireLogin({ home }: LoginContext): Promise<Login> {
  const login = await readLogin(home);
  if (login) return login;
  throw new BrokerError("credentials", "you are not logged in", { suggestion: "run `arcbroker login ISSUER`" });
}

function exclusively<Result>({ home }: LoginContext, work: () => Promise<Result>): Promise<Result> {
  return withLock(join(home, "login.lock"), work);
}

async function withIssuer<Result>(
  address: string,
  options: Omit<IssuerOptions, "http">,
  context: LoginContext,
  use: (issuer: Issuer) => Promise<Result>,
): Promise<Result> {
  const http = createWebClient(context, context.timeoutSeconds);
  try {
    return await use(await openIssuer(address, { ...options, http }));
  } finally {
    await http.close();
  }
}
