import type { Entry } from "./bookings.ts";
import { type Session, wrongResult } from "./state.ts";

const byKey = (a: Entry, b: Entry): number => a.key - b.key || a.sequence - b.sequence;

/** Asks the script for each job's place, and sorts the jobs by it. */
export function putInOrder({ policy, context, controls }: Session, entries: Entry[]): Entry[] {
  let previous: Entry | undefined;
  let isSorted = true;
  for (const entry of entries) {
    if (policy.order) {
      entry.key = policy.order(entry.job, context);
      if (typeof entry.key !== "number" || Number.isNaN(entry.key)) {
        throw wrongResult(policy, "order", entry.key, "a number");
      }
      controls.countCalls(1);
    }
    isSorted &&= previous === undefined || byKey(previous, entry) < 0;
    previous = entry;
  }
  return isSorted ? entries : entries.sort(byKey);
}

/** Adds a job to a line that is in order, without asking about the others again. */
export function joinInOrder(line: Entry[], entry: Entry): void {
  let low = 0;
  let high = line.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (byKey(line[middle] ?? entry, entry) < 0) low = middle + 1;
    else high = middle;
  }
  line.splice(low, 0, entry);
}
