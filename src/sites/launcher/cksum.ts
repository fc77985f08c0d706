const POLYNOMIAL = 0x04c11db7;

const TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 24;
  for (let bit = 0; bit < 8; bit++) crc = crc < 0 ? (crc << 1) ^ POLYNOMIAL : crc << 1;
  return crc;
});

/** The sum that POSIX's `cksum` prints. Every node has that program, and it gives a file's size in the same pass. */
export class Cksum {
  private crc = 0;
  sizeBytes = 0;

  update(bytes: Uint8Array): void {
    this.crc = extended(this.crc, bytes);
    this.sizeBytes += bytes.length;
  }

  get value(): number {
    const length: number[] = [];
    for (let rest = this.sizeBytes; rest > 0; rest = Math.floor(rest / 256)) length.push(rest % 256);
    return ~extended(this.crc, Uint8Array.from(length)) >>> 0;
  }
}

function extended(start: number, bytes: Uint8Array): number {
  let crc = start;
  for (let index = 0; index < bytes.length; index++)
    crc = (crc << 8) ^ (TABLE[(crc >>> 24) ^ (bytes[index] ?? 0)] ?? 0);
  return crc;
}
