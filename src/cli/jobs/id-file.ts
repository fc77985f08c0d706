import { appendFile } from "node:fs/promises";
import { readTextFile } from "../../io/files.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";

const MAX_BYTES = 256 * 2 ** 20;

/** One job ID or name a line; blank lines and `#` comments are skipped. */
export async function readIdFile(path: string): Promise<string[]> {
  const lines = (await readTextFile(path, MAX_BYTES)).split(/[\r\n]+/).map((line) => line.trim());
  return lines.filter((line) => line !== "" && !line.startsWith("#"));
}

/** One write in append mode, so that the lines of concurrent commands never mix. */
export async function appendIdFile(path: string, ids: readonly string[]): Promise<void> {
  try {
    await appendFile(path, ids.map((id) => `${id}\n`).join(""));
  } catch (cause) {
    throw new BrokerError("invalid-input", `cannot write job IDs to ${path}: ${messageOf(cause)}`, { cause });
  }
}
