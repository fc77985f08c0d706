import { createLanes } from "../../io/pacing/lanes.ts";
import type { Call, TransferQueue } from "./call.ts";

/**
 * Does work that moves files. A caller that goes in rounds only queues it, so that no round is held up, and its claims
 * stay alive until the work has ended. Any other caller waits. Nothing is lost with the queue: the tasks say what is due.
 */
export async function transfer(
  { manner: { transfers }, prolong }: Call,
  lane: string,
  work: () => Promise<void>,
): Promise<void> {
  if (transfers) void prolong(() => transfers.add(lane, work));
  else await work();
}

/** For work that looks up what is due by itself, so that a second lot behind the first would add nothing. */
export async function transferUnlessBusy(call: Call, lane: string, work: () => Promise<void>): Promise<void> {
  if (!call.manner.transfers?.isBusy(lane)) await transfer(call, lane, work);
}

export function createTransferQueue(): TransferQueue {
  const lanes = createLanes();
  const errors: unknown[] = [];
  return {
    ...lanes,
    add: (lane, work) => lanes.add(lane, () => work().catch((error) => void errors.push(error))),
    check() {
      const met = errors.splice(0);
      if (met.length > 0) throw met[0];
    },
  };
}
