import { parseAddress } from "../config/url-pattern.ts";
import { groupBy } from "../model/collections.ts";
import { formatDuration } from "../model/format.ts";
import type { Target } from "../model/target.ts";
import { amend } from "./amend.ts";

/** One target for each queue: of several copies, the one published last. */
export function mergeCopies(targets: readonly Target[]): Target[] {
  return [...groupBy(targets, ({ id }) => id).values()].flatMap((copies) => {
    if (copies.length === 1) return copies;
    const services = [...groupBy(copies, portOf).values()].map(newest);
    return services.length === 1 ? services : services.map(withPortInName);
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
