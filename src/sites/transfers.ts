import { createReadStream, openSync, readFileSync, statSync } from "node:fs";
import { Readable } from "node:stream";
import { unreadableInput } from "../io/disk/measure.ts";
import { createLanes } from "../io/pacing/lanes.ts";
import type { Job, SentSource } from "../model/job.ts";

export type OnTransfer = (bytes: number, seconds: number, direction: "upload" | "download") => void;

export interface Upload extends Omit<SentSource, "kind"> {
  readonly name: string;
  readonly executable?: boolean;
  readonly sizeBytes?: number;
}

export interface UploadContent {
  readonly sizeBytes: number;
  readonly body: Buffer | Readable;
}

/** Up to here a file is read whole, which is quicker and lets a request be repeated. */
const CHUNK_BYTES = 256 * 1024;
/** The time that smaller files take tells of round trips, not of bandwidth. */
const MIN_MEASURED_FILE_BYTES = 1024 * 1024;

/** Sharing a smaller input would take longer than sending it again. */
export const MIN_SHARED_BYTES = 1024 * 1024;

export function uploadsOf({ inputs }: Job): Upload[] {
  return inputs.flatMap(({ source, ...input }) => (source.kind === "local" ? { ...input, ...source } : []));
}

/** Work with one key is done in turn, so that of the jobs that need a shared input at once, only the first sends it. */
export const inTurn = createLanes().add;

/** Lends a local file's content, and closes the file afterwards. */
export async function withContent<Result>(
  { path, text }: Pick<Upload, "path" | "text">,
  use: (content: UploadContent) => Promise<Result>,
): Promise<Result> {
  const content =
    text === undefined ? openContent(path) : { sizeBytes: Buffer.byteLength(text), body: Buffer.from(text) };
  try {
    return await use(content);
  } finally {
    if (content.body instanceof Readable) content.body.destroy();
  }
}

/** Synchronous, because trips through Node's thread pool cost more than sending a small file does. */
function openContent(path: string): UploadContent {
  try {
    const { size } = statSync(path);
    if (size > CHUNK_BYTES) {
      const options = { fd: openSync(path, "r"), highWaterMark: CHUNK_BYTES, end: size - 1 };
      return { sizeBytes: size, body: createReadStream(path, options) };
    }
    const body = readFileSync(path);
    return { sizeBytes: body.length, body };
  } catch (cause) {
    throw unreadableInput(path, cause);
  }
}

/**
 * Transfers that overlap share the link, so each alone would understate its speed. The meter therefore reports them
 * together, whenever the link falls idle. Call it as a transfer begins, and its result with the bytes moved.
 */
export function createTransferMeter(report: (bytes: number, seconds: number) => void): () => (bytes: number) => void {
  let active = 0;
  let burst = { beganMs: 0, files: 0, bytes: 0 };
  return () => {
    if (active++ === 0) burst = { beganMs: performance.now(), files: 0, bytes: 0 };
    return (bytes) => {
      burst.files++;
      burst.bytes += bytes;
      if (--active > 0 || burst.bytes < burst.files * MIN_MEASURED_FILE_BYTES) return;
      report(burst.bytes, (performance.now() - burst.beganMs) / 1000);
    };
  };
}
