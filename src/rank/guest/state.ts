import type { Outcome } from "../../model/history.ts";
import type { ParameterValues, Policy, PolicyContext, PolicyJob, PolicyTarget } from "../../policy/policy.ts";
import type { Controls } from "../../sandbox/protocol.ts";
import type { Ledger } from "./bookings.ts";
import type { Candidates } from "./candidates.ts";
import type { Configuration } from "./protocol.ts";
import type { Ranks } from "./ranks.ts";
import { runSeconds } from "./run-time.ts";
import type { Mutable } from "./target.ts";

export type Script = Policy<ParameterValues, unknown>;
type Context = Mutable<PolicyContext<ParameterValues, unknown>>;

/** What outlives a reset. */
export interface Engine {
  readonly policy: Script;
  readonly controls: Controls;
  readonly ledger: Ledger;
  readonly candidates: Candidates;
  readonly ranks: Ranks;
}

/** The engine from one reset to the next. */
export interface Session extends Engine {
  readonly context: Context;
  readonly history: Outcome[];
  /** How many targets the verdicts of this round list. */
  listed: number;
  /** Whether the placements of this round are left unbooked. */
  isTrial?: boolean;
}

const MAX_HISTORY = 10_000;

export function startSession(engine: Engine, { parameters, seed, utcOffsetHours }: Configuration): Session {
  const { policy, controls, ledger, ranks } = engine;
  controls.seed(seed);
  controls.setClock(0);
  const history: Outcome[] = [];
  const context: Context = {
    now: 0,
    utcOffsetHours,
    parameters,
    state: policy.setup?.(parameters),
    mode: undefined,
    targets: ledger.targets,
    waiting: ledger.waiting,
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
  return { ...engine, context, history, listed: 0 };
}

export function setClock({ context, controls }: Session, now: number): void {
  context.now = now;
  controls.setClock(now);
}

export function learn({ policy, controls, context, history }: Session, outcomes: readonly Outcome[]): void {
  const isKept = policy.needs?.includes("history");
  for (const outcome of outcomes) {
    if (isKept) history.push(outcome);
    policy.learn?.(outcome, context);
    controls.countCalls(1);
  }
  if (history.length > MAX_HISTORY) history.splice(0, history.length - MAX_HISTORY);
}

/** The hook has returned, so the stack no longer shows it. The error points at its first line instead. */
export function wrongResult(policy: Script, hook: keyof Script, result: unknown, expected: string): Error {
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
