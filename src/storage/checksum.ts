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
const BLOCK_BYTES = 3784;
const RUN_BYTES = 88;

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
  // The even and the odd bytes of each word are summed in two 16-bit lanes, which one run cannot overflow.
  for (; at + RUN_BYTES <= end; at += RUN_BYTES) {
    let even = 0;
    let odd = 0;
    let evenSums = 0;
    let oddSums = 0;
    for (let next = at; next < at + RUN_BYTES; next += 8) {
      const first = words.getInt32(next, true);
      const second = words.getInt32(next + 4, true);
      even = (even + (first & 0xff00ff)) | 0;
      odd = (odd + ((first >>> 8) & 0xff00ff)) | 0;
      evenSums = (evenSums + even) | 0;
      oddSums = (oddSums + odd) | 0;
      even = (even + (second & 0xff00ff)) | 0;
      odd = (odd + ((second >>> 8) & 0xff00ff)) | 0;
      evenSums = (evenSums + even) | 0;
      oddSums = (oddSums + odd) | 0;
    }
    const byPosition = (odd & 0xffff) + 2 * (even >>> 16) + 3 * (odd >>> 16);
    b = (b + RUN_BYTES * a + 4 * (lanesOf(evenSums) + lanesOf(oddSums)) - byPosition) | 0;
    a = (a + lanesOf(even) + lanesOf(odd)) | 0;
  }
  for (; at < end; at++) {
    a += words.getUint8(at);
    b += a;
  }
  return ((b % MODULUS) << 16) | (a % MODULUS);
}

function lanesOf(pair: number): number {
  return (pair & 0xffff) + (pair >>> 16);
}
