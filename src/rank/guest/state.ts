import type { Outcome } from "../../model/history.ts";
import type { ParameterValues, Policy, PolicyContext, PolicyJob, PolicyTarget } from "../../policy/policy.ts";
import type { Controls } from "../../sandbox/protocol.ts";
import type { Bookings } from "./bookings.ts";
import type { Candidates } from "./candidates.ts";
import type { Configuration } from "./protocol.ts";
import type { Ranks } from "./ranks.ts";
import { runSeconds } from "./run-time.ts";
import type { Shortlist } from "./shortlist.ts";
import type { Mutable } from "./target.ts";

export type PolicyHooks = Policy<ParameterValues, unknown>;
type Context = Mutable<PolicyContext<ParameterValues, unknown>>;

/** What outlives a reset. */
export interface LoadedPolicy {
  readonly policy: PolicyHooks;
  readonly controls: Controls;
  readonly bookings: Bookings;
  readonly candidates: Candidates;
  readonly ranks: Ranks;
}

/** The engine from one reset to the next. */
export interface EngineState extends LoadedPolicy {
  readonly context: Context;
  readonly history: Outcome[];
  /** How many targets the raw decisions of this round list. */
  listed: number;
  lastScreened?: { readonly key: string; readonly shortlist: Shortlist };
  /** The `matchIds` of the job before, which all jobs of its shape share, if it was held and ranked. */
  lastHeld?: readonly number[];
}

const MAX_HISTORY = 10_000;

export function startEngine(loaded: LoadedPolicy, { parameters, seed, utcOffsetHours }: Configuration): EngineState {
  const { policy, controls, bookings, ranks } = loaded;
  controls.seed(seed);
  controls.setClock(0);
  const history: Outcome[] = [];
  const context: Context = {
    now: 0,
    utcOffsetHours,
    parameters,
    state: policy.setup?.(parameters),
    mode: undefined,
    targets: bookings.targets,
    waiting: bookings.waiting,
    get history() {
      if (policy.needs?.includes("history")) return history;
      throw new Error('context.history is empty unless the policy declares needs: ["history"]');
    },
    mayHold: false,
    mayMove: false,
    random: Math.random,
    runSeconds,
    rank: (job: PolicyJob, target: PolicyTarget) => (job.rank === undefined ? undefined : ranks.of(job.rank, target)),
  };
  return { ...loaded, context, history, listed: 0 };
}

export function setClock({ context, controls }: EngineState, now: number): void {
  context.now = now;
  controls.setClock(now);
}

export function learn({ policy, controls, context, history }: EngineState, outcomes: readonly Outcome[]): void {
  const isKept = policy.needs?.includes("history");
  for (const outcome of outcomes) {
    if (isKept) history.push(outcome);
    policy.learn?.(outcome, context);
    controls.countCalls(1);
  }
  if (history.length > MAX_HISTORY) history.splice(0, history.length - MAX_HISTORY);
}

/** The hook has returned, so the stack no longer shows it. The error points at its first line instead. */
export function wrongResult(policy: PolicyHooks, hook: keyof PolicyHooks, result: unknown, expected: string): Error {
  const error = new Error(`${hook} returned ${inWords(result)}, not ${expected}`);
  const { fileName, lineNumber } = Object(policy[hook]);
  error.stack = `${fileName}:${lineNumber}`;
  return error;
}

function inWords(value: unknown): string {
  if (typeof value === "number" || value === undefined || value === null) return String(value);
  if (value instanceof Promise) return "a promise";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}
