import { sumOf } from "../../model/collections.ts";
import type { Host, Routes } from "../platform.ts";
import type { Allocation, Share } from "./placement.ts";
import { secondsOver, type Traffic } from "./traffic.ts";

/** The search keeps this many groups, divided by the number of hosts, at each size. It is exhaustive up to 10 hosts. */
const SEARCH_BUDGET = 4096;

export interface Search {
  readonly hosts: readonly Host[];
  readonly routes: Routes;
  readonly processes: number;
  readonly traffic: Traffic;
  readonly flopsPerSecond: number;
}

/** Takes all the free cores of each host in turn. `undefined` if they run out. */
function fill(hosts: readonly Host[], processes: number): Allocation | undefined {
  const shares: Share[] = [];
  let left = processes;
  for (const host of hosts) {
    const taken = Math.min(left, host.cores);
    if (taken > 0) shares.push({ host, processes: taken });
    left -= taken;
  }
  return left === 0 ? shares : undefined;
}

function rotated<Item>(items: readonly Item[], start: number): Item[] {
  return [...items.slice(start), ...items.slice(0, start)];
}

function canWorkTogether(one: Host, other: Host, routes: Routes): boolean {
  return !one.onlyAlone && !other.onlyAlone && routes(one, other) !== undefined;
}

/** Starts at each machine and goes on to the next, passing over those that cannot work with the ones taken. */
export function roundRobinFills({ hosts, routes, processes }: Search): Allocation[] {
  const usable = hosts.filter(({ cores }) => cores > 0);
  return usable.flatMap((_, start) => {
    const taken: Host[] = [];
    for (const host of rotated(usable, start)) {
      if (sumOf(taken, ({ cores }) => cores) >= processes) break;
      if (taken.every((other) => canWorkTogether(host, other, routes))) taken.push(host);
    }
    const allocation = fill(taken, processes);
    return allocation ? [allocation] : [];
  });
}

/** Some hosts, with what their slowest member and their worst link would cost. */
interface Group {
  readonly members: readonly Host[];
  /** One bit per member. */
  readonly key: bigint;
  readonly cores: number;
  readonly waitSeconds: number;
  readonly computeSeconds: number;
  readonly linkSeconds: number;
}

const EMPTY_GROUP: Group = { members: [], key: 0n, cores: 0, waitSeconds: 0, computeSeconds: 0, linkSeconds: 0 };

/** Best first by a rough cost, and then by fewer hosts, and by more cores. */
function byPromise(one: Group, other: Group): number {
  const cost = (group: Group): number => group.waitSeconds + group.computeSeconds + group.linkSeconds;
  return cost(one) - cost(other) || one.members.length - other.members.length || other.cores - one.cores;
}

function joined(group: Group, host: Host, key: bigint, search: Search): Group | undefined {
  const { routes, traffic, flopsPerSecond } = search;
  let { linkSeconds } = group;
  for (const member of group.members) {
    const route = routes(host, member);
    if (!route || host.onlyAlone || member.onlyAlone) return undefined;
    linkSeconds = Math.max(linkSeconds, secondsOver(traffic.perRank, route));
  }
  return {
    members: [...group.members, host],
    key,
    cores: group.cores + host.cores,
    waitSeconds: Math.max(group.waitSeconds, host.queueWaitSeconds),
    computeSeconds: Math.max(group.computeSeconds, traffic.flops / flopsPerSecond / host.speed),
    linkSeconds,
  };
}

/** A beam search for groups that have enough cores and no host to spare, the most promising first. */
function sufficientGroups(search: Search): Group[] {
  const usable = search.hosts.filter(({ cores }) => cores > 0);
  const width = Math.ceil(SEARCH_BUDGET / search.hosts.length);
  const found: Group[] = [];
  for (let beam = [EMPTY_GROUP]; beam.length > 0; ) {
    // Keyed by text, because V8 hashes only the lowest 64 bits of a bigint.
    const grown = new Map<string, Group | undefined>();
    for (const group of beam) {
      usable.forEach((host, index) => {
        const key = group.key | (1n << BigInt(index));
        const name = key.toString(32);
        if (key !== group.key && !grown.has(name)) grown.set(name, joined(group, host, key, search));
      });
    }
    const groups = [...grown.values()].filter((group) => group !== undefined).sort(byPromise);
    const needsAll = ({ members, cores }: Group): boolean =>
      members.every((host) => cores - host.cores < search.processes);
    found.push(...groups.filter((group) => group.cores >= search.processes && needsAll(group)).slice(0, width));
    // A host on its own says nothing about its links, so every pair is tried.
    beam = groups
      .filter(({ cores }) => cores < search.processes)
      .filter(({ members }, position) => position < width || members.length === 1);
  }
  return found.sort(byPromise);
}

/** As equal as the free cores allow, which suits programs that divide their work in halves. */
function evenSplit(hosts: readonly Host[], processes: number): Allocation {
  const shares: Share[] = [];
  for (const host of hosts.toSorted((one, other) => one.cores - other.cores)) {
    const left = processes - sumOf(shares, (share) => share.processes);
    shares.push({ host, processes: Math.min(host.cores, Math.floor(left / (hosts.length - shares.length))) });
  }
  return shares.reverse();
}

/** Allocations over any machines, neighbours or not, the most promising first. */
export function* combinations(search: Search): Generator<Allocation> {
  for (const { members } of sufficientGroups(search)) {
    const largestFirst = members.toSorted((one, other) => other.cores - one.cores);
    // With many hosts, the choice of the one left part-full matters less than trying other groups.
    const starts = largestFirst.length <= 3 ? largestFirst.keys() : [0];
    for (const start of starts) yield fill(rotated(largestFirst, start), search.processes) ?? [];
    yield evenSplit(members, search.processes);
  }
}
