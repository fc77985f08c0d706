import type { Failure } from "../model/errors.ts";
import type { SiteSelection } from "../model/selection.ts";
import type { Target } from "../model/target.ts";
import type { Previews } from "../pipeline/previews.ts";
import type { Workload } from "../pipeline/workload.ts";
import type { Caller, TrackerContext } from "../track/tracker.ts";
import type { Claims } from "./claims.ts";
import type { Claim } from "./record.ts";
import type { TaskRepository } from "./repository.ts";

/** What all calls of one tracker share. */
export interface Services extends TrackerContext {
  readonly repository: TaskRepository;
  readonly claims: Claims;
  readonly workload: Workload;
  readonly previews: Previews;
  readonly nextIds: (count: number, nowSeconds: number) => string[];
}

interface CallOptions {
  /** `submitter` waits for the answer; `watcher` will be back for another round; `visitor` came for something else. */
  readonly role: "submitter" | "watcher" | "visitor";
  readonly explain?: boolean;
  /** When the next round comes, which there is no point in waiting past. */
  readonly intervalSeconds?: number;
  /** Warnings that need not be repeated. */
  readonly warned?: Set<string>;
}

/** One call, or one round of the agent, for one owner. */
export interface Call extends Services, Caller, CallOptions {
  readonly claim: () => Claim;
  /** Sites that get no further jobs in this call, with the reason. */
  readonly avoided: Map<string, string>;
  /** Endpoints that are not asked again in this call, so that a dead one costs a single timeout. */
  readonly down: Map<string, Failure>;
  /** By site: how many requests in a row were sent in vain. */
  readonly lostReplies: Map<string, number>;
  /** The IDs of tasks that a full link has turned away. */
  readonly diverted: Set<string>;
  /** The same answer throughout the call. */
  targets(selection: SiteSelection): Promise<readonly Target[]>;
  warn(code: string, message: string): void;
}

export function withCall<Result>(
  services: Services,
  caller: Caller,
  options: CallOptions,
  work: (call: Call) => Promise<Result>,
): Promise<Result> {
  const { owner, grid, signal } = caller;
  const warned = options.warned ?? new Set();
  const targets = new Map<string, Promise<readonly Target[]>>();
  return services.claims.during(async (claim) => {
    signal?.throwIfAborted();
    return work({
      ...services,
      ...options,
      owner,
      grid,
      signal,
      claim,
      avoided: new Map(),
      down: new Map(),
      lostReplies: new Map(),
      diverted: new Set(),
      targets(selection) {
        const key = JSON.stringify(selection);
        const answer = targets.get(key) ?? grid.targets(selection, signal);
        targets.set(key, answer);
        return answer;
      },
      warn(code, message) {
        const key = JSON.stringify([owner, message]);
        if (!warned.has(key)) services.emit({ type: "warning", owner, warning: { code, message } });
        warned.add(key);
      },
    });
  });
}
