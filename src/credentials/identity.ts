import { BrokerError } from "../model/errors.ts";
import { formatInstant } from "../model/format.ts";
import type { Credentials, Identity } from "../model/identity.ts";
import { type EpochSeconds, systemClock } from "../model/time.ts";
import { expiryOf, gridName, proxyPolicyOf, readChain } from "./certificate.ts";
import { claimsOf, isMeantFor } from "./token.ts";
import type { RenewableCredentials } from "./token-source.ts";
import { membershipsOf } from "./voms.ts";

export const MAKE_A_PROXY = "make one with `arcbroker proxy` or arcproxy";

/** Who the credentials say that the user is. One that has expired counts only if no other is left. */
export function identityOf(credentials: RenewableCredentials, now: EpochSeconds = systemClock()): Identity | undefined {
  const { proxy, token, tokenSource } = credentials;
  const all = [...(proxy ? [proxyIdentity(proxy, now)] : []), ...(token ? [tokenIdentity(token, !!tokenSource)] : [])];
  const valid = all.filter((identity) => !hasExpired(identity, now));
  const main = valid[0] ?? all[0];
  return main && { ...main, vos: [...new Set(valid.flatMap(({ vos }) => vos))] };
}

interface UsableCredentials extends Credentials {
  /** Why each of the others was left out. */
  readonly withheld: readonly BrokerError[];
}

/** Leaves out what has expired, and a token that is meant for another host. */
export function usableAt(hostname: string, { proxy, token }: Credentials, now: EpochSeconds): UsableCredentials {
  const proxyFault = proxy ? proxyProblem(proxy, now) : undefined;
  const tokenFault = token ? tokenProblem(token, hostname, now) : undefined;
  return {
    proxy: proxyFault ? undefined : proxy,
    token: tokenFault ? undefined : token,
    withheld: [tokenFault, proxyFault].filter((fault) => fault !== undefined),
  };
}

/** As `usableAt`, but with nothing left it throws a `credentials` error that says what to do. */
export function requireUsableAt(hostname: string, credentials: Credentials, now: EpochSeconds): Credentials {
  const { proxy, token, withheld } = usableAt(hostname, credentials, now);
  if (proxy || token) return { proxy, token };
  throw (
    withheld[0] ??
    new BrokerError("credentials", `${hostname} needs a proxy or a token, and neither was found`, {
      suggestion: "run `arcbroker proxy` or `arcbroker login`, or set X509_USER_PROXY or BEARER_TOKEN_FILE",
    })
  );
}

/** Every site asks about the same proxy, again and again. */
let lastRead: { readonly proxy: string; readonly expiresAt: EpochSeconds } | undefined;

export function proxyProblem(proxy: string, now: EpochSeconds): BrokerError | undefined {
  if (lastRead?.proxy !== proxy) lastRead = { proxy, expiresAt: expiryOf(readChain(proxy)) };
  return expiryProblem("the proxy", lastRead.expiresAt, now, MAKE_A_PROXY);
}

export function tokenProblem(token: string, hostname: string, now: EpochSeconds): BrokerError | undefined {
  const claims = claimsOf(token);
  if (isMeantFor(claims, hostname)) return expiryProblem("the token", claims.expiresAt, now, "get a new one");
  const message = `the token is meant for ${claims.audiences.join(", ")}, so it is not sent to ${hostname}`;
  return new BrokerError("credentials", message, { suggestion: "get one whose audience includes that site" });
}

function expiryProblem(
  what: string,
  expiresAt: EpochSeconds | undefined,
  now: EpochSeconds,
  suggestion: string,
): BrokerError | undefined {
  if (expiresAt === undefined || expiresAt > now) return undefined;
  // Not how long ago: a warning that changes from round to round would be said again each time.
  return new BrokerError("credentials", `${what} expired at ${formatInstant(expiresAt)}`, { suggestion });
}

function proxyIdentity(proxy: string, now: EpochSeconds): Identity {
  const chain = readChain(proxy);
  const own = chain.find((certificate) => !proxyPolicyOf(certificate));
  return {
    subject: gridName(own ? own.subject : chain.at(-1)?.issuer),
    authority: own && gridName(own.issuer),
    vos: membershipsOf(chain).flatMap((membership) => (hasExpired(membership, now) ? [] : [membership.vo])),
    expiresAt: expiryOf(chain),
  };
}

function tokenIdentity(token: string, isRenewed: boolean): Identity {
  const { issuer, subject, vos, expiresAt } = claimsOf(token);
  const name = issuer && subject ? `${issuer}/${subject}` : subject;
  return { subject: name, vos, expiresAt: isRenewed ? undefined : expiresAt };
}

function hasExpired(
  { expiresAt = Number.POSITIVE_INFINITY }: { expiresAt?: EpochSeconds },
  now: EpochSeconds,
): boolean {
  return expiresAt <= now;
}
