import { pause } from "../../io/pacing/pause.ts";
import { byId, chunksOf, withFields } from "../../model/collections.ts";
import type { WaitTerms } from "../../model/requests.ts";
import type { Task } from "../../model/task.ts";
import { idsOf, OPEN_STATES } from "../../model/task.ts";
import { HOUR } from "../../model/time.ts";
import { withoutRepeats } from "../../model/warnings.ts";
import type { Manner } from "../call/call.ts";
import { type Call, type Services, warnerOf, withCall } from "../call/call.ts";
import { requireByRefs, updatedBy } from "../call/refs.ts";
import { whileWaitingFor } from "../call/roster.ts";
import { createTransferQueue } from "../call/transfers.ts";
import { unpaused } from "../campaigns/tallies.ts";
import { openPacks } from "../packs/following.ts";
import { removeLeftovers } from "../placing/leftovers.ts";
import type { Caller } from "../record/context.ts";
import { isUnsettled, liveAttempt, type TaskRecord } from "../record/record.ts";
import { REMOVED_ELSEWHERE } from "../record/transitions/requests.ts";
import { briefIfFinished, tasksOf } from "../record/view.ts";
import { scopeOf } from "../workflows/handover.ts";
import { type Cursor, runRound } from "./round.ts";

/** Polling slows down as the wait goes on, so that it adds this share at most to the time waited. */
const PAUSE_PER_SECOND_WAITED = 0.02;
/** The end of thousands of held tasks is far off, so while nothing moves, the wait soon falls to the agent's pace. */
const PAUSE_PER_SECOND_STANDING = 0.5;
const FIRST_FEW = 50;
const TASKS_PER_STEP = 2_000;

export interface Waiting extends WaitTerms {
  /** The tasks that the refs name. With these, the wait keeps no copy of any, and gives only a brief of those that finish. */
  readonly known?: readonly Task[];
}

/**
 * Does the agent's work for the tasks, until each has ended or will not end without its owner's help.
 * `callerNow` is asked on every round, as the wait may outlast the credential that it began with.
 */
export async function waitFor(
  services: Services,
  callerNow: () => Promise<Caller>,
  refs: readonly string[],
  terms: Waiting,
): Promise<Task[]> {
  return withCall(services, await callerNow(), async (call) => {
    const awaited = terms.known ?? tasksOf(call, await requireByRefs(call, refs));
    await whileWaitingFor(call, awaited, () => goInRounds(call, callerNow, idsOf(awaited), terms));
    const ended: Task[] = [];
    for (const some of chunksOf(awaited, TASKS_PER_STEP)) ended.push(...(await lastWordOn(call, some, terms)));
    return ended;
  });
}

async function goInRounds(
  first: Call,
  callerNow: () => Promise<Caller>,
  awaited: readonly string[],
  { maxFailures, sendNow }: WaitTerms,
): Promise<void> {
  const { waitInterval, interval } = first.settings.tracking;
  const transfers = createTransferQueue();
  const manner: Manner = {
    isWatching: true,
    patienceSeconds: waitInterval,
    transfers,
    maxFailures,
    holdsNothing: sendNow,
    warn: withoutRepeats(warnerOf(first, first.owner), HOUR),
  };
  const scopeNow = await scopeOf(first, awaited);
  const beganMs = performance.now();
  let stirredMs = beganMs;
  let cursor: Cursor = {};
  let stillHeld = Number.POSITIVE_INFINITY;
  try {
    for (;;) {
      const round = async (call: Call): Promise<boolean> => {
        const ids = await scopeNow();
        cursor = await runRound(call, cursor, ids);
        if (sendNow) {
          await transfers.drain();
          const before = stillHeld;
          stillHeld = (await call.repository.find({ ids, states: ["held"] })).length;
          return stillHeld > 0 && (stillHeld < before || cursor.held !== undefined);
        }
        if (await isAnyUnderWay(call, ids)) return true;
        // What is in the queue may yet send a waiting task on its way.
        await transfers.drain();
        return isAnyUnderWay(call, ids);
      };
      const goesOn = await withCall(first, await callerNow(), round, manner);
      transfers.check();
      if (!goesOn) return;
      const nowMs = performance.now();
      if (!cursor.isStandingStill) stirredMs = nowMs;
      const relaxedMs = Math.max(
        PAUSE_PER_SECOND_WAITED * (nowMs - beganMs),
        PAUSE_PER_SECOND_STANDING * (nowMs - stirredMs),
      );
      await pause(Math.max(waitInterval, Math.min(interval, relaxedMs / 1000)), first.signal);
    }
  } finally {
    await transfers.drain();
  }
}

async function isAnyUnderWay(call: Call, ids: readonly string[]): Promise<boolean> {
  const waiting: TaskRecord[] = [];
  const stalled = new Set<string>();
  const paused = new Set<string>();
  const packs = byId(await openPacks(call, ids));
  const goesOnByItself = (record: TaskRecord): boolean => {
    // A task hears only in the next round that its pack has been sent.
    const carrier = packs.get(record.packedIn?.id ?? "") ?? record;
    if (carrier.state === "held" || carrier.state === "waiting") return isUnsettled(carrier.delay);
    return !isStalled(call, carrier);
  };
  for await (const page of openTasks(call, ids)) {
    const held = page.filter(({ state, campaign }) => state === "held" && !paused.has(campaign));
    if (page.some(goesOnByItself) || (await unpaused(call, held)).length > 0) return true;
    for (const { campaign } of held) paused.add(campaign);
    for (const { id } of page) stalled.add(id);
    waiting.push(...page.filter(({ state }) => state === "waiting"));
  }
  // A waiting task has something to gain only from a parent that has ended.
  return waiting.some(({ awaits = [] }) => awaits.some((id) => !stalled.has(id)));
}

/** The first few nearly always show that the wait must go on, so they come in a page of their own. */
async function* openTasks({ repository }: Call, ids: readonly string[]): AsyncGenerator<TaskRecord[]> {
  const filter = { ids, states: OPEN_STATES };
  const { records, next } = await repository.page(filter, FIRST_FEW);
  yield records;
  if (next !== undefined) yield* repository.pages({ ...filter, after: next });
}

/** A site keeps a dry run waiting for ever, and does not come to remember a job. An outage is given longer to pass. */
function isStalled({ now, settings }: Call, record: TaskRecord): boolean {
  const { phase, isDenied, silentSince = now() } = liveAttempt(record) ?? {};
  if (record.state === "doubtful") return isDenied || now() - silentSince >= settings.tracking.giveUpAfter;
  return record.job.dryRun === true && phase === "released";
}

async function lastWordOn(call: Call, awaited: readonly Task[], { known }: Waiting): Promise<Task[]> {
  const present = await call.repository.find({ ids: idsOf(awaited) });
  const current = byId(tasksOf(call, updatedBy(present, await removeLeftovers(call, present))));
  const ids = idsOf(awaited).filter((id) => !current.has(id));
  const summaries = byId((ids.length > 0 && (await call.repository.summaries?.find({ owner: call.owner, ids }))) || []);
  return awaited.map((earlier) => {
    const task = current.get(earlier.id);
    if (task) return known ? briefIfFinished(task) : task;
    const { state = "cancelled" } = summaries.get(earlier.id) ?? {};
    const fractionDone = state === "finished" ? 1 : undefined;
    return withFields(earlier, { state, reason: REMOVED_ELSEWHERE, uri: undefined, fractionDone });
  });
}
