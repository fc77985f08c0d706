import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { compileRank } from "../../expression/expression.ts";
import { packagePath } from "../../io/disk/package.ts";
import { chunksOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Outcome } from "../../model/history.ts";
import type { Job } from "../../model/job.ts";
import type { Target } from "../../model/target.ts";
import type { CheckedDeclaration } from "../../policy/declaration.ts";
import type { Configuration, MatchRow, PlacementRow, Step } from "../guest/protocol.ts";
import { LOAD_FIELDS, type LoadRow } from "../guest/protocol.ts";
import type { DecisionBatch, PlacedJob, ScheduledJob } from "../scheduler.ts";
import { Avoidance } from "./avoidance.ts";
import type { LiveJob } from "./black-holes.ts";
import { type Match, type MatchConditions, Matches } from "./matches.ts";
import { stepDefining, targetFieldsOf } from "./visible.ts";

/** All the news since the last round. */
export interface Backlog {
  isReset: boolean;
  hasNews: boolean;
  targets?: readonly Target[];
  /** By ID, with `undefined` for one that is gone. */
  readonly jobs: Map<string, PlacedJob | undefined>;
  readonly outcomes: Outcome[];
}

export interface KnownJob {
  readonly scheduled: ScheduledJob;
  /** One for each description; none once the job will not be ranked again. */
  matches: readonly Match[];
  state: "arrived" | "held" | "movable" | "fixed";
  targetId?: string;
}

/** Keeps one message to the sandbox, and so its memory, within bounds. */
export const ROWS_PER_STEP = 2000;

/** What the engine knows, kept on this side too, so that only changes are sent and its answers can be checked. */
export class EngineSync {
  targets: readonly Target[] = [];
  readonly jobs = new Map<string, KnownJob>();
  private readonly matches = new Matches();
  private avoidance = new Avoidance();
  private matchedUnder?: MatchConditions;
  private hasAvoidances = false;
  private readonly rankSupport = new RankSupport();

  constructor(
    private readonly policy: CheckedDeclaration,
    private readonly configure: () => Configuration,
  ) {}

  /** The steps that bring the engine up to date and play the rounds. Only trials may differ in their identities. */
  *stepsFor(backlog: Backlog, rounds: readonly [DecisionBatch, ...DecisionBatch[]]): Generator<Step> {
    const [{ now, identity, listed }] = rounds;
    if (backlog.isReset) yield this.reset();
    const change = yield* this.updateTargets(backlog.targets ?? (backlog.isReset ? [] : this.targets));
    const conditions = { now, identity, listed, targets: this.targets, policy: this.policy };
    if (change === "all" || (change === "loads" && this.matches.mayReadLoad) || this.isOutdatedUnder(conditions)) {
      this.matches.renew(new Set(Array.from(this.jobs.values(), ({ matches }) => matches).flat()), conditions);
      this.matchedUnder = conditions;
      yield { type: "forget-matches" };
    }
    if (backlog.hasNews) {
      yield { type: "news" };
      yield* this.updateJobs(backlog.jobs, conditions);
      yield* this.updateHistory(backlog.outcomes, now);
    }
    for (const round of rounds) yield* this.introduce(round, { ...conditions, identity: round.identity });
  }

  private reset(): Step {
    this.jobs.clear();
    this.avoidance = new Avoidance();
    this.hasAvoidances = false;
    this.matchedUnder = undefined;
    return { type: "reset", configuration: this.configure() };
  }

  private *updateTargets(targets: readonly Target[]): Generator<Step, "nothing" | "loads" | "all"> {
    const rows = targets === this.targets ? [] : changedLoads(this.targets, targets);
    this.targets = targets;
    if (rows?.length === 0) return "nothing";
    yield rows ? { type: "loads", rows } : { type: "targets", targets: targets.map(targetFieldsOf) };
    if (!rows) yield* this.rankSupport.stepsForNewTargets(targets);
    return rows ? "loads" : "all";
  }

  private isOutdatedUnder({ now, identity, listed, targets }: MatchConditions): boolean {
    const old = this.matchedUnder;
    if (!old || old.identity !== identity || old.listed !== listed) return true;
    return old.now !== now && dependsOnTime(targets);
  }

  private *updateJobs(changes: Backlog["jobs"], conditions: MatchConditions): Generator<Step> {
    const gone: string[] = [];
    const placed: PlacedJob[] = [];
    for (const [id, job] of changes) {
      if (job) placed.push(job);
      else if (this.jobs.delete(id)) gone.push(id);
    }
    for (const rows of chunksOf(gone, ROWS_PER_STEP)) yield { type: "gone", rows };

    for (const jobs of chunksOf(placed, ROWS_PER_STEP)) {
      const definitions: KnownJob[] = [];
      const rows = jobs.map((job) => this.notePlacement(job, definitions, conditions));
      yield* this.send(definitions);
      yield { type: "placements", rows };
    }
  }

  private notePlacement(placed: PlacedJob, definitions: KnownJob[], conditions: MatchConditions): PlacementRow {
    const { id, job, targetId, placedAt, startedAt, fractionDone } = placed;
    const isMovable = this.policy.move !== undefined && placed.movable && !job.pinned && startedAt === undefined;
    const known = this.jobs.get(id);
    const isDefined = known && isSameJob(known.scheduled, placed) && (known.matches.length > 0 || !isMovable);
    let matches: readonly Match[] = [];
    if (isMovable) matches = isDefined ? known.matches : this.matchesOf(placed, conditions);
    const updated: KnownJob = { scheduled: placed, matches, state: isMovable ? "movable" : "fixed", targetId };
    this.jobs.set(id, updated);
    if (!isDefined) definitions.push(updated);
    return [id, targetId, placedAt, isMovable, startedAt, fractionDone];
  }

  private *updateHistory(outcomes: readonly Outcome[], now: number): Generator<Step> {
    for (const outcome of outcomes) this.avoidance.learn(outcome);
    const avoidances = this.avoidance.rowsFor(this.targets, () => this.liveJobs(), now);
    if (avoidances.length > 0 || this.hasAvoidances) yield { type: "avoidances", rows: avoidances };
    this.hasAvoidances = avoidances.length > 0;
    if (!this.policy.learn && !this.policy.needs?.includes("history")) return;
    for (const rows of chunksOf(outcomes, ROWS_PER_STEP)) yield { type: "outcomes", now, rows };
  }

  private liveJobs(): LiveJob[] {
    const sites = new Map(this.targets.map(({ id, site }) => [id, site]));
    return [...this.jobs.values()].flatMap(({ scheduled, targetId = "" }) => {
      const site = sites.get(targetId);
      return site === undefined ? [] : { ...scheduled, site };
    });
  }

  private *introduce(round: DecisionBatch, conditions: MatchConditions): Generator<Step> {
    const { now, mayHold = false, mayMove = false } = round;
    const arrivals = round.arrivals.map(({ id }) => id);
    if (new Set(arrivals).size < arrivals.length) throw new BrokerError("invalid-input", "two jobs have the same ID");
    for (const jobs of chunksOf(round.arrivals, ROWS_PER_STEP)) {
      yield* this.send(
        jobs.map((scheduled) => {
          const known: KnownJob = { scheduled, matches: this.matchesOf(scheduled, conditions), state: "arrived" };
          this.jobs.set(scheduled.id, known);
          return known;
        }),
      );
    }
    yield* this.send([]);
    const listed = Math.min(round.listed, this.targets.length);
    yield { type: "round", orders: { now, arrivals, mayHold, mayMove, listed } };
  }

  private matchesOf({ job, excluded }: ScheduledJob, conditions: MatchConditions): Match[] {
    return descriptionsOf(job).map((description) => this.matches.of(description, excluded, conditions));
  }

  /** Sends the definitions, after the matches and the program that they call for. */
  private *send(definitions: readonly KnownJob[]): Generator<Step> {
    for (const matches of chunksOf(this.matches.takeUnsent(), ROWS_PER_STEP)) {
      yield { type: "matches", rows: matches.map(({ id, result }): MatchRow => [id, result.mask, result.mayWiden]) };
    }
    for (const { scheduled, matches } of definitions) {
      if (matches.length === 0) continue;
      for (const { rank } of descriptionsOf(scheduled.job))
        if (rank !== undefined) yield* this.rankSupport.stepsFor(rank, this.targets);
    }
    if (definitions.length > 0) yield stepDefining(definitions);
  }
}

export function dependsOnTime(targets: readonly Target[]): boolean {
  return targets.some(({ downtime }) => downtime !== undefined);
}

function isSameJob(a: ScheduledJob, b: ScheduledJob): boolean {
  return a.job === b.job && a.estimate === b.estimate && a.excluded === b.excluded && a.cachedBytes === b.cachedBytes;
}

function descriptionsOf(job: Job): Job[] {
  return [job, ...(job.alternatives ?? [])];
}

const IS_LOAD: ReadonlySet<string> = new Set(LOAD_FIELDS);

/** The loads that differ between two views of the grid, or `undefined` if something else differs too. */
function changedLoads(before: readonly Target[], after: readonly Target[]): LoadRow[] | undefined {
  if (before.length !== after.length) return undefined;
  const rows: LoadRow[] = [];
  for (const [index, target] of after.entries()) {
    const old = before[index];
    if (old === target) continue;
    if (!old || !isSameButForLoad(old, target)) return undefined;
    if (LOAD_FIELDS.every((name) => old[name] === target[name])) continue;
    const { publishedAt, fetchedAt, freeSlots, runningJobs, waitingJobs, preparingJobs } = target;
    rows.push([index, publishedAt, fetchedAt, freeSlots, runningJobs, waitingJobs, preparingJobs]);
  }
  return rows;
}

function isSameButForLoad(old: Target, target: Target): boolean {
  let name: keyof Target;
  for (name in target) {
    if (old[name] !== target[name] && !IS_LOAD.has(name) && !isDeepStrictEqual(old[name], target[name])) return false;
  }
  for (name in old) if (!(name in target) && !IS_LOAD.has(name)) return false;
  return true;
}

/** Gives the engine what it needs for rank expressions, each part once some job calls for it. */
class RankSupport {
  private lastRank?: string;
  private needsDetails = false;

  *stepsFor(rank: string, targets: readonly Target[]): Generator<Step> {
    if (rank === this.lastRank) return;
    // In the sandbox, a fault in the expression would look like the script's.
    compileRank(rank);
    const isFirst = this.lastRank === undefined;
    this.lastRank = rank;
    if (isFirst)
      yield { type: "expressions", program: readFileSync(packagePath("dist", "policy-expressions.js"), "utf8") };
    if (this.needsDetails || !/endpoint|runtimeEnvironments/i.test(rank)) return;
    this.needsDetails = true;
    yield* this.stepsForNewTargets(targets);
  }

  *stepsForNewTargets(targets: readonly Target[]): Generator<Step> {
    if (!this.needsDetails) return;
    yield {
      type: "details",
      details: targets.map(({ endpoint, runtimeEnvironments }) => ({ endpoint, runtimeEnvironments })),
    };
  }
}
