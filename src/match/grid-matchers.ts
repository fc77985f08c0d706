import type { Mismatch } from "../model/decision.ts";
import { createJob, type Job } from "../model/job.ts";
import type { Target } from "../model/target.ts";
import { createMatcher, isTemporary, type Matcher, matchKey } from "./match.ts";
import type { MatchContext } from "./rule.ts";

const MAX_REMEMBERED = 200_000;

const NO_JOB_LIMITS = {
  maxTotalJobs: undefined,
  maxWaitingJobs: undefined,
  maxRunningJobs: undefined,
  maxUserRunningJobs: undefined,
};

/**
 * Matchers for one view of the grid. Software and expressions cost the most to check and vary the least within a
 * batch, so their answers are shared even between jobs that differ in everything else.
 */
export class GridMatchers {
  private readonly answers = new Map<string, readonly (Mismatch | undefined)[]>();

  for(
    job: Job,
    targets: readonly Target[],
    context: MatchContext,
  ): (target: Target, index: number) => Mismatch | undefined {
    const { runtimeEnvironments, middleware, network, requirements, ...sizes } = job;
    const checkSizes = matcherOf(createJob(sizes), context);
    if (runtimeEnvironments.length + middleware.length === 0 && !network && !requirements?.length) return checkSizes;

    const answers = this.answersFor(
      createJob({ runtimeEnvironments, middleware, network, requirements }),
      targets,
      context,
    );
    return (target, index) => {
      const first = checkSizes(target);
      const second = answers[index];
      return !first || (second && isTemporary(first) && !isTemporary(second)) ? second : first;
    };
  }

  private answersFor(job: Job, targets: readonly Target[], context: MatchContext): readonly (Mismatch | undefined)[] {
    const key = matchKey(job, context.identity);
    const known = this.answers.get(key);
    if (known) return known;
    if (this.answers.size * targets.length > MAX_REMEMBERED) this.answers.clear();
    // A downtime depends on when the job starts and how long it takes, which only the other half knows.
    const matcher = matcherOf(job, context);
    const answers = targets.map((target) => matcher(target.downtime ? { ...target, downtime: undefined } : target));
    this.answers.set(key, answers);
    return answers;
  }
}

/** Whether a queue is full changes with each placement, so that is left to the engine. */
function matcherOf(job: Job, context: MatchContext): Matcher {
  const matcher = createMatcher(job, context);
  return (target) => {
    const mismatch = matcher(target);
    if (mismatch?.code !== "queue-full") return mismatch;
    return matcher({ ...target, limits: { ...target.limits, ...NO_JOB_LIMITS } });
  };
}
