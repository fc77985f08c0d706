import { BrokerError, failureOf, formatProblem, type Warn } from "../model/errors.ts";
import type { Credentials } from "../model/identity.ts";
import { type Clock, type EpochSeconds, MINUTE } from "../model/time.ts";

export interface AccessToken {
  readonly token: string;
  readonly obtainedAt: EpochSeconds;
  readonly expiresAt: EpochSeconds;
}

/** A request needs a token that lasts until it is answered. A job may have to make do with its token to the end. */
export type TokenUse = "request" | "delegation";

/** Gives a token that is fit for the use, and gets a new one if it must. */
export type TokenSource = (use: TokenUse) => Promise<string>;

export interface RenewableCredentials extends Credentials {
  /** With one, `token` is only the last that it gave, which may have expired. */
  readonly tokenSource?: TokenSource;
}

interface Renewal {
  readonly first?: AccessToken;
  readonly renew: (use: TokenUse) => Promise<AccessToken>;
  readonly warn?: Warn;
  readonly now: Clock;
}

/** More than the ten minutes with which a service that holds our token would pause its work. */
const MARGIN_SECONDS = 15 * MINUTE;
const PAUSE_SECONDS = 5;

export function isFit({ obtainedAt, expiresAt }: AccessToken, use: TokenUse, now: EpochSeconds): boolean {
  const lifeSeconds = expiresAt - obtainedAt;
  return expiresAt - now > (use === "delegation" ? 0.9 * lifeSeconds : Math.min(MARGIN_SECONDS, lifeSeconds / 2));
}

/** Where a renewal fails, it warns and goes on with the old token for as long as that lasts. */
export function createTokenSource({ first, renew, warn, now }: Renewal): TokenSource {
  let last = first;
  let failure: BrokerError | undefined;
  let renewal: Promise<void> | undefined;
  let pausedUntil = 0;

  async function tryRenewal(use: TokenUse): Promise<void> {
    pausedUntil = Number.POSITIVE_INFINITY;
    try {
      last = await renew(use);
      failure = undefined;
    } catch (cause) {
      failure = new BrokerError("credentials", `no new token could be had: ${failureOf(cause).message}`, { cause });
      warn?.({ code: "token-not-renewed", message: formatProblem(failure) });
    } finally {
      // With a wrong clock even a new token is unfit, and every request would ask for another.
      pausedUntil = now() + (last && isFit(last, use, now()) ? 0 : PAUSE_SECONDS);
    }
  }

  return async (use) => {
    if (last && isFit(last, use, now())) return last.token;
    if (now() >= pausedUntil) renewal = tryRenewal(use);
    await renewal;
    if (!last || (failure && last.expiresAt <= now())) throw failure;
    return last.token;
  };
}

/** The credentials as they are now. A proxy goes alone if no token can be had, of which the source has warned. */
export async function currentOf(credentials: RenewableCredentials, use: TokenUse = "request"): Promise<Credentials> {
  const { proxy, tokenSource } = credentials;
  if (!tokenSource) return credentials;
  try {
    return { proxy, token: await tokenSource(use) };
  } catch (error) {
    if (proxy && error instanceof BrokerError) return { proxy };
    throw error;
  }
}
