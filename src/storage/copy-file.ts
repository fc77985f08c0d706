import { Readable } from "node:stream";
import { readFailure } from "../io/disk/files.ts";
import { pause } from "../io/pacing/pause.ts";
import { BrokerError, hasCode } from "../model/errors.ts";
import { type Algorithm, createSummer } from "./checksum.ts";
import type { Content, Fingerprint, Place } from "./place.ts";

export interface FileCopyOptions {
  /** What the source was listed with. A gateway may answer with nothing, and call that success. */
  readonly listedBytes?: number;
  /** Hears of bytes as they pass, and of a negative number where they must be sent again. */
  readonly onBytes: (bytes: number) => void;
  readonly signal?: AbortSignal;
}

const RETRY_DELAYS_SECONDS = [0.2, 2];

/** Compares the size, and whatever checksum either end offers. A broken connection or a mismatch is tried again. */
export async function copyFile(
  source: Place,
  target: Place,
  { listedBytes, onBytes, signal }: FileCopyOptions,
): Promise<void> {
  let passed: Fingerprint & { sizeBytes: number } = { sizeBytes: 0 };

  async function* metered({ body, ...promised }: Content): AsyncGenerator<Buffer> {
    const algorithm = promised.checksum?.algorithm ?? target.expectedChecksum();
    const summer = algorithm && createSummer(algorithm, promised.sizeBytes);
    try {
      for await (const chunk of body) {
        await summer?.update(chunk);
        passed.sizeBytes += chunk.length;
        onBytes(chunk.length);
        if (passed.sizeBytes > (promised.sizeBytes ?? Number.POSITIVE_INFINITY)) break;
        yield chunk;
      }
    } catch (error) {
      throw signal?.aborted ? error : readFailure(source.address, error);
    }
    passed = { ...passed, checksum: summer && { algorithm, hex: await summer.hex() } };
    compare(source, promised, passed);
    compare(source, { sizeBytes: listedBytes }, passed);
  }

  function rewind(): void {
    onBytes(-passed.sizeBytes);
    passed = { sizeBytes: 0 };
  }

  async function open(): Promise<Content> {
    rewind();
    const content = await source.read();
    const body = Readable.from(metered(content), { objectMode: false }).once("close", () => content.body.destroy());
    return { sizeBytes: content.sizeBytes, body };
  }

  async function verify(arrived: Fingerprint): Promise<void> {
    const algorithm = arrived.checksum?.algorithm;
    const isKnown = !algorithm || algorithm === passed.checksum?.algorithm;
    compare(target, arrived, isKnown ? passed : { ...passed, checksum: await checksumOf(source, algorithm) });
  }

  for (const delaySeconds of [...RETRY_DELAYS_SECONDS, undefined]) {
    try {
      return await target.write(open, verify);
    } catch (error) {
      rewind();
      if (delaySeconds === undefined || !hasCode(error, "unreachable", "bad-reply")) throw error;
      await pause(delaySeconds, signal);
    }
  }
}

async function checksumOf(source: Place, algorithm: Algorithm): Promise<Fingerprint["checksum"]> {
  const summer = createSummer(algorithm);
  for await (const chunk of (await source.read()).body) await summer.update(chunk);
  return { algorithm, hex: await summer.hex() };
}

function compare({ address }: Place, stated: Fingerprint, passed: Fingerprint): void {
  if (stated.sizeBytes !== undefined && stated.sizeBytes !== passed.sizeBytes) {
    throw new BrokerError("bad-reply", `${address} has ${stated.sizeBytes} bytes, but ${passed.sizeBytes} were copied`);
  }
  const { checksum } = stated;
  if (checksum && checksum.hex !== passed.checksum?.hex) {
    const message = `${address} has the ${checksum.algorithm} ${checksum.hex}, but what was copied has ${passed.checksum?.hex}`;
    throw new BrokerError("bad-reply", message);
  }
}
