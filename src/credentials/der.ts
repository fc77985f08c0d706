import { BrokerError } from "../model/errors.ts";
import type { EpochSeconds } from "../model/time.ts";

// node:crypto hides a certificate's extensions, and can neither read a revocation list nor issue a certificate.
// Walking the few fields that we need is far quicker than loading an ASN.1 package, or decoding a whole list.

export const TAG = {
  boolean: 0x01,
  integer: 0x02,
  bitString: 0x03,
  octetString: 0x04,
  null: 0x05,
  oid: 0x06,
  utf8String: 0x0c,
  utcTime: 0x17,
  generalizedTime: 0x18,
  sequence: 0x30,
  set: 0x31,
  /** Add the field's number. */
  explicit: 0xa0,
} as const;

export interface Der {
  readonly tag: number;
  readonly content: Buffer;
  /** With its tag and length. */
  readonly encoded: Buffer;
}

export function readDer(bytes: Buffer): Der {
  const [tag, first] = bytes;
  if (tag === undefined || first === undefined) throw damaged();
  const lengthBytes = first < 0x80 ? 0 : first - 0x80;
  const start = 2 + lengthBytes;
  if (first === 0x80 || lengthBytes > 4 || start > bytes.length) throw damaged();
  const end = start + (lengthBytes ? bytes.readUIntBE(2, lengthBytes) : first);
  if (end > bytes.length) throw damaged();
  return { tag, content: bytes.subarray(start, end), encoded: bytes.subarray(0, end) };
}

export function* childrenOf({ content }: Der): Generator<Der> {
  for (let offset = 0; offset < content.length; ) {
    const child = readDer(content.subarray(offset));
    yield child;
    offset += child.encoded.length;
  }
}

/** Follows a path of positions down from `element`. */
export function childAt(element: Der, ...path: readonly number[]): Der {
  return path.reduce((parent, position) => required([...childrenOf(parent)][position]), element);
}

export function required(element: Der | undefined): Der {
  if (!element) throw damaged();
  return element;
}

export function isTime(element: Der | undefined): element is Der {
  return element?.tag === TAG.utcTime || element?.tag === TAG.generalizedTime;
}

export function readTime({ tag, content }: Der): EpochSeconds {
  const text = content.toString("latin1");
  const century = text < "50" ? "20" : "19";
  const full = tag === TAG.utcTime ? century + text : text;
  const time = Date.parse(full.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)Z$/, "$1-$2-$3T$4:$5:$6Z"));
  if (Number.isNaN(time)) throw damaged();
  return time / 1000;
}

export function der(tag: number, ...parts: readonly Uint8Array[]): Buffer {
  const content = Buffer.concat(parts);
  const digits = bigEndian(BigInt(content.length));
  const length = content.length < 0x80 ? [content.length] : [0x80 + digits.length, ...digits];
  return Buffer.concat([Buffer.from([tag, ...length]), content]);
}

export function derInteger(value: bigint): Buffer {
  const digits = bigEndian(value);
  // A leading 1 bit would make it negative.
  return der(TAG.integer, Buffer.alloc(digits.readUInt8() >> 7), digits);
}

export function derOid(dotted: string): Buffer {
  const [first = 0, second = 0, ...rest] = dotted.split(".").map(Number);
  const base128 = (arc: number, more: number): number[] => [
    ...(arc >> 7 ? base128(arc >> 7, 0x80) : []),
    (arc & 0x7f) | more,
  ];
  return der(TAG.oid, Buffer.from([40 * first + second, ...rest].flatMap((arc) => base128(arc, 0))));
}

export function derTime(time: EpochSeconds): Buffer {
  const text = new Date(time * 1000).toISOString().replace(/[-:T]|\.\d+/g, "");
  // RFC 5280 demands two-digit years until 2050.
  return text < "2050" ? der(TAG.utcTime, Buffer.from(text.slice(2))) : der(TAG.generalizedTime, Buffer.from(text));
}

/** The content of each PEM block that has this label. */
export function pemBlocks(text: string, label: string): Buffer[] {
  return text
    .split(`-----BEGIN ${label}-----`)
    .slice(1)
    .map((block) => Buffer.from(block.slice(0, block.indexOf("-----END")), "base64"));
}

function bigEndian(value: bigint): Buffer {
  const hex = value.toString(16);
  return Buffer.from(hex.length % 2 ? `0${hex}` : hex, "hex");
}

function damaged(): BrokerError {
  return new BrokerError("credentials", "certificate data is damaged");
}
