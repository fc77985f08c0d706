import type * as v from "valibot";
import { readTextFile, unlessMissing, writeFileAtomically } from "../../io/disk/files.ts";
import { parseFormatted } from "../../io/text/formatted.ts";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { BrokerError, failureOf } from "../../model/errors.ts";

const FORMAT = 1;

/** Reads one of the service's own files. A damaged one is the service's fault, never the request's. */
export async function readStored<Schema extends v.GenericSchema>(
  path: string,
  schema: Schema,
  maxBytes = 4 * MEGABYTE,
): Promise<v.InferOutput<Schema> | undefined> {
  try {
    const text = await unlessMissing(readTextFile(path, maxBytes));
    return text === undefined ? undefined : parseFormatted(FORMAT, schema, text, path);
  } catch (cause) {
    throw new BrokerError("store-failed", failureOf(cause).message, { cause });
  }
}

/** Only the operator can read the file, or enter its folder. */
export function writeStored(path: string, content: object): Promise<void> {
  return writeFileAtomically(path, JSON.stringify({ format: FORMAT, ...content }));
}
