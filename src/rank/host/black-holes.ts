// A black hole takes jobs and fails them at once, often with an exit code that blames the job. It always has room, so
// it draws in a whole campaign. Only a comparison tells it from a broken job: the same jobs succeed elsewhere.
import { keepRecent, sumOf } from "../../model/collections.ts";
import { isQuickFailure, type Outcome, QUICK_SECONDS } from "../../model/history.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { Ban, FAILURES_BEFORE_BAN } from "./ban.ts";

/** Where jobs of the same batch have also succeeded, a few failures in a row may be chance. */
const FAILURES_AFTER_SUCCESS = 10;
const REMEMBERED = 1_000;

type Kin = Pick<Outcome, "owner" | "kind">;

/** A job of ours that a site has now. */
export interface LiveJob extends Kin {
  readonly site: string;
  readonly startedAt?: EpochSeconds;
}

/** A site that has quickly failed several jobs of one kind in a row. */
export interface Suspect extends Kin {
  readonly site: string;
  readonly failures: number;
  readonly ban: Ban;
  /** A site at which those jobs succeed, which makes this one a black hole. */
  readonly succeedsAt?: string;
  /** It has since finished a job of another kind. */
  readonly runsOtherKinds: boolean;
}

/** Quick failures in a row at one site. */
interface Streak {
  readonly ban: Ban;
  readonly since: EpochSeconds;
  /** When each task was handed in, by its ID. */
  readonly tasks: Map<string, EpochSeconds>;
  lastAt: EpochSeconds;
}

/** How one owner's jobs of one kind have fared. */
interface Kind extends Kin {
  /** By site. */
  readonly streaks: Map<string, Streak>;
  /** By site: when the batches were handed in of which it has finished a job. */
  readonly successes: Map<string, Map<EpochSeconds, true>>;
}

const keyOf = ({ owner, kind }: Kin): string => `${owner}\n${kind}`;

export class BlackHoles {
  private readonly kinds = new Map<string, Kind>();
  private readonly lastFinishedAt = new Map<string, EpochSeconds>();

  learn(outcome: Outcome): void {
    const { taskId, site, result, createdAt, endedAt } = outcome;
    if (result === "site-failed" || createdAt === undefined) return;
    const { streaks, successes } = this.kindOf(outcome);
    if (result === "finished") {
      this.lastFinishedAt.set(site, endedAt);
      const batches = successes.get(site) ?? new Map();
      successes.set(site, batches);
      keepRecent(batches, createdAt, true, REMEMBERED);
    }
    if (!isQuickFailure(outcome)) {
      streaks.delete(site);
      return;
    }
    // A task that fails at a second site is evidence against neither.
    for (const [other, { tasks }] of streaks) if (other !== site && tasks.delete(taskId)) return;
    const streak = streaks.get(site) ?? { ban: new Ban(), since: endedAt, tasks: new Map(), lastAt: endedAt };
    streaks.set(site, streak);
    streak.ban.addFailure(endedAt);
    streak.lastAt = endedAt;
    keepRecent(streak.tasks, taskId, createdAt, REMEMBERED);
  }

  /** The sites to keep jobs away from. `liveJobs` is called only where there is something to weigh. */
  suspects(liveJobs: () => readonly LiveJob[], now: EpochSeconds): Suspect[] {
    const troubled = [...this.kinds.values()].filter(({ streaks }) => streaks.size > 0);
    const live = troubled.some(({ streaks }) => [...streaks.values()].some(isLong)) ? liveJobs() : [];
    return troubled.flatMap((kind) => {
      const survivors = survivorsAmong(live, kind, now);
      const suspects = [...kind.streaks].flatMap(([site, streak]) =>
        isTelling(kind, site, streak, survivors) && !streak.ban.isForgotten(now)
          ? this.suspect(kind, site, streak)
          : [],
      );
      // What fails wherever it runs is at fault itself. A few failures elsewhere show that once no other job can tell.
      const isAwaited = live.some((job) => isKin(job, kind) && !isLong(kind.streaks.get(job.site)));
      const failsAlike = survivors.length === 0 && (suspects.length > 1 || (kind.streaks.size > 1 && !isAwaited));
      return suspects.filter(({ succeedsAt }) => succeedsAt !== undefined || !failsAlike);
    });
  }

  /** Whose fault a quick failure was. It is `unknown` while jobs like it are out that may yet tell. */
  blame(failure: Kin & { site: string }, live: readonly LiveJob[], now: EpochSeconds): "site" | "job" | "unknown" {
    const { site } = failure;
    const kind = this.kindOf(failure);
    const streak = kind.streaks.get(site);
    if (!streak) return "job";
    const survivors = survivorsAmong(live, kind, now);
    const isSuspect = isTelling(kind, site, streak, survivors);
    if (isSuspect && witnessAgainst(kind, site, streak) !== undefined) return "site";
    if (!isSuspect && survivorsOf(streak, site, survivors) > 0) return "job";
    // A suspect waits for a success elsewhere, and a site that is none yet for its own next jobs.
    const mayTell = (job: LiveJob): boolean =>
      isSuspect ? !isLong(kind.streaks.get(job.site)) : job.site === site && !hasSurvived(job, now);
    return live.some((job) => isKin(job, kind) && mayTell(job)) ? "unknown" : "job";
  }

  private suspect(kind: Kind, site: string, streak: Streak): Suspect {
    return {
      owner: kind.owner,
      kind: kind.kind,
      site,
      failures: streak.tasks.size,
      ban: streak.ban,
      succeedsAt: witnessAgainst(kind, site, streak),
      runsOtherKinds: (this.lastFinishedAt.get(site) ?? Number.NEGATIVE_INFINITY) > streak.lastAt,
    };
  }

  private kindOf({ owner, kind }: Kin): Kind {
    const key = keyOf({ owner, kind });
    const known = this.kinds.get(key) ?? { owner, kind, streaks: new Map(), successes: new Map() };
    keepRecent(this.kinds, key, known, REMEMBERED);
    return known;
  }
}

const isKin = (a: Kin, b: Kin): boolean => a.kind === b.kind && a.owner === b.owner;
const isLong = (streak: Streak | undefined): boolean => (streak?.tasks.size ?? 0) >= FAILURES_BEFORE_BAN;

/** Whether it has run for too long to be a quick failure. */
const hasSurvived = ({ startedAt }: LiveJob, now: EpochSeconds): boolean => (startedAt ?? now) <= now - QUICK_SECONDS;

function survivorsAmong(live: readonly LiveJob[], kind: Kin, now: EpochSeconds): LiveJob[] {
  return live.filter((job) => isKin(job, kind) && hasSurvived(job, now));
}

/** How many started at the site along with the failures, or later. */
function survivorsOf({ since }: Streak, site: string, survivors: readonly LiveJob[]): number {
  return sumOf(survivors, (job) => Number(job.site === site && (job.startedAt ?? 0) >= since - QUICK_SECONDS));
}

/** Failures end before successes do, so they must also far outnumber the jobs that still run there. */
function isTelling(kind: Kind, site: string, streak: Streak, survivors: readonly LiveJob[]): boolean {
  const least = hasFinishedItsLike(kind, site, streak) ? FAILURES_AFTER_SUCCESS : FAILURES_BEFORE_BAN;
  return streak.tasks.size >= least + FAILURES_BEFORE_BAN * survivorsOf(streak, site, survivors);
}

function witnessAgainst(kind: Kind, site: string, streak: Streak): string | undefined {
  return [...kind.successes.keys()].find(
    (other) => other !== site && !isLong(kind.streaks.get(other)) && hasFinishedItsLike(kind, other, streak),
  );
}

/** Only a job that was handed in among the failed ones counts. An earlier or later one may be another script's. */
function hasFinishedItsLike({ successes }: Kind, site: string, { tasks }: Streak): boolean {
  const [first, last] = [Math.min(...tasks.values()), Math.max(...tasks.values())];
  return [...(successes.get(site)?.keys() ?? [])].some((createdAt) => createdAt >= first && createdAt <= last);
}

export function describeSuspect({ failures, succeedsAt }: Suspect): string {
  const what = `failed ${failures} of our jobs in a row soon after they started`;
  return succeedsAt === undefined ? what : `${what}, though such jobs succeed at ${succeedsAt}`;
}
