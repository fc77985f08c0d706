import editDistance from "damerau-levenshtein";
import { BrokerError } from "../../model/errors.ts";

/** The known name that `typed` is most likely a slip for, ignoring letter case. */
export function closestName(typed: string, known: Iterable<string>): string | undefined {
  let closest: string | undefined;
  let allowedEdits = Math.min(3, Math.max(1, Math.floor(typed.length / 3)));
  for (const name of known) {
    if (Math.abs(name.length - typed.length) > allowedEdits) continue;
    const edits = editDistance(typed.toLowerCase(), name.toLowerCase()).steps;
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
