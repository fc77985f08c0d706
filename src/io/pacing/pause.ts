import { setTimeout as sleep } from "node:timers/promises";

/** Rejects with the signal's own reason, as every other cancelled call does. */
export async function pause(seconds: number, signal?: AbortSignal): Promise<void> {
  await sleep(seconds * 1000, undefined, { signal }).catch(() => signal?.throwIfAborted());
}
