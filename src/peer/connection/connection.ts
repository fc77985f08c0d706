import type { Clock, EpochSeconds } from "../../model/time.ts";
import { type Authentication, isAcceptable, opposite, type Stance, type Terms } from "../protocol/negotiation.ts";
import type { PeerSettings } from "../settings.ts";
import type { Notes } from "../state.ts";

export interface Agreed {
  readonly id: string;
  readonly terms: Terms;
}

export interface ConnectionRecord {
  readonly state: "open" | "closed" | "refused";
  readonly agreed?: Agreed;
  readonly heardAt?: EpochSeconds;
  /** Why it is not open, or the last error that either end had. */
  readonly reason?: string;
  /** A running server has failed to reach the peer, and will have tried again by then. */
  readonly retriedBy?: EpochSeconds;
}

export type ConnectionState = ConnectionRecord["state"] | "suspended";

/** The stored connection with one peer. Suspension is worked out from the clock, so it needs no running process. */
export interface Connection {
  readonly stance: Stance;
  record(): ConnectionRecord;
  state(): ConnectionState;
  /** Absent unless the connection is open, on terms that the settings still allow. */
  current(): Agreed | undefined;
  opened(agreed: Agreed): void;
  ended(state: "closed" | "refused", reason: string): void;
  /** Any message or reply is as good as a heartbeat. */
  heard(): void;
  troubled(reason: string, retriedBy?: EpochSeconds): void;
}

export function createConnection(
  name: string,
  settings: PeerSettings,
  { records, now }: { readonly records: Notes<ConnectionRecord>; readonly now: Clock },
): Connection {
  const stance = stanceOf(settings);
  const record = (): ConnectionRecord => records.get(name) ?? { state: "closed" };

  function stateOf({ state, agreed, heardAt = 0 }: ConnectionRecord): ConnectionState {
    const isSilent = agreed && now() - heardAt > settings.missedHeartbeats * agreed.terms.heartbeatSeconds;
    return isSilent ? "suspended" : state;
  }

  return {
    stance,
    record,
    state: () => stateOf(record()),
    current() {
      const stored = record();
      const { agreed } = stored;
      return agreed && stateOf(stored) === "open" && isAcceptable(stance, agreed.terms) ? agreed : undefined;
    },
    opened: (agreed) => records.set(name, { state: "open", agreed, heardAt: now() }),
    ended: (state, reason) => records.set(name, { state, reason, heardAt: record().heardAt }),
    heard() {
      const stored = record();
      const { agreed, heardAt = 0, retriedBy } = stored;
      // A burst of messages costs one write.
      const isNews = agreed && (retriedBy || now() - heardAt > agreed.terms.heartbeatSeconds / 2);
      if (isNews) records.set(name, { state: "open", agreed, heardAt: now() });
    },
    troubled: (reason, retriedBy) => records.set(name, { ...record(), reason, retriedBy }),
  };
}

function stanceOf(settings: PeerSettings): Stance {
  const { role, publicKey, tokenFile, minHeartbeat, heartbeat, maxHeartbeat, quota, need } = settings;
  const weaker: Authentication[] = tokenFile ? ["token"] : [];
  return {
    role: opposite(role),
    heartbeatSeconds: { least: minHeartbeat, preferred: heartbeat, most: maxHeartbeat },
    authentications: publicKey ? ["signature", ...weaker] : ["token"],
    givesAtMost: quota,
    getsAtLeast: need,
  };
}
