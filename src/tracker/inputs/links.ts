import * as v from "valibot";
import { sumOf } from "../../model/collections.ts";
import type { Call } from "../call/call.ts";
import { claimSchema } from "../record/claims.ts";

/** A link of limited capacity, which has room for so many transfers at a time. */
export interface Link {
  readonly name: string;
  readonly sites: readonly string[];
  readonly transfers: number;
}

const reservationsSchema = v.array(v.object({ claim: claimSchema, id: v.string(), transfers: v.number() }));

/** The first link in the settings that leads to the site. */
export function linkTo({ settings }: Call, site: string): Link | undefined {
  const links = Object.entries(settings.links).map(([name, { sites, capacityMbps, shareMbps }]) => ({
    name,
    sites: sites.map((each) => each.toLowerCase()),
    transfers: Math.floor(capacityMbps / shareMbps),
  }));
  return links.find((link) => crosses(link, site));
}

export function crosses({ sites }: Link, site: string): boolean {
  return sites.includes(site.toLowerCase());
}

/**
 * Reserves room for as many of the wanted transfers as fit beside those of all other processes, and gives that
 * number. `reservation` names it, and reserving none under the same name frees it.
 */
export async function reserve(call: Call, link: Link, reservation: string, wanted: number): Promise<number> {
  const key = `link/${JSON.stringify(link.name)}`;
  for (;;) {
    const [{ value, version } = { value: [], version: 0 }] = await call.repository.documents(key);
    const isAlive = await call.claims.liveness();
    const stored = v.is(reservationsSchema, value) ? value : [];
    const others = stored.filter(({ claim, id }) => isAlive(claim) && id !== reservation);
    const transfers = Math.max(0, Math.min(wanted, link.transfers - sumOf(others, (other) => other.transfers)));
    if (transfers === 0 && wanted > 0) return 0;
    const ours = transfers > 0 ? [{ claim: call.claim(), id: reservation, transfers }] : [];
    if (await call.repository.putDocument(key, [...others, ...ours], version)) return transfers;
  }
}
