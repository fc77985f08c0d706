import { setMaxListeners } from "node:events";
import type { Lanes } from "../../io/pacing/lanes.ts";
import type { Warn } from "../../model/errors.ts";
import { BrokerError } from "../../model/errors.ts";
import { withoutRepeats } from "../../model/warnings.ts";
import type { Claims, Tenure } from "../record/claims.ts";
import { createClaims } from "../record/claims.ts";
import type { Caller, TrackerContext } from "../record/context.ts";
import type { Discovered, Grid } from "../record/grid.ts";
import type { TaskRepository } from "../record/repository.ts";
import { createRepository } from "../record/repository.ts";
import type { Summaries } from "../record/store/store.ts";
import type { Workload } from "../record/workload.ts";
import { createWorkload } from "../record/workload.ts";
import { SiteClient } from "./site-client.ts";

/** What all calls of one tracker share. */
export interface Services extends Omit<TrackerContext, "store" | "sharesRecords"> {
  readonly repository: TaskRepository;
  readonly claims: Claims;
  readonly workload: Workload;
}

export function createServices(context: TrackerContext): Services {
  const { store, sharesRecords, ...shared } = context;
  const workload = createWorkload(context);
  return { ...shared, workload, repository: createRepository(context, workload), claims: createClaims(context) };
}

export interface TransferQueue extends Omit<Lanes, "add"> {
  /** Resolves once the work has ended, well or not. */
  add(lane: string, work: () => Promise<void>): Promise<void>;
  /** Throws the first error that any work has met since the last check. */
  check(): void;
}

/** How a call goes about its work. A user's plain request has none of these. */
export interface Manner {
  /** The caller will return for another round, as the agent and `wait` do. */
  readonly isWatching?: boolean;
  /** The user is there to be told that no site takes a task. */
  readonly userIsWaiting?: boolean;
  /** Decisions list every target. */
  readonly explains?: boolean;
  /** How long a kill may take to be confirmed, before that is left to a later call. */
  readonly patienceSeconds?: number;
  /** Takes the work that moves files, which the call then does not wait for. */
  readonly transfers?: TransferQueue;
  /** In place of the limits that the tasks were submitted with. */
  readonly maxFailures?: number;
  /** Policies must place every task now. */
  readonly holdsNothing?: boolean;
  /** In place of one that repeats nothing within the call alone. */
  readonly warn?: Warn;
}

/** One request, or one round, for one owner. */
export interface Call extends Services, Caller, Tenure {
  /** Gives the same targets throughout the call. */
  readonly grid: Grid;
  readonly sites: SiteClient;
  readonly manner: Manner;
  warn(code: string, message: string): void;
}

export function withCall<Result>(
  services: Services,
  { owner, grid, signal }: Caller,
  work: (call: Call) => Promise<Result>,
  manner: Manner = {},
): Promise<Result> {
  const say = manner.warn ?? withoutRepeats(warnerOf(services, owner));
  const warn = (code: string, message: string): void => say({ code, message });
  // A call reads and writes many files at once, which Node would report as a leak.
  if (signal) setMaxListeners(0, signal);
  return services.claims.during(async (tenure) => {
    signal?.throwIfAborted();
    const { now, settings } = services;
    const sites = new SiteClient({ grid, signal, warn, now, requestsPerSite: settings.tracking.transfersPerSite });
    return work({ ...services, ...tenure, owner, grid: steady(grid, signal), signal, sites, manner, warn });
  });
}

/** For the part of a request that sends the user's own tasks. */
export function attended(call: Call, explains?: boolean): Call {
  return { ...call, manner: { ...call.manner, userIsWaiting: true, explains } };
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

export function requireSummaries({ repository }: Pick<Call, "repository">): Summaries {
  if (repository.summaries) return repository.summaries;
  throw new BrokerError("unsupported", "this store keeps no summaries, so it cannot report on campaigns");
}
