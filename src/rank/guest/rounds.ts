import type { Entry } from "./bookings.ts";
import type { RawDecision, RoundOrders } from "./protocol.ts";
import { canWait, holdOrReject, offeredTargets, place, reconsider } from "./raw-decisions.ts";
import { shortlistFor } from "./shortlist.ts";
import { type EngineState, setClock, wrongResult } from "./state.ts";

/** Plays one round after another, and keeps the held jobs between them. */
export class Rounds {
  /** Whether anything has been heard since the last round. Without news, what held a job then holds it still. */
  hasNews = true;
  private held: Entry[] = [];

  constructor(private readonly engine: EngineState) {}

  *play(orders: RoundOrders): Generator<RawDecision> {
    const { policy, context, bookings } = this.engine;
    const isFresh = this.hasNews;
    const lastMode = context.mode;
    const arrivals = this.begin(orders);
    // Their raw decisions are due in this round, whereas a job that stays held gets no second one.
    const unanswered = new Set(arrivals);

    if (isFresh && orders.mayMove && policy.move) yield* this.moveQueuedJobs();

    if (isFresh || context.mode !== lastMode || !orders.mayHold) {
      const stillHeld = this.held.filter((entry) => bookings.waiting.has(entry.job) && !unanswered.has(entry));
      this.held = putInOrder(this.engine, [...new Set(stillHeld), ...arrivals]);
      yield* this.dispatch(this.held, unanswered);
    } else if (policy.strictOrder) {
      for (const entry of putInOrder(this.engine, arrivals)) joinInOrder(this.held, entry);
      yield* this.dispatch(this.held, unanswered);
    } else {
      yield* this.dispatch(putInOrder(this.engine, arrivals), unanswered);
      for (const entry of arrivals) this.held.push(entry);
    }
    for (const entry of unanswered) yield holdOrReject(this.engine, entry);
  }

  private begin({ now, arrivals: ids, mayHold, mayMove, listed }: RoundOrders): Entry[] {
    const { engine } = this;
    const { policy, context, bookings } = engine;
    setClock(engine, now);
    context.mayHold = mayHold;
    context.mayMove = mayMove;
    engine.listed = listed;
    engine.lastHeld = undefined;

    const arrivals: Entry[] = [];
    for (const id of ids) {
      const entry = bookings.entries.get(id);
      if (!entry) continue;
      bookings.waiting.add(entry.job);
      arrivals.push(entry);
    }
    bookings.settle();
    engine.candidates.startRound(now);
    if (this.hasNews) {
      this.hasNews = false;
      engine.ranks.forget();
      policy.refresh?.(context);
    }
    context.mode = policy.mode?.(context);
    return arrivals;
  }

  private *moveQueuedJobs(): Generator<RawDecision> {
    const movable = [...this.engine.bookings.movable];
    for (const entry of movable) entry.key = keyOf(this.engine, "moveOrder", entry);
    movable.sort((a, b) => a.key - b.key || a.job.createdAt - b.job.createdAt || a.sequence - b.sequence);
    for (const entry of movable) {
      const raw = reconsider(this.engine, entry);
      if (!raw) continue;
      if (raw.action === "take-back") this.held.push(entry);
      yield raw;
    }
  }

  /** Goes down the line, and leaves in it the jobs that are to be held. */
  private *dispatch(line: Entry[], unanswered: Set<Entry>): Generator<RawDecision> {
    const { engine } = this;
    let seen = 0;
    let kept = 0;
    for (const entry of line) {
      seen++;
      const shortlist = shortlistFor(engine, entry);
      const released = offeredTargets(engine, entry, shortlist);
      const isArrival = unanswered.delete(entry);
      if (released.length > 0) {
        yield place(engine, entry, shortlist, released);
        continue;
      }
      const stays = canWait(engine, shortlist);
      if (isArrival || !stays) yield holdOrReject(engine, entry, shortlist);
      if (stays) line[kept++] = entry;
      if (shortlist.targets.length > 0 && engine.policy.strictOrder) break;
    }
    if (seen > kept) line.splice(kept, seen - kept);
  }
}

function keyOf({ policy, context, controls }: EngineState, hook: "order" | "moveOrder", { job }: Entry): number {
  if (!policy[hook]) return 0;
  const key = policy[hook](job, context);
  if (typeof key !== "number" || Number.isNaN(key)) throw wrongResult(policy, hook, key, "a number");
  controls.countCalls(1);
  return key;
}

const byKey = (a: Entry, b: Entry): number => a.key - b.key || a.sequence - b.sequence;

/** Asks the script for each job's place, and sorts the jobs by it. */
function putInOrder(engine: EngineState, entries: Entry[]): Entry[] {
  let previous: Entry | undefined;
  let isSorted = true;
  for (const entry of entries) {
    entry.key = keyOf(engine, "order", entry);
    isSorted &&= previous === undefined || byKey(previous, entry) < 0;
    previous = entry;
  }
  return isSorted ? entries : entries.sort(byKey);
}

/** Adds a job to a line that is in order, without asking about the others again. */
function joinInOrder(line: Entry[], entry: Entry): void {
  let low = 0;
  let high = line.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (byKey(line[middle] ?? entry, entry) < 0) low = middle + 1;
    else high = middle;
  }
  line.splice(low, 0, entry);
}
