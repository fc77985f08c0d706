import * as v from "valibot";
import { readTextFile, unlessMissing, writeFileAtomically } from "../../io/files.ts";
import { parseJson } from "../../io/json.ts";
import { MEGABYTE } from "../../io/quantities.ts";
import { validate } from "../../io/validate.ts";
import { BrokerError, failureOf } from "../../model/errors.ts";

const VERSION = 1;
const versioned = v.object({ version: v.literal(VERSION, `this arcbroker reads version ${VERSION} only`) });

/** Reads one of the service's own small files. A damaged one is the service's fault, never the request's. */
export async function readStored<Schema extends v.GenericSchema>(
  path: string,
  schema: Schema,
): Promise<v.InferOutput<Schema> | undefined> {
  try {
    const text = await unlessMissing(readTextFile(path, 4 * MEGABYTE));
    if (text === undefined) return undefined;
    const content = parseJson(text, path);
    validate(versioned, content, path);
    return validate(schema, content, path);
  } catch (cause) {
    throw new BrokerError("store-failed", failureOf(cause).message, { cause });
  }
}

/** Only the operator can read the file, or enter its folder. */
export function writeStored(path: string, content: object): Promise<void> {
  return writeFileAtomically(path, JSON.stringify({ version: VERSION, ...content }));
}
