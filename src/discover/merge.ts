import { parseAddress } from "../config/url-pattern.ts";
import { groupBy } from "../model/collections.ts";
import { formatDuration } from "../model/format.ts";
import { hopsTo, totalLoadOf } from "../model/load.ts";
import type { Target } from "../model/target.ts";
import { amend } from "./amend.ts";

/** One target for each queue: of several copies, the one behind the fewest brokers, and then the newest. */
export function mergeCopies(targets: readonly Target[]): Target[] {
  const merged = [...groupBy(targets, ({ id }) => id).values()].flatMap((all) => {
    if (all.length === 1) return all;
    const fewestHops = all.reduce((fewest, copy) => Math.min(fewest, hopsTo(copy)), Number.POSITIVE_INFINITY);
    const copies = all.filter((copy) => hopsTo(copy) === fewestHops);
    const services = [...groupBy(copies, portOf).values()].map(newest);
    return services.length === 1 ? services : services.map(withPortInName);
  });
  return merged.some(({ parts }) => parts) ? withoutCountedParts(merged) : merged;
}

/** Takes out of each peer's summary the queues that another target counts. */
function withoutCountedParts(targets: readonly Target[]): Target[] {
  const counted = new Set(targets.map(({ id }) => id));
  return targets
    .toSorted((a, b) => hopsTo(a) - hopsTo(b))
    .flatMap((target) => {
      const parts = target.parts?.filter(({ id }) => !counted.has(id));
      for (const { id } of parts ?? []) counted.add(id);
      if (!parts || parts.length === target.parts?.length) return target;
      return parts.length > 0 ? amend(target, { parts, ...totalLoadOf(parts) }) : [];
    });
}

function portOf({ endpoint }: Target): number {
  return parseAddress(endpoint)?.port ?? 443;
}

function newest(copies: readonly Target[]): Target {
  const best = copies.reduce((latest, copy) => (copy.publishedAt > latest.publishedAt ? copy : latest));
  const older = copies.find(({ publishedAt }) => best.publishedAt - publishedAt >= 1);
  if (!older) return best;
  const note = `ignored a copy from ${older.source}, ${formatDuration(best.publishedAt - older.publishedAt)} older`;
  return amend(best, { notes: [...(best.notes ?? []), note] });
}

/** Two services on one host are two sites, and need two names. */
function withPortInName(target: Target): Target {
  if (portOf(target) === 443) return target;
  const site = `${target.site}:${portOf(target)}`;
  return amend(target, { site, id: `${site}/${target.queue}` });
}
