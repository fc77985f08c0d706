import type { Lanes } from "../../io/pacing/lanes.ts";
import type { Warn } from "../../model/errors.ts";
import { BrokerError } from "../../model/errors.ts";
import { withoutRepeats } from "../../model/warnings.ts";
import type { Claims, Tenure } from "../record/claims.ts";
import type { Caller, TrackerContext } from "../record/context.ts";
import type { Discovered, Grid } from "../record/grid.ts";
import type { TaskRepository } from "../record/repository.ts";
import type { Summaries } from "../record/store/store.ts";
import type { Workload } from "../record/workload.ts";
import { SiteClient } from "./site-client.ts";

/** What all calls of one tracker share. */
export interface Services extends TrackerContext {
  readonly repository: TaskRepository;
  readonly claims: Claims;
  readonly workload: Workload;
  readonly nextIds: (count: number, nowSeconds: number) => string[];
}

/** What a caller that goes in rounds, as the agent and `wait` do, keeps from one round to the next. */
export interface Rounds {
  readonly intervalSeconds: number;
  /** Leaves out what was said in a recent round. */
  readonly warn: Warn;
  readonly transfers: TransferQueue;
  /** In place of the limits that the tasks were submitted with. */
  readonly maxFailures?: number;
}

export interface TransferQueue extends Omit<Lanes, "add"> {
  /** Resolves once the work has ended, well or not. */
  add(lane: string, work: () => Promise<void>): Promise<void>;
  /** Throws the first error that any work has met since the last check. */
  check(): void;
}

interface CallOptions {
  /** Present where the caller will return for another round. */
  readonly rounds?: Rounds;
  /** The user is there to be told that no site takes a task. */
  readonly userIsWaiting?: boolean;
  readonly explain?: boolean;
}

/** One request, or one round, for one owner. */
export interface Call extends Services, Caller, CallOptions, Tenure {
  /** Gives the same targets throughout the call. */
  readonly grid: Grid;
  readonly sites: SiteClient;
  warn(code: string, message: string): void;
}

export function withCall<Result>(
  services: Services,
  { owner, grid, signal }: Caller,
  options: CallOptions,
  work: (call: Call) => Promise<Result>,
): Promise<Result> {
  const say = options.rounds?.warn ?? withoutRepeats(warnerOf(services, owner));
  const warn = (code: string, message: string): void => say({ code, message });
  return services.claims.during(async (tenure) => {
    signal?.throwIfAborted();
    const sites = new SiteClient({ grid, signal, warn, requestsPerSite: services.settings.tracking.transfersPerSite });
    return work({ ...services, ...options, ...tenure, owner, grid: steady(grid, signal), signal, sites, warn });
  });
}

export function warnerOf({ emit }: Pick<Services, "emit">, owner?: string): Warn {
  return (warning) => emit({ type: "warning", owner, warning });
}

function steady(grid: Grid, signal?: AbortSignal): Grid {
  const discoveries = new Map<string, Promise<Discovered>>();
  return {
    ...grid,
    discover(selection) {
      const key = JSON.stringify(selection);
      const discovered = discoveries.get(key) ?? grid.discover(selection, signal);
      discoveries.set(key, discovered);
      return discovered;
    },
    monitor: (discovered) => grid.monitor(discovered, signal),
  };
}

export function requireSummaries({ store }: Pick<Call, "store">): Summaries {
  if (store.summaries) return store.summaries;
  throw new BrokerError("unsupported", "this store keeps no summaries, so it cannot report on campaigns");
}
