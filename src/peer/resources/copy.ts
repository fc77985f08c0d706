import type { SqliteDatabase } from "../../io/disk/sqlite.ts";
import { BrokerError } from "../../model/errors.ts";
import { createTarget, type Target } from "../../model/target.ts";
import type { Clock, EpochSeconds } from "../../model/time.ts";
import type { PeerClient } from "../connection/client.ts";
import type { Connection } from "../connection/connection.ts";
import { REPLIES, type ResourceData } from "../protocol/messages.ts";
import { type Description, MAX_OFFERS } from "../protocol/offer.ts";
import type { Detail, PeerSettings } from "../settings.ts";
import { notesOf } from "../state.ts";
import { type Edition, withChanges } from "./editions.ts";

interface Receipt {
  readonly edition: string;
  readonly detail: Detail;
  readonly description: Description;
  readonly receivedAt: EpochSeconds;
}

/** What we hold of one provider's offers. */
export interface Copy {
  receipt(): Receipt | undefined;
  /** The same objects for as long as the offers stay the same. */
  targets(): readonly Target[];
  isFresh(): boolean;
  /** False where there is a gap, and only a full copy will do. */
  receive(data: ResourceData): boolean;
  /** `listening` says that pushed data would reach us. */
  pull(options?: { readonly signal?: AbortSignal; readonly listening?: boolean }): Promise<void>;
}

interface CopyParts {
  readonly ownName: string;
  readonly name: string;
  readonly settings: PeerSettings;
  readonly connection: Connection;
  readonly client: PeerClient;
  readonly database: SqliteDatabase;
  readonly now: Clock;
}

/** After so many intervals without a push, the provider has forgotten that we asked. */
const MISSED_PUSHES = 2;

export function createCopy({ ownName, name, settings, connection, client, database, now }: CopyParts): Copy {
  const receipts = notesOf<Receipt>(database, "receipt");
  const editions = notesOf<Edition>(database, "offers");
  const { detail, refresh, updates } = settings;
  let shown: { readonly edition?: string; readonly targets: readonly Target[] } = { targets: [] };

  function receive(data: ResourceData): boolean {
    return database.transaction(() => {
      const { edition, description } = data;
      if (receipts.get(name)?.edition !== edition) {
        const next = withChanges(editions.get(name), data);
        if (!next) return false;
        if (next.offers.length > MAX_OFFERS) {
          throw new BrokerError("limit-exceeded", `${name} offers more than ${MAX_OFFERS} resources`);
        }
        editions.set(name, next);
      }
      receipts.set(name, { edition, detail: data.detail, description, receivedAt: now() });
      return true;
    });
  }

  function targets(): readonly Target[] {
    const { edition, receivedAt: fetchedAt = now() } = receipts.get(name) ?? {};
    if (edition === shown.edition) return shown.targets;
    const endpoint = `peer://${name}`;
    const offers = editions.get(name)?.offers.filter(({ via }) => via[0] === name && !via.includes(ownName)) ?? [];
    shown = {
      edition,
      targets: offers.map((offer) => createTarget({ ...offer, endpoint, source: endpoint, fetchedAt })),
    };
    return shown.targets;
  }

  return {
    receipt: () => receipts.get(name),
    targets,
    receive,
    isFresh() {
      const receipt = receipts.get(name);
      const ageSeconds = now() - (receipt?.receivedAt ?? 0);
      const isRecent = ageSeconds >= 0 && ageSeconds < refresh * (updates === "push" ? MISSED_PUSHES : 1);
      return isRecent && receipt?.detail === detail && connection.current() !== undefined;
    },
    async pull({ signal, listening } = {}) {
      const pushSeconds = listening && updates === "push" ? refresh : undefined;
      const ask = (have?: string) =>
        client.send({ type: "requestResourceData", detail, have, pushSeconds }, REPLIES.requestResourceData, signal);
      if (receive(await ask(receipts.get(name)?.edition)) || receive(await ask())) return;
      throw new BrokerError("bad-reply", `${name} sent an increment when asked for a full copy`);
    },
  };
}
