import { Readable } from "node:stream";
import { readBytes, unlessMissing } from "../../io/disk/files.ts";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { keepRecent } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { partsOfJobPath } from "../paths.ts";
import type { SessionFile, Site } from "../site.ts";
import { Cksum } from "./cksum.ts";
import { ARCHIVE, MANIFEST, type Manifest, type ResultFile, readManifest } from "./manifest.ts";

const MAX_MANIFEST_BYTES = 128 * MEGABYTE;
/** Small files are read a whole block of the archive at a time, so that most packs come back in one download. */
const BLOCK_BYTES = 4 * MEGABYTE;
const SMALL_BYTES = MEGABYTE;
const BLOCKS_KEPT = 8;
const MANIFESTS_KEPT = 100;
/** Long enough for a job's files to be fetched, and too short for its site to have changed them unnoticed. */
const KEPT_MS = 60_000;

/** The manifests and archives of one site's jobs, with a short memory of what it has read. */
export class Results {
  private readonly manifests = new Map<string, { readonly manifest: Manifest; readonly atMs: number }>();
  private readonly blocks = new Map<string, Promise<Buffer>>();

  constructor(private readonly site: Site) {}

  /** As it was last read. A pack's may have grown since. */
  recalled(uri: string): Manifest | undefined {
    const known = this.manifests.get(uri);
    return known && performance.now() - known.atMs < KEPT_MS ? known.manifest : undefined;
  }

  /** However old it is, as a job's files may take hours to fetch. It serves only to check them. */
  last(uri: string): Manifest | undefined {
    return this.manifests.get(uri)?.manifest;
  }

  forget(uri: string): void {
    this.manifests.delete(uri);
    this.dropBlocks(uri);
  }

  private dropBlocks(uri: string): void {
    for (const key of this.blocks.keys()) if (key.startsWith(`${uri} `)) this.blocks.delete(key);
  }

  /** Absent for a job that has written none. With the job's `listing`, a manifest that comes cut short is an error. */
  async manifest(uri: string, signal?: AbortSignal, listing?: readonly SessionFile[]): Promise<Manifest | undefined> {
    const listed = listing?.find(({ path }) => path === MANIFEST);
    const content = listing && !listed ? undefined : await unlessMissing(this.site.read(uri, MANIFEST, signal));
    const bytes = content ? await readBytes(content, MAX_MANIFEST_BYTES, "the job's list of results") : Buffer.alloc(0);
    const manifest = readManifest(bytes.toString());
    if (bytes.length < (listed?.sizeBytes ?? 0) || (!manifest && bytes.length > 0)) {
      throw new BrokerError("bad-reply", "the job's list of results came damaged");
    }
    if (!manifest?.isPack) this.forget(uri);
    if (manifest) keepRecent(this.manifests, uri, { manifest, atMs: performance.now() }, MANIFESTS_KEPT);
    return manifest;
  }

  /** The stream fails at its end if the whole file was asked for, and is not what the job wrote. */
  async open(uri: string, path: string, file: ResultFile, signal?: AbortSignal, lastBytes?: number): Promise<Readable> {
    const { offset, sizeBytes } = file;
    const bytes = Math.min(sizeBytes, lastBytes ?? sizeBytes);
    const content =
      offset === undefined
        ? await this.site.read(uri, partsOfJobPath(path).join("/"), signal, lastBytes)
        : await this.extract(uri, offset + sizeBytes - bytes, bytes, signal);
    return lastBytes === undefined
      ? Readable.from(this.checked(uri, path, file, content), { objectMode: false })
      : content;
  }

  private async extract(uri: string, start: number, bytes: number, signal?: AbortSignal): Promise<Readable> {
    if (bytes > SMALL_BYTES) return this.site.read(uri, ARCHIVE, signal, { start, bytes });
    if (bytes === 0) return Readable.from([], { objectMode: false });
    const within = start % BLOCK_BYTES;
    const key = `${uri} ${start - within}`;
    const known = this.blocks.get(key);
    let block = await known?.catch(() => undefined);
    if (!block || block.length < within + bytes) {
      const newer = this.blocks.get(key);
      const reading = newer && newer !== known ? newer : this.readBlock(uri, start - within, signal);
      keepRecent(this.blocks, key, reading, BLOCKS_KEPT);
      block = await reading;
    }
    return Readable.from([block.subarray(within, within + bytes)], { objectMode: false });
  }

  private async readBlock(uri: string, start: number, signal?: AbortSignal): Promise<Buffer> {
    const bytes = BLOCK_BYTES + SMALL_BYTES;
    return readBytes(
      await this.site.read(uri, ARCHIVE, signal, { start, bytes }),
      bytes,
      "a part of the job's results",
    );
  }

  private async *checked(uri: string, path: string, file: ResultFile, content: Readable): AsyncGenerator<Buffer> {
    const sum = new Cksum();
    for await (const chunk of content) {
      sum.update(chunk);
      yield chunk;
    }
    // A site's own scripts may rework a file after the job. Its listing then has the size to hold it to.
    const isReworked = file.offset === undefined && sum.sizeBytes !== file.sizeBytes;
    if (isReworked || (sum.sizeBytes === file.sizeBytes && sum.value === file.cksum)) return;
    this.dropBlocks(uri);
    throw new BrokerError("bad-reply", `${path} came damaged: it does not have the checksum that it had on the node`);
  }
}
