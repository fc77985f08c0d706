import { keepRecent } from "./collections.ts";
import { formatProblem, type Warn } from "./errors.ts";

const MAX_REMEMBERED = 10_000;

/** Passes each warning on once, and again only after `seconds`. Whatever goes in rounds meets the same trouble in each. */
export function withoutRepeats(warn: Warn, seconds = Number.POSITIVE_INFINITY): Warn {
  const saidAtMs = new Map<string, number>();
  return (warning) => {
    // Ages and counts change from one round to the next, while the complaint stays the same.
    const gist = formatProblem(warning).replace(/\(.*\)$/, "");
    const lastMs = saidAtMs.get(gist);
    if (lastMs !== undefined && performance.now() - lastMs < seconds * 1000) return;
    keepRecent(saidAtMs, gist, performance.now(), MAX_REMEMBERED);
    warn(warning);
  };
}
