import { realpath } from "node:fs/promises";
import { join, resolve, sep } from "node:path";
import * as v from "valibot";
import { taskTypeSchema } from "../../config/task-type.ts";
import { readTextFile } from "../../io/disk/files.ts";
import { readTomlFile } from "../../io/disk/toml.ts";
import { COMMENTS } from "../../io/text/comments.ts";
import { durationSchema } from "../../io/text/quantities.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError } from "../../model/errors.ts";
import { DAY } from "../../model/time.ts";
import { type BundledPolicy, type BundledTaskType, MAX_BUNDLE_BYTES, nameSchema, parametersSchema } from "./bundle.ts";

const manifestSchema = v.strictObject({
  vo: nameSchema,
  default: v.optional(nameSchema),
  validFor: v.pipe(
    v.optional(durationSchema, "90 d"),
    v.gtValue(0, "must be above 0"),
    v.maxValue(3660 * DAY, "must be at most ten years"),
  ),
  policies: v.optional(
    v.record(
      nameSchema,
      v.strictObject({ script: v.optional(v.string()), parameters: v.optional(parametersSchema, {}) }),
    ),
    {},
  ),
  taskTypes: v.optional(v.array(taskTypeSchema), []),
});

interface ScriptFile {
  readonly file: string;
  readonly source: string;
}

/** A channel's folder, with its scripts read in. */
export interface Manifest {
  readonly file: string;
  readonly vo: string;
  readonly default?: string;
  readonly validForSeconds: number;
  readonly policies: readonly (Omit<BundledPolicy, "script"> & ScriptFile)[];
  readonly taskTypes: readonly { readonly fields: BundledTaskType; readonly script?: ScriptFile }[];
}

export async function readManifest(folder: string): Promise<Manifest> {
  const file = join(folder, "channel.toml");
  const manifest = validate(manifestSchema, await readTomlFile(file, MAX_BUNDLE_BYTES), file);
  const policies = [];
  for (const [name, { script = `${name}.js`, parameters }] of Object.entries(manifest.policies)) {
    policies.push({ name, parameters, ...(await readScript(folder, script)) });
  }
  const taskTypes = [];
  for (const fields of manifest.taskTypes) {
    taskTypes.push({
      fields,
      script: fields.script === undefined ? undefined : await readScript(folder, fields.script),
    });
  }
  if (policies.length + taskTypes.length === 0) {
    throw new BrokerError("invalid-input", "it lists no policy and no task type", {
      location: { file },
      suggestion: "add a table such as [policies.fast] for fast.js",
    });
  }
  const onlyPolicy = policies.length === 1 ? policies[0]?.name : undefined;
  const { vo, validFor: validForSeconds } = manifest;
  return { file, vo, default: manifest.default ?? onlyPolicy, validForSeconds, policies, taskTypes };
}

/** A contributed manifest or link must not be able to publish the admin's other files. */
async function readScript(folder: string, path: string): Promise<ScriptFile> {
  const file = resolve(folder, path);
  const source = await readTextFile(file, MAX_BUNDLE_BYTES, COMMENTS.script);
  if (!(await realpath(file)).startsWith(join(await realpath(folder), sep))) {
    throw new BrokerError("invalid-input", `the script ${path} lies outside ${folder}`, { suggestion: "copy it in" });
  }
  return { file, source };
}
