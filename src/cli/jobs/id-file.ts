import { createReadStream } from "node:fs";
import { appendFile, stat } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { readTextFile, unlessMissing } from "../../io/disk/files.ts";
import { COMMENTS } from "../../io/text/comments.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import { printAside, printError } from "../output.ts";

const MAX_BYTES = 256 * 2 ** 20;

/** One job ID or name a line; blank lines and `#` comments are skipped. */
export async function readIdFile(path: string): Promise<string[]> {
  const lines = (await readTextFile(path, MAX_BYTES, COMMENTS.lines)).split(/[\r\n]+/).map((line) => line.trim());
  return lines.filter((line) => line !== "" && !line.startsWith("#"));
}

/** One write in append mode, so that the lines of concurrent commands never mix. */
export async function appendIdFile(path: string, ids: readonly string[]): Promise<void> {
  try {
    const opening = ids.length > 0 && (await endsMidLine(path)) ? "\n" : "";
    await appendFile(path, opening + ids.map((id) => `${id}\n`).join(""));
  } catch (cause) {
    throw new BrokerError("invalid-input", `cannot write job IDs to ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** For jobs that have been sent: if the file cannot take their IDs, the user gets them, and the command goes on. */
export async function keepIds(path: string, ids: readonly string[]): Promise<boolean> {
  try {
    await appendIdFile(path, ids);
    return true;
  } catch (error) {
    printError(`${messageOf(error)}. The jobs were sent all the same, so do not send them again. Their IDs are:`);
    printAside(...ids);
    return false;
  }
}

/** Many editors leave the last line open, and an ID joined to it would spoil both. */
async function endsMidLine(path: string): Promise<boolean> {
  const stats = await unlessMissing(stat(path));
  if (!stats?.isFile() || stats.size === 0) return false;
  return (await text(createReadStream(path, { start: stats.size - 1, end: stats.size - 1 }))) !== "\n";
}
