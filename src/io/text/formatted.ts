import * as v from "valibot";
import { BrokerError } from "../../model/errors.ts";
import { parseJson } from "./json.ts";
import { validate } from "./validate.ts";

/** Reads JSON that states its `format`. That comes first, as a newer one may fail the schema in ways that explain nothing. */
export function parseFormatted<Schema extends v.GenericSchema>(
  knownFormat: number,
  schema: Schema,
  text: string,
  file?: string,
): v.InferOutput<Schema> {
  const data = parseJson(text, file);
  const { format } = validate(v.object({ format: v.number() }), data, file);
  if (format === knownFormat) return validate(schema, data, file);
  throw new BrokerError("unsupported", `it is in format ${format}, and this arcbroker reads format ${knownFormat}`, {
    location: { file },
    suggestion: "upgrade arcbroker",
  });
}
