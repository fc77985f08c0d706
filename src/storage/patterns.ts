import pLimit from "p-limit";
import { mapInParallel } from "../io/pacing/parallel.ts";
import { unescaped } from "../io/text/characters.ts";
import { alternativesOf, isPattern, matcherOf } from "../io/text/patterns.ts";
import { sortedBy } from "../model/collections.ts";
import { BrokerError } from "../model/errors.ts";
import type { FoundFiles } from "../model/recipe.ts";
import { isDraft, type Place } from "./place.ts";
import { DEFAULT_PARALLEL, type Found, requireEntry, walk } from "./tree.ts";

const MAX_ENTRIES_SEEN = 250_000;
const MAX_DEPTH = 64;
const DEEP = "**";
/** A `?` is a wildcard unless a `name=` follows it. */
const URL_PARTS = /^([a-z][a-z\d+.-]*:\/\/[^/]*)(.*?)(\?[\w-]+=.*)?$/is;

export type PlaceOf = (location: string) => Place;

export interface Search {
  readonly top: Place;
  /** Absent where `top` itself is meant. */
  readonly pattern?: string;
  /** That of a URL, with its `?`. */
  readonly query: string;
}

/** Parts a path or URL before its first wildcard. A name that exists is no pattern, unless it has a `*` or `?`. */
export async function searchFor(location: string, placeOf: PlaceOf): Promise<Search> {
  const [, origin = "", path = location, query = ""] = URL_PARTS.exec(location) ?? [];
  const parts = path.split("/");
  const upTo = (end: number): Place => placeOf(origin + (parts.slice(0, end).join("/") || "/") + query);
  for (const [at, part] of parts.entries()) {
    if (!isPattern(part) || (!/[*?]/.test(part) && (await upTo(at + 1).stat()))) continue;
    const pattern = parts.slice(at).join("/");
    return { top: upTo(at), pattern: origin ? unescaped(pattern) : pattern, query };
  }
  return { top: upTo(parts.length), query };
}

/** The files and folders that match, by name: at least one. A folder that cannot be listed whole is an error. */
export async function matchesOf(top: Place, ...patterns: string[]): Promise<Found[]> {
  const list = lister(top);
  const matches = new Map<string, Found>();
  async function visit(folder: Pick<Found, "place" | "path">, [part = "", ...rest]: readonly string[]): Promise<void> {
    const isMatch = matcherOf(part === DEEP ? "*" : part);
    const found = (await list(folder)).filter(({ name }) => isMatch(name));
    if (part === DEEP) await visit(folder, rest);
    if (rest.length === 0) for (const each of found) matches.set(each.path.join("/"), each);
    const folders = rest.length > 0 ? found.filter(({ isFolder }) => isFolder) : [];
    await mapInParallel(folders, (each) => visit(each, part === DEEP ? [part, ...rest] : rest));
  }
  for (const plain of patterns.flatMap(alternativesOf))
    await visit({ place: top, path: [] }, plain.split("/").filter(Boolean));
  if (matches.size === 0) throw new BrokerError("not-found", `nothing in ${top.address} matches ${patterns[0]}`);
  return sortedBy([...matches], ([path]) => path).map(([, found]) => found);
}

/** Lists each folder once, and only so much in all. */
function lister(top: Place): (folder: Pick<Found, "place" | "path">) => Promise<Found[]> {
  const limit = pLimit(DEFAULT_PARALLEL);
  const listings = new Map<string, Promise<Found[]>>();
  let seen = 0;
  function requireRoom(depth: number): void {
    if (seen <= MAX_ENTRIES_SEEN && depth <= MAX_DEPTH) return;
    const message = `the search of ${top.address} meets over ${MAX_ENTRIES_SEEN} files or ${MAX_DEPTH} levels`;
    throw new BrokerError("limit-exceeded", message, { suggestion: "take its folders one at a time" });
  }
  async function list({ place, path }: Pick<Found, "place" | "path">): Promise<Found[]> {
    requireRoom(path.length);
    const entries = await walk(place, false);
    seen += entries.length;
    requireRoom(path.length);
    return entries.filter((entry) => !isDraft(entry)).map((entry) => ({ ...entry, path: [...path, entry.name] }));
  }
  return (folder) => {
    const listing = listings.get(folder.place.address) ?? limit(list, folder);
    listings.set(folder.place.address, listing);
    return listing;
  };
}

/** See `FindFiles`. A folder stands for all the files below it that are not hidden. */
export async function findFiles(location: string, placeOf: PlaceOf): Promise<FoundFiles> {
  const { top, pattern, query } = await searchFor(location, placeOf);
  const fileOf = ({ place, path, sizeBytes, modifiedAt }: Omit<Found, "name" | "isFolder">) => ({
    path: path.join("/"),
    location: place.address + query,
    sizeBytes,
    modifiedAt,
  });
  const entry = pattern === undefined ? await requireEntry(top) : undefined;
  if (entry && !entry.isFolder) return { files: [fileOf({ ...entry, place: top, path: [top.name] })] };
  const all = `${DEEP}/*`;
  const patterns = pattern === undefined ? [all] : [pattern, `${pattern.replace(/\/+$/, "")}/${all}`];
  const files = (await matchesOf(top, ...patterns)).filter(({ isFolder }) => !isFolder).map(fileOf);
  if (files.length === 0) throw new BrokerError("not-found", `${top.address}/${pattern ?? ""} holds no file`);
  return { folder: top.address + query, files };
}
