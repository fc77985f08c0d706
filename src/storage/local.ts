import { createReadStream, createWriteStream, type Stats } from "node:fs";
import { mkdir, open as openFile, readdir, rename, rm, rmdir, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { BUFFERED_BYTES, readFailure, unlessMissing } from "../io/disk/files.ts";
import { BrokerError, messageOf } from "../model/errors.ts";
import { draftName, type Entry, type Place } from "./place.ts";

/** Larger buffers each come fresh from the kernel, which costs more than it saves. */
const CHUNK_BYTES = 256 * 1024;

/** Links are followed. */
export function localPlace(path: string, signal?: AbortSignal): Place {
  const name = basename(resolve(path));
  const reading = <Result>(work: Promise<Result>): Promise<Result> =>
    work.catch((cause) => Promise.reject(readFailure(path, cause)));
  const changing = (work: Promise<unknown>): Promise<void> =>
    work.then(
      () => {},
      (cause) => {
        signal?.throwIfAborted();
        if (cause instanceof BrokerError) throw cause;
        throw new BrokerError("invalid-input", `cannot write ${path}: ${messageOf(cause)}`, { cause });
      },
    );

  return {
    address: path,
    name,
    isRemote: false,
    expectedChecksum: () => undefined,
    child: (child) => localPlace(join(path, child), signal),
    parent: () => (name ? localPlace(dirname(resolve(path)), signal) : undefined),
    async stat() {
      const stats = await unlessMissing(reading(stat(path)));
      return stats && entryOf(name, stats);
    },
    async list() {
      // A dangling link is listed as a file, and so fails alone when it is read.
      const describe = async (child: string) => entryOf(child, await stat(join(path, child)).catch(() => undefined));
      return Promise.all((await reading(readdir(path))).map(describe));
    },
    async read() {
      const stats = await reading(stat(path));
      if (!stats.isFile()) throw new BrokerError("invalid-input", `${path} is no ordinary file`);
      const highWaterMark = Math.min(CHUNK_BYTES, stats.size + 1);
      return {
        sizeBytes: stats.size,
        body: createReadStream(path, { fd: await reading(openFile(path)), highWaterMark }),
      };
    },
    async write(open, verify) {
      const draft = join(dirname(path), draftName());
      const { body } = await open();
      try {
        await changing(
          pipeline(body, createWriteStream(draft, { flags: "wx", highWaterMark: BUFFERED_BYTES }), { signal }),
        );
        await verify({ sizeBytes: (await reading(stat(draft))).size });
        await changing(rename(draft, path));
      } catch (error) {
        await rm(draft, { force: true }).catch(() => {});
        throw error;
      }
    },
    makeFolder: () => changing(mkdir(path, { recursive: true })),
    remove: ({ isFolder }) => changing(isFolder ? rmdir(path) : rm(path)),
  };
}

function entryOf(name: string, stats: Stats | undefined): Entry {
  const isFolder = stats?.isDirectory() ?? false;
  return { name, isFolder, sizeBytes: isFolder ? undefined : stats?.size, modifiedAt: stats && stats.mtimeMs / 1000 };
}
