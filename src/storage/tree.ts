import pLimit from "p-limit";
import { BrokerError, type Failure, failureOf } from "../model/errors.ts";
import type { Entry, Place } from "./place.ts";

export interface Found extends Entry {
  readonly place: Place;
  /** The names from the top of the walk down to it. */
  readonly path: readonly string[];
}

export interface StorageFailure extends Failure {
  readonly address: string;
}

export const DEFAULT_PARALLEL = 8;

const MAX_DEPTH = 64;
const MAX_ENTRIES = 1_000_000;

export async function requireEntry(place: Place): Promise<Entry> {
  const entry = await place.stat();
  if (entry) return entry;
  throw new BrokerError("not-found", `${place.address} does not exist`);
}

/** All that is in a folder and, if `deep`, below it: by name, and each folder before its content. */
export async function walk(top: Place, deep: boolean): Promise<Found[]> {
  const limit = pLimit(DEFAULT_PARALLEL);
  let count = 0;
  async function below(folder: Place, path: readonly string[]): Promise<Found[]> {
    const entries = (await limit(() => (count > MAX_ENTRIES ? [] : folder.list()))).sort(byName);
    count += entries.length;
    if (path.length > MAX_DEPTH || count > MAX_ENTRIES) {
      count = Number.POSITIVE_INFINITY;
      throw new BrokerError("limit-exceeded", `${top.address} has over ${MAX_ENTRIES} files or ${MAX_DEPTH} levels`);
    }
    const branches = entries.map(async (entry) => {
      const found = { ...entry, place: folder.child(entry.name), path: [...path, entry.name] };
      return [found, ...(deep && entry.isFolder ? await below(found.place, found.path) : [])];
    });
    return (await Promise.all(branches)).flat();
  }
  return below(top, []);
}

/** Makes a folder, and those above it that are missing. */
export async function makeFolders(place: Place): Promise<void> {
  const entry = await place.stat();
  if (entry?.isFolder || entry?.isUnlisted) return;
  if (entry) throw new BrokerError("conflict", `${place.address} is a file, and not a folder`);
  await place.makeFolder().catch(async (error) => {
    // Only now, since a token for one folder may not even look at those above.
    const parent = place.parent();
    if (!parent || !["not-found", "refused"].includes(failureOf(error).code)) throw error;
    await makeFolders(parent);
    await place.makeFolder();
  });
}

/** From the bottom up, since not every server deletes a folder that has content. */
export async function removeTree(top: Place): Promise<void> {
  const found = await walk(top, true);
  const limit = pLimit(DEFAULT_PARALLEL);
  for (let depth = MAX_DEPTH + 1; depth > 0; depth--) {
    const level = found.filter(({ path }) => path.length === depth);
    await limit.map(level, (entry) => entry.place.remove(entry)).finally(() => limit.clearQueue());
  }
  await top.remove({ isFolder: true });
}

/** Where one thing of many fails, the others go on. */
export async function collectingFailure(
  failures: StorageFailure[],
  place: Place,
  work: Promise<unknown>,
): Promise<void> {
  await work.catch((error) => failures.push({ address: place.address, ...failureOf(error) }));
}

function byName(a: Entry, b: Entry): number {
  return a.name < b.name ? -1 : 1;
}
