import { Readable } from "node:stream";
import { unlessMissing } from "../../io/disk/files.ts";
import { BrokerError, hasCode } from "../../model/errors.ts";
import { partsOfJobPath } from "../paths.ts";
import type { SessionFile, Site } from "../site.ts";
import { CHECKPOINT, openCheckpoint } from "./checkpoint.ts";
import type { Manifest, ResultFile } from "./manifest.ts";
import { DONE_FOLDER, PACK_LOG } from "./pack.ts";
import type { Results } from "./results.ts";
import { isSitesName } from "./returns.ts";

const OWN_FILE = /^\.arcbroker[/-]/;
const CONDORS_LOG = "log";
const OF_PACKED_TASK = new RegExp(`^${DONE_FOLDER}/(\\d+)(?:/(.+))?$`, "s");

/**
 * Shows a job's files as if its archive had been unpacked, and none of the launcher's own. A pack has its log at
 * `PACK_LOG`, and the files of each task that has ended in a numbered folder of `DONE_FOLDER`.
 */
export function unpacking(site: Site, results: Results): Pick<Site, "files" | "read"> {
  /** What is said of a task that has ended never changes, so a pack's manifest is read once for all its tasks. */
  async function manifestOfEnded(uri: string, run: number, signal?: AbortSignal): Promise<Manifest | undefined> {
    const hasEnded = (manifest?: Manifest): boolean => manifest?.runs.get(run)?.endedAt !== undefined;
    const manifest = hasEnded(results.recalled(uri)) ? results.recalled(uri) : await results.manifest(uri, signal);
    return manifest?.isPack && hasEnded(manifest) ? manifest : undefined;
  }

  async function filesOf(uri: string, signal?: AbortSignal, within?: string): Promise<SessionFile[]> {
    const run = Number(OF_PACKED_TASK.exec(within ?? "")?.[1]);
    const known = run >= 0 ? await manifestOfEnded(uri, run, signal) : undefined;
    if (known) return archivedIn(known, run);
    const part =
      within === undefined ? undefined : await unlessMissing(site.files(uri, signal, within).catch(asMissing));
    if (part?.some(({ path }) => path.startsWith(`${within}/`))) return [...part];
    const listing = part?.length ? part : await site.files(uri, signal);
    const manifest = await results.manifest(uri, signal, listing);
    const all = [...listing, ...(manifest ? unpackedFrom(manifest) : [])];
    return [...new Map(all.map((file) => [file.path, file])).values()];
  }

  async function open(uri: string, path: string, manifest: Manifest | undefined, ...rest: ReadOptions) {
    if (manifest?.isPack && path === PACK_LOG) return Readable.from([Buffer.from(manifest.log)], { objectMode: false });
    const file = manifest && fileIn(manifest, path);
    return file && results.open(uri, path, file, ...rest);
  }

  async function read(uri: string, path: string, ...rest: ReadOptions): Promise<Readable> {
    const afresh = async () => open(uri, path, await results.manifest(uri, rest[0]), ...rest);
    const recalled = results.recalled(uri);
    const known = path === PACK_LOG && !recalled?.isOver ? undefined : await open(uri, path, recalled, ...rest);
    if (known) return known;
    const last = results.last(uri);
    const beside = last && fileIn(last, path);
    if (beside && beside.offset === undefined) return results.open(uri, path, beside, ...rest);
    // Most jobs have no manifest, so it is asked for first only where the site's own answer is unlikely to be right.
    if (isSitesName(path) || OF_PACKED_TASK.test(path)) {
      const file = await afresh();
      if (!file && path === CONDORS_LOG) await requireShown(uri, rest[0]);
      return file ?? site.read(uri, path, ...rest);
    }
    return site
      .read(uri, path, ...rest)
      .catch(async (error) => (hasCode(error, "not-found") && (await afresh())) || Promise.reject(error));
  }

  async function requireShown(uri: string, signal?: AbortSignal): Promise<void> {
    if (!(await site.hidesFiles?.(uri, signal))) return;
    const reason = "the site's HTCondor nodes share no disk with its front end";
    throw new BrokerError("conflict", `the job's output cannot be seen until it ends, as ${reason}`);
  }

  return {
    files: async (uri, signal, within) =>
      (await filesOf(uri, signal, within)).filter(({ path }) => !OWN_FILE.test(path)),
    async read(uri, path, signal, part) {
      if (typeof part === "object") return site.read(uri, path, signal, part);
      if (path === CHECKPOINT) return openCheckpoint(results, uri, signal);
      return read(uri, partsOfJobPath(path).join("/"), signal, part).catch(async (error) => {
        if (hasCode(error, "not-found")) await requireShown(uri, signal);
        throw error;
      });
    },
  };
}

type ReadOptions = [signal?: AbortSignal, lastBytes?: number];

/** Where a site has a file of the folder's name, that file comes in place of a listing. */
function asMissing(error: unknown): undefined {
  if (hasCode(error, "bad-reply")) return undefined;
  throw error;
}

function unpackedFrom(manifest: Manifest): SessionFile[] {
  if (!manifest.isPack) return archivedIn(manifest, 0);
  const ended = [...manifest.runs].filter(([, { endedAt }]) => endedAt !== undefined);
  const log = { path: PACK_LOG, sizeBytes: Buffer.byteLength(manifest.log) };
  return [log, ...ended.flatMap(([run]) => archivedIn(manifest, run))];
}

function archivedIn({ isPack, files }: Manifest, run: number): SessionFile[] {
  return [...(files.get(run) ?? [])].flatMap(([name, { offset, sizeBytes }]) => {
    const path = [...(isPack ? [DONE_FOLDER, run] : []), ...partsOfJobPath(name)].join("/");
    return offset === undefined ? [] : { path, sizeBytes };
  });
}

function fileIn({ isPack, files }: Manifest, path: string): ResultFile | undefined {
  const [, run, name = ""] = isPack ? (OF_PACKED_TASK.exec(path) ?? []) : [path, 0, path];
  return files.get(Number(run))?.get(name);
}
