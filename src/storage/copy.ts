import { mapInParallel } from "../io/pacing/parallel.ts";
import { groupBy, sumOf } from "../model/collections.ts";
import { BrokerError } from "../model/errors.ts";
import { copyFile } from "./copy-file.ts";
import { type Entry, isDraft, type Place } from "./place.ts";
import { collectingFailure, makeFolders, requireEntry, type StorageFailure, walk } from "./tree.ts";

export interface CopyOptions {
  /** The target is a folder to copy into, even if it does not exist yet. */
  readonly into: boolean;
  readonly recursive: boolean;
  readonly onExisting: "fail" | "overwrite" | "skip";
  readonly parallel: number;
  readonly signal?: AbortSignal;
}

/** Kept up to date while the copy runs. */
export interface CopyReport {
  files: number;
  bytes: number;
  skipped: number;
  planned: { readonly files: number; readonly bytes: number };
  readonly failures: StorageFailure[];
}

interface Transfer {
  readonly source: Place;
  readonly target: Place;
  readonly entry: Entry;
  /** What the target has under that name now. */
  readonly existing?: Entry;
}

/** With this many in a row failing for it, a server is down or the credential is of no use. */
const MAX_HOPELESS = 16;

/** As `cp` does. A file that fails stops no other. */
export async function copy(sources: readonly Place[], target: Place, options: CopyOptions, report: CopyReport) {
  const transfers = await plan(sources, target, options);
  const due = transfers.filter(({ existing }) => !existing || existing.isFolder || options.onExisting !== "skip");
  report.skipped = transfers.length - due.length;
  report.planned = { files: due.length, bytes: sumOf(due, ({ entry }) => entry.sizeBytes ?? 0) };
  let hopeless = 0;

  async function transfer({ source, target, entry, existing }: Transfer): Promise<void> {
    if (existing?.isFolder) throw new BrokerError("conflict", `${target.address} is a folder, and not a file`);
    if (existing && options.onExisting === "fail") {
      throw new BrokerError("conflict", `${target.address} exists already`, {
        suggestion: "-f overwrites it, -n skips it",
      });
    }
    await copyFile(source, target, {
      listedBytes: source.isRemote ? entry.sizeBytes : undefined,
      signal: options.signal,
      onBytes: (bytes) => (report.bytes += bytes),
    });
    report.files++;
  }

  async function unlessHopeless(next: Transfer): Promise<void> {
    const failures: StorageFailure[] = [];
    await collectingFailure(failures, next.source, transfer(next));
    report.failures.push(...failures);
    hopeless = failures.some(({ code }) => code === "unreachable" || code === "credentials") ? hopeless + 1 : 0;
    if (hopeless >= MAX_HOPELESS) throw new BrokerError("unreachable", `gave up, as ${hopeless} files in a row failed`);
  }
  await mapInParallel(due, unlessHopeless, options.parallel);
}

/** Also makes the folders. Nothing is changed unless every source can be found. */
async function plan(sources: readonly Place[], target: Place, options: CopyOptions): Promise<Transfer[]> {
  const describe = async (source: Place) => ({ source, entry: await requireEntry(source) });
  const [tops, present] = await Promise.all([mapInParallel(sources, describe, options.parallel), target.stat()]);
  const folder = tops.find(({ entry }) => entry.isFolder)?.source;
  if (folder && !options.recursive) {
    throw new BrokerError("invalid-input", `${folder.address} is a folder`, { suggestion: "copy it with -r" });
  }
  const [twin] = [...groupBy(sources, ({ name }) => name)].find(([, same]) => same.length > 1) ?? [];
  if (twin !== undefined) throw new BrokerError("invalid-input", `several sources have the name ${twin}`);

  const isInto = options.into || sources.length > 1 || present?.isFolder;
  if (isInto && !present?.isFolder) await makeFolders(target);
  const planTop = async ({ source, entry }: Pick<Transfer, "source" | "entry">): Promise<Transfer[]> => {
    const own = isInto && source.name ? target.child(source.name) : target;
    const top = { source, entry, target: own, existing: isInto ? await own.stat() : present };
    return entry.isFolder ? planTree(top, options) : [top];
  };
  return (await mapInParallel(tops, planTop, options.parallel)).flat();
}

async function planTree({ source, target, existing }: Transfer, { parallel }: CopyOptions): Promise<Transfer[]> {
  const found = (await walk(source, true)).filter((entry) => !isDraft(entry));
  if (!existing?.isFolder) await makeFolders(target);
  const present = new Map((existing ? await walk(target, true) : []).map((entry) => [entry.path.join("/"), entry]));
  const transfers = found.map((entry) => ({
    source: entry.place,
    target: entry.path.reduce((folder, name) => folder.child(name), target),
    entry,
    existing: present.get(entry.path.join("/")),
  }));
  const missing = transfers.filter(({ entry, existing }) => entry.isFolder && !existing?.isFolder);
  const levels = [...groupBy(missing, ({ entry }) => entry.path.length)].sort(([a], [b]) => a - b);
  for (const [, level] of levels) {
    await mapInParallel(level, ({ target }) => target.makeFolder(), parallel);
  }
  return transfers.filter(({ entry }) => !entry.isFolder);
}
