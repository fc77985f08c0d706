import * as v from "valibot";
import { didYouMean } from "../io/text/suggest.ts";
import { validate } from "../io/text/validate.ts";
import { BrokerError, hasCode, messageOf } from "../model/errors.ts";
import type { Script } from "../sandbox/protocol.ts";
import { POLICY_API_VERSION, POLICY_NEEDS, type Policy, type PolicyDeclaration } from "./policy.ts";

type Hook = Exclude<keyof Policy, keyof PolicyDeclaration>;

/** A script's default export, with the word `function` standing for each of its hooks. */
export type CheckedDeclaration = PolicyDeclaration & { readonly [hook in Hook]?: "function" };

const text = (maxLength: number) => v.pipe(v.string(), v.maxLength(maxLength));
const names = v.optional(v.pipe(v.array(text(100)), v.maxLength(100)));
const hook = v.literal("function", "must be a function");

const parameter = v.strictObject({
  type: v.picklist(["number", "duration", "string", "boolean"]),
  default: v.optional(v.union([v.number(), text(1000), v.boolean()])),
  description: v.optional(text(1000)),
  min: v.optional(v.number()),
  max: v.optional(v.number()),
  choices: names,
});

export const declarationSchema = v.strictObject({
  apiVersion: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1))),
  name: v.optional(v.pipe(text(100), v.nonEmpty())),
  description: v.optional(text(1000)),
  parameters: v.optional(
    v.pipe(
      v.record(v.pipe(v.string(), v.regex(/^[a-z]\w{0,99}$/i, "a name is made of letters and digits")), parameter),
      v.maxEntries(100),
    ),
  ),
  figures: v.optional(v.strictObject({ mandatory: names, optional: names })),
  needs: v.optional(v.pipe(v.array(v.picklist(POLICY_NEEDS)), v.maxLength(100))),
  strictOrder: v.optional(v.boolean()),
  skipMatching: v.optional(v.boolean()),
  pure: v.optional(v.boolean()),
  setup: v.optional(hook),
  learn: v.optional(hook),
  refresh: v.optional(hook),
  mode: v.optional(hook),
  moveOrder: v.optional(hook),
  move: v.optional(hook),
  order: v.optional(hook),
  filter: v.optional(hook),
  release: v.optional(hook),
  prepare: v.optional(hook),
  score: hook,
  explain: v.optional(hook),
  sources: v.optional(hook),
  removed: v.optional(hook),
  placed: v.optional(hook),
} satisfies Record<keyof Policy, unknown>);

/** Refuses unknown keys, since a misspelt hook would otherwise just never be called. */
export function checkDeclaration(exported: unknown, { label, file }: Script): CheckedDeclaration {
  const refusal = (problem: string, suggestion?: string): BrokerError =>
    new BrokerError("policy-failed", `${label} ${problem}`, { location: { file }, suggestion });

  const { apiVersion } = Object(exported);
  if (typeof apiVersion === "number" && apiVersion > POLICY_API_VERSION) {
    const problem = `needs version ${apiVersion} of the policy interface, and this is version ${POLICY_API_VERSION}`;
    throw refusal(problem, "update arcbroker");
  }
  const known = Object.keys(declarationSchema.entries);
  const unknown = Object.keys(Object(exported)).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    const suggestion = didYouMean(unknown, known) ?? "keep helpers outside the default export";
    throw refusal(`has an unknown key "${unknown.slice(0, 100)}"`, suggestion);
  }
  try {
    return validate(declarationSchema, exported);
  } catch (error) {
    throw hasCode(error, "invalid-input") ? refusal(`is not valid: ${messageOf(error).slice(0, 500)}`) : error;
  }
}
