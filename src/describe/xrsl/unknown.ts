import { closestName } from "../../io/text/suggest.ts";
import type { Source } from "../source.ts";
import { ATTRIBUTES } from "./attributes.ts";
import type { Field } from "./field.ts";

/** What to use in place of the names of Globus RSL and of early ARC, which have no effect. */
const REPLACEMENTS = new Map([
  ["cluster", "(requirements=\"HOSTNAME = 'name'\") or arcsub -C"],
  ["maxcputime", "cputime"],
  ["maxwalltime", "walltime"],
  ["minmemory", "memory"],
  ["hostcount", "count and countpernode"],
  ["label", "jobname"],
  ["filestagein", "inputfiles"],
  ["filestageout", "outputfiles"],
]);

/** The words of other batch systems, and of our own flags. */
const SYNONYMS = new Map([
  ["command", "executable"],
  ["script", "executable"],
  ["cores", "count"],
  ["cpus", "count"],
  ["error", "stderr"],
  ["image", "container"],
  ["name", "jobname"],
  ["time", "walltime"],
]);

const SHORTEST_STEM = 3;
/** Shorter names, such as `pin` and `rank`, begin words that have nothing to do with them. */
const SHORTEST_PREFIX = 5;

/** A name that is meant as one of ours is refused. Any other may be another program's, as ARC allows. */
export function reportUnknown({ name, offset }: Field, source: Source): void {
  const replacement = REPLACEMENTS.get(name);
  const meant = replacement ? undefined : meantBy(name);
  if (meant)
    source.refuse(offset, "unknown-attribute", () => [`there is no attribute ${name}`, `did you mean "${meant}"?`]);
  else
    source.warn(offset, "unknown-attribute", () => [
      `the attribute ${name} has no effect`,
      replacement && `use ${replacement}`,
    ]);
}

function meantBy(name: string): string | undefined {
  const known = [...ATTRIBUTES.keys(), "rsl_substitution"];
  const stem = name.replace(/s$/, "");
  return (
    SYNONYMS.get(name) ??
    closestName(name, known) ??
    known.find((each) => stem.length >= SHORTEST_STEM && each.replace("_", "").startsWith(stem)) ??
    known.find((each) => each.length >= SHORTEST_PREFIX && name.startsWith(each))
  );
}
