// The scheduler's engine. It runs inside the sandbox, where calling the script is cheap, and keeps the grid and the
// jobs there between rounds. The script can tamper with it, so the scheduler trusts nothing that it says.
import type { Controls } from "../../sandbox/protocol.ts";
import { Bookings } from "./bookings.ts";
import { Candidates } from "./candidates.ts";
import type { Configuration, Page, RawDecision, Step } from "./protocol.ts";
import { Ranks } from "./ranks.ts";
import { Rounds } from "./rounds.ts";
import { type EngineState, type LoadedPolicy, learn, type PolicyHooks, setClock, startEngine } from "./state.ts";

/** A page ends once it lists about this many targets. */
const PAGE_SIZE = 10_000;

export default function harness({ default: policy }: { readonly default: PolicyHooks }, controls: Controls): object {
  if (typeof policy !== "object" || policy === null) throw new Error("its default export must be an object");
  const loaded: LoadedPolicy = {
    policy,
    controls,
    bookings: new Bookings(),
    candidates: new Candidates(),
    ranks: new Ranks(),
  };
  let engine: EngineState;
  let rounds: Rounds;
  let underWay: Iterator<RawDecision | null>;

  function reset(configuration: Configuration): void {
    loaded.bookings.forgetJobs();
    loaded.candidates.avoidances = [];
    engine = startEngine(loaded, configuration);
    rounds = new Rounds(engine);
  }

  function* follow(steps: readonly Step[]): Generator<RawDecision | null> {
    for (const step of steps) {
      if (step.type === "reset") reset(step.configuration);
      else if (step.type === "news") rounds.hasNews = true;
      else if (step.type !== "round") takeIn(engine, step);
      else {
        yield* rounds.play(step.orders);
        yield null;
      }
    }
  }

  function nextPage(): Page {
    const rawDecisions: (RawDecision | null)[] = [];
    for (let size = 0; size < PAGE_SIZE; ) {
      const { done, value } = underWay.next();
      if (done) return { rawDecisions, more: false };
      rawDecisions.push(value);
      size += 1 + (value?.best?.length ?? 0) + (value?.dropped?.length ?? 0) + (value?.all?.length ?? 0) / 10;
    }
    return { rawDecisions, more: true };
  }

  return {
    /** Each function becomes the word for it, as JSON has none. */
    declaration: () =>
      Object.fromEntries(
        Object.entries(policy).map(([key, value]) => [key, typeof value === "function" ? "function" : value]),
      ),
    run(steps: readonly Step[]): Page {
      underWay = follow(steps);
      return nextPage();
    },
    nextPage,
  };
}

function takeIn(engine: EngineState, step: Exclude<Step, { type: "reset" | "news" | "round" }>): void {
  const { bookings, candidates, context, policy } = engine;
  switch (step.type) {
    case "expressions":
      engine.ranks.compile = new Function(`return (${step.program})`)();
      return;
    case "details":
      engine.ranks.details = step.details;
      return;
    case "targets":
      bookings.replaceTargets(step.targets);
      candidates.replaceTargets(bookings.targets, policy.skipMatching === true);
      context.targets = bookings.targets;
      return;
    case "loads":
      for (const row of step.rows) bookings.updateLoad(row);
      return;
    case "avoidances":
      candidates.avoidances = step.rows;
      return;
    case "forget-matches":
      candidates.forgetMatches();
      return;
    case "matches":
      for (const row of step.rows) candidates.addMatch(row);
      return;
    case "jobs":
      for (const row of step.rows) bookings.define(row, step.shapes);
      return;
    case "placements":
      for (const row of step.rows) bookings.updatePlacement(row);
      return;
    case "gone":
      for (const id of step.rows) bookings.forget(id);
      return;
    case "outcomes":
      setClock(engine, step.now);
      learn(engine, step.rows);
  }
}
