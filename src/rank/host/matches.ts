import { GridMatchers } from "../../match/grid-matchers.ts";
import { isTemporary, matchKey } from "../../match/match.ts";
import type { MatchContext } from "../../match/rule.ts";
import type { Mismatch, RejectedTarget } from "../../model/decision.ts";
import type { Job } from "../../model/job.ts";
import type { Target } from "../../model/target.ts";
import type { PolicyDeclaration } from "../../policy/policy.ts";
import { maskOf } from "../guest/mask.ts";
import type { ScheduledJob } from "../scheduler.ts";

type Exclusions = ScheduledJob["excluded"];

/** What matching says to all the jobs that ask for the same. */
export interface Match {
  readonly id: number;
  readonly job: Job;
  readonly excluded: Exclusions;
  result: MatchResult;
}

interface MatchResult {
  readonly mask: string;
  /** Whether some target is ruled out only for now. */
  readonly mayWiden: boolean;
  /** The first `listed` of them. */
  readonly rejected: readonly RejectedTarget[];
  readonly rejectedCounts: Readonly<Record<string, number>>;
}

export interface MatchConditions extends MatchContext {
  readonly targets: readonly Target[];
  readonly listed: number;
  readonly policy: PolicyDeclaration;
}

/** Matches each distinct set of requirements against the grid once. */
export class Matches {
  /** Whether some requirement may read a target's load, so that a new publication can change a result. */
  mayReadLoad = false;
  private byKey = new Map<string, Match>();
  private unsent: Match[] = [];
  private matchers = new GridMatchers();
  private nextId = 0;

  of(job: Job, excluded: Exclusions, conditions: MatchConditions): Match {
    const key = keyOf(job, excluded, conditions);
    const known = this.byKey.get(key);
    if (known) return known;
    const match = { id: this.nextId++, job, excluded, result: matchAll(job, excluded, conditions, this.matchers) };
    this.add(key, match);
    return match;
  }

  /** Keeps only these, and matches them again. */
  renew(inUse: ReadonlySet<Match>, conditions: MatchConditions): void {
    this.byKey = new Map();
    this.unsent = [];
    this.matchers = new GridMatchers();
    this.mayReadLoad = false;
    for (const match of inUse) {
      match.result = matchAll(match.job, match.excluded, conditions, this.matchers);
      this.add(keyOf(match.job, match.excluded, conditions), match);
    }
  }

  takeUnsent(): Match[] {
    return this.unsent.splice(0);
  }

  private add(key: string, match: Match): void {
    this.byKey.set(key, match);
    this.unsent.push(match);
    if (match.job.requirements?.length) this.mayReadLoad = true;
  }
}

function keyOf(job: Job, excluded: Exclusions, { identity }: MatchConditions): string {
  return matchKey(job, identity) + (excluded ? JSON.stringify(excluded) : "");
}

function matchAll(job: Job, excluded: Exclusions, conditions: MatchConditions, matchers: GridMatchers): MatchResult {
  const { targets, listed, policy } = conditions;
  const exclusions = new Map(Object.entries(excluded ?? {}));
  const matcher = policy.skipMatching ? undefined : matchers.for(job, targets, conditions);
  const mandatory = policy.figures?.mandatory ?? [];
  const rejected: RejectedTarget[] = [];
  const counts = new Map<string, number>();
  let mayWiden = false;

  const mask = maskOf(targets, (target, index) => {
    const mismatch = exclusionOf(target, exclusions) ?? matcher?.(target, index) ?? missingFigure(target, mandatory);
    if (!mismatch) return true;
    mayWiden ||= isTemporary(mismatch) || mismatch.code === FIGURE_MISSING;
    counts.set(mismatch.code, (counts.get(mismatch.code) ?? 0) + 1);
    if (rejected.length < listed) rejected.push({ site: target.site, queue: target.queue, ...mismatch });
    return false;
  });
  return { mask, mayWiden, rejected, rejectedCounts: Object.fromEntries(counts) };
}

function exclusionOf({ id, site }: Target, exclusions: ReadonlyMap<string, string>): Mismatch | undefined {
  const message = exclusions.size === 0 ? undefined : (exclusions.get(id) ?? exclusions.get(site));
  return message === undefined ? undefined : { code: "excluded", message };
}

const FIGURE_MISSING = "figure-missing";

function missingFigure({ figures }: Target, mandatory: readonly string[]): Mismatch | undefined {
  for (const asked of mandatory) {
    if (Object.hasOwn(figures, asked) && figures[asked]) continue;
    return { code: FIGURE_MISSING, message: `the policy needs the figure ${asked}, which no monitor gives`, asked };
  }
  return undefined;
}
