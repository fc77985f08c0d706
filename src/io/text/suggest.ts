import { BrokerError } from "../../model/errors.ts";

/** The known name that `typed` is most likely a slip for, ignoring letter case. */
export function closestName(typed: string, known: Iterable<string>): string | undefined {
  let closest: string | undefined;
  let allowedEdits = Math.min(3, Math.max(1, Math.floor(typed.length / 3)));
  for (const name of known) {
    if (Math.abs(name.length - typed.length) > allowedEdits) continue;
    const edits = editDistance(typed.toLowerCase(), name.toLowerCase());
    if (edits > allowedEdits) continue;
    closest = name;
    allowedEdits = edits - 1;
  }
  return closest;
}

export function didYouMean(typed: string, known: Iterable<string>): string | undefined {
  const name = closestName(typed, known);
  return name === undefined ? undefined : `did you mean "${name}"?`;
}

const SHORTEST_STEM = 4;

/** Keys that are like no known one pass, as programs may keep things of their own among the options. */
export function refuseMisspeltKeys(keys: readonly string[], known: readonly string[], callee: string): void {
  for (const key of keys.filter((name) => !known.includes(name))) {
    const isStemOf = (name: string): boolean => key.length >= SHORTEST_STEM && name.startsWith(key);
    const meant = closestName(key.replace(/y$/, "ie"), known) ?? closestName(key, known) ?? known.find(isStemOf);
    if (meant === undefined) continue;
    throw new BrokerError("invalid-input", `${callee} has no option ${key}`, {
      suggestion: `did you mean "${meant}"?`,
    });
  }
}

/** Counts insertions, deletions, substitutions and swaps of neighbouring letters. */
function editDistance(from: string, to: string): number {
  let twoAbove: number[] = [];
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  const at = (row: readonly number[], column: number): number => row[column] ?? Number.POSITIVE_INFINITY;
  for (let i = 1; i <= from.length; i++) {
    const row = [i];
    for (let j = 1; j <= to.length; j++) {
      const substitute = at(above, j - 1) + (from[i - 1] === to[j - 1] ? 0 : 1);
      const swapped = from[i - 1] === to[j - 2] && from[i - 2] === to[j - 1];
      const edits = Math.min(at(above, j) + 1, at(row, j - 1) + 1, substitute);
      row.push(swapped ? Math.min(edits, at(twoAbove, j - 2) + 1) : edits);
    }
    [twoAbove, above] = [above, row];
  }
  return at(above, to.length);
}
