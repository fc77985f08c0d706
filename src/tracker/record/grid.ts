import type { Identity } from "../../model/identity.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { Target } from "../../model/target.ts";
import type { Scheduler } from "../../rank/scheduler.ts";
import type { Site } from "../../sites/site.ts";

/** What step 2 found. */
export interface Discovered {
  readonly targets: readonly Target[];
}

/** The grid as one owner sees it: all that the tracker needs from the six steps. */
export interface Grid {
  /** Absent without a usable credential, which only A-REX sites need. */
  readonly identity?: Identity;
  /** Throws `unreachable` where no site answers. */
  discover(selection: SiteSelection, signal?: AbortSignal): Promise<Discovered>;
  /** The targets that the owner may use, with the monitors' figures. One discovery always gives the same figures. */
  monitor(discovered: Discovered, signal?: AbortSignal): Promise<readonly Target[]>;
  /** Throws a `credentials` error where the site needs one that is missing or has expired. */
  site(endpoint: string): Promise<Site>;
  /** Lends a scheduler that knows nothing yet, running the current version of the policy (`name:arguments`). */
  withScheduler<Result>(policy: string, use: (scheduler: Scheduler) => Promise<Result>): Promise<Result>;
}
