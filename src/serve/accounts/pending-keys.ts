import { readChain } from "../../credentials/certificate.ts";
import { proxyText } from "../../credentials/proxy.ts";
import { createDelegationRequest, type DelegationRequest } from "../../credentials/request.ts";
import { BrokerError } from "../../model/errors.ts";
import { type Clock, type EpochSeconds, MINUTE } from "../../model/time.ts";

/** The keys that wait, in memory, for their owners to sign a proxy. */
export interface PendingKeys {
  requestFor(owner: string): Promise<string>;
  /** Makes a whole proxy of the certificates that answer the owner's request. */
  complete(owner: string, certificates: string): Promise<string>;
  forget(owner: string): void;
}

const WAIT_SECONDS = 10 * MINUTE;

/** A user has one, which all their commands share: asking often costs nothing, and spoils no request under way. */
export function createPendingKeys(now: Clock): PendingKeys {
  const pending = new Map<string, { readonly made: Promise<DelegationRequest>; readonly askedAt: EpochSeconds }>();

  function waitingFor(owner: string): Promise<DelegationRequest> | undefined {
    const entry = pending.get(owner);
    return entry && now() - entry.askedAt < WAIT_SECONDS ? entry.made : undefined;
  }

  return {
    async requestFor(owner) {
      const made = waitingFor(owner) ?? createDelegationRequest();
      pending.set(owner, { made, askedAt: now() });
      return (await made).request;
    },
    async complete(owner, certificates) {
      const chain = readChain(certificates);
      const key = (await waitingFor(owner))?.privateKey;
      if (key && chain[0].checkPrivateKey(key)) return proxyText({ chain, key });
      throw new BrokerError("credentials", "the proxy holds no key, and answers no request of the last 10 minutes");
    },
    forget: (owner) => void pending.delete(owner),
  };
}
