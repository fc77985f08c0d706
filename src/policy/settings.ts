import * as v from "valibot";

/** The policy that is used when nothing names one. */
export const DEFAULT_POLICY = "earliest-finish";

/** `[policies.NAME]` tables, which hold the user's usual values for each policy's parameters. */
export const policySettingsEntries = {
  policies: v.optional(v.record(v.string(), v.record(v.string(), v.union([v.number(), v.string(), v.boolean()]))), {}),
};

export type PolicySettings = v.InferOutput<v.ObjectSchema<typeof policySettingsEntries, undefined>>;
