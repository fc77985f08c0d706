import type { Warn, Warning } from "../model/errors.ts";
import type { SiteSelection } from "../model/selection.ts";
import type { Clock } from "../model/time.ts";
import type { Discovery } from "./broker.ts";

/** Gives what `discover` gave a moment ago for the same selection, with its warnings, or else calls it. */
export type RecentDiscoveries = (
  selection: SiteSelection,
  asking: { readonly warn: Warn; readonly fresh: boolean },
  discover: (warn: Warn) => Promise<Discovery>,
) => Promise<Discovery>;

/** Even with every answer cached, going through the sources costs as much as ranking a job. */
export function createRecentDiscoveries(reuseSeconds: number, now: Clock): RecentDiscoveries {
  const recent = new Map<string, { readonly discovery: Discovery; readonly warnings: readonly Warning[] }>();
  let since = now();

  return async (selection, { warn, fresh }, discover) => {
    if (reuseSeconds === 0) return discover(warn);
    if (fresh || Math.abs(now() - since) >= reuseSeconds) {
      recent.clear();
      since = now();
    }
    const key = JSON.stringify(selection);
    const known = recent.get(key);
    for (const warning of known?.warnings ?? []) warn(warning);
    if (known) return known.discovery;

    const warnings: Warning[] = [];
    const discovery = await discover((warning) => {
      warnings.push(warning);
      warn(warning);
    });
    if (isSameForEveryone(discovery)) recent.set(key, { discovery, warnings });
    return discovery;
  };
}

/** Any failure but silence may be down to the credentials of whoever asked. */
function isSameForEveryone({ targets, failures }: Discovery): boolean {
  return targets.length > 0 && failures.every(({ code }) => code === "unreachable");
}
