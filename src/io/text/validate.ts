import * as v from "valibot";
import { BrokerError } from "../../model/errors.ts";
import { didYouMean } from "./suggest.ts";

/** Where valibot's objects, arrays, records, optional values and unions keep the schemas inside them. */
interface SchemaParts {
  readonly type: string;
  readonly entries?: Readonly<Record<string, SchemaParts>>;
  readonly item?: SchemaParts;
  readonly value?: SchemaParts;
  readonly wrapped?: SchemaParts;
  readonly options?: readonly SchemaParts[];
}

/** Checks data from outside against a schema. The error names the first wrong field; `file` says where it came from. */
export function validate<Schema extends v.GenericSchema>(
  schema: Schema,
  data: unknown,
  file?: string,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, data, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new BrokerError("invalid-input", explain(issue), { location: { file }, suggestion: keyMeant(schema, issue) });
}

/** The optional `version` of a file that people write. One in quotes must not pass for a newer format. */
export function versionSchema(version: number): v.GenericSchema<number | undefined> {
  return v.optional(
    v.pipe(
      v.number("must be a number, without quotes"),
      v.value(version, `this arcbroker reads version ${version} only`),
    ),
  );
}

function isUnknownKey({ type, expected }: v.BaseIssue<unknown>): boolean {
  return type === "strict_object" && expected === "never";
}

/** An issue does not say which keys were allowed, so the schema is followed along its path. */
function keyMeant(schema: SchemaParts, issue: v.BaseIssue<unknown>): string | undefined {
  if (!isUnknownKey(issue)) return undefined;
  const keys = (issue.path ?? []).map(({ key }) => String(key));
  const typed = keys.pop() ?? "";
  let tables = formsOf(schema);
  for (const key of keys)
    tables = tables.flatMap(({ entries, item, value }) => formsOf(entries?.[key] ?? item ?? value));
  const known = tables.flatMap(({ entries = {} }) => Object.keys(entries));
  return known.includes(typed) ? undefined : didYouMean(typed, known);
}

function formsOf(schema: SchemaParts | undefined): SchemaParts[] {
  if (schema?.wrapped) return formsOf(schema.wrapped);
  return schema ? (schema.options?.flatMap(formsOf) ?? [schema]) : [];
}

function explain(issue: v.BaseIssue<unknown>): string {
  const field = v.getDotPath(issue);
  if (isUnknownKey(issue)) return `unknown key ${field}`;
  if (field === null) return issue.message;
  return issue.received === "undefined" ? `${field} is missing` : `${field}: ${issue.message}`;
}
