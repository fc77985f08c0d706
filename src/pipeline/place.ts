import { type InputProblem, inputProblemsOf } from "../files/inputs.ts";
import { groupBy } from "../model/collections.ts";
import type { Decision } from "../model/decision.ts";
import { failureOf } from "../model/errors.ts";
import type { Target } from "../model/target.ts";
import type { Call } from "../tasks/call.ts";
import { needsPlace, type TaskRecord, type Transition } from "../tasks/record.ts";
import type { Change } from "../tasks/repository.ts";
import { watchedOwners } from "../tasks/roster.ts";
import { boundFor, chosenTarget, failed, held, LISTED, postponed, rejected } from "../tasks/transitions/placing.ts";
import { heedExpiry } from "../track/credentials.ts";
import type { Brokering } from "../track/tracker.ts";
import { type Decided, type DecideRequest, decide } from "./decide.ts";

/** Tasks that one round of the scheduler can decide together. */
export interface Group {
  readonly brokering: Brokering;
  readonly hold?: boolean;
  readonly records: readonly TaskRecord[];
}

type AssignOptions = Pick<DecideRequest, "movable" | "barred">;

export interface Assignment {
  /** The tasks that were decided, as stored. Those with a new attempt are claimed, and await delivery. */
  readonly records: readonly TaskRecord[];
  /** For tasks that are queued at a site. */
  readonly moves: readonly Decision[];
}

export function groupsOf(records: readonly TaskRecord[]): Group[] {
  const groups = groupBy(records, ({ brokering, hold }) => JSON.stringify([brokering, hold]));
  return [...groups.values()].flatMap((members) => {
    const { brokering, hold } = members[0] ?? {};
    return brokering ? { brokering, hold, records: members } : [];
  });
}

/** Whether something will come back for the owner's tasks. */
export async function isOwnerWatched(call: Call): Promise<boolean> {
  return call.role === "watcher" || (await watchedOwners(call)).has(call.owner);
}

export function listedFor({ explain }: Call): number {
  return explain ? Number.POSITIVE_INFINITY : LISTED;
}

/** What each decision does to the task that it is about, in the decisions' order. */
export function changesFrom(
  call: Call,
  arrivals: readonly TaskRecord[],
  { decisions, targets }: Decided,
  isWatched: boolean,
): Change[] {
  const targetsById = byId(targets);
  const arrivalsById = byId(arrivals);
  return decisions.flatMap((decision): Change[] => {
    const arrival = arrivalsById.get(decision.id);
    const target = chosenTarget(decision, targetsById);
    const carryOut: Transition = (record) => {
      if (target) return boundFor(call, record, target, decision);
      if (decision.action === "hold") return held(record, decision);
      return rejected(call, record, decision, { targets, isWatched });
    };
    return arrival ? [whileUnplaced(arrival, carryOut)] : [];
  });
}

export function emitDecisions({ emit, owner }: Call, decisions: readonly Decision[], of: readonly TaskRecord[]): void {
  const carriedOut = byId(of);
  for (const decision of decisions) if (carriedOut.has(decision.id)) emit({ type: "decision", owner, decision });
}

/** Decides where the group's stored tasks go, and stores that. No site hears of it yet. */
export async function assign(call: Call, group: Group, options: AssignOptions): Promise<Assignment> {
  const { records } = group;
  const problems = await inputProblemsOf(call, records);
  const unsendable = records.flatMap((record) => {
    const problem = problems.get(record.id);
    return problem ? [withoutInputs(call, record, problem)] : [];
  });
  const sendable = records.filter(({ id }) => !problems.has(id));
  const { changes, decisions } = await plan(call, { ...group, records: sendable }, options).catch((error) => {
    // A broken policy or an unreadable site list is no fault of the tasks.
    const reason = `cannot be brokered now: ${failureOf(error).message}`;
    call.warn("cannot-broker", `tasks ${reason}`);
    const postpone: Transition = (record) => postponed(call, record, `it ${reason}`);
    return { changes: sendable.map((record) => whileUnplaced(record, postpone)), decisions: [] };
  });
  const stored = await call.repository.change([...unsendable, ...changes]);
  emitDecisions(call, decisions, stored);
  return { records: stored, moves: decisions.filter(({ id }) => options.movable?.has(id)) };
}

async function plan(
  call: Call,
  { brokering, hold, records }: Group,
  options: AssignOptions,
): Promise<{ changes: Change[]; decisions: readonly Decision[] }> {
  const targets = await call.targets(brokering.selection);
  if (call.role === "watcher") heedExpiry(call, targets);
  const bound = boundChanges(call, records, targets);
  const isBound = new Set(bound.map(([record]) => record));
  const arrivals = records.filter((record) => !isBound.has(record));
  if (arrivals.length === 0 && !options.movable?.size) return { changes: bound, decisions: [] };

  const isWatched = hold === true || (await isOwnerWatched(call));
  const request = { ...options, brokering, arrivals, mayHold: hold ?? isWatched, listed: listedFor(call) };
  const decided = await decide(call, request);
  return { changes: [...bound, ...changesFrom(call, arrivals, decided, isWatched)], decisions: decided.decisions };
}

/** A moved task goes where the move was bound, without being decided a second time. */
function boundChanges(call: Call, records: readonly TaskRecord[], targets: readonly Target[]): Change[] {
  const targetsById = byId(targets);
  return records.flatMap((record): Change[] => {
    const { decision, destination = "" } = record;
    const target = targetsById.get(destination);
    if (!decision || !target || call.avoided.has(target.site)) return [];
    return [whileUnplaced(record, (current) => boundFor(call, { ...current, reason: undefined }, target, decision))];
  });
}

function withoutInputs(call: Call, record: TaskRecord, { isFinal, message }: InputProblem): Change {
  if (!isFinal) call.warn("inputs-elsewhere", `a task cannot be sent from here: ${message}`);
  return whileUnplaced(record, (current) => {
    if (isFinal) return failed(current, message);
    return current.claim && { ...current, claim: undefined };
  });
}

/** The fence: nobody has placed the task, or taken it over, since it was read. */
function whileUnplaced(seen: TaskRecord, transition: Transition): Change {
  const isAsSeen = (record: TaskRecord): boolean =>
    needsPlace(record) &&
    record.claim?.holder === seen.claim?.holder &&
    record.attempts.length === seen.attempts.length;
  return [seen, (record) => (isAsSeen(record) ? transition(record) : undefined)];
}

function byId<Item extends { readonly id: string }>(items: readonly Item[]): Map<string, Item> {
  return new Map(items.map((item) => [item.id, item]));
}
