import type { Decision } from "../../model/decision.ts";
import { BrokerError } from "../../model/errors.ts";
import type { LoadedPolicy } from "../../policy/catalogue.ts";
import type { DecisionBatch, Scheduler } from "../scheduler.ts";
import type { CheckerContext } from "./decisions.ts";
import { type Backlog, dependsOnTime, EngineSync } from "./engine-sync.ts";
import { exchange } from "./exchange.ts";
import { openPolicy } from "./open-policy.ts";

export interface SchedulerOptions {
  /** For the script's random numbers. A function is asked again after each reset. */
  readonly seed?: number | (() => number);
  /** Of the user's own time zone. */
  readonly utcOffsetHours?: number;
}

/** Rounds that were asked for with no news between them, and so can share a message to the sandbox. */
interface Batch {
  readonly rounds: [DecisionBatch, ...DecisionBatch[]];
  readonly arrivals: Set<string>;
  readonly decisions: Promise<Decision[][]>;
}

export async function createScheduler(policy: LoadedPolicy, options: SchedulerOptions = {}): Promise<Scheduler> {
  const { seed = 0, utcOffsetHours = 0 } = options;
  const { sandbox, script, stamp, declaration, parameters } = await openPolicy(policy);
  const checking: CheckerContext = {
    sync: new EngineSync(declaration, () => ({
      parameters,
      utcOffsetHours,
      seed: typeof seed === "number" ? seed : seed(),
    })),
    stamp,
    moves: declaration.move !== undefined,
    misconduct: (problem) =>
      new BrokerError("policy-failed", `${script.label} ${problem}`, { location: { file: script.file } }),
  };
  let backlog = emptyBacklog(true);
  let isTimeSensitive = false;
  let openBatch: Batch | undefined;
  let previous: Promise<unknown> = Promise.resolve();

  function startBatch(round: DecisionBatch): Batch {
    const news = backlog;
    backlog = emptyBacklog(false);
    // A failure leaves the two sides out of step, so it is passed on to every later round.
    const decisions = previous.then(() => {
      if (openBatch === batch) openBatch = undefined;
      return exchange(sandbox, checking, news, batch.rounds);
    });
    const batch: Batch = { rounds: [round], arrivals: new Set(), decisions };
    previous = decisions;
    return batch;
  }

  function canJoin({ rounds: [first], arrivals }: Batch, round: DecisionBatch): boolean {
    const isMatchedAlike = round.identity === first.identity && round.listed === first.listed;
    return isMatchedAlike && !isTimeSensitive && !round.arrivals.some(({ id }) => arrivals.has(id));
  }

  return {
    policy: stamp,
    needs: declaration.needs ?? [],
    moves: checking.moves,

    learn({ targets, placed = [], gone = [], outcomes = [] }) {
      openBatch = undefined;
      backlog.hasNews = true;
      if (targets) {
        backlog.targets = [...targets];
        isTimeSensitive = dependsOnTime(targets);
      }
      for (const job of placed) backlog.jobs.set(job.id, job);
      for (const id of gone) backlog.jobs.set(id, undefined);
      for (const outcome of outcomes) backlog.outcomes.push(outcome);
    },

    async decide(round) {
      if (openBatch && canJoin(openBatch, round)) openBatch.rounds.push(round);
      else openBatch = startBatch(round);
      const { rounds, arrivals, decisions } = openBatch;
      const position = rounds.length - 1;
      for (const { id } of round.arrivals) arrivals.add(id);
      return (await decisions)[position] ?? [];
    },

    reset() {
      openBatch = undefined;
      backlog = emptyBacklog(true);
    },

    close: () => sandbox.close(),
  };
}

function emptyBacklog(isReset: boolean): Backlog {
  return { isReset, hasNews: isReset, jobs: new Map(), outcomes: [] };
}
