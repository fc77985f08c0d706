import type { NodeType, Target } from "../model/target.ts";
import { compile } from "./compile.ts";

export interface Requirement {
  /** Whether one of the target's node types makes it true. What is unknown is not true. */
  holds(target: Target): boolean;
  /** Reads the load or a monitor, so it may hold later where it fails now. */
  readonly changes: boolean;
  /** The target's values of the names that it mentions. */
  evidence(target: Target): string;
}

const UNDESCRIBED: readonly NodeType[] = [{}];

const nodeTypesOf = ({ nodeTypes }: Target): readonly NodeType[] => (nodeTypes.length > 0 ? nodeTypes : UNDESCRIBED);

const MAX_EVIDENCE_LENGTH = 200;

export function compileRequirement(source: string): Requirement {
  const { read, variables } = compile(source, "condition");
  return {
    holds: (target) => nodeTypesOf(target).some((node) => read(target, node) === true),
    changes: [...variables.values()].some(({ changes }) => changes),
    evidence: (target) =>
      Array.from(variables, ([name, variable]) => {
        const values = new Set(nodeTypesOf(target).map((node) => String(variable.read(target, node) ?? "unknown")));
        return `${name} is ${[...values].join(" or ").slice(0, MAX_EVIDENCE_LENGTH) || "empty"}`;
      }).join(", "),
  };
}

/** Scores a target by its best node type. As in GridWay, what is unknown counts as 0. */
export function compileRank(source: string): (target: Target) => number {
  const { read } = compile(source, "number", 0);
  return (target) =>
    nodeTypesOf(target).reduce((best, node) => Math.max(best, Number(read(target, node) ?? 0)), -Infinity);
}
