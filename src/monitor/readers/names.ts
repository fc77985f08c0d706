import { matchesWildcard } from "../../expression/wildcard.ts";

/** Tells whether one of a monitor's names for things is among those that the settings give a site. */
export function nameMatcher(patterns: readonly string[]): (name: string) => boolean {
  return (name) => patterns.some((pattern) => matchesWildcard(name, pattern));
}
