import type { Host } from "../platform.ts";

export interface Share {
  readonly host: Host;
  readonly processes: number;
}

/** How many processes each machine takes. */
export type Allocation = readonly Share[];

/** Where one rank runs. */
export interface Seat {
  readonly host: Host;
  /** Counted from 0 within the host. */
  readonly node: number;
}

/** The host of each rank. */
export type Placement = readonly Host[];

/** The first machine takes the first ranks, and so on. */
export function inOrder(allocation: Allocation): Placement {
  return allocation.flatMap(({ host, processes }) => Array.from({ length: processes }, () => host));
}

/** Within a host, ranks fill one node after another. */
export function seatsOf(placement: Placement): Seat[] {
  const seated = new Map<Host, number>();
  return placement.map((host) => {
    const position = seated.get(host) ?? 0;
    seated.set(host, position + 1);
    return { host, node: host.coresPerNode ? Math.floor(position / host.coresPerNode) : 0 };
  });
}
