import type { Attributes } from "../cleaning/fields.ts";

export interface LdapEntry {
  readonly dn: string;
  readonly attributes: Attributes;
}

export function objectClassesOf({ attributes }: LdapEntry): string[] {
  return attributes.get("objectclass")?.map((name) => name.toLowerCase()) ?? [];
}

/** In lower case and without spaces, which servers put after commas and editors at the ends of folded lines. */
function partsOf(dn: string): string[] {
  return dn.match(/(?:\\.|[^,\\])+/g)?.map((part) => part.replace(/\s/g, "").toLowerCase()) ?? [];
}

const MAX_LEVELS_SKIPPED = 4;

/**
 * Finds the nearest of `entries` above each one. Where a recording holds several copies of a site, an entry belongs to
 * the copy that precedes it.
 */
export function parentsOf<Entry extends LdapEntry>(entries: readonly Entry[]): Map<Entry, Entry> {
  const named = entries.map((entry) => ({ entry, parts: partsOf(entry.dn) }));
  const byDn = new Map(named.toReversed().map(({ entry, parts }) => [parts.join(), entry]));
  const parents = new Map<Entry, Entry>();
  for (const { entry, parts } of named) {
    byDn.set(parts.join(), entry);
    for (let level = 1; level < parts.length && level <= MAX_LEVELS_SKIPPED && !parents.has(entry); level++) {
      const parent = byDn.get(parts.slice(level).join());
      if (parent) parents.set(entry, parent);
    }
  }
  return parents;
}
