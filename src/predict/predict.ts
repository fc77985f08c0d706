import { maxOf, sumOf } from "../model/collections.ts";
import { BrokerError, type Warn } from "../model/errors.ts";
import { clustered } from "./placement/cluster.ts";
import { combinations, roundRobinFills, type Search } from "./placement/combinations.ts";
import { type Allocation, inOrder, type Placement } from "./placement/placement.ts";
import { trafficOf } from "./placement/traffic.ts";
import { type Platform, routesOf } from "./platform.ts";
import { replay } from "./replay/replay.ts";
import { Step, type Trace } from "./trace/steps.ts";

export const DEFAULT_COMBINATIONS = 24;
/** With more hosts than this, the slowest allocations are not worth regrouping. */
const MAX_FILLS_CLUSTERED = 16;
/** By default, SimGrid drops shorter stretches of computation. */
const SHORTEST_TRACED_SECONDS = 1e-6;

/** How the machines were chosen. */
export type Origin = "round-robin" | "combination" | "queued";

interface Choice {
  readonly allocation: Allocation;
  readonly placement: Placement;
  readonly origin: Origin;
  readonly rankOrder: "in-order" | "clustered";
}

export interface Candidate extends Choice {
  readonly trace: Trace;
  /** The sum of the next three. */
  readonly seconds: number;
  readonly waitSeconds: number;
  readonly computeSeconds: number;
  readonly communicationSeconds: number;
  /** The part of `communicationSeconds` that no network could save. */
  readonly rankWaitSeconds: number;
}

export interface PredictOptions {
  /** How many allocations to try beyond the round-robin fills. */
  readonly combinations?: number;
  readonly warn: Warn;
}

/** Every candidate for each of the traces, best first. */
export function predict(traces: readonly Trace[], platform: Platform, options: PredictOptions): Candidate[] {
  return traces.flatMap((trace) => candidatesFor(trace, platform, options)).sort(byTime);
}

/** Of two that are as fast, the one on fewer machines leads. */
function byTime(one: Candidate, other: Candidate): number {
  return one.seconds - other.seconds || one.allocation.length - other.allocation.length;
}

function candidatesFor(trace: Trace, platform: Platform, options: PredictOptions): Candidate[] {
  const { hosts, flopsPerSecond } = platform;
  const routes = routesOf(platform);
  const traffic = trafficOf(trace);
  const search = { hosts, routes, processes: trace.ranks.length, traffic, flopsPerSecond };
  const combinationCount = options.combinations ?? DEFAULT_COMBINATIONS;
  const allocations = allocationsOf(search, combinationCount);
  if (allocations.length === 0) throw nothingFits(search);
  checkFlopRate(trace, flopsPerSecond, options.warn);

  const evaluate = (choice: Choice): Candidate => {
    const { runSeconds, computeSeconds, rankWaitSeconds } = replay(trace, choice.placement, { routes, flopsPerSecond });
    const waitSeconds = maxOf(choice.allocation, ({ host }) => host.queueWaitSeconds);
    const times = { waitSeconds, computeSeconds, rankWaitSeconds, communicationSeconds: runSeconds - computeSeconds };
    return { ...choice, ...times, trace, seconds: waitSeconds + runSeconds };
  };
  const plain = allocations
    .map(([allocation, origin]) =>
      evaluate({ allocation, origin, placement: inOrder(allocation), rankOrder: "in-order" }),
    )
    .sort(byTime);
  const regrouped = plain.slice(0, combinationCount + MAX_FILLS_CLUSTERED).flatMap((candidate) => {
    const placement = clustered(candidate.allocation, traffic, routes);
    const other = placement && evaluate({ ...candidate, placement, rankOrder: "clustered" });
    return other && other.seconds < candidate.seconds ? [other] : [];
  });
  return [...plain, ...regrouped];
}

function allocationsOf(search: Search, maxCombinations: number): [Allocation, Origin][] {
  const keyOf = (allocation: Allocation): string =>
    JSON.stringify(allocation.map(({ host, processes }) => [host.name, processes]).sort());
  // Two fills can take the same cores in another order, and the order decides where rank 0 runs.
  const chosen = roundRobinFills(search).map((allocation): [Allocation, Origin] => [allocation, "round-robin"]);
  const seen = new Set(chosen.map(([allocation]) => keyOf(allocation)));
  const limit = chosen.length + maxCombinations;
  for (const allocation of combinations(search)) {
    if (chosen.length >= limit) break;
    if (!seen.has(keyOf(allocation))) chosen.push([allocation, "combination"]);
    seen.add(keyOf(allocation));
  }
  const { processes } = search;
  for (const { cores, afterQueuing: host } of search.hosts) {
    if (host && cores < processes && host.cores >= processes) chosen.push([[{ host, processes }], "queued"]);
  }
  return chosen;
}

function nothingFits({ hosts, processes }: Search): BrokerError {
  const cores = sumOf(hosts, (host) => host.cores);
  if (cores < processes) {
    return new BrokerError("invalid-input", `the trace has ${processes} processes, but only ${cores} cores are free`);
  }
  const alone = hosts.filter(({ onlyAlone }) => onlyAlone).map(({ name }) => name);
  return new BrokerError("invalid-input", `no hosts that can work together have ${processes} free cores`, {
    suggestion:
      alone.length > 0
        ? `ARC cannot reserve a site together with others (${alone.join(", ")})`
        : "each pair of hosts in a combination needs a link",
  });
}

/** Without `smpi/host-speed`, SimGrid counts 20,000 flops a second, and all computing would seem to take no time. */
function checkFlopRate({ name, ranks }: Trace, flopsPerSecond: number, warn: Warn): void {
  const least = (flopsPerSecond * SHORTEST_TRACED_SECONDS) / 2;
  const isTooShort = (amount: number): boolean => amount > 0 && amount < least && !Number.isInteger(amount);
  const [{ kinds, amounts } = { kinds: [], amounts: [] }] = ranks;
  if (!amounts.some((amount, step) => kinds[step] === Step.compute && isTooShort(amount))) return;
  warn({
    code: "flop-rate",
    message:
      `the trace seems to count fewer than ${flopsPerSecond} flops a second; trace with ` +
      `--cfg=smpi/host-speed:${flopsPerSecond}f, or set the platform's flopsPerSecond (SimGrid's default is 20000)`,
    location: { file: name },
  });
}
