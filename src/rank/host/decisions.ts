import type { Decision, PolicyStamp, RankedTarget, RejectedTarget } from "../../model/decision.ts";
import type { BrokerError } from "../../model/errors.ts";
import type { Target } from "../../model/target.ts";
import { maskIncludes } from "../guest/mask.ts";
import type { RawDecision, Scored } from "../guest/protocol.ts";
import type { DecisionBatch } from "../scheduler.ts";
import type { EngineSync, KnownJob } from "./engine-sync.ts";
import type { Match } from "./matches.ts";

export interface CheckerContext {
  readonly sync: EngineSync;
  readonly stamp: PolicyStamp;
  readonly moves: boolean;
  /** The error for a script that has broken the rules. */
  misconduct(problem: string): BrokerError;
}

/** Turns the raw decisions of one round into decisions. Whatever the script has done to the engine, these are lawful. */
export class DecisionChecker {
  /** By job ID. A job that is taken back and then placed keeps only its last decision. */
  private readonly decisions = new Map<string, Decision>();
  private readonly takenBack = new Map<string, { readonly from?: string; readonly reason?: string }>();
  private readonly answered = new Set<string>();
  private lastPassedOver?: readonly RankedTarget[];

  constructor(
    private readonly checking: CheckerContext,
    private readonly round: DecisionBatch,
  ) {}

  add(raw: RawDecision): void {
    const { id, action } = raw;
    const known = this.checking.sync.jobs.get(id);
    const match = known?.matches[raw.description ?? 0];
    if (!known || !match || !this.isAllowed(raw, known)) {
      throw this.checking.misconduct(`tried to ${action} a job that it may not`);
    }
    const decision = this.decisionOf(raw, known, match);
    if (action === "take-back") this.takenBack.set(id, { from: known.targetId, reason: raw.reason });
    else this.answered.add(id);
    this.follow(raw, known);

    const earlier = action === "take-back" ? undefined : this.takenBack.get(id);
    this.decisions.delete(id);
    if (!earlier) this.decisions.set(id, decision);
    else if (action !== "place") this.decisions.set(id, { ...decision, action: "hold", reason: earlier.reason });
    else if (known.targetId !== earlier.from)
      this.decisions.set(id, { ...decision, action: "move", reason: earlier.reason });
  }

  finish(): Decision[] {
    if (this.round.arrivals.some(({ id }) => !this.answered.has(id))) throw this.checking.misconduct("lost a job");
    return [...this.decisions.values()];
  }

  private isAllowed({ id, action }: RawDecision, { state }: KnownJob): boolean {
    const { mayHold = false, mayMove = false } = this.round;
    if (this.answered.has(id)) return false;
    if (action === "move") return state === "movable" && mayMove;
    if (action === "take-back") return state === "movable" && mayMove && mayHold;
    if (action === "hold") return state === "arrived" && mayHold;
    return state === "arrived" || state === "held";
  }

  private follow({ id, action, best }: RawDecision, known: KnownJob): void {
    const { sync, moves } = this.checking;
    if (action === "reject") {
      sync.jobs.delete(id);
    } else if (action === "hold" || action === "take-back") {
      known.state = "held";
    } else {
      known.targetId = this.targetAt(best?.[0]?.index ?? -1).id;
      known.state = moves && !known.scheduled.job.pinned ? "movable" : "fixed";
      if (known.state === "fixed") known.matches = [];
    }
  }

  private decisionOf(raw: RawDecision, { scheduled }: KnownJob, match: Match): Decision {
    const { id, action, description } = raw;
    const { now, listed } = this.round;
    const ranked = this.checked(this.scoredIn(raw), match);
    const passedOver = raw.isAsLast ? this.lastPassedOver : raw.passedOver && this.checked(raw.passedOver, match);
    if (action === "hold") this.lastPassedOver = passedOver;
    const { rejected, rejectedCounts } = this.rejectionsIn(raw, match);
    const reason = raw.reason ?? this.reasonFor(raw, rejectedCounts);
    return {
      id,
      action: action === "take-back" ? "hold" : action,
      ...(reason !== undefined && { reason }),
      at: now,
      policy: this.checking.stamp,
      ...(description ? { alternative: description - 1 } : undefined),
      ...(scheduled.estimate && { estimate: scheduled.estimate }),
      ranked,
      ...(passedOver && { passedOver }),
      rejected: rejected.length > listed ? rejected.slice(0, listed) : rejected,
      rejectedCounts,
    };
  }

  private checked(scores: readonly Scored[], match: Match): RankedTarget[] {
    return scores.map((scored) => {
      if (!maskIncludes(match.result.mask, scored.index))
        throw this.checking.misconduct("chose a target that does not match");
      return rankedTarget(this.targetAt(scored.index), scored);
    });
  }

  /** The first always, since it says where the job goes. */
  private scoredIn({ action, best = [], all }: RawDecision): readonly Scored[] {
    if (action !== "place" && action !== "move") return [];
    const listed = Math.max(1, Math.min(this.round.listed, this.checking.sync.targets.length));
    if (!all) return best.length > listed ? best.slice(0, listed) : best;
    const explained = new Set(best.map(({ index }) => index));
    const isRanked = best[0]?.rank !== undefined;
    const rest: Scored[] = [];
    for (let at = 0; at < all.length; at += 3) {
      const index = all[at] ?? -1;
      if (!explained.has(index))
        rest.push({ index, rank: isRanked ? all[at + 1] : undefined, score: all[at + 2] ?? 0 });
    }
    rest.sort((a, b) => (b.rank ?? 0) - (a.rank ?? 0) || b.score - a.score);
    return best.concat(rest).slice(0, listed);
  }

  private rejectionsIn(
    { dropped = [], droppedCounts }: RawDecision,
    { result }: Match,
  ): Pick<Decision, "rejected" | "rejectedCounts"> {
    if (!droppedCounts) return result;
    const rejected = dropped.map(([index, mismatch]): RejectedTarget => {
      const { site, queue } = this.targetAt(index);
      return { site, queue, ...mismatch };
    });
    const counts = new Map(Object.entries(result.rejectedCounts));
    for (const [code, count] of droppedCounts) counts.set(code, (counts.get(code) ?? 0) + count);
    // Those that came closest to taking the job are listed first.
    return { rejected: rejected.concat(result.rejected), rejectedCounts: Object.fromEntries(counts) };
  }

  private reasonFor({ action }: RawDecision, counts: Decision["rejectedCounts"]): string | undefined {
    if (action !== "hold" && action !== "reject") return undefined;
    const { targets } = this.checking.sync;
    if (targets.length === 0) return "no site has described itself";
    const entries = Object.entries(counts);
    const isAnyLeft = entries.reduce((left, [, count]) => left - count, targets.length) > 0;
    if (action === "hold" && isAnyLeft) return "no site would start it soon enough";
    const summary = entries.map(([code, count]) => `${count} ${code}`).join(", ");
    return `no queue ${action === "hold" ? "can take it now" : "takes this job"} (${summary})`;
  }

  private targetAt(index: number): Target {
    const target = this.checking.sync.targets[index];
    if (!target) throw this.checking.misconduct("chose a target that does not exist");
    return target;
  }
}

/** Where the job's rank expression decided, its value is the score, and the policy's own only broke ties. */
function rankedTarget({ site, queue }: Target, scored: Scored): RankedTarget {
  const { score, rank, sources } = scored;
  const components = rank === undefined ? scored.components : { ...scored.components, policyScore: score };
  return { site, queue, score: rank ?? score, ...(components && { components }), ...(sources && { sources }) };
}
