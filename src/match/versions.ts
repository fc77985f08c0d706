import { groupBy } from "../model/collections.ts";
import { formatSoftware, parseSoftware, type Software, type SoftwareRequirement } from "../model/software.ts";
import { memoised } from "./rule.ts";

/** A version's parts, which are numbers where they can be. */
type Version = readonly (number | string)[];

const versionOf = memoised(
  ({ version }: Software): Version =>
    version?.split(/[.-]/).map((part) => (/^\d+$/.test(part) ? Number(part) : part)) ?? [],
);

/** ARC's order, which is partial: 1.0 and 1, or 1.1a and 1.0, are neither older nor newer than each other. */
function isNewer(version: Version, other: Version): boolean {
  if (version.length === 0 || other.length === 0) return version.length > 0;
  for (let index = 0; index < version.length; index++) {
    const token = version[index];
    const otherToken = other[index] ?? 0;
    if (token !== otherToken) return typeof token === "number" && typeof otherToken === "number" && token > otherToken;
  }
  return false;
}

export function versionSatisfies(offered: Software, requirement: SoftwareRequirement): boolean {
  const { operator } = requirement;
  if (offered.version === requirement.version) return operator === "=" || operator === "<=" || operator === ">=";
  if (operator === "<" || operator === "<=") return isNewer(versionOf(requirement), versionOf(offered));
  if (operator === ">" || operator === ">=") return isNewer(versionOf(offered), versionOf(requirement));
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

export function satisfies(software: Software, { relations }: Demand): boolean {
  return relations.every((relation) => versionSatisfies(software, relation));
}

export function newestSatisfying(demand: Demand, offered: readonly Software[]): Software | undefined {
  let newest: Software | undefined;
  for (const software of versionsOf(demand, offered)) {
    if (!satisfies(software, demand)) continue;
    if (!newest || isNewer(versionOf(software), versionOf(newest))) newest = software;
  }
  return newest;
}

export function formatRequirement(requirement: SoftwareRequirement): string {
  return `${requirement.operator === "=" ? "" : requirement.operator}${formatSoftware(requirement)}`;
}
