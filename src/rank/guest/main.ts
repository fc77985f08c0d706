// The scheduler's engine. It runs inside the sandbox, where calling the script is cheap, and keeps the grid and the
// jobs there between rounds. The script can tamper with it, so the scheduler trusts nothing that it says.
import type { Controls } from "../../sandbox/protocol.ts";
import { Ledger } from "./bookings.ts";
import { Candidates } from "./candidates.ts";
import type { Configuration, Page, Step, Verdict } from "./protocol.ts";
import { Ranks } from "./ranks.ts";
import { Rounds } from "./rounds.ts";
import { type Engine, learn, type Script, type Session, setClock, startSession } from "./state.ts";

/** A page ends once it lists about this many targets. */
const PAGE_SIZE = 10_000;

export default function harness({ default: policy }: { readonly default: Script }, controls: Controls): object {
  if (typeof policy !== "object" || policy === null) throw new Error("its default export must be an object");
  const engine: Engine = { policy, controls, ledger: new Ledger(), candidates: new Candidates(), ranks: new Ranks() };
  let session: Session;
  let rounds: Rounds;
  let underWay: Iterator<Verdict | null>;

  function reset(configuration: Configuration): void {
    engine.ledger.forgetJobs();
    engine.candidates.avoidances = [];
    session = startSession(engine, configuration);
    rounds = new Rounds(session);
  }

  function* follow(steps: readonly Step[]): Generator<Verdict | null> {
    for (const step of steps) {
      if (step.type === "reset") reset(step.configuration);
      else if (step.type === "news") rounds.hasNews = true;
      else if (step.type !== "round") takeIn(session, step);
      else {
        yield* rounds.play(step.orders);
        yield null;
      }
    }
  }

  function nextPage(): Page {
    const verdicts: (Verdict | null)[] = [];
    for (let size = 0; size < PAGE_SIZE; ) {
      const { done, value } = underWay.next();
      if (done) return { verdicts, more: false };
      verdicts.push(value);
      size += 1 + (value?.best?.length ?? 0) + (value?.dropped?.length ?? 0) + (value?.all?.length ?? 0) / 10;
    }
    return { verdicts, more: true };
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

function takeIn(session: Session, step: Exclude<Step, { type: "reset" | "news" | "round" }>): void {
  const { ledger, candidates, context, policy } = session;
  switch (step.type) {
    case "expressions":
      session.ranks.compile = new Function(`return (${step.program})`)();
      return;
    case "details":
      session.ranks.details = step.details;
      return;
    case "targets":
      ledger.replaceTargets(step.targets);
      candidates.replaceTargets(ledger.targets, policy.skipMatching === true);
      context.targets = ledger.targets;
      return;
    case "loads":
      for (const row of step.rows) ledger.updateLoad(row);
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
      for (const row of step.rows) ledger.define(row, step.shapes);
      return;
    case "placements":
      for (const row of step.rows) ledger.updatePlacement(row);
      return;
    case "gone":
      for (const id of step.rows) ledger.forget(id);
      return;
    case "outcomes":
      setClock(session, step.now);
      learn(session, step.rows);
  }
}
