import * as v from "valibot";
import type { Decision } from "../../model/decision.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Allowance } from "../../sandbox/watchdog.ts";
import type { Page, Step, Verdict } from "../guest/protocol.ts";
import type { Round } from "../scheduler.ts";
import { type Arbiter, RoundRecord } from "./decisions.ts";
import { type Backlog, ROWS_PER_STEP } from "./engine-sync.ts";
import { pageSchema } from "./page-schema.ts";

/** Besides `filter` and `score` for each target, with room to spare. */
const OTHER_CALLS_PER_JOB = 10;

/** Tells the engine the news and has it play the rounds, in as few messages as will fit. Gives each round's decisions. */
export async function exchange(
  sandbox: Sandbox,
  arbiter: Arbiter,
  backlog: Backlog,
  rounds: readonly [Round, ...Round[]],
): Promise<Decision[][]> {
  const { mirror, misconduct } = arbiter;
  const results: Decision[][] = [];
  let record: RoundRecord | undefined;

  function take(verdict: Verdict | null): void {
    const round = rounds[results.length];
    if (!round) throw misconduct("answered a round that was not asked for");
    record ??= new RoundRecord(arbiter, round);
    if (verdict) {
      record.add(verdict);
    } else {
      results.push(record.finish());
      record = undefined;
    }
  }

  for (const steps of messagesOf(mirror.stepsFor(backlog, rounds))) {
    const jobs = mirror.jobs.size + backlog.outcomes.length;
    const allowance: Allowance = {
      calls: rounds.length * jobs * (4 * mirror.targets.length + OTHER_CALLS_PER_JOB),
      items: jobs + mirror.targets.length,
    };
    let page = checkedPage(await sandbox.call("run", [steps], allowance), arbiter);
    page.verdicts.forEach(take);
    while (page.more) {
      page = checkedPage(await sandbox.call("nextPage", [], allowance), arbiter);
      page.verdicts.forEach(take);
    }
  }
  if (results.length < rounds.length) throw misconduct("left a round unanswered");
  return results;
}

function checkedPage(reply: unknown, { misconduct }: Arbiter): Page {
  const { success, output, issues } = v.safeParse(pageSchema, reply, { abortEarly: true });
  if (!success) throw misconduct(`gave an answer that is not valid, at ${v.getDotPath(issues[0])?.slice(0, 200)}`);
  if (output.more && output.verdicts.length === 0) throw misconduct("never finished its answer");
  return output;
}

function* messagesOf(steps: Iterable<Step>): Generator<Step[]> {
  let message: Step[] = [];
  let rows = 0;
  for (const step of steps) {
    message.push(step);
    rows += "rows" in step ? step.rows.length : 1;
    if (rows < ROWS_PER_STEP) continue;
    yield message;
    message = [];
    rows = 0;
  }
  if (message.length > 0) yield message;
}
