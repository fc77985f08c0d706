import fc from "fast-check";
import { BrokerError } from "../../src/model/errors.ts";

/** A result and a `BrokerError` are both fine. */
export async function survives(attempt) {
  try {
    await attempt();
  } catch (error) {
    if (!(error instanceof BrokerError)) throw error;
  }
}

/** Copies of these bytes with one of them changed. */
export function damaged(bytes) {
  const withByte = ([at, byte]) => Buffer.from(bytes).fill(byte, at, at + 1);
  return fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)).map(withByte);
}
