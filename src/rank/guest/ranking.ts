import type { Components, PolicyJob } from "../../policy/policy.ts";
import { MAX_EXPLAINED, type Scored } from "./protocol.ts";
import { type EngineState, wrongResult } from "./state.ts";
import type { LiveTarget, Mutable } from "./target.ts";

export interface Ranking {
  readonly best: readonly Scored[];
  readonly all?: readonly number[];
}

const NO_FLOOR = Number.NEGATIVE_INFINITY;

export function rankTargets(
  engine: EngineState,
  job: PolicyJob,
  targets: readonly LiveTarget[],
  listed: number,
): Ranking {
  const { policy, context, ranks } = engine;
  policy.prepare?.(job, targets, context);

  const expression = policy.needs?.includes("rank") ? undefined : job.rank;
  const kept = Math.max(1, Math.min(listed, MAX_EXPLAINED));
  const all: number[] | undefined = listed > kept && targets.length > kept ? [] : undefined;
  const best: Mutable<Scored>[] = [];

  scoreEach(engine, job, targets, (target, score, components) => {
    const rank = expression === undefined ? undefined : ranks.of(expression, target);
    all?.push(target.index, rank ?? 0, score);
    const worst = best[kept - 1];
    if (worst === undefined || isBetter(rank, score, worst)) {
      insert(best, { index: target.index, score, rank, components: components && { ...components } }, kept);
    }
    return (all === undefined && rank === undefined ? best[kept - 1]?.score : undefined) ?? NO_FLOOR;
  });
  if (listed > 0 && (policy.explain || policy.sources)) for (const scored of best) explain(engine, job, scored);
  return { best, all };
}

/** This loop is where the time goes. `consider` returns the score that a target must beat to be of interest. */
function scoreEach(
  engine: EngineState,
  job: PolicyJob,
  targets: readonly LiveTarget[],
  consider: (target: LiveTarget, score: number, components: Components | undefined) => number,
): void {
  const { policy, context } = engine;
  let floor = NO_FLOOR;
  for (const target of targets) {
    const result = policy.score(job, target, context);
    const score = typeof result === "number" ? result : sumOf(engine, result);
    // Only a finite number less itself is zero.
    if (score - score !== 0) throw wrongResult(policy, "score", score, `a finite number, for ${target.id}`);
    if (score > floor) floor = consider(target, score, typeof result === "number" ? undefined : result);
  }
  engine.controls.countCalls(targets.length + 1);
}

function isBetter(rank: number | undefined, score: number, other: Scored): boolean {
  return rank === other.rank ? score > other.score : (rank ?? 0) > (other.rank ?? 0);
}

/** Puts it after those that are as good, so that a tie goes to the target that came first. */
function insert(best: Scored[], scored: Scored, kept: number): void {
  let low = 0;
  let high = best.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBetter(scored.rank, scored.score, best[middle] ?? scored)) high = middle;
    else low = middle + 1;
  }
  if (best.length === kept) best.pop();
  if (low === best.length) best.push(scored);
  else best.splice(low, 0, scored);
}

function sumOf({ policy }: EngineState, components: Components): number {
  if (typeof components !== "object" || components === null || components instanceof Promise) {
    throw wrongResult(policy, "score", components, "a number or an object of numbers");
  }
  let sum = 0;
  for (const name in components) {
    const value = components[name];
    if (typeof value !== "number") throw wrongResult(policy, "score", value, `a number, as its component "${name}"`);
    sum += value;
  }
  return sum;
}

function explain({ policy, context, bookings }: EngineState, job: PolicyJob, scored: Mutable<Scored>): void {
  const target = bookings.targets[scored.index];
  const figures = target && policy.explain?.(job, target, context);
  const components: Mutable<Components> = scored.components ?? {};
  for (const name in figures) {
    const value = figures[name];
    // A figure that is unknown or endless is left out, so that a script need not test each one.
    if (typeof value === "number" && value - value === 0) components[name] = value;
  }
  scored.components = components;
  scored.sources = target && policy.sources?.(job, target, context);
}
