import { canonicalArchitecture } from "../model/architecture.ts";
import { sumOf } from "../model/collections.ts";
import type { Mismatch } from "../model/decision.ts";
import { formatSoftware, type Software, type SoftwareRequirement } from "../model/software.ts";
import type { NodeType } from "../model/target.ts";
import { formatMemory } from "./limits.ts";
import { allOf, type Check, NOT_PUBLISHED, type Rule } from "./rule.ts";
import { formatRequirement, versionSatisfies } from "./versions.ts";

const architectureMatches: Rule<NodeType> = ({ architecture: asked }) => {
  if (asked === undefined) return undefined;
  const canonical = canonicalArchitecture(asked);
  return ({ architecture: offered = NOT_PUBLISHED }) => {
    if (canonicalArchitecture(offered) === canonical) return undefined;
    return {
      code: "architecture",
      message: `job needs ${asked}; the nodes' architecture is ${offered}`,
      asked,
      offered,
    };
  };
};

function isSystem(system: Software | undefined, requirement: SoftwareRequirement): boolean {
  if (requirement.operator === "!=") return !isSystem(system, { ...requirement, operator: "=" });
  if (!system) return false;
  const name = requirement.name.toLowerCase();
  const family = system.family?.toLowerCase();
  if (requirement.family && family && requirement.family.toLowerCase() !== family) return false;
  if (system.name.toLowerCase() !== name && family !== name) return false;
  return requirement.version === undefined || versionSatisfies(system, requirement);
}

const operatingSystemMatches: Rule<NodeType> = ({ operatingSystems }) =>
  allOf(
    operatingSystems.map((requirement): Check<NodeType> => {
      const asked = formatRequirement(requirement);
      return ({ operatingSystem }) => {
        if (isSystem(operatingSystem, requirement)) return undefined;
        const offered = operatingSystem ? formatSoftware(operatingSystem) : NOT_PUBLISHED;
        return {
          code: "operating-system",
          message: `job needs ${asked}; the nodes' system is ${offered}`,
          asked,
          offered,
        };
      };
    }),
  );

const accessOffered: Rule<NodeType> = ({ nodeAccess }) =>
  allOf(
    (["inbound", "outbound"] as const)
      .filter((direction) => nodeAccess === direction || nodeAccess === "both")
      .map(
        (asked): Check<NodeType> =>
          (node) => {
            if (node[asked]) return undefined;
            const offered = node[asked] === undefined ? NOT_PUBLISHED : "closed";
            return {
              code: "node-access",
              message: `job needs ${asked} connections, which are ${offered}`,
              asked,
              offered,
            };
          },
      ),
  );

const nodeHasCores: Rule<NodeType> = ({ coresPerNode: asked }) => {
  if (asked === undefined) return undefined;
  return ({ cores: offered }) => {
    if (offered === undefined || asked <= offered) return undefined;
    const message = `job needs ${asked} cores on each node; nodes have ${offered}`;
    return { code: "too-many-cores-per-node", message, asked, offered };
  };
};

const nodeHasMemory: Rule<NodeType> = ({ memoryMb, coresPerNode = 1 }) => {
  if (memoryMb === undefined) return undefined;
  const asked = memoryMb * coresPerNode;
  const needs = `job needs ${formatMemory(memoryMb, coresPerNode)} on one node`;
  return ({ memoryMb: offered }) => {
    if (offered === undefined || asked <= offered) return undefined;
    return { code: "memory-too-large", message: `${needs}; nodes have ${offered} MB`, asked, offered };
  };
};

const NODE_RULES = [architectureMatches, operatingSystemMatches, accessOffered, nodeHasCores, nodeHasMemory];

const nodeCheck: Rule<NodeType> = (job, context) => allOf(NODE_RULES.map((rule) => rule(job, context)));

/** One node type must satisfy everything at once. */
export const someNodeTypeFits: Rule = (job, context) => {
  const check = nodeCheck(job, context);
  if (!check) return undefined;
  return ({ nodeTypes }) => {
    if (nodeTypes.length <= 1) return check(nodeTypes[0] ?? {});
    let nearest: Mismatch | undefined;
    for (const node of nodeTypes) {
      const mismatch = check(node);
      if (!mismatch) return undefined;
      if (!nearest || shareOffered(mismatch) > shareOffered(nearest)) nearest = mismatch;
    }
    return nearest;
  };
};

/** Enough cores must lie on nodes that fit, each with the memory for as many as it gives. */
export const fittingNodesSuffice: Rule = (job, context) => {
  const { cores: asked = 1, coresPerNode, memoryMb } = job;
  const check = asked > 1 ? nodeCheck(job, context) : undefined;
  if (!check) return undefined;
  const coresGiven = (node: NodeType): number => {
    if (check(node)) return 0;
    const inMemory = memoryMb && node.memoryMb ? Math.floor(node.memoryMb / memoryMb) : Number.POSITIVE_INFINITY;
    return (node.nodes ?? 0) * (coresPerNode ?? Math.min(node.cores ?? 0, inMemory));
  };
  const needs = memoryMb ? `${asked} cores with ${formatMemory(memoryMb, asked)}` : `${asked} cores`;
  return ({ nodeTypes, totalSlots }) => {
    // Sites often leave nodes out, so only a description that accounts for every slot can rule a job out.
    if (!totalSlots || sumOf(nodeTypes, ({ nodes = 0, cores = 0 }) => nodes * cores) < totalSlots) return undefined;
    const offered = sumOf(nodeTypes, coresGiven);
    if (asked <= offered) return undefined;
    return {
      code: "too-few-nodes",
      message: `job needs ${needs}; the nodes that fit can give ${offered}`,
      asked,
      offered,
    };
  };
};

/** A node type that is only too small is a nearer miss than one of the wrong kind. */
function shareOffered({ asked, offered }: Mismatch): number {
  return typeof asked === "number" && typeof offered === "number" ? offered / asked : 0;
}
