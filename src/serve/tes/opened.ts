import { constants, type FileHandle, mkdir, open, readlink, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { invalid } from "../../describe/source.ts";
import { listArchive, writeArchive } from "../../io/disk/archive.ts";
import { readFailure, unlessMissing } from "../../io/disk/files.ts";
import { keepRecent } from "../../model/collections.ts";
import { hasCode, messageOf } from "../../model/errors.ts";
import type { Uploads } from "../uploads.ts";
import { allowedPath, requireAllowed, type Sender } from "./local-files.ts";

// A user can swap a link at any moment, so a path that was checked proves nothing. What counts is the file that was
// opened, whose place Linux tells. The operator may use any file, and needs none of this.

/** Opening a pipe must not wait for a writer. */
const READING = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY;
const FOLDER = constants.O_RDONLY | constants.O_DIRECTORY;
const COPIES_REMEMBERED = 1000;

/** Leads to the open file itself, whatever becomes of its name. */
const pathOf = ({ fd }: FileHandle): string => `/proc/self/fd/${fd}`;

async function openAllowed(path: string | Buffer, flags: number, sender: Sender): Promise<FileHandle> {
  const handle = await open(path, flags);
  try {
    await requireAllowed(await readlink(pathOf(handle)), String(path), sender);
    return handle;
  } catch (error) {
    await handle.close();
    throw error;
  }
}

/** Makes the folder if need be, and gives `use` a path to it that no link can turn aside. */
export async function inFolder(folder: string, sender: Sender, use: (path: string) => Promise<unknown>): Promise<void> {
  if (sender.owner === sender.configuration.user) {
    await mkdir(folder, { recursive: true }).catch((cause) => Promise.reject(invalid(messageOf(cause))));
    await use(folder);
    return;
  }
  const handle = await openFolder(await allowedPath(folder, sender), sender).catch((cause) =>
    Promise.reject(hasCode(cause, "forbidden") ? cause : invalid(`cannot make ${folder}: ${messageOf(cause)}`)),
  );
  await use(pathOf(handle)).finally(() => handle.close());
}

async function openFolder(folder: string, sender: Sender): Promise<FileHandle> {
  const existing = await unlessMissing(openAllowed(folder, FOLDER, sender));
  if (existing) return existing;
  const parent = await openFolder(dirname(folder), sender);
  try {
    const path = join(pathOf(parent), basename(folder));
    await mkdir(path).catch((error) => (hasCode(error, "EEXIST") ? undefined : Promise.reject(error)));
    return await openAllowed(path, FOLDER, sender);
  } finally {
    await parent.close();
  }
}

/** Copies a file, or a folder as an archive, to the sender's uploads, and gives the copy's path. */
export type Copier = (path: string, sender: Sender) => Promise<string>;

export function createCopier(uploads: Uploads): Copier {
  /** The shards of a step all name one image. */
  const copies = new Map<string, Promise<{ id: string }>>();

  async function copyFile(path: string, sender: Sender): Promise<{ id: string }> {
    const { dev, ino, size, ctimeNs } = await stat(path, { bigint: true });
    const key = [sender.owner, path, dev, ino, size, ctimeNs].join(" ");
    const earlier = await copies.get(key)?.catch(() => undefined);
    if (earlier && (await uploads.pathOf(sender.owner, earlier.id))) return earlier;
    const copy = uploads.receive(sender.owner, contentOf(path, sender));
    keepRecent(copies, key, copy, COPIES_REMEMBERED);
    return copy;
  }

  return async (path, sender) => {
    try {
      const listing = await listArchive(path);
      const archive = listing && writeArchive(listing, (each) => contentOf(each, sender));
      const { id } = await (archive ? uploads.receive(sender.owner, archive) : copyFile(path, sender));
      return String(await uploads.pathOf(sender.owner, id));
    } catch (cause) {
      throw readFailure(path, cause);
    }
  };
}

/** A folder has none, but is checked too, since its name would tell what another folder holds. */
async function* contentOf(path: string | Buffer, sender: Sender): AsyncGenerator<Buffer> {
  const handle = await openAllowed(path, READING, sender).catch((cause) =>
    Promise.reject(readFailure(String(path), cause)),
  );
  try {
    const stats = await handle.stat();
    if (stats.isFile()) yield* handle.createReadStream({ autoClose: false });
    else if (!stats.isDirectory()) throw invalid(`${path} is not a regular file`);
  } finally {
    await handle.close();
  }
}
