import { formatSoftware, type Software, type SoftwareRequirement } from "../model/software.ts";
import type { Target } from "../model/target.ts";
import { allOf, type Check, listed, memoised, NOT_PUBLISHED, type Rule } from "./rule.ts";
import { demandsOf, formatRequirement, satisfies, versionsOf } from "./versions.ts";

function softwareCheck(
  code: string,
  requirements: readonly SoftwareRequirement[],
  offeredBy: (target: Target) => readonly Software[],
): Check | undefined {
  return allOf(
    demandsOf(requirements).map((demand): Check => {
      const asked = `${demand.isExclusion ? "no " : ""}${demand.relations.map(formatRequirement).join(" and ")}`;
      return (target) => {
        const versions = versionsOf(demand, offeredBy(target));
        if (versions.some((software) => satisfies(software, demand)) !== demand.isExclusion) return undefined;
        const offered = listed(versions.map(formatSoftware));
        return { code, message: `job needs ${asked}; of ${demand.name}, site has ${offered}`, asked, offered };
      };
    }),
  );
}

export const runtimeEnvironmentsOffered: Rule = (job) =>
  softwareCheck("runtime-environment", job.runtimeEnvironments, (target) => target.runtimeEnvironments);

const asList = memoised((software: Software) => [software]);
const NONE: readonly Software[] = [];

export const middlewareOffered: Rule = (job) =>
  softwareCheck("middleware", job.middleware, ({ middleware }) => (middleware ? asList(middleware) : NONE));

export const networkOffered: Rule = ({ network: asked }) => {
  if (asked === undefined) return undefined;
  return ({ networks }) => {
    if (!networks?.length || networks.some((name) => name.toLowerCase() === asked.toLowerCase())) return undefined;
    const offered = listed(networks);
    return { code: "network", message: `job needs ${asked}; site has ${offered}`, asked, offered };
  };
};

export const cacheOffered: Rule = ({ cacheMb: asked }) => {
  if (!asked) return undefined;
  return ({ cacheMb }) => {
    if (cacheMb !== undefined && asked <= cacheMb) return undefined;
    const message = `job needs ${asked} MB of cache; site has ${cacheMb === undefined ? "none" : `${cacheMb} MB`}`;
    return { code: "cache-too-small", message, asked, offered: cacheMb ?? NOT_PUBLISHED };
  };
};
