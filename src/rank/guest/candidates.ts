import { queueHasRoom } from "../../match/availability.ts";
import type { Mismatch } from "../../model/decision.ts";
import { QUICK_SECONDS } from "../../model/history.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { PolicyJob } from "../../policy/policy.ts";
import { itemsIn } from "./mask.ts";
import type { AvoidanceRow, MatchRow } from "./protocol.ts";
import type { LiveTarget } from "./target.ts";

interface Match {
  readonly mask: string;
  /** Whether targets that do not match now may do so later. */
  readonly mayWiden: boolean;
}

/** Unpacked masks are kept until they hold this many targets in all. */
const MAX_UNPACKED = 1_000_000;

/** Which targets match which jobs, as the scheduler worked out, and which of them are to be passed over for now. */
export class Candidates {
  /** Queues fill up with each placement, so only the engine can know which are full. */
  readonly full = new Map<LiveTarget, Mismatch>();
  readonly avoided = new Map<LiveTarget, AvoidanceRow[]>();
  /** Rises whenever `full` or `avoided` may have changed. */
  version = 0;
  avoidances: readonly AvoidanceRow[] = [];
  private now: EpochSeconds = 0;
  private targets: readonly LiveTarget[] = [];
  private limited: readonly LiveTarget[] = [];
  private readonly matches = new Map<number, Match>();
  private readonly unpacked = new Map<string, readonly LiveTarget[]>();
  private unpackedCount = 0;

  replaceTargets(targets: readonly LiveTarget[], ignoreLimits: boolean): void {
    this.targets = targets;
    this.limited = ignoreLimits ? [] : targets.filter(limitsJobs);
    this.full.clear();
    this.forgetMatches();
  }

  forgetMatches(): void {
    this.matches.clear();
    this.unpacked.clear();
    this.unpackedCount = 0;
  }

  addMatch([matchId, mask, mayWiden]: MatchRow): void {
    this.matches.set(matchId, { mask, mayWiden });
  }

  matching(matchId: number): readonly LiveTarget[] {
    const mask = this.matches.get(matchId)?.mask ?? "";
    let targets = this.unpacked.get(mask);
    if (targets) return targets;
    if (this.unpackedCount > MAX_UNPACKED) {
      this.unpacked.clear();
      this.unpackedCount = 0;
    }
    targets = itemsIn(mask, this.targets);
    this.unpacked.set(mask, targets);
    this.unpackedCount += targets.length;
    return targets;
  }

  mayWiden(matchId: number): boolean {
    return this.matches.get(matchId)?.mayWiden ?? false;
  }

  startRound(now: EpochSeconds): void {
    this.now = now;
    this.version++;
    for (const target of this.limited) this.checkRoom(target);
    this.avoided.clear();
    for (const row of this.avoidances) {
      const target = this.targets[row.index];
      if (target) this.avoided.set(target, [...(this.avoided.get(target) ?? []), row]);
    }
  }

  whyAvoided(target: LiveTarget, job: PolicyJob): Mismatch | undefined {
    if (!this.avoided.has(target)) return undefined;
    const binds = ({ owner = job.owner, kind = job.kind, until = Number.POSITIVE_INFINITY }: AvoidanceRow): boolean =>
      owner === job.owner && kind === job.kind && (this.now < until || isOnTrial(target, until, this.now));
    return this.avoided.get(target)?.find(binds)?.reason;
  }

  /** Takes note that a job of ours has come to the target, or left it. */
  noteChange(target: LiveTarget): void {
    const wasFull = this.full.has(target);
    this.checkRoom(target);
    if (wasFull || this.full.has(target) || this.avoided.has(target)) this.version++;
  }

  private checkRoom(target: LiveTarget): void {
    if (this.limited.length === 0) return;
    const mismatch = queueHasRoom(target);
    if (mismatch) this.full.set(target, mismatch);
    else this.full.delete(target);
  }
}

/** Whether a job has been sent since the ban ended, and has yet to show that the site works. */
function isOnTrial({ ours }: LiveTarget, since: EpochSeconds, now: EpochSeconds): boolean {
  const sent = [...ours.queued, ...ours.running].filter(({ placedAt = 0 }) => placedAt >= since);
  return sent.length > 0 && sent.every(({ startedAt = now }) => startedAt > now - QUICK_SECONDS);
}

function limitsJobs({ limits }: LiveTarget): boolean {
  return (
    (limits.maxTotalJobs ?? limits.maxWaitingJobs ?? limits.maxRunningJobs ?? limits.maxUserRunningJobs) !== undefined
  );
}
