import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, mkdir, open, readdir, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { BrokerError, hasCode, messageOf } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import { placeOf } from "../text/characters.ts";
import { withoutComments } from "../text/comments.ts";

type Content = AsyncIterable<Uint8Array> | Iterable<string | Uint8Array>;

/** What may wait to be written, so that the network does not stand still for each write. */
export const BUFFERED_BYTES = 2 * 1024 * 1024;
const BYTES_PER_FLUSH = 128 * 1024 * 1024;

/** Collects a stream, and gives up as soon as it passes the limit. `name` is for the message. */
export async function readBytes(stream: AsyncIterable<Uint8Array>, maxBytes: number, name: string): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw new BrokerError("limit-exceeded", `${name} is larger than ${formatBytes(maxBytes)}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

export async function readFileBytes(path: string, maxBytes: number): Promise<Buffer> {
  try {
    return await readBytes(createReadStream(path), maxBytes, path);
  } catch (cause) {
    throw readFailure(path, cause);
  }
}

export function readFailure(path: string, cause: unknown): BrokerError {
  if (cause instanceof BrokerError) return cause;
  if (path === "") return new BrokerError("invalid-input", "a file name is empty", { cause });
  if (hasCode(cause, "EISDIR")) return new BrokerError("invalid-input", `${path} is a folder, not a file`, { cause });
  if (hasCode(cause, "ENOENT")) return new BrokerError("not-found", `${path} does not exist`, { cause });
  return new BrokerError("invalid-input", `cannot read ${path}: ${messageOf(cause)}`, { cause });
}

/** Reads a file that a person wrote: UTF-8, with or without a byte order mark. Its `comments` may hold any bytes. */
export async function readTextFile(path: string, maxBytes: number, comments?: RegExp): Promise<string> {
  const bytes = await readFileBytes(path, maxBytes);
  const text = new TextDecoder().decode(bytes);
  if (!isUtf8(bytes)) refuseBadBytes(comments ? withoutComments(text, comments) : text, path);
  return text;
}

function refuseBadBytes(text: string, file: string): void {
  const offset = text.indexOf("\uFFFD");
  if (offset < 0) return;
  const location = { file, line: placeOf(text, offset).line };
  throw new BrokerError("invalid-input", "this line is not UTF-8 text", { location, suggestion: "save it as UTF-8" });
}

/** Resolves to `undefined` where the file or other thing being read does not exist. */
export async function unlessMissing<Value>(reading: Promise<Value>): Promise<Value | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (hasCode(error, "not-found", "ENOENT")) return undefined;
    throw error;
  }
}

/** Readers see the old content or the new, never a part. Only the owner can read the file unless `mode` says so. */
export async function writeFileAtomically(path: string, content: string | Uint8Array, mode = 0o600): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: mode & 0o077 ? 0o755 : 0o700 });
  await saveStream([content], dirname(path), () => basename(path), { mode });
}

/**
 * Puts the content on the disk as a file of the folder, whole or not at all, and gives its size. The name is asked
 * for last, as it may depend on the content.
 */
export async function saveStream(
  content: Content,
  folder: string,
  nameOf: () => string,
  { mode, signal }: { mode?: number; signal?: AbortSignal } = {},
): Promise<number> {
  const draft = join(folder, `.${randomUUID()}.part`);
  try {
    const handle = await open(draft, "wx", mode);
    const file = handle.createWriteStream({ flush: true, highWaterMark: BUFFERED_BYTES });
    await pipeline(flushingMeanwhile(content, handle), file, { signal });
    await rename(draft, join(folder, nameOf()));
    return file.bytesWritten;
  } catch (error) {
    await rm(draft, { force: true }).catch(() => undefined);
    throw error;
  }
}

/** Has the disk write while the content arrives, where the kernel would leave gigabytes for the flush at the end. */
async function* flushingMeanwhile(content: Content, file: FileHandle): AsyncGenerator<string | Uint8Array> {
  let unflushed = 0;
  let flushing: Promise<void> | undefined;
  for await (const chunk of content) {
    yield chunk;
    unflushed += chunk.length;
    if (unflushed < BYTES_PER_FLUSH) continue;
    await flushing;
    [flushing, unflushed] = [file.datasync(), 0];
    // Its failure is met when it is waited for.
    flushing.catch(() => {});
  }
  await flushing;
}

/** Removes what `saveStream` left in the folder when an earlier process was killed. */
export async function removeDrafts(folder: string): Promise<void> {
  for (const name of (await readdir(folder)).filter((each) => /^\.[\da-f-]{36}\.part$/.test(each))) {
    const stats = await unlessMissing(stat(join(folder, name)));
    if (stats && stats.mtimeMs < performance.timeOrigin) await rm(join(folder, name), { force: true });
  }
}
