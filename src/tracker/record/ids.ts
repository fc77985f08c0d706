import { randomUUID } from "node:crypto";
import type { Clock, EpochSeconds } from "../../model/time.ts";

const TIME_LETTERS = 9;

/** Gives IDs that sort in the order in which they were made, also within one tick of the clock. */
export function createIdSource(now: Clock): (count: number) => string[] {
  let lastMs = 0;
  return (count) => {
    lastMs = Math.max(lastMs + 1, Math.floor(now() * 1000));
    const batch = `${lastMs.toString(36).padStart(TIME_LETTERS, "0")}${randomUUID().slice(0, 8)}`;
    const width = String(count - 1).length;
    return Array.from({ length: count }, (_, index) => `${batch}-${String(index).padStart(width, "0")}`);
  };
}

export function timeOfBatch(batch: string): EpochSeconds {
  return Number.parseInt(batch.slice(0, TIME_LETTERS), 36) / 1000;
}
