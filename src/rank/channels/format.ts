import * as v from "valibot";
import { parseJson } from "../../io/json.ts";
import { validate } from "../../io/validate.ts";
import { BrokerError } from "../../model/errors.ts";

/** Of bundles and of key files. */
export const FORMAT = 1;

/** Looks at the format first, since a newer one may fail the schema in ways that explain nothing. */
export function parseFormatted<Schema extends v.GenericSchema>(
  schema: Schema,
  text: string,
  file?: string,
): v.InferOutput<Schema> {
  const data = parseJson(text, file);
  const { format } = validate(v.object({ format: v.number() }), data, file);
  if (format === FORMAT) return validate(schema, data, file);
  throw new BrokerError("unsupported", `it is in format ${format}, and this arcbroker reads format ${FORMAT}`, {
    location: { file },
    suggestion: "upgrade arcbroker",
  });
}
