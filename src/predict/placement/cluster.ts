// Puts ranks that talk most on the same machine: grow each machine's group greedily, then swap ranks while it pays.
import { type Host, type Routes, requireRoute } from "../platform.ts";
import { type Allocation, inOrder, type Placement } from "./placement.ts";
import { secondsOver, type Traffic, type Volume } from "./traffic.ts";

const MAX_PASSES = 8;
/** Smaller gains, as a fraction of the cost, are rounding errors. */
const LEAST_GAIN = 1e-9;

/** A placement, with what each rank's messages would cost on each of the machines. */
class Arrangement {
  private readonly costs: Float64Array;

  constructor(
    readonly machineOf: number[],
    private readonly machineCount: number,
    private readonly partners: Traffic["partners"],
    private readonly secondsBetween: (volume: Volume, one: number, other: number) => number,
  ) {
    this.costs = new Float64Array(machineOf.length * machineCount);
    for (const rank of machineOf.keys()) this.chargePartners(rank, 1);
  }

  get totalCost(): number {
    return this.machineOf.reduce((sum, machine, rank) => sum + this.cost(rank, machine), 0);
  }

  improve(): this {
    const leastGain = this.totalCost * LEAST_GAIN;
    for (let pass = 0, hasSwapped = true; hasSwapped && pass < MAX_PASSES; pass++) {
      hasSwapped = false;
      for (const rank of this.machineOf.keys()) hasSwapped = this.swapIfBetter(rank, leastGain) || hasSwapped;
    }
    return this;
  }

  private swapIfBetter(rank: number, leastGain: number): boolean {
    const home = this.machineOf[rank] ?? 0;
    const gains = Array.from({ length: this.machineCount }, (_, to) => this.cost(rank, home) - this.cost(rank, to));
    // In a swap that pays, at least one of the two gains by moving, and that one will propose it.
    if (!gains.some((gain) => gain > 0)) return false;
    let best: { other: number; away: number; gain: number } | undefined;
    this.machineOf.forEach((away, other) => {
      const bound = (gains[away] ?? 0) + this.cost(other, away) - this.cost(other, home);
      if (away === home || bound <= (best?.gain ?? leastGain)) return;
      const gain = bound - this.overcount(rank, other, home, away);
      if (gain > (best?.gain ?? leastGain)) best = { other, away, gain };
    });
    if (!best) return false;
    this.move(rank, best.away);
    this.move(best.other, home);
    return true;
  }

  /** Each of two partners expects to join the other, but a swap leaves them apart. */
  private overcount(rank: number, other: number, home: number, away: number): number {
    const volume = this.partners[rank]?.get(other);
    if (!volume) return 0;
    const seconds = (from: number, to: number): number => this.secondsBetween(volume, from, to);
    return 2 * seconds(home, away) - seconds(home, home) - seconds(away, away);
  }

  private cost(rank: number, machine: number): number {
    return this.costs[rank * this.machineCount + machine] ?? 0;
  }

  private move(rank: number, machine: number): void {
    this.chargePartners(rank, -1);
    this.machineOf[rank] = machine;
    this.chargePartners(rank, 1);
  }

  private chargePartners(rank: number, sign: number): void {
    const home = this.machineOf[rank] ?? 0;
    for (const [partner, volume] of this.partners[rank] ?? []) {
      for (let machine = 0; machine < this.machineCount; machine++) {
        const cost = this.cost(partner, machine) + sign * this.secondsBetween(volume, home, machine);
        this.costs[partner * this.machineCount + machine] = cost;
      }
    }
  }
}

/** Fills each machine with the ranks most attached to those that it already has. */
function grow(allocation: Allocation, { partners }: Traffic, weigh: (volume: Volume) => number): number[] {
  const machineOf = partners.map(() => 0);
  const attachment = new Float64Array(partners.length);
  allocation.forEach(({ processes }, machine) => {
    // Scaling down, not clearing, makes the next group start at the edge of the last.
    attachment.set(attachment.map((weight) => weight * LEAST_GAIN));
    for (let seated = 0; seated < processes; seated++) {
      const rank = indexOfLargest(attachment);
      machineOf[rank] = machine;
      attachment[rank] = Number.NEGATIVE_INFINITY;
      for (const [partner, volume] of partners[rank] ?? [])
        attachment[partner] = (attachment[partner] ?? 0) + weigh(volume);
    }
  });
  return machineOf;
}

function indexOfLargest(values: Float64Array): number {
  let largest = 0;
  for (let index = 1; index < values.length; index++) {
    if ((values[index] ?? 0) > (values[largest] ?? 0)) largest = index;
  }
  return largest;
}

/** `undefined` where it finds nothing better than the ranks' own order. */
export function clustered(allocation: Allocation, traffic: Traffic, routes: Routes): Placement | undefined {
  const hosts = allocation.map(({ host }) => host);
  const table = hosts.map((from) => hosts.map((to) => requireRoute(routes, from, to)));
  const secondsBetween = (volume: Volume, one: number, other: number): number => {
    const route = table[one]?.[other];
    return route ? secondsOver(volume, route) : 0;
  };
  if (hosts.length < 2) return undefined;
  const arrange = (machineOf: number[]) => new Arrangement(machineOf, hosts.length, traffic.partners, secondsBetween);

  const ordered = arrange(inOrder(allocation).map((host) => hosts.indexOf(host)));
  const costInOrder = ordered.totalCost;
  const grown = arrange(grow(allocation, traffic, (volume) => secondsBetween(volume, 0, 1))).improve();
  const best = grown.totalCost < ordered.improve().totalCost ? grown : ordered;
  if (best.totalCost >= costInOrder * (1 - LEAST_GAIN)) return undefined;
  return best.machineOf.flatMap((machine): Host | [] => hosts[machine] ?? []);
}
