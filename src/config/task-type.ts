import * as v from "valibot";
import { durationSchema } from "../io/text/quantities.ts";
import type { TaskType } from "../model/task-type.ts";

const MAX_SCRIPT_LENGTH = 256 * 1024;
const pattern = v.pipe(v.string(), v.nonEmpty(), v.maxLength(300));

/** A task type as a user, a VO admin or a portal writes it. */
export const taskTypeSchema = v.pipe(
  v.strictObject({
    name: v.pipe(
      v.string(),
      v.regex(/^[A-Za-z\d][\w.-]{0,63}$/, "must be up to 64 letters, digits, dots, hyphens or underscores"),
    ),
    description: v.optional(v.pipe(v.string(), v.maxLength(1000))),
    executable: v.optional(pattern),
    runtimeEnvironments: v.optional(v.pipe(v.array(pattern), v.maxLength(20))),
    seconds: v.optional(v.pipe(durationSchema, v.gtValue(0, "must be above 0"))),
    script: v.optional(v.pipe(v.string(), v.maxLength(MAX_SCRIPT_LENGTH))),
  }),
  v.check(
    ({ seconds, script }) => (seconds === undefined) !== (script === undefined),
    "a task type needs either a constant time or a script",
  ),
) satisfies v.GenericSchema<unknown, TaskType>;
