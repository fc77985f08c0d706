import type { CallOptions } from "../../broker/broker.ts";
import { identityOf } from "../../credentials/identity.ts";
import { signDelegation } from "../../credentials/sign.ts";
import { BrokerError, failureOf, type Warn } from "../../model/errors.ts";
import type { Credentials, Identity } from "../../model/identity.ts";
import { systemClock } from "../../model/time.ts";
import type { ReplyOf } from "../api/operations.ts";
import type { Sending, Transport } from "./transport.ts";

/** Makes sure, before a call, that the service will act as the right owner and has their newest credential. */
export type Introduce = (call?: CallOptions) => Promise<void>;

const REPLY_SECONDS = 20;

export function createIntroducer(transport: Transport, findOwn: () => Promise<Credentials>, warn: Warn): Introduce {
  let account: ReplyOf<"account"> | undefined;
  let offered: Credentials = {};

  function withoutOwn(error: unknown): Credentials {
    warn({ code: "not-delegated", message: `the service gets no credential: ${failureOf(error).message}` });
    return {};
  }

  /** A proxy that cannot sign is left out, as its key must not travel. What the service holds may still do. */
  async function delegated(proxy: string, sending: Sending): Promise<string | undefined> {
    const { request } = await transport.call("requestDelegation", {}, sending);
    try {
      return signDelegation(request, proxy, systemClock());
    } catch (error) {
      warn({ code: "not-delegated", message: `the service gets no proxy: ${failureOf(error).message}` });
      return undefined;
    }
  }

  return async ({ owner, credentials: given, signal } = {}) => {
    const sending = { signal, timeoutSeconds: REPLY_SECONDS };
    account ??= await transport.call("account", {}, sending);
    if (owner !== undefined && owner !== account.owner) {
      throw new BrokerError("forbidden", `the token is that of ${account.owner}, not of ${owner}`);
    }
    const credentials = given ?? (await findOwn().catch(withoutOwn));
    if (credentials.proxy === offered.proxy && credentials.token === offered.token) return;
    if (improvesOn(account.identity, credentials)) {
      const { token } = credentials;
      const proxy = credentials.proxy && (await delegated(credentials.proxy, sending));
      if (proxy || token) account = { ...account, ...(await transport.call("delegate", { proxy, token }, sending)) };
    }
    offered = credentials;
  };
}

/** A week's proxy that was left for the agent is not replaced by today's short one for the same identity. */
function improvesOn(held: Identity | undefined, credentials: Credentials): boolean {
  const now = systemClock();
  const { subject, vos, expiresAt = Number.POSITIVE_INFINITY } = identityOf(credentials, now) ?? { expiresAt: 0 };
  if (expiresAt <= now) return false;
  if (!held || credentials.token) return true;
  return subject !== held.subject || String(vos) !== String(held.vos) || expiresAt > (held.expiresAt ?? 0);
}
