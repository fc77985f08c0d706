import { type CatalogueOptions, type LoadedPolicy, loadPolicy } from "../policy/catalogue.ts";
import { createScheduler } from "../rank/host/create-scheduler.ts";
import type { Scheduler } from "../rank/scheduler.ts";
import { lowerBound, type Metrics, measure, type Run } from "./metrics.ts";
import { replay } from "./replay/replay.ts";
import type { Scenario } from "./scenario/scenario.ts";

const LOWER_BOUND = "lower-bound";

/** The published baselines that are shown at their best, by being told every job's true run time. */
const CLAIRVOYANT_POLICIES = ["es-classic", "es-resched-first", "es-resched-best"];

export interface SimulationOptions extends CatalogueOptions {
  readonly seed: number;
  /** As with plain `arcsub`: every job is placed on arrival, and stays there. */
  readonly oneShot?: boolean;
}

export interface Result {
  readonly policy: string;
  readonly metrics: Metrics;
  /** The lower bound is no schedule, so it has none. */
  readonly run?: Run;
  /** Whether the policy was told every job's true run time. */
  readonly isClairvoyant?: boolean;
}

/** Replays the scenario under each policy in turn. */
export async function simulate(
  scenario: Scenario,
  specs: readonly string[],
  options: SimulationOptions,
): Promise<Result[]> {
  // A slip in the last name should not come to light only after the others have run.
  const policies = await Promise.all(
    specs.map((spec) => (spec.toLowerCase() === LOWER_BOUND ? undefined : loadPolicy(spec, options))),
  );
  const results: Result[] = [];
  for (const [index, spec] of specs.entries()) {
    const policy = policies[index];
    const run = policy && (await runPolicy(scenario, policy, options));
    results.push({
      policy: spec,
      metrics: run ? measure(run) : lowerBound(scenario),
      run,
      isClairvoyant: policy && isClairvoyant(policy),
    });
  }
  return results;
}

function isClairvoyant({ origin, name }: LoadedPolicy): boolean {
  return origin === "shipped" && CLAIRVOYANT_POLICIES.includes(name);
}

async function runPolicy(scenario: Scenario, policy: LoadedPolicy, options: SimulationOptions): Promise<Run> {
  const { seed, oneShot = false, signal } = options;
  const revealsRunTimes = isClairvoyant(policy);
  const schedulers: Scheduler[] = [];
  try {
    while (schedulers.length < scenario.brokers) {
      // Each broker draws numbers of its own, new at each fresh start, which are not those that made the workload.
      let ownSeed = seed + 1 + schedulers.length - scenario.brokers;
      const nextSeed = (): number => (ownSeed += scenario.brokers);
      schedulers.push(await createScheduler(policy, { seed: nextSeed, utcOffsetHours: scenario.utcOffsetHours }));
    }
    return await replay(scenario, { schedulers, oneShot, revealsRunTimes, signal });
  } finally {
    await Promise.all(schedulers.map((scheduler) => scheduler.close()));
  }
}
