import { groupBy } from "../model/collections.ts";
import { formatSoftware, parseSoftware, type Software, type SoftwareRequirement } from "../model/software.ts";
import { memoised } from "./rule.ts";

const isInteger = (token: string): boolean => /^\d+$/.test(token);

/** ARC's order, which is partial: 1.0 and 1, or 1.1a and 1.0, are neither older nor newer than each other. */
function isNewer(version: string | undefined, other: string | undefined): boolean {
  if (!version || !other) return Boolean(version);
  const otherTokens = other.split(/[.-]/);
  for (const [index, token] of version.split(/[.-]/).entries()) {
    const otherToken = otherTokens[index] ?? "0";
    if (token === otherToken) continue;
    if (!isInteger(token) || !isInteger(otherToken)) return false;
    if (Number(token) !== Number(otherToken)) return Number(token) > Number(otherToken);
  }
  return false;
}

export function versionSatisfies(offered: string | undefined, { operator, version }: SoftwareRequirement): boolean {
  if (offered === version) return operator === "=" || operator === "<=" || operator === ">=";
  if (operator === "<" || operator === "<=") return isNewer(version, offered);
  if (operator === ">" || operator === ">=") return isNewer(offered, version);
  return operator === "!=";
}

/** Sites and job languages split `name-version` in different places, so both sides are split again in ARC's way. */
const resplit = (software: Software): Software => parseSoftware(formatSoftware(software));

const byName = memoised((offered: readonly Software[]) => groupBy(offered.map(resplit), ({ name }) => name));

/** Relations that one published version must satisfy together, such as `>A-3` and `<A-5`. */
export interface Demand {
  readonly name: string;
  readonly relations: readonly SoftwareRequirement[];
  /** Met where no such version is published. */
  readonly isExclusion: boolean;
}

export function demandsOf(requirements: readonly SoftwareRequirement[]): Demand[] {
  const relations = requirements.map((relation) => ({ ...relation, version: undefined, ...resplit(relation) }));
  const groups = groupBy(relations, (relation) => (/[<>]/.test(relation.operator) ? relation.name : relation));
  return Array.from(groups, ([key, group]) =>
    typeof key === "string"
      ? { name: key, relations: group, isExclusion: false }
      : { name: key.name, relations: [{ ...key, operator: "=" }], isExclusion: key.operator === "!=" },
  );
}

export function versionsOf({ name }: Demand, offered: readonly Software[]): readonly Software[] {
  return byName(offered).get(name) ?? [];
}

export function newestSatisfying(demand: Demand, offered: readonly Software[]): Software | undefined {
  let newest: Software | undefined;
  for (const software of versionsOf(demand, offered)) {
    if (!demand.relations.every((relation) => versionSatisfies(software.version, relation))) continue;
    if (!newest || isNewer(software.version, newest.version)) newest = software;
  }
  return newest;
}

export function formatRequirement(requirement: SoftwareRequirement): string {
  return `${requirement.operator === "=" ? "" : requirement.operator}${formatSoftware(requirement)}`;
}
