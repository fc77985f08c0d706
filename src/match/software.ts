import type { Mismatch } from "../model/decision.ts";
import { formatCount } from "../model/format.ts";
import { formatSoftware, type Software, type SoftwareRequirement } from "../model/software.ts";
import type { Target } from "../model/target.ts";
import { allOf, type Check, listed, memoised, NOT_PUBLISHED, type Rule } from "./rule.ts";
import { type Demand, demandsOf, formatRequirement, satisfies, versionsOf } from "./versions.ts";

/** Per list that a site publishes. Jobs that differ in their times or sizes mostly ask for the same software. */
const verdictsOf = memoised((_offered: readonly Software[]) => new Map<string, Mismatch | false>());
const MAX_VERDICTS = 100;

function softwareCheck(
  code: string,
  requirements: readonly SoftwareRequirement[],
  offeredBy: (target: Target) => readonly Software[],
): Check | undefined {
  if (requirements.length === 0) return undefined;
  const check = allOf(demandsOf(requirements).map((demand) => demandCheck(code, demand)));
  const key = code + JSON.stringify(requirements.map(formatRequirement));
  return (target) => {
    const offered = offeredBy(target);
    const verdicts = verdictsOf(offered);
    let verdict = verdicts.get(key);
    if (verdict === undefined) {
      if (verdicts.size >= MAX_VERDICTS) verdicts.clear();
      verdict = check?.(offered) ?? false;
      verdicts.set(key, verdict);
    }
    return verdict || undefined;
  };
}

function demandCheck(code: string, demand: Demand): Check<readonly Software[]> {
  const asked = `${demand.isExclusion ? "no " : ""}${demand.relations.map(formatRequirement).join(" and ")}`;
  return (published) => {
    const versions = versionsOf(demand, published);
    if (versions.some((software) => satisfies(software, demand)) !== demand.isExclusion) return undefined;
    const offered = listed(versions.map(formatSoftware));
    return { code, message: `job needs ${asked}; of ${demand.name}, site has ${offered}`, asked, offered };
  };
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

export const gpusOffered: Rule = ({ gpus: asked }) => {
  if (!asked) return undefined;
  return ({ gpus: offered = 0 }) => {
    if (asked <= offered) return undefined;
    const has = offered > 0 ? `its nodes have ${offered}` : "none are known here, so name them in the site's settings";
    return { code: "gpus", message: `job needs ${formatCount(asked, "GPU")}; ${has}`, asked, offered };
  };
};

export const containersRun: Rule = ({ container }) => {
  if (container === undefined) return undefined;
  const message = "job needs a container, and an earlier one found neither Apptainer nor Singularity here";
  return ({ containers }) => (containers === false ? { code: "no-container-runtime", message } : undefined);
};
