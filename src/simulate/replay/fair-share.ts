import { MINUTE } from "../../model/time.ts";
import type { FairShare } from "../scenario/scenario.ts";
import type { SimulatedAttempt } from "./cluster.ts";
import { Line } from "./line.ts";

/** Slurm's default `PriorityCalcPeriod`. */
export const PRIORITY_PERIOD_SECONDS = 5 * MINUTE;

interface Account {
  readonly waiting: Line<SimulatedAttempt>;
  runningCores: number;
  /** Decayed core-seconds, as of `chargedAt`. */
  usage: number;
  chargedAt: number;
  /** The usage when priorities were last worked out. */
  rankedUsage: number;
}

/**
 * A queue in the order of Slurm's Fair Tree where all users have equal shares: the user who has lately used the least
 * comes first, and each user's jobs keep their order.
 */
export class FairShareQueue {
  size = 0;
  private readonly accounts = new Map<number | "ours", Account>();
  /** Those with waiting jobs, the least usage first. */
  private ranking: Account[] = [];
  private period = 0;

  constructor(private readonly settings: FairShare) {}

  get first(): SimulatedAttempt | undefined {
    return this.ranking[0]?.waiting.first;
  }

  /** Whether time alone can change the order. */
  get isShared(): boolean {
    return this.ranking.length > 1;
  }

  add(stay: SimulatedAttempt): void {
    const account = this.accountOf(stay);
    if (account.waiting.size === 0) {
      this.ranking.push(account);
      this.sort();
    }
    account.waiting.add(stay);
    this.size++;
  }

  delete(stay: SimulatedAttempt): void {
    const { waiting } = this.accountOf(stay);
    this.size -= waiting.size;
    waiting.delete(stay);
    this.size += waiting.size;
    if (waiting.size === 0) this.ranking = this.ranking.filter((account) => account.waiting !== waiting);
  }

  front(count: number): SimulatedAttempt[] {
    const stays: SimulatedAttempt[] = [];
    for (const { waiting } of this.ranking) stays.push(...waiting.front(count - stays.length));
    return stays;
  }

  /** From now on, the job's user is charged for this many cores more. */
  charge(stay: SimulatedAttempt, cores: number, now: number): void {
    const account = this.accountOf(stay);
    this.accrue(account, now);
    account.runningCores += cores;
  }

  /** Works the priorities out again, once in each period. */
  reorder(now: number): void {
    const period = Math.floor(now / PRIORITY_PERIOD_SECONDS);
    if (period === this.period) return;
    this.period = period;
    for (const account of this.accounts.values()) {
      this.accrue(account, now);
      account.rankedUsage = account.usage;
    }
    this.sort();
  }

  private accrue(account: Account, now: number): void {
    const { halfLifeSeconds } = this.settings;
    const kept = 0.5 ** ((now - account.chargedAt) / halfLifeSeconds);
    account.usage = account.usage * kept + (account.runningCores * (1 - kept) * halfLifeSeconds) / Math.LN2;
    account.chargedAt = now;
  }

  private sort(): void {
    this.ranking.sort((a, b) => a.rankedUsage - b.rankedUsage);
  }

  private accountOf({ job }: SimulatedAttempt): Account {
    const user = this.settings.hasOneAccount && job.localSite === undefined ? "ours" : job.user;
    let account = this.accounts.get(user);
    if (!account) {
      account = { waiting: new Line(), runningCores: 0, usage: 0, chargedAt: 0, rankedUsage: 0 };
      this.accounts.set(user, account);
    }
    return account;
  }
}
