import { hash } from "node:crypto";
import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { type Authentication, openCredentials } from "../credentials/lookup.ts";
import { findTrust } from "../credentials/trust.ts";
import { unlessMissing } from "../io/disk/files.ts";
import type { Warn } from "../model/errors.ts";
import { type FindFiles, type FoundFile, sitesCanFetch } from "../model/recipe.ts";
import { DAY } from "../model/time.ts";
import { parseAddress } from "../storage/address.ts";
import { createStorageClient, type StorageClient } from "../storage/client.ts";
import { copyFile } from "../storage/copy-file.ts";
import { localPlace } from "../storage/local.ts";
import { findFiles, type PlaceOf } from "../storage/patterns.ts";
import { webdavPlace } from "../storage/webdav.ts";
import type { CallOptions } from "./broker.ts";
import type { Configuration } from "./configuration.ts";
import type { BrokerOptions } from "./options.ts";

const COPY_LIFE_MS = 7 * DAY * 1000;

export interface StorageAccess extends CallOptions, Pick<BrokerOptions, "trust"> {
  readonly configuration: Configuration;
  readonly authentication?: Authentication;
  readonly warn: Warn;
}

/** A named owner shows storage only the credentials that come with the call. */
export async function openStorage(access: StorageAccess): Promise<StorageClient> {
  const { configuration, authentication, owner, warn, signal } = access;
  const own = () => (owner === undefined ? openCredentials({ ...configuration, authentication, warn }) : {});
  const credentials = access.credentials ?? (await own());
  const trust = findTrust({ ...configuration, kind: access.trust });
  if (signal) setMaxListeners(0, signal);
  return createStorageClient({ credentials, trust, timeoutSeconds: configuration.timeoutSeconds, warn, signal });
}

/** `instead` is ARC's command for other protocols. */
export function placesBy(client: StorageClient, instead: string, signal?: AbortSignal): PlaceOf {
  return (location) => {
    const address = parseAddress(location, instead);
    return typeof address === "string" ? localPlace(address, signal) : webdavPlace(address, client);
  };
}

/** Reads no credential until it meets a URL. */
export function openFinder(access: StorageAccess): { find: FindFiles; close(): Promise<void> } {
  let opening: Promise<StorageClient> | undefined;
  return {
    async find(location) {
      if (location.startsWith("/")) return findFiles(location, (path) => localPlace(path, access.signal));
      opening ??= openStorage(access);
      const placeOf = placesBy(await opening, "arcls to make a list of the files", access.signal);
      const { folder, files } = await findFiles(location, placeOf);
      const unfetchable = files.filter((file) => !sitesCanFetch(file.location));
      const copies = await copiesOf(unfetchable, placeOf, access);
      return { folder, files: files.map((file) => ({ ...file, copy: copies.get(file) })) };
    },
    close: async () => (await opening?.catch(() => undefined))?.close(),
  };
}

/** They are kept for a while, as each repetition of a command compares its inputs. */
async function copiesOf(
  files: readonly FoundFile[],
  placeOf: PlaceOf,
  { configuration, signal }: StorageAccess,
): Promise<Map<FoundFile, string>> {
  const folder = join(configuration.home, "relayed");
  for (const name of (await unlessMissing(readdir(folder))) ?? []) {
    const { mtimeMs = 0 } = (await unlessMissing(stat(join(folder, name)))) ?? {};
    if (Date.now() - mtimeMs > COPY_LIFE_MS) await rm(join(folder, name), { force: true });
  }
  const copies = new Map(files.map((file) => [file, join(folder, hash("sha256", JSON.stringify(file)))]));
  for (const [{ location, sizeBytes: listedBytes }, path] of copies) {
    if (existsSync(path)) continue;
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await copyFile(placeOf(location), localPlace(path, signal), { listedBytes, onBytes() {}, signal });
  }
  return copies;
}
