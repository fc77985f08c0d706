import { lstat, mkdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { Readable } from "node:stream";
import { saveStream, unlessMissing } from "../../io/disk/files.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { pause } from "../../io/pacing/pause.ts";
import { BrokerError, hasCode, messageOf } from "../../model/errors.ts";
import { partsOfJobPath } from "../../sites/paths.ts";
import type { SessionFile } from "../../sites/site.ts";

/** A job's files, as their holder lists them. */
export interface FileSource {
  readonly files: readonly SessionFile[];
  /** The job has not ended, so its files may change after they were listed. */
  readonly isLive?: boolean;
  read(path: string): Promise<Readable>;
}

const RETRY_PAUSES_SECONDS = [0.1, 0.5];

/** Over REST, A-REX shows no `gmlog` folder among a job's files, so its log is put there under ARC's name for it. */
export function withLog(
  source: FileSource,
  logDirectory: string | undefined,
  readLog: () => Promise<Readable>,
): FileSource {
  if (!logDirectory) return source;
  const logPath = partsOfJobPath(`${logDirectory}/errors`).join("/");
  if (source.files.some(({ path }) => path === dirname(logPath) || path === logPath)) return source;
  return {
    ...source,
    files: [...source.files, { path: logPath }],
    read: async (path) =>
      path === logPath ? ((await unlessMissing(readLog())) ?? Readable.from([])) : source.read(path),
  };
}

/**
 * Each file appears whole and as listed, or not at all, and none outside `directory`, whatever the source calls it.
 * A file that cannot be read keeps none of the others from being copied, and is then reported.
 */
export async function copyFiles(
  source: FileSource,
  directory: string,
  atOnce: number,
  signal?: AbortSignal,
): Promise<SessionFile[]> {
  const unreadable: unknown[] = [];
  const copy = async (file: SessionFile): Promise<SessionFile[]> => {
    const destination = await prepareDestination(directory, file.path);
    const save = (content: AsyncIterable<Buffer>): Promise<number> =>
      saveStream(content, dirname(destination), () => basename(destination), { signal });
    try {
      return [{ path: file.path, sizeBytes: await transferListed(source, file, save, signal) }];
    } catch (error) {
      if (!hasCode(error, "bad-reply", "refused")) throw error;
      unreadable.push(error);
      return [];
    }
  };
  try {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    const copied = (await mapInParallel(source.files, copy, atOnce)).flat();
    if (unreadable.length > 0) throw unreadable[0];
    return copied;
  } catch (cause) {
    if (cause instanceof BrokerError || signal?.aborted) throw cause;
    throw new BrokerError("invalid-input", `cannot download into ${directory}: ${messageOf(cause)}`, { cause });
  }
}

/** Streams a file to `save`, which meets an error where the content is not of the listed size. Passing errors are retried. */
export async function transferListed<Result>(
  source: FileSource,
  file: SessionFile,
  save: (content: AsyncIterable<Buffer>) => Promise<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  for (let tries = 0; ; tries++) {
    try {
      return await save(contentOf(source, file));
    } catch (error) {
      const seconds = hasCode(error, "unreachable", "bad-reply") ? RETRY_PAUSES_SECONDS[tries] : undefined;
      if (seconds === undefined) throw error;
      await pause(seconds, signal);
    }
  }
}

/** A gateway may answer with a page of its own, or with nothing, and call that success. */
async function* contentOf({ read, isLive }: FileSource, { path, sizeBytes }: SessionFile): AsyncGenerator<Buffer> {
  const content = await unlessMissing(read(path));
  if (!content) throw new BrokerError("bad-reply", `${path} is listed, but cannot be read`);
  let received = 0;
  for await (const chunk of content) {
    received += Buffer.byteLength(chunk);
    yield chunk;
  }
  if (isLive || sizeBytes === undefined || received === sizeBytes) return;
  throw new BrokerError("bad-reply", `${path} is listed with ${sizeBytes} bytes, but ${received} came`);
}

/** Makes the file's folders one by one, as a symbolic link among them could lead anywhere. */
export async function prepareDestination(directory: string, path: string): Promise<string> {
  const parts = partsOfJobPath(path);
  let folder = directory;
  for (const part of parts.slice(0, -1)) {
    folder = join(folder, part);
    await mkdir(folder).catch((error) => (hasCode(error, "EEXIST") ? undefined : Promise.reject(error)));
    if (!(await lstat(folder)).isDirectory()) throw new BrokerError("conflict", `${folder} is not a plain folder`);
  }
  return join(directory, ...parts);
}
