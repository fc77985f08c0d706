import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { BrokerError, messageOf } from "../../model/errors.ts";
import { MEGABYTE } from "../text/quantities.ts";
import { listArchive, writeArchive } from "./archive.ts";

export interface Measure {
  /** SHA-256 of the content, in hex. */
  readonly digest: string;
  readonly sizeBytes: number;
}

export function createMeter(): { add(chunk: Buffer): Buffer; result(): Measure } {
  const digest = createHash("sha256");
  let sizeBytes = 0;
  return {
    add(chunk) {
      digest.update(chunk);
      sizeBytes += chunk.length;
      return chunk;
    },
    result: () => ({ digest: digest.copy().digest("hex"), sizeBytes }),
  };
}

/** Of a file as it is now, or of the archive that a folder or a pattern would be sent as. */
export async function measureInput(path: string, signal?: AbortSignal): Promise<Measure> {
  const meter = createMeter();
  try {
    const listing = await listArchive(path);
    const content = listing ? writeArchive(listing) : createReadStream(path, { signal, highWaterMark: MEGABYTE / 4 });
    for await (const chunk of content) meter.add(chunk);
    return meter.result();
  } catch (cause) {
    signal?.throwIfAborted();
    throw unreadableInput(path, cause);
  }
}

export function unreadableInput(path: string, cause: unknown): BrokerError {
  if (cause instanceof BrokerError) return cause;
  return new BrokerError("invalid-input", `cannot read the input ${path}: ${messageOf(cause)}`, { cause });
}
