import * as v from "valibot";

export const BUNDLE_FILE = "bundle.json";
export const MAX_BUNDLE_BYTES = 2 ** 20;
const MAX_NESTING = 20;

/** No name is ever used as a path, and none could leave a folder if it were. */
export const nameSchema = v.pipe(
  v.string(),
  v.regex(
    /^[a-z0-9][\w.-]{0,63}$/i,
    "a name has up to 64 letters, digits and . _ -, and starts with a letter or digit",
  ),
);

export const parametersSchema = v.record(
  v.string(),
  v.union([v.string(), v.pipe(v.number(), v.finite()), v.boolean()], "must be a string, a number, true or false"),
);

/** The task registry gives the other fields their meaning. */
const taskTypeSchema = v.pipe(
  v.looseObject({ name: nameSchema, script: v.optional(v.string()) }),
  v.check((type) => isPlainJson(type, MAX_NESTING), `must be plain JSON, nested at most ${MAX_NESTING} deep`),
);

const policySchema = v.object({ name: nameSchema, script: v.string(), parameters: parametersSchema });
const instant = v.pipe(v.number(), v.minValue(0), v.maxValue(1e11));

/** What a VO signs. Each `script` is the source text itself. */
export const bundleSchema = v.pipe(
  v.object({
    vo: nameSchema,
    version: v.pipe(v.number(), v.safeInteger(), v.minValue(1)),
    publishedAt: instant,
    expiresAt: instant,
    default: v.optional(nameSchema),
    policies: v.pipe(v.array(policySchema), v.check(hasUniqueNames, "two have the same name")),
    taskTypes: v.pipe(v.array(taskTypeSchema), v.check(hasUniqueNames, "two have the same name")),
  }),
  v.check(
    (bundle) => bundle.default === undefined || bundle.policies.some(({ name }) => name === bundle.default),
    "default names none of the policies",
  ),
);

export type Bundle = v.InferOutput<typeof bundleSchema>;
export type BundledPolicy = v.InferOutput<typeof policySchema>;
export type BundledTaskType = v.InferOutput<typeof taskTypeSchema>;

/** As everywhere in `--broker`, letter case makes no difference. */
export function isSameName(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}

function hasUniqueNames<Named extends { name: string }>(items: Named[]): boolean {
  return new Set(items.map(({ name }) => name.toLowerCase())).size === items.length;
}

function isPlainJson(value: unknown, depthLeft: number): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object" || value === null) return true;
  return depthLeft > 0 && Object.values(value).every((inner) => isPlainJson(inner, depthLeft - 1));
}
