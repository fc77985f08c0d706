import { createPrivateKey, hash } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import * as v from "valibot";
import { readChain } from "../../credentials/certificate.ts";
import { identityOf } from "../../credentials/identity.ts";
import { BrokerError, failureOf } from "../../model/errors.ts";
import type { Credentials } from "../../model/identity.ts";
import type { Clock } from "../../model/time.ts";
import { createPendingKeys } from "./pending-keys.ts";
import { readStored, writeStored } from "./stored.ts";

export interface Delegations {
  of(owner: string): Promise<Credentials | undefined>;
  /** A certificate request. `keep` then takes the proxy that is signed for it, which needs no key. */
  requestFor(owner: string): Promise<string>;
  /** Refuses credentials that could not work, and then keeps the old ones. */
  keep(owner: string, credentials: Credentials): Promise<void>;
  withdraw(owner: string): Promise<void>;
}

const storedSchema = v.object({ proxy: v.optional(v.string()), token: v.optional(v.string()) });

/** The grid credentials that users have left with the service. */
export function openDelegations(home: string, now: Clock): Delegations {
  const pathOf = (owner: string): string => join(home, "service", "credentials", `${hash("sha256", owner)}.json`);
  const known = new Map<string, Credentials | undefined>();
  // One at a time, so that what is remembered is always what is on the disk.
  const inTurn = pLimit(1);
  const pendingKeys = createPendingKeys(now);

  async function load(owner: string): Promise<Credentials | undefined> {
    known.set(owner, await readStored(pathOf(owner), storedSchema));
    return known.get(owner);
  }

  async function usable(owner: string, { proxy, token }: Credentials): Promise<Credentials> {
    try {
      const isKeyless = proxy !== undefined && !proxy.includes("PRIVATE KEY-----");
      const whole = { proxy: isKeyless ? await pendingKeys.complete(owner, proxy) : proxy, token };
      requireUsable(whole, now());
      return whole;
    } catch (cause) {
      throw new BrokerError("invalid-input", failureOf(cause).message, { cause });
    }
  }

  return {
    of: async (owner) => (known.has(owner) ? known.get(owner) : inTurn(load, owner)),
    requestFor: pendingKeys.requestFor,
    async keep(owner, given) {
      const credentials = await usable(owner, given);
      await inTurn(async () => {
        await writeStored(pathOf(owner), { owner, ...credentials });
        known.set(owner, credentials);
      });
    },
    withdraw: (owner) =>
      inTurn(async () => {
        await rm(pathOf(owner), { force: true });
        known.set(owner, undefined);
        pendingKeys.forget(owner);
      }),
  };
}

function requireUsable(credentials: Credentials, now: number): void {
  if (credentials.proxy !== undefined) requireOwnKey(credentials.proxy);
  const identity = identityOf(credentials, now);
  if (!identity) throw new BrokerError("credentials", "give a proxy, a token, or both");
  if ((identity.expiresAt ?? now) < now) throw new BrokerError("credentials", "the credential has expired");
}

function requireOwnKey(proxy: string): void {
  const [certificate] = readChain(proxy);
  try {
    if (certificate?.checkPrivateKey(createPrivateKey(proxy))) return;
  } catch {
    // A damaged or encrypted key is as useless as another certificate's.
  }
  throw new BrokerError("credentials", "the proxy does not hold its own unencrypted key");
}
