import type { Route } from "../platform.ts";
import { isSend, Step, type Trace } from "../trace/steps.ts";

export interface Volume {
  messages: number;
  bytes: number;
}

/** A trace's totals, which are enough to guess at a placement's worth without replaying it. */
export interface Traffic {
  /** For each rank, what it exchanges with each other rank, both ways together. */
  readonly partners: readonly ReadonlyMap<number, Readonly<Volume>>[];
  /** Of the rank that computes most. */
  readonly flops: number;
  /** Of an average rank. */
  readonly perRank: Readonly<Volume>;
}

export function trafficOf({ ranks }: Trace): Traffic {
  const partners = ranks.map(() => new Map<number, Volume>());
  const perRank = { messages: 0, bytes: 0 };
  let mostFlops = 0;
  const volumeBetween = (rank: number, peer: number): Volume => {
    let volume = partners[rank]?.get(peer);
    if (volume) return volume;
    volume = { messages: 0, bytes: 0 };
    partners[rank]?.set(peer, volume);
    partners[peer]?.set(rank, volume);
    return volume;
  };
  ranks.forEach(({ kinds, peers, amounts, length }, rank) => {
    let flops = 0;
    for (let step = 0; step < length; step++) {
      const amount = amounts[step] ?? 0;
      if (kinds[step] === Step.compute) flops += amount;
      if (!isSend(kinds[step]) || peers[step] === rank) continue;
      const volume = volumeBetween(rank, peers[step] ?? 0);
      volume.messages++;
      volume.bytes += amount;
      perRank.messages += 1 / ranks.length;
      perRank.bytes += amount / ranks.length;
    }
    mostFlops = Math.max(mostFlops, flops);
  });
  return { partners, flops: mostFlops, perRank };
}

/** The time that the messages would take one after another. */
export function secondsOver({ messages, bytes }: Readonly<Volume>, route: Route): number {
  return messages * route.latencySeconds + bytes / route.bytesPerSecond;
}
