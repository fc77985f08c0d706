import type { Entry } from "./bookings.ts";
import { MAX_EXPLAINED, MAX_TEXT_CHARACTERS, type RawDecision, type Scored } from "./protocol.ts";
import { rankTargets } from "./ranking.ts";
import { type Shortlist, screen, shortlistFor } from "./shortlist.ts";
import { type EngineState, wrongResult } from "./state.ts";
import type { LiveTarget } from "./target.ts";

/** The targets that may have the job now. */
export function offeredTargets(engine: EngineState, { job }: Entry, { targets }: Shortlist): readonly LiveTarget[] {
  const { policy, context, bookings } = engine;
  if (!context.mayHold || !policy.release || targets.length === 0) return targets;
  const released = policy.release(job, targets, context);
  engine.controls.countCalls(1);
  if (released === targets) return targets;
  if (!Array.isArray(released)) throw wrongResult(policy, "release", released, "a list of targets");
  for (const target of released) {
    if (bookings.targets[target?.index] !== target)
      throw wrongResult(policy, "release", target, "a target, in its list");
  }
  return released;
}

export function place(
  engine: EngineState,
  entry: Entry,
  shortlist: Shortlist,
  targets: readonly LiveTarget[],
): RawDecision {
  const { bookings } = engine;
  const others = passedOverIn(engine, shortlist, targets);
  const passedOver = rankPassedOver(engine, entry, others);
  const { best, all } = rankTargets(engine, entry.job, targets, engine.listed);
  const target = bookings.targets[best[0]?.index ?? -1];
  if (!target) throw new Error("it has changed the list of targets");
  entry.description = shortlist.description;
  book(engine, entry, target);
  engine.lastHeld = undefined;
  return Object.assign(verdictOn(engine, entry, "place", withPassedOver(shortlist, others)), { best, all, passedOver });
}

function book(engine: EngineState, entry: Entry, target: LiveTarget): void {
  const { policy, context, bookings } = engine;
  bookings.place(entry, target, context.now);
  if (!policy.move) bookings.movable.delete(entry);
  noteChange(engine, target);
  policy.placed?.(entry.job, target, context);
}

const NONE: readonly never[] = [];
const PASSED_OVER = { code: "passed-over", message: "it matches, but the policy did not offer it the job this time" };

/** An explanation accounts for every target, also for those that `release` or `move` left out. */
function passedOverIn(
  { listed }: EngineState,
  { targets }: Shortlist,
  offered: readonly LiveTarget[],
): readonly LiveTarget[] {
  if (listed <= 1 || offered === targets) return NONE;
  const chosen = new Set(offered);
  return targets.filter((target) => !chosen.has(target));
}

/** Only a script that names its sources expects to be asked about targets that it has left out. */
function rankPassedOver(
  engine: EngineState,
  { job }: Entry,
  others: readonly LiveTarget[],
): readonly Scored[] | undefined {
  if (!engine.policy.sources || others.length === 0) return undefined;
  return rankTargets(engine, job, others, Math.min(engine.listed, MAX_EXPLAINED)).best;
}

function withPassedOver(shortlist: Shortlist, others: readonly LiveTarget[]): Shortlist {
  if (others.length === 0) return shortlist;
  return { ...shortlist, dropped: [...others.map(({ index }) => [index, PASSED_OVER] as const), ...shortlist.dropped] };
}

function verdictOn(
  engine: EngineState,
  entry: Entry,
  action: RawDecision["action"],
  shortlist: Shortlist,
): RawDecision {
  const { dropped } = shortlist;
  const raw = { id: entry.job.id, action, description: shortlist.description || undefined };
  if (dropped.length === 0) return raw;
  const counts = new Map<string, number>();
  for (const [, { code }] of dropped) counts.set(code, (counts.get(code) ?? 0) + 1);
  return { ...raw, dropped: dropped.slice(0, engine.listed), droppedCounts: [...counts] };
}

/** Asks the script whether a queued job should leave its queue, and carries that out. */
export function reconsider(engine: EngineState, entry: Entry): RawDecision | undefined {
  const { policy, context, bookings } = engine;
  const { job, matchIds, description } = entry;
  const origin = job.target;
  if (!origin) return undefined;
  const shortlist = screen(engine, job, matchIds[description] ?? -1, description);
  if (shortlist.targets.length === 0) return undefined;
  const move = policy.move?.(job, shortlist.targets, context);
  engine.controls.countCalls(1);
  if (move === undefined) return undefined;
  if (typeof move?.reason !== "string") throw wrongResult(policy, "move", move, "{ to, reason } or undefined");
  if (move.to === origin || (move.to === undefined && !context.mayHold)) return undefined;
  const destination = shortlist.targets.find((target) => target === move.to);
  if (move.to !== undefined && !destination) throw wrongResult(policy, "move", move.to, "one of the targets offered");

  job.leftSites = [...(job.leftSites ?? []), origin.site];
  bookings.unplace(entry);
  bookings.settle();
  noteChange(engine, origin);
  policy.removed?.(job, origin, context);
  const reason = move.reason.slice(0, MAX_TEXT_CHARACTERS);
  if (destination) return { ...place(engine, entry, shortlist, [destination]), action: "move", reason };
  bookings.waiting.add(job);
  return { id: job.id, action: "take-back", reason };
}

/** For a job that goes nowhere in this round. */
export function holdOrReject(engine: EngineState, entry: Entry, shortlist = shortlistFor(engine, entry)): RawDecision {
  if (canWait(engine, shortlist)) return hold(engine, entry, shortlist);
  engine.bookings.forget(entry.job.id);
  return verdictOn(engine, entry, "reject", shortlist);
}

/** A campaign may have thousands of held jobs, of which those that are alike share one ranking. */
function hold(engine: EngineState, entry: Entry, shortlist: Shortlist): RawDecision {
  const raw = verdictOn(engine, entry, "hold", shortlist);
  if (!engine.policy.sources || engine.listed === 0) return raw;
  if (engine.lastHeld === entry.matchIds) return { ...raw, isAsLast: true };
  engine.lastHeld = entry.matchIds;
  return { ...raw, passedOver: rankPassedOver(engine, entry, shortlist.targets) };
}

/** A grid in which no site has answered is no reason to give a job up. */
export function canWait({ context }: EngineState, { targets, mayWiden }: Shortlist): boolean {
  return context.mayHold && (targets.length > 0 || mayWiden || context.targets.length === 0);
}

function noteChange({ candidates, ranks }: EngineState, target: LiveTarget): void {
  candidates.noteChange(target);
  ranks.forgetTarget(target);
}
