import { createInterface } from "node:readline";

/** Asks a yes-or-no question. Anything but yes, and no answer at all, is no. */
export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  process.stderr.write(`${question} [y/n] `);
  for await (const line of createInterface({ input: process.stdin, signal })) return /^y(es)?$/i.test(line.trim());
  return false;
}
