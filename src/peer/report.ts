import { sumOf } from "../model/collections.ts";
import { type Failure, failureOf } from "../model/errors.ts";
import type { EpochSeconds } from "../model/time.ts";
import type { ConnectionState } from "./connection/connection.ts";
import type { Network, Peer } from "./network.ts";
import { REPLIES } from "./protocol/messages.ts";
import { type Authentication, type Limits, opposite } from "./protocol/negotiation.ts";
import type { Description } from "./protocol/offer.ts";
import { createRegister } from "./provider/register.ts";
import type { Role } from "./settings.ts";

export interface PeerReport {
  readonly name: string;
  readonly url?: string;
  readonly state: ConnectionState;
  readonly reason?: string;
  readonly heardAt?: EpochSeconds;
  /** What the other broker is to this one: as agreed, or else as the settings allow. */
  readonly role: Role;
  readonly heartbeatSeconds?: number;
  readonly authentication?: Authentication;
  readonly gives?: Limits;
  readonly gets?: Limits;
  /** That we hold for it, and that have not ended. */
  readonly jobs: number;
  readonly provider?: Description & {
    readonly targets: number;
    readonly slots: number;
    readonly receivedAt: EpochSeconds;
  };
}

/** From what is stored: it contacts nobody. */
export function reportOn({ name, settings, connection, copy }: Peer, { database }: Network): PeerReport {
  const { agreed, reason, heardAt } = connection.record();
  const terms = agreed?.terms;
  const role = terms ? opposite(terms.role) : settings.role;
  const receipt = role === "consumer" ? undefined : copy.receipt();
  const targets = copy.targets();
  return {
    name,
    url: settings.url,
    state: connection.state(),
    reason,
    heardAt,
    role,
    heartbeatSeconds: terms?.heartbeatSeconds,
    authentication: terms?.authentication,
    gives: role === "provider" ? undefined : terms?.gives,
    gets: role === "consumer" ? undefined : terms?.gets,
    jobs: createRegister(database).countOpen(name),
    provider: receipt && {
      ...receipt.description,
      targets: targets.length,
      slots: sumOf(targets, ({ totalSlots = 0 }) => totalSlots),
      receivedAt: receipt.receivedAt,
    },
  };
}

/** Opens the connection if need be, and fetches a provider's offers. */
export async function connectTo({ connection, client, copy }: Peer, signal: AbortSignal): Promise<Failure | undefined> {
  try {
    await client.send({ type: "heartbeat" }, REPLIES.done, signal);
    if (connection.current()?.terms.role !== "provider") await copy.pull({ signal });
    return undefined;
  } catch (error) {
    const failure = failureOf(error);
    if (connection.state() !== "refused") connection.troubled(failure.message);
    return failure;
  }
}
