import { isDefined } from "../../model/collections.ts";

/** The VOs that rules such as `vo:atlas` and `VOMS:/atlas/Role=pilot` admit; `undefined` if they restrict to none. */
export function allowedVosOf(rules: readonly string[]): string[] | undefined {
  if (rules.some((rule) => rule.toUpperCase() === "ALL")) return undefined;
  const vos = rules.map((rule) => /^(?:vo|voms|fqan): ?\/?([^/:\s]+)/i.exec(rule)?.[1]).filter(isDefined);
  return vos.length > 0 ? [...new Set(vos)].sort() : undefined;
}
