import { compileRequirement } from "../expression/expression.ts";
import { allOf, type Check, type Rule } from "./rule.ts";

function requirementsRule(code: string, changes: boolean): Rule {
  return ({ requirements }) =>
    requirements &&
    allOf(
      requirements.map((asked): Check | undefined => {
        const requirement = compileRequirement(asked);
        if (requirement.changes !== changes) return undefined;
        return (target) => {
          if (requirement.holds(target)) return undefined;
          const offered = requirement.evidence(target);
          return { code, message: `job requires ${asked}; ${offered}`, asked, offered };
        };
      }),
    );
}

export const fixedRequirementsHold = requirementsRule("requirement", false);
export const changingRequirementsHold = requirementsRule("requirement-now", true);
