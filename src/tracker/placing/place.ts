import { byId, groupBy } from "../../model/collections.ts";
import type { Decision } from "../../model/decision.ts";
import { BrokerError, type Failure, failureOf } from "../../model/errors.ts";
import type { Call } from "../call/call.ts";
import { isOwnerWatched } from "../call/roster.ts";
import { inputProblemsOf } from "../inputs/capture.ts";
import { needsPlace, type TaskRecord, type Transition } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import {
  boundFor,
  chosenTarget,
  failed,
  held,
  type Prospects,
  postponed,
  rejected,
  standingHold,
  unsendable,
  whileUnplaced,
} from "../record/transitions/placing.ts";
import { type DecideRequest, decide } from "./decide.ts";
import { type SendOptions, send } from "./send.ts";

/** At a time, and of the first in line. The forecasts of thousands behind them are not worth a write for each. */
const FORECASTS_RENEWED = 100;

export interface PlaceOptions extends DecideRequest {
  /** Whether something will come back for the tasks. */
  readonly isWatched: boolean;
  /** Stores the changes, and gives the tasks as they then stand, in the same order. */
  store(changes: readonly Change[]): Promise<readonly TaskRecord[]>;
}

/**
 * Steps 2 to 6, for tasks that share their brokering: start reading here. `arcsub`, the agent, recovery and
 * resubmission all place tasks through this. Gives the decisions, among which may be moves of `options.movable`.
 */
export async function place(
  call: Call,
  tasks: readonly TaskRecord[],
  options: PlaceOptions,
): Promise<readonly Decision[]> {
  const { grid } = call;
  const discovered = await grid.discover(options.brokering.selection); // 2: discover
  const targets = await grid.monitor(discovered); // 3: monitor
  const decisions = await decide(call, tasks, targets, options); // 4, 5: match and rank
  const changes = changesFor(call, tasks, decisions, { targets, isWatched: options.isWatched });
  const stored = await options.store(changes); // the intent, before any site hears of it
  emitDecisions(call, decisions.filter(isNew), stored);
  const onUnplaced: SendOptions["onUnplaced"] = (records, barred) => placeAgain(call, records, barred);
  await send(call, stored, { targets, mayDivert: !options.barred, onUnplaced }); // 6: submit
  return decisions;
}

/** Places tasks that are stored already. `movable` are queued ones that the policy may move; gives all the decisions. */
export async function placeStored(
  call: Call,
  records: readonly TaskRecord[],
  { movable = [], barred }: { movable?: readonly TaskRecord[]; barred?: DecideRequest["barred"] },
): Promise<Decision[]> {
  const decisions: (readonly Decision[])[] = [];
  const sendable = await withoutUnsendable(call, records);
  const groups = groupBy([...sendable, ...movable], ({ brokering, hold }) => JSON.stringify([brokering, hold]));
  // One group after another, so that each counts the placements of those before.
  for (const group of groups.values()) {
    const { brokering, hold } = group[0] ?? {};
    if (!brokering) continue;
    const tasks = group.filter(needsPlace);
    const queued = byId(group.filter((record) => !needsPlace(record)));
    const isWatched = hold === true || (await isOwnerWatched(call));
    const mayHold = !call.manner.holdsNothing && (hold ?? isWatched);
    const options = { brokering, isWatched, mayHold, movable: queued, barred };
    const placing = place(call, tasks, { ...options, store: call.repository.change });
    decisions.push(await placing.catch((error) => postpone(call, tasks, failureOf(error))));
  }
  return decisions.flat();
}

export async function placeAgain(
  call: Call,
  records: readonly TaskRecord[],
  barred?: DecideRequest["barred"],
): Promise<void> {
  await placeStored(call, records, { barred });
}

export function emitDecisions({ emit, owner }: Call, decisions: readonly Decision[], of: readonly TaskRecord[]): void {
  const carriedOut = byId(of);
  for (const decision of decisions) if (carriedOut.has(decision.id)) emit({ type: "decision", owner, decision });
}

/** A move is announced as it begins. */
function isNew({ action }: Decision): boolean {
  return action !== "move";
}

/** What each decision does to the task that it is about, in the decisions' order. */
function changesFor(
  call: Call,
  tasks: readonly TaskRecord[],
  decisions: readonly Decision[],
  { targets, isWatched }: Pick<Prospects, "targets" | "isWatched">,
): Change[] {
  const [targetsById, tasksById] = [byId(targets), byId(tasks)];
  const prospects = prospectsOf(call, { targets, isWatched });
  let renewals = 0;
  return decisions.flatMap((decision): Change[] => {
    const task = tasksById.get(decision.id);
    const isRenewal = task && decision.action === "hold" && standingHold(task);
    if (isRenewal && (!held(task, decision) || ++renewals > FORECASTS_RENEWED)) return [];
    const target = chosenTarget(decision, targetsById);
    const carryOut: Transition = (record) => {
      if (target) return boundFor(call, record, { target, decision, delegatedUntil: call.grid.identity?.expiresAt });
      return decision.action === "hold" ? held(record, decision) : rejected(call, record, decision, prospects);
    };
    return task ? [whileUnplaced(task, carryOut)] : [];
  });
}

/** Gives the tasks whose inputs are in order, and stores what is wrong with the others. */
export async function withoutUnsendable(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const problems = inputProblemsOf(call, records);
  const changes = records.flatMap((record): Change[] => {
    const problem = problems.get(record.id);
    if (!problem) return [];
    const { isFinal, message } = problem;
    if (!isFinal) call.warn("inputs-elsewhere", `a task cannot be sent from here: ${message}`);
    return [
      whileUnplaced(record, (current) => (isFinal ? failed(current, message) : unsendable(call, current, message))),
    ];
  });
  await call.repository.change(changes);
  return records.filter(({ id }) => !problems.has(id));
}

/** A broken policy or an unreadable site list is no fault of the tasks. */
async function postpone(call: Call, tasks: readonly TaskRecord[], { code, message }: Failure): Promise<[]> {
  if (code === "store-failed") throw new BrokerError(code, message);
  const reason = `cannot be brokered now: ${message}`;
  call.warn("cannot-broker", `tasks ${reason}`);
  await call.repository.change(
    tasks.map((task) => whileUnplaced(task, (record) => postponed(call, record, `it ${reason}`))),
  );
  return [];
}

/** Why `place` would fail each of these tasks, which share their brokering, by its ID. It changes nothing. */
export async function reasonsToRefuse(
  call: Call,
  tasks: readonly TaskRecord[],
  isWatched: boolean,
): Promise<Map<string, string>> {
  const { brokering } = tasks[0] ?? {};
  if (!brokering) return new Map();
  try {
    const targets = await call.grid.monitor(await call.grid.discover(brokering.selection));
    const decisions = byId(await decide(call, tasks, targets, { brokering }));
    const prospects = prospectsOf(call, { targets, isWatched });
    return new Map(
      tasks.flatMap((task) => {
        const decision = decisions.get(task.id);
        const after = decision?.action === "reject" ? rejected(call, task, decision, prospects) : undefined;
        return after?.state === "failed" ? [[task.id, String(after.reason)] as const] : [];
      }),
    );
  } catch (error) {
    // Tasks that cannot be brokered now are not refused, but put off.
    return failureOf(error) && new Map();
  }
}

function prospectsOf({ sites, manner }: Call, known: Pick<Prospects, "targets" | "isWatched">): Prospects {
  const { avoided, lacksCredential, lacksRoom } = sites;
  return { ...known, avoided, lacksCredential, lacksRoom, userIsWaiting: manner.userIsWaiting ?? false };
}
