import { byId } from "../../model/collections.ts";
import type { Decision } from "../../model/decision.ts";
import { idsOf, type TaskState } from "../../model/task.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import { distinct, updatedBy, updatedSince } from "../call/refs.ts";
import { transferUnlessBusy } from "../call/transfers.ts";
import { unpaused } from "../campaigns/tallies.ts";
import { followPacks, freeStrays, holding, openPacks } from "../packs/following.ts";
import { makePacks } from "../packs/making.ts";
import { heedExpiry } from "../placing/expiry.ts";
import { placeAgain, placeStored } from "../placing/place.ts";
import { isDelayed, isUnsettled, liveAttempt, needsPlace, type TaskRecord } from "../record/record.ts";
import type { RecordPage } from "../record/repository.ts";
import type { TaskFilter } from "../record/store/store.ts";
import { saveExpiring } from "../results/expiry.ts";
import { handOver } from "../workflows/handover.ts";
import { settleBlame } from "./blame.ts";
import { renewDelegations } from "./credentials.ts";
import { isMovable, move } from "./move.ts";
import { poll } from "./poll.ts";
import { recover } from "./recover.ts";
import { awaitsCheckpoint, continueSegments } from "./segments.ts";
import { raiseSiblings } from "./siblings.ts";

const AT_SITES: readonly TaskState[] = ["submitting", "queued", "running", "doubtful"];
/** A round puts to the policy this many of the oldest held tasks, and as many of the others, which take turns. */
const HELD_PER_PAGE = 1_000;
/** Where more are held, the next round of a wait looks twice as deep as this one found work, and this much deeper. */
const FRONT_MARGIN = 50;
const MAX_MOVABLE = 500;

/** Where a round stopped reading: the last ID of each page that was full. */
export interface Cursor {
  readonly polled?: string;
  readonly held?: string;
  /** Until then, only so many of the oldest held tasks are looked at. */
  readonly front?: { readonly size: number; readonly until: EpochSeconds };
  /** Thousands are held, and the round sent none and heard nothing new. */
  readonly isStandingStill?: boolean;
}

/**
 * Does all that is due for the owner's tasks, or for those with these IDs. A round reads only so many, so that its cost
 * has a bound, and gives the cursor for the next. It queues its transfers, and does not wait for them.
 */
export async function runRound(call: Call, cursor: Cursor, ids?: readonly string[]): Promise<Cursor> {
  const scope = { owner: call.owner, ids };
  await recover(call);

  const limit = call.settings.tracking.pollsPerRound;
  const atSites = await call.repository.page({ ...scope, states: AT_SITES, after: cursor.polled }, limit);
  const { tasks: polled, packs } = await pollWithPacks(call, atSites.records, ids);
  await renewDelegations(call, polled);
  heedExpiry(
    call,
    polled.flatMap((record) => liveAttempt(record) ?? []),
  );
  await transferUnlessBusy(call, "handover", () => sendOnChildren(call, scope));

  const front = cursor.front && call.now() < cursor.front.until ? cursor.front : undefined;
  const held = await (front
    ? call.repository.page({ ...scope, states: ["held"] }, front.size)
    : heldTasks(call, scope, cursor.held));
  await freeStrays(call, held.records);
  const segments = held.records.filter((record) => awaitsCheckpoint(call, record));
  if (segments.length > 0)
    await transferUnlessBusy(call, "checkpoints", async () => void (await continueSegments(call, segments)));
  const unsent = updatedBy(held.records, await raiseSiblings(call, held.records));
  const candidates = distinct([...unsent, ...packs, ...(await makePacks(call, scope, packs))]);
  const due = await unpaused(
    call,
    candidates.filter((record) => isDue(call, record)),
  );
  const movable = polled.filter((record) => isMovable(call, record)).slice(-MAX_MOVABLE);
  const decisions = await placeStored(call, due, { movable });
  const queued = byId(movable);
  await move(
    call,
    decisions.filter(({ id }) => queued.has(id)),
  );
  // After placing, since the jobs that were just sent may be those that will tell.
  await settleBlame(call, held.records);
  await saveExpiring(call);
  const isFlood = front ? held.next !== undefined : held.records.length > HELD_PER_PAGE;
  const next = isFlood ? frontAfter(call, held.records, decisions, front?.until) : undefined;
  // What happens inside a pack does not show in its record.
  const hasNews = candidates.some(({ pack }) => pack) || updatedSince(atSites.records, polled).length > 0;
  return {
    polled: atSites.next,
    held: front ? cursor.held : held.next,
    front: next,
    isStandingStill: next?.size === FRONT_MARGIN && !hasNews && atSites.next === undefined,
  };
}

/** A policy that holds thousands of tasks is asked about them all as often as the agent would ask, and no oftener. */
function frontAfter(
  { now, settings, manner }: Call,
  held: readonly TaskRecord[],
  decisions: readonly Decision[],
  until = now() + settings.tracking.interval,
): Cursor["front"] {
  const gone = new Set(idsOf(decisions.filter(({ action }) => action !== "hold")));
  const depth = held.findLastIndex(({ id, delay }) => gone.has(id) || isUnsettled(delay)) + 1;
  const size = 2 * depth + FRONT_MARGIN;
  return size < HELD_PER_PAGE && depth < held.length && !manner.holdsNothing ? { size, until } : undefined;
}

/**
 * Gives the tasks as polled, the packs of those with these IDs among them. All the owner's packs are polled, as a wait
 * ends with its tasks, and may leave the end of their packs unseen.
 */
async function pollWithPacks(
  call: Call,
  records: readonly TaskRecord[],
  ids?: readonly string[],
): Promise<{ tasks: TaskRecord[]; packs: TaskRecord[] }> {
  const open = await openPacks(call);
  const polled = await poll(call, distinct([...records, ...open.filter(liveAttempt)]), true);
  const current = updatedBy(open, polled);
  await followPacks(call, current);
  const packs = holding(current, ids);
  return { tasks: [...polled.filter(({ pack }) => !pack), ...packs], packs };
}

function isDue({ now }: Call, record: TaskRecord): boolean {
  return record.state === "held" && needsPlace(record) && !isDelayed(record, now());
}

async function heldTasks({ repository }: Call, scope: TaskFilter, after?: string): Promise<RecordPage> {
  const filter: TaskFilter = { ...scope, states: ["held"] };
  const oldest = await repository.page(filter, HELD_PER_PAGE);
  if (oldest.next === undefined) return oldest;
  const others = await repository.page(
    { ...filter, after: after && after > oldest.next ? after : oldest.next },
    HELD_PER_PAGE,
  );
  return { records: [...oldest.records, ...others.records], next: others.next };
}

async function sendOnChildren(call: Call, scope: TaskFilter): Promise<void> {
  for await (const page of call.repository.pages({ ...scope, states: ["waiting"] })) {
    await placeAgain(call, await unpaused(call, (await handOver(call, page)).filter(needsPlace)));
  }
}
