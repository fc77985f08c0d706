import { createReadStream, existsSync } from "node:fs";
import { lstat, open, readdir, realpath, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { BrokerError } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import { isPattern, matcherOf } from "../text/patterns.ts";
import { MEGABYTE } from "../text/quantities.ts";

// A folder, or the matches of a pattern, travel as one file that launcher.sh can unpack, as nodes may have no tar.
// After its first line, each entry is a line `KIND SIZE NAME` and then that many bytes. The last line is `end`.

const FIRST_LINE = "arcbroker-archive 1\n";
const LAST_LINE = "end\n";
const MAX_ENTRIES = 20_000;
const MAX_BYTES = 10 * 1024 * MEGABYTE;
const MAX_DEPTH = 64;
/** Enough for the longest path, with every byte escaped. */
const MAX_LINE_BYTES = 24 * 1024;
/** Of an archive with no entries. */
export const EMPTY_ARCHIVE_BYTES = FIRST_LINE.length + LAST_LINE.length;

/** Paths are Latin-1 here, one character for each byte, since a file's name need not be UTF-8. */
const RAW = "latin1";
const bytesOf = (raw: string): Buffer => Buffer.from(raw, RAW);
const shown = (raw: string): string => bytesOf(raw).toString();

interface Entry {
  readonly kind: "folder" | "file" | "program";
  readonly name: string;
  readonly sizeBytes: number;
}

export interface Listing {
  /** The folder at which the entries' names start. */
  readonly root: string;
  /** The rest of the path, from its first wildcard on. Empty for a whole folder. */
  readonly pattern: readonly string[];
  readonly entries: readonly Entry[];
  readonly sizeBytes: number;
}

/** Absent where the absolute `path` is neither a folder nor a pattern. A name that exists is no pattern, unless it ends the path and has a `*`. */
export async function listArchive(path: string): Promise<Listing | undefined> {
  const pattern: string[] = [];
  let folder = path;
  for (; !existsSync(folder) || (folder === path && basename(path).includes("*")); folder = dirname(folder))
    pattern.unshift(basename(folder));
  if (!(await stat(folder)).isDirectory() || (pattern[0] !== undefined && !isPattern(pattern[0]))) return undefined;

  const root = await realpath(folder, RAW);
  const entries: Entry[] = [];
  let sizeBytes = 0;
  const refuse = (what: string): never => {
    throw new BrokerError("limit-exceeded", `the input ${path} has more than ${what}`, {
      suggestion: "name only what the job needs, or pack it yourself and name that file",
    });
  };

  async function visit(name: string, parts: readonly string[], depth: number): Promise<void> {
    if (depth > MAX_DEPTH) refuse(`${MAX_DEPTH} levels of folders, or a link to a folder that holds it`);
    const stats = await statInside(root, name);
    if (stats.isDirectory()) return visitFolder(name, parts, depth);
    if (parts.length > 0) return;
    if (!stats.isFile()) throw new BrokerError("invalid-input", `${shown(root + name.slice(1))} is not a regular file`);
    add({ kind: stats.mode & 0o100 ? "program" : "file", name, sizeBytes: stats.size });
  }

  async function visitFolder(name: string, [part, ...rest]: readonly string[], depth: number): Promise<void> {
    if (part === undefined) add({ kind: "folder", name, sizeBytes: 0 });
    const matches = part === undefined ? () => true : matcherOf(part);
    const children = (await readdir(bytesOf(`${root}/${name}`), RAW)).filter((child) => matches(shown(child)));
    if (rest.length === 0 && entries.length + children.length > MAX_ENTRIES) refuse(`${MAX_ENTRIES} files`);
    for (const child of children.sort()) await visit(`${name}/${child}`, rest, depth + 1);
  }

  function add(entry: Entry): void {
    sizeBytes += entry.sizeBytes;
    if (entries.push(entry) > MAX_ENTRIES) refuse(`${MAX_ENTRIES} files`);
    if (sizeBytes > MAX_BYTES) refuse(formatBytes(MAX_BYTES));
  }

  await visit(".", pattern, 0);
  if (entries.length === 0) throw new BrokerError("not-found", `no file matches the input ${path}`);
  return { root, pattern, entries, sizeBytes };
}

/** A link counts as what it leads to, so long as that lies within the root. */
async function statInside(root: string, name: string) {
  const path = bytesOf(`${root}/${name}`);
  const stats = await lstat(path);
  if (!stats.isSymbolicLink()) return stats;
  const target = await realpath(path, RAW).catch(() => undefined);
  if (`${target}/`.startsWith(root.replace(/\/?$/, "/"))) return stat(path);
  const end = target === undefined ? "nowhere" : `out of ${shown(root)}`;
  throw new BrokerError("invalid-input", `the link ${shown(root + name.slice(1))} leads ${end}`, {
    suggestion: "remove it, or name its target as an input of its own",
  });
}

function plainContent(path: Buffer, kind: Entry["kind"]): AsyncIterable<Buffer> | Buffer[] {
  return kind === "folder" ? [] : createReadStream(path);
}

/** The same files always give the same bytes. */
export async function* writeArchive(
  { root, entries }: Pick<Listing, "root" | "entries">,
  contentOf = plainContent,
): AsyncGenerator<Buffer> {
  yield Buffer.from(FIRST_LINE);
  for (const { kind, name, sizeBytes } of entries) {
    const escaped = name.replace(/[^!-[\]-~]/g, (byte) => `\\0${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
    yield Buffer.from(`${kind} ${sizeBytes} ${escaped}\n`);
    let read = 0;
    for await (const chunk of contentOf(bytesOf(`${root}/${name}`), kind)) {
      read += chunk.length;
      yield chunk;
    }
    if (read === sizeBytes) continue;
    throw new BrokerError("conflict", `the input ${shown(root + name.slice(1))} changed while it was being read`);
  }
  yield Buffer.from(LAST_LINE);
}

/** Where a file lies in an archive. */
export interface Extent {
  readonly start: number;
  readonly sizeBytes: number;
}

/** The files of an archive that is on the disk, by name. */
export async function indexArchive(path: string): Promise<Map<string, Extent>> {
  const extents = new Map<string, Extent>();
  const [file, buffer] = [await open(path), Buffer.alloc(MAX_LINE_BYTES)];
  try {
    for (let position = FIRST_LINE.length; ; ) {
      const { bytesRead } = await file.read({ buffer, position });
      const [line, kind, size, escaped] = /^(\w+) (\d+) (.+)\n/.exec(buffer.toString(RAW, 0, bytesRead)) ?? [];
      if (!line || !escaped) return extents;
      const name = escaped.replace(/\\0([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
      if (kind !== "folder") extents.set(shown(name), { start: position + line.length, sizeBytes: Number(size) });
      position += line.length + Number(size);
    }
  } finally {
    await file.close();
  }
}

/** Of files that lie anywhere, under other names. */
export function archiveOf(files: readonly { name: string; path: string; sizeBytes: number }[]): AsyncGenerator<Buffer> {
  const entries = files.map(
    ({ name, sizeBytes }): Entry => ({ kind: "file", name: Buffer.from(`./${name}`).toString(RAW), sizeBytes }),
  );
  const paths = files.values();
  return writeArchive({ root: "", entries }, () => createReadStream(paths.next().value?.path ?? ""));
}

/** What a local input comes to: a file's bytes, or the archive of a folder or pattern. */
export async function* contentOfInput(path: string): AsyncGenerator<Buffer> {
  const listing = await listArchive(path);
  yield* listing ? writeArchive(listing) : createReadStream(path);
}
