import { groupBy } from "../model/collections.ts";
import type { Figure, Figures, Target } from "../model/target.ts";

export interface SiteFigure extends Figure {
  /** A site's name, a target's ID, or `*` for every site. */
  readonly site: string;
  readonly figure: string;
}

/** Gives targets their figures. Where several sources give one figure, the earliest in the list counts. */
export type FigureAttacher = (targets: readonly Target[], figures: readonly SiteFigure[]) => readonly Target[];

/** A target whose figures are unchanged comes back as the same object, which spares the scheduler from resending it. */
export function createFigureAttacher(): FigureAttacher {
  const attached = new WeakMap<Target, { readonly fingerprint: string; readonly target: Target }>();

  const attach = (bare: Target, figures: Figures): Target => {
    const fingerprint = JSON.stringify(figures);
    const known = attached.get(bare);
    if (known?.fingerprint === fingerprint) return known.target;
    const target = { ...bare, figures };
    attached.set(bare, { fingerprint, target });
    return target;
  };

  return (targets, figures) => {
    if (figures.length === 0) return targets;
    const bySite = groupBy(figures, ({ site }) => site.toLowerCase());
    return targets.map((target) => {
      const own = [target.id, target.site, "*"].flatMap((name) => bySite.get(name.toLowerCase()) ?? []);
      return own.length > 0 ? attach(target, mergeFigures(own, target.figures)) : target;
    });
  };
}

export const CONFIGURED = "settings";

function mergeFigures(candidates: readonly SiteFigure[], published: Figures): Figures {
  const chosen = new Map<string, Figure>();
  for (const { figure, value, measuredAt, source } of candidates) {
    const candidate = { value, measuredAt, source };
    const earlier = chosen.get(figure) ?? (Object.hasOwn(published, figure) ? published[figure] : undefined);
    if (!earlier || overrides(figure, candidate, earlier)) chosen.set(figure, candidate);
  }
  return { ...published, ...Object.fromEntries(chosen) };
}

function overrides(figure: string, later: Figure, earlier: Figure): boolean {
  if (later.source === CONFIGURED) return false;
  // One monitor's alarm is not cancelled by another's calm.
  return earlier.source === CONFIGURED || (figure === "health" && later.value < earlier.value);
}
