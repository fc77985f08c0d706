import { Readable } from "node:stream";
import * as v from "valibot";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";

export const lastBytesSchema = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(MEGABYTE));

/** A peer sends a file from its start, and nobody should wait for gigabytes to see a few lines. */
const MAX_BYTES_READ = 64 * MEGABYTE;

/** Without `lastBytes`, the whole. */
export async function endOf(content: Readable, lastBytes?: number): Promise<Readable> {
  return lastBytes === undefined ? content : Readable.from([await lastBytesOf(content, lastBytes)]);
}

/** The end of what a site sends, which may be more than it was asked for. */
export async function lastBytesOf(
  content: AsyncIterable<Buffer | string> | Iterable<Buffer>,
  count: number,
): Promise<Buffer> {
  let tail: Buffer = Buffer.alloc(0);
  let bytes = 0;
  for await (const chunk of content) {
    bytes += chunk.length;
    if (bytes > MAX_BYTES_READ) {
      const message = `the file has more than ${formatBytes(MAX_BYTES_READ)}, and its site cannot send the end alone`;
      throw new BrokerError("limit-exceeded", message);
    }
    tail = Buffer.concat([tail, Buffer.from(chunk)]).subarray(-count);
  }
  return tail;
}
