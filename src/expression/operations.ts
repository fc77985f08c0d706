import type { Value, ValueType } from "./variables.ts";
import { matchesWildcard } from "./wildcard.ts";

/** One meaning of an operator or function. */
export interface Operation {
  readonly takes: readonly ValueType[];
  readonly gives: ValueType;
  readonly apply: (first: Value, second: Value, third: Value) => Value;
}

const TYPES: readonly ValueType[] = ["number", "text", "condition"];

function onNumbers(gives: ValueType, apply: (left: number, right: number) => Value): Operation {
  return {
    takes: ["number", "number"],
    gives,
    apply: (left, right) => (typeof left === "number" && typeof right === "number" ? apply(left, right) : undefined),
  };
}

const comparison = (apply: (left: number, right: number) => boolean): Operation[] => [onNumbers("condition", apply)];

const arithmetic = (apply: (left: number, right: number) => number): Operation[] => [
  onNumbers("number", (left, right) => {
    const result = apply(left, right);
    return Number.isFinite(result) ? result : undefined;
  }),
];

const not = (value: Value): Value => (value === undefined ? undefined : !value);

function equals(left: Value, right: Value): Value {
  if (left === undefined || right === undefined) return undefined;
  if (typeof left === "object") return left.some((member) => equals(member, right));
  if (typeof right === "object") return right.some((member) => equals(left, member));
  if (typeof left !== "string" || typeof right !== "string") return left === right;
  return matchesWildcard(left, right);
}

const equality = (apply: Operation["apply"]): Operation[] =>
  TYPES.map((type) => ({ takes: [type, type], gives: "condition", apply }));

/** As in SQL, one side can settle the result although the other is unknown. */
const logic = (settledBy: boolean): Operation[] => [
  {
    takes: ["condition", "condition"],
    gives: "condition",
    apply: (left, right) => {
      if (left === settledBy || right === settledBy) return settledBy;
      return left === undefined ? undefined : right;
    },
  },
];

export const FUNCTIONS: ReadonlyMap<string, readonly Operation[]> = new Map([
  ["min", arithmetic(Math.min)],
  ["max", arithmetic(Math.max)],
  ["known", TYPES.map((type): Operation => ({ takes: [type], gives: "condition", apply: (x) => x !== undefined }))],
  ["default", TYPES.map((type): Operation => ({ takes: [type, type], gives: type, apply: (x, other) => x ?? other }))],
]);

export const OPERATORS: ReadonlyMap<string, readonly Operation[]> = new Map<string, readonly Operation[]>([
  ["&", logic(false)],
  ["&&", logic(false)],
  ["|", logic(true)],
  ["||", logic(true)],
  ["!", [{ takes: ["condition"], gives: "condition", apply: not }]],
  ["=", equality(equals)],
  ["==", equality(equals)],
  ["!=", equality((left, right) => not(equals(left, right)))],
  ["<", comparison((left, right) => left < right)],
  ["<=", comparison((left, right) => left <= right)],
  [">", comparison((left, right) => left > right)],
  [">=", comparison((left, right) => left >= right)],
  ["+", arithmetic((left, right) => left + right)],
  ["*", arithmetic((left, right) => left * right)],
  ["/", arithmetic((left, right) => left / right)],
  ["%", arithmetic((left, right) => left % right)],
  [
    "-",
    [
      ...arithmetic((left, right) => left - right),
      { takes: ["number"], gives: "number", apply: (value) => (typeof value === "number" ? -value : undefined) },
    ],
  ],
  [
    "?:",
    TYPES.map((type) => ({
      takes: ["condition", type, type],
      gives: type,
      apply: (condition, ifTrue, otherwise) => (condition ? ifTrue : otherwise),
    })),
  ],
]);
