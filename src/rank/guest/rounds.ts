import type { Entry } from "./bookings.ts";
import type { RoundOrders, Verdict } from "./protocol.ts";
import { canWait, holdOrReject, place, reconsider, releasedFor } from "./raw-decisions.ts";
import { shortlistFor } from "./shortlist.ts";
import { type Session, setClock } from "./state.ts";
import { joinInOrder, putInOrder } from "./waiting-line.ts";

/** Plays one round after another, and keeps the held jobs between them. */
export class Rounds {
  /** Whether anything has been heard since the last round. Without news, what held a job then holds it still. */
  hasNews = true;
  private held: Entry[] = [];

  constructor(private readonly session: Session) {}

  *play(orders: RoundOrders): Generator<Verdict> {
    const { policy, context, ledger } = this.session;
    const isFresh = this.hasNews;
    const lastMode = context.mode;
    const arrivals = this.begin(orders);
    // Their verdicts are due in this round, whereas a job that stays held gets no second one.
    const unanswered = new Set(arrivals);

    if (isFresh && orders.mayMove && policy.move) yield* this.moveQueuedJobs();

    if (isFresh || context.mode !== lastMode || !orders.mayHold) {
      const stillHeld = this.held.filter((entry) => ledger.waiting.has(entry.job) && !unanswered.has(entry));
      this.held = putInOrder(this.session, [...new Set(stillHeld), ...arrivals]);
      yield* this.dispatch(this.held, unanswered);
    } else if (policy.strictOrder) {
      for (const entry of putInOrder(this.session, arrivals)) joinInOrder(this.held, entry);
      yield* this.dispatch(this.held, unanswered);
    } else {
      yield* this.dispatch(putInOrder(this.session, arrivals), unanswered);
      for (const entry of arrivals) this.held.push(entry);
    }
    for (const entry of unanswered) yield holdOrReject(this.session, entry);
  }

  private begin({ now, arrivals: ids, mayHold, mayMove, listed, isTrial }: RoundOrders): Entry[] {
    const { session } = this;
    const { policy, context, ledger } = session;
    setClock(session, now);
    context.mayHold = mayHold;
    context.mayMove = mayMove;
    session.listed = listed;
    session.isTrial = isTrial;

    const arrivals: Entry[] = [];
    for (const id of ids) {
      const entry = ledger.entries.get(id);
      if (!entry) continue;
      ledger.waiting.add(entry.job);
      arrivals.push(entry);
    }
    ledger.settle();
    session.candidates.startRound(now);
    if (this.hasNews) {
      this.hasNews = false;
      session.ranks.forget();
      policy.refresh?.(context);
    }
    context.mode = policy.mode?.(context);
    return arrivals;
  }

  private *moveQueuedJobs(): Generator<Verdict> {
    const oldestFirst = (a: Entry, b: Entry): number => a.job.createdAt - b.job.createdAt || a.sequence - b.sequence;
    for (const entry of [...this.session.ledger.movable].sort(oldestFirst)) {
      const verdict = reconsider(this.session, entry);
      if (!verdict) continue;
      if (verdict.action === "take-back") this.held.push(entry);
      yield verdict;
    }
  }

  /** Goes down the line, and leaves in it the jobs that are to be held. */
  private *dispatch(line: Entry[], unanswered: Set<Entry>): Generator<Verdict> {
    const { session } = this;
    let seen = 0;
    let kept = 0;
    for (const entry of line) {
      seen++;
      const shortlist = shortlistFor(session, entry);
      const released = releasedFor(session, entry, shortlist);
      const isArrival = unanswered.delete(entry);
      if (released.length > 0) {
        yield place(session, entry, shortlist, released);
        continue;
      }
      const stays = canWait(session, shortlist);
      if (isArrival || !stays) yield holdOrReject(session, entry, shortlist);
      if (stays) line[kept++] = entry;
      if (shortlist.targets.length > 0 && session.policy.strictOrder) break;
    }
    if (seen > kept) line.splice(kept, seen - kept);
  }
}
