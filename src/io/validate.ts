import * as v from "valibot";
import { BrokerError } from "../model/errors.ts";

/** Checks data from outside against a schema. The error names the first wrong field; `file` says where it came from. */
export function validate<Schema extends v.GenericSchema>(
  schema: Schema,
  data: unknown,
  file?: string,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, data, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new BrokerError("invalid-input", explain(issue), { location: { file } });
}

function explain(issue: v.BaseIssue<unknown>): string {
  const field = v.getDotPath(issue);
  if (issue.type === "strict_object" && issue.expected === "never") return `unknown key ${field}`;
  if (field === null) return issue.message;
  return issue.received === "undefined" ? `${field} is missing` : `${field}: ${issue.message}`;
}
