import { createHash } from "node:crypto";

export type Algorithm = "adler32" | "md5" | "sha1" | "sha256" | "sha512";

export interface Checksum {
  readonly algorithm: Algorithm;
  readonly hex: string;
}

export interface Summer {
  update(chunk: Buffer): unknown;
  digest(encoding: "hex"): string;
}

/** RFC 3230. Grid storage keeps Adler-32, so that comes first. */
export const WANT_DIGEST = "adler32,md5;q=0.5,sha-256;q=0.4";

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

export function createSummer(algorithm: Algorithm): Summer {
  return algorithm === "adler32" ? createAdler32() : createHash(algorithm);
}

const MODULUS = 65_521;
/** The most bytes whose sums fit in 31 bits. */
const BLOCK_BYTES = 3800;

/** RFC 1950. Node has it only inside a whole deflate stream. */
function createAdler32(): Summer {
  let sum = 1;
  return {
    update(chunk) {
      for (let start = 0; start < chunk.length; start += BLOCK_BYTES) {
        sum = addBlock(sum, chunk, start, Math.min(start + BLOCK_BYTES, chunk.length));
      }
    },
    digest: () => (sum >>> 0).toString(16).padStart(8, "0"),
  };
}

function addBlock(sum: number, bytes: Buffer, start: number, end: number): number {
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let [a, b, at] = [sum & 0xffff, sum >>> 16, start];
  // Four bytes at a time, as two pairs of 16-bit lanes: multiplying adds a pair up in the upper lane, with weights.
  for (; at + 4 <= end; at += 4) {
    const word = words.getInt32(at, true);
    const [even, odd] = [word & 0xff00ff, (word >>> 8) & 0xff00ff];
    b = (b + 4 * a + ((Math.imul(even, 0x40002) + Math.imul(odd, 0x30001)) >>> 16)) | 0;
    a = (a + (Math.imul(even + odd, 0x10001) >>> 16)) | 0;
  }
  for (; at < end; at++) {
    a += words.getUint8(at);
    b += a;
  }
  return ((b % MODULUS) << 16) | (a % MODULUS);
}
