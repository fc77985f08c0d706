import type { Decision, PolicyStamp } from "../../model/decision.ts";
import { BrokerError, hasCode } from "../../model/errors.ts";
import type { PolicyNeed } from "../../policy/policy.ts";
import type { DecisionBatch, News, Scheduler } from "../scheduler.ts";
import type { PolicyVersions, Version } from "./versions.ts";

export interface Lender {
  acquire(version: Version): Promise<Scheduler>;
  release(version: Version, scheduler: Scheduler): Promise<void>;
}

/** A borrowed scheduler. If a new version of the script fails its first round, the last good one plays it instead. */
export class BorrowedScheduler implements Scheduler {
  /** What a stand-in would have to be told. It is dropped after the first round, which a stand-in could not repeat. */
  private news: News[] | undefined = [];
  private roundsUnfinished = 0;
  private isReturned = false;

  private constructor(
    private readonly versions: PolicyVersions,
    private readonly lender: Lender,
    private version: Version,
    private scheduler: Scheduler,
  ) {}

  static async open(versions: PolicyVersions, lender: Lender): Promise<BorrowedScheduler> {
    let version = await versions.current();
    const scheduler = await lender.acquire(version).catch((error) => {
      version = versions.insteadOf(version, error);
      return lender.acquire(version);
    });
    versions.noteLoaded(version);
    return new BorrowedScheduler(versions, lender, version, scheduler);
  }

  get policy(): PolicyStamp {
    return this.scheduler.policy;
  }

  get needs(): readonly PolicyNeed[] {
    return this.scheduler.needs;
  }

  get moves(): boolean {
    return this.scheduler.moves;
  }

  learn(news: News): void {
    this.borrowed().learn(news);
    this.news?.push(news);
  }

  async decide(round: DecisionBatch): Promise<readonly Decision[]> {
    const { news } = this;
    this.news = undefined;
    this.roundsUnfinished++;
    const decisions = await this.borrowed()
      .decide(round)
      .catch((error) => this.replay(error, news, round));
    this.roundsUnfinished--;
    if (decisions.some(({ ranked }) => ranked.length > 0)) this.versions.noteWorking(this.version);
    return decisions;
  }

  reset(): void {
    this.borrowed().reset();
    this.news = [];
  }

  /** A scheduler that has failed, or is still at work, is of no use to the next borrower. */
  async close(): Promise<void> {
    if (this.isReturned) return;
    this.isReturned = true;
    await (this.roundsUnfinished > 0 ? this.scheduler.close() : this.lender.release(this.version, this.scheduler));
  }

  private async replay(
    error: unknown,
    news: readonly News[] | undefined,
    round: DecisionBatch,
  ): Promise<readonly Decision[]> {
    if (!hasCode(error, "policy-failed")) throw error;
    const standIn = this.versions.insteadOf(this.version, error);
    if (!news || this.roundsUnfinished > 1) throw error;
    await this.scheduler.close();
    this.scheduler = await this.lender.acquire(standIn);
    this.version = standIn;
    if (this.isReturned) await this.scheduler.close();
    for (const item of news) this.scheduler.learn(item);
    return this.scheduler.decide(round);
  }

  private borrowed(): Scheduler {
    if (this.isReturned) throw new BrokerError("conflict", "the scheduler has been returned to its pool");
    return this.scheduler;
  }
}
