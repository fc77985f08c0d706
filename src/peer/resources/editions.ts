import { hash } from "node:crypto";
import { sortedBy } from "../../model/collections.ts";
import type { ResourceData } from "../protocol/messages.ts";
import { idOf, type Offer } from "../protocol/offer.ts";

/** A provider's list of offers at one time. */
export interface Edition {
  readonly edition: string;
  readonly offers: readonly Offer[];
}

export type Changes = Pick<ResourceData, "edition" | "base" | "offers" | "removed">;

/** An edition is named after its content, so that no restart can give two lists one name. */
export function editionOf(unsorted: readonly Offer[]): Edition {
  const offers = sortedBy(unsorted, idOf);
  return { edition: hash("sha256", JSON.stringify(offers)).slice(0, 32), offers };
}

/** A full copy where there is no `base`. */
export function changesSince(base: Edition | undefined, { edition, offers }: Edition): Changes {
  const known = new Map(base?.offers.map((offer) => [idOf(offer), JSON.stringify(offer)]));
  const staying = new Set(offers.map(idOf));
  return {
    edition,
    base: base?.edition,
    offers: offers.filter((offer) => known.get(idOf(offer)) !== JSON.stringify(offer)),
    removed: [...known.keys()].filter((id) => !staying.has(id)),
  };
}

/** Absent where there is a gap: the changes are to an edition other than the one held. */
export function withChanges(held: Edition | undefined, changes: Changes): Edition | undefined {
  if (changes.base !== undefined && changes.base !== held?.edition) return undefined;
  const kept = changes.base === undefined ? [] : (held?.offers ?? []);
  const offers = new Map([...kept, ...changes.offers].map((offer) => [idOf(offer), offer]));
  for (const id of changes.removed) offers.delete(id);
  return { edition: changes.edition, offers: sortedBy([...offers.values()], idOf) };
}
