import type { Entry } from "./bookings.ts";
import { MAX_TEXT_CHARACTERS, type Verdict } from "./protocol.ts";
import { rankTargets } from "./ranking.ts";
import { type Shortlist, screen, shortlistFor } from "./shortlist.ts";
import { type Session, wrongResult } from "./state.ts";
import type { LiveTarget } from "./target.ts";

/** The targets that may have the job now. */
export function releasedFor(session: Session, { job }: Entry, { targets }: Shortlist): readonly LiveTarget[] {
  const { policy, context, ledger } = session;
  if (!context.mayHold || !policy.release || targets.length === 0) return targets;
  const released = policy.release(job, targets, context);
  session.controls.countCalls(1);
  if (released === targets) return targets;
  if (!Array.isArray(released)) throw wrongResult(policy, "release", released, "a list of targets");
  for (const target of released) {
    if (ledger.targets[target?.index] !== target) throw wrongResult(policy, "release", target, "a target, in its list");
  }
  return released;
}

export function place(session: Session, entry: Entry, shortlist: Shortlist, targets: readonly LiveTarget[]): Verdict {
  const { ledger } = session;
  const { best, all } = rankTargets(session, entry.job, targets);
  const target = ledger.targets[best[0]?.index ?? -1];
  if (!target) throw new Error("it has changed the list of targets");
  entry.description = shortlist.description;
  if (session.isTrial) ledger.forget(entry.job.id);
  else book(session, entry, target);
  return Object.assign(verdictOn(session, entry, "place", withPassedOver(session, shortlist, targets)), { best, all });
}

function book(session: Session, entry: Entry, target: LiveTarget): void {
  const { policy, context, ledger } = session;
  ledger.place(entry, target, context.now);
  if (!policy.move) ledger.movable.delete(entry);
  noteChange(session, target);
  policy.placed?.(entry.job, target, context);
}

const PASSED_OVER = { code: "passed-over", message: "it matches, but the policy did not offer it the job this time" };

/** An explanation accounts for every target, also for those that `release` or `move` left out. */
function withPassedOver({ listed }: Session, shortlist: Shortlist, offered: readonly LiveTarget[]): Shortlist {
  if (listed <= 1 || offered === shortlist.targets) return shortlist;
  const chosen = new Set(offered);
  const others = shortlist.targets.filter((target) => !chosen.has(target));
  return { ...shortlist, dropped: [...others.map(({ index }) => [index, PASSED_OVER] as const), ...shortlist.dropped] };
}

function verdictOn(session: Session, entry: Entry, action: Verdict["action"], shortlist: Shortlist): Verdict {
  const { dropped } = shortlist;
  const verdict = { id: entry.job.id, action, description: shortlist.description || undefined };
  if (dropped.length === 0) return verdict;
  const counts = new Map<string, number>();
  for (const [, { code }] of dropped) counts.set(code, (counts.get(code) ?? 0) + 1);
  return { ...verdict, dropped: dropped.slice(0, session.listed), droppedCounts: [...counts] };
}

/** Asks the script whether a queued job should leave its queue, and carries that out. */
export function reconsider(session: Session, entry: Entry): Verdict | undefined {
  const { policy, context, ledger } = session;
  const { job, matchIds, description } = entry;
  const origin = job.target;
  if (!origin) return undefined;
  const shortlist = screen(session, job, matchIds[description] ?? -1, description);
  if (shortlist.targets.length === 0) return undefined;
  const move = policy.move?.(job, shortlist.targets, context);
  session.controls.countCalls(1);
  if (move === undefined) return undefined;
  if (typeof move?.reason !== "string") throw wrongResult(policy, "move", move, "{ to, reason } or undefined");
  if (move.to === origin || (move.to === undefined && !context.mayHold)) return undefined;
  const destination = shortlist.targets.find((target) => target === move.to);
  if (move.to !== undefined && !destination) throw wrongResult(policy, "move", move.to, "one of the targets offered");

  ledger.unplace(entry);
  ledger.settle();
  noteChange(session, origin);
  policy.removed?.(job, origin, context);
  const reason = move.reason.slice(0, MAX_TEXT_CHARACTERS);
  if (destination) return { ...place(session, entry, shortlist, [destination]), action: "move", reason };
  ledger.waiting.add(job);
  return { id: job.id, action: "take-back", reason };
}

/** For a job that goes nowhere in this round. */
export function holdOrReject(session: Session, entry: Entry, shortlist = shortlistFor(session, entry)): Verdict {
  if (canWait(session, shortlist)) return verdictOn(session, entry, "hold", shortlist);
  session.ledger.forget(entry.job.id);
  return verdictOn(session, entry, "reject", shortlist);
}

/** A grid in which no site has answered is no reason to give a job up. */
export function canWait({ context }: Session, { targets, mayWiden }: Shortlist): boolean {
  return context.mayHold && (targets.length > 0 || mayWiden || context.targets.length === 0);
}

function noteChange({ candidates, ranks }: Session, target: LiveTarget): void {
  candidates.checkRoom(target);
  ranks.forgetTarget(target);
}
