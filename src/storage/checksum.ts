import { createHash } from "node:crypto";
import { once } from "node:events";
import { createDeflate } from "node:zlib";

export type Algorithm = "adler32" | "md5" | "sha1" | "sha256" | "sha512";

export interface Checksum {
  readonly algorithm: Algorithm;
  readonly hex: string;
}

export interface Summer {
  update(chunk: Buffer): Promise<void>;
  hex(): Promise<string>;
}

/** RFC 3230. Grid storage keeps Adler-32, so that comes first. */
export const WANT_DIGEST = "adler32,md5;q=0.5,sha-256;q=0.4";

const [MIN_BUFFER_BYTES, MAX_BUFFER_BYTES] = [1024, 256 * 1024];

const ALGORITHMS = new Map<string, { readonly algorithm: Algorithm; readonly bytes: number }>([
  ["adler32", { algorithm: "adler32", bytes: 4 }],
  ["md5", { algorithm: "md5", bytes: 16 }],
  ["sha", { algorithm: "sha1", bytes: 20 }],
  ["sha-256", { algorithm: "sha256", bytes: 32 }],
  ["sha-512", { algorithm: "sha512", bytes: 64 }],
]);

/** The first value of a `Digest` header that we can check. */
export function parseDigest(header: string): Checksum | undefined {
  return header.split(",").flatMap((field) => {
    const [, name = "", value = ""] = /^\s*([\w-]+)=(\S+)\s*$/.exec(field) ?? [];
    const { algorithm, bytes = 0 } = ALGORITHMS.get(name.toLowerCase()) ?? {};
    // Adler-32 is in hex, at times without its leading zeros. The others should be in base64, and are not always.
    const padded = algorithm === "adler32" ? value.padStart(8, "0") : value;
    const digest = Buffer.from(padded, padded.length === 2 * bytes ? "hex" : "base64");
    return algorithm && digest.length === bytes ? [{ algorithm, hex: digest.toString("hex") }] : [];
  })[0];
}

/** `sizeBytes` only spares a small file a large buffer. */
export function createSummer(algorithm: Algorithm, sizeBytes = MAX_BUFFER_BYTES): Summer {
  if (algorithm === "adler32") return createAdler32(Math.min(MAX_BUFFER_BYTES, sizeBytes + MIN_BUFFER_BYTES));
  const hash = createHash(algorithm);
  return { update: async (chunk) => void hash.update(chunk), hex: async () => hash.digest("hex") };
}

/** Node has it only as the last four bytes of a zlib stream (RFC 1950), which at level 0 does nothing else. */
function createAdler32(chunkSize: number): Summer {
  const stream = createDeflate({ level: 0, chunkSize });
  let tail = Buffer.alloc(0);
  stream.on("data", (chunk: Buffer) => {
    tail = Buffer.concat([tail, chunk.subarray(-4)]).subarray(-4);
  });
  return {
    async update(chunk) {
      // Before the write, so that zlib's thread works on one chunk while the next is on its way.
      if (stream.writableNeedDrain) await once(stream, "drain");
      stream.write(chunk);
    },
    async hex() {
      await once(stream.end(), "end");
      return tail.toString("hex");
    },
  };
}
