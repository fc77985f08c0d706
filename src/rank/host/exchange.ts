import * as v from "valibot";
import type { Decision } from "../../model/decision.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Allowance } from "../../sandbox/watchdog.ts";
import type { Page, RawDecision, Step } from "../guest/protocol.ts";
import { MAX_EXPLAINED, MAX_TEXT_CHARACTERS } from "../guest/protocol.ts";
import type { DecisionBatch } from "../scheduler.ts";
import { type CheckerContext, DecisionChecker } from "./decisions.ts";
import { type Backlog, ROWS_PER_STEP } from "./engine-sync.ts";

/** Besides `filter` and `score` for each target, with room to spare. */
const OTHER_CALLS_PER_JOB = 10;

/** Tells the engine the news and has it play the rounds, in as few messages as will fit. Gives each round's decisions. */
export async function exchange(
  sandbox: Sandbox,
  checking: CheckerContext,
  backlog: Backlog,
  rounds: readonly [DecisionBatch, ...DecisionBatch[]],
): Promise<Decision[][]> {
  const { sync, misconduct } = checking;
  const results: Decision[][] = [];
  let record: DecisionChecker | undefined;

  function take(raw: RawDecision | null): void {
    const round = rounds[results.length];
    if (!round) throw misconduct("answered a round that was not asked for");
    record ??= new DecisionChecker(checking, round);
    if (raw) {
      record.add(raw);
    } else {
      results.push(record.finish());
      record = undefined;
    }
  }

  for (const steps of messagesOf(sync.stepsFor(backlog, rounds))) {
    const jobs = sync.jobs.size + backlog.outcomes.length;
    const allowance: Allowance = {
      calls: rounds.length * jobs * (4 * sync.targets.length + OTHER_CALLS_PER_JOB),
      items: jobs + sync.targets.length,
    };
    let page = checkedPage(await sandbox.call("run", [steps], allowance), checking);
    page.rawDecisions.forEach(take);
    while (page.more) {
      page = checkedPage(await sandbox.call("nextPage", [], allowance), checking);
      page.rawDecisions.forEach(take);
    }
  }
  if (results.length < rounds.length) throw misconduct("left a round unanswered");
  return results;
}

function checkedPage(reply: unknown, { misconduct }: CheckerContext): Page {
  const { success, output, issues } = v.safeParse(pageSchema, reply, { abortEarly: true });
  if (!success) throw misconduct(`gave an answer that is not valid, at ${v.getDotPath(issues[0])?.slice(0, 200)}`);
  if (output.more && output.rawDecisions.length === 0) throw misconduct("never finished its answer");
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

const MAX_COMPONENTS = 32;

const name = v.pipe(v.string(), v.maxLength(100));
const text = v.pipe(v.string(), v.maxLength(MAX_TEXT_CHARACTERS));
const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const amount = v.optional(v.union([v.number(), text]));

const scored = v.object({
  index: count,
  score: v.number(),
  rank: v.optional(v.number()),
  components: v.optional(v.pipe(v.record(name, v.number()), v.maxEntries(MAX_COMPONENTS))),
  sources: v.optional(v.pipe(v.record(name, text), v.maxEntries(MAX_COMPONENTS))),
});

const mismatch = v.object({ code: name, message: text, asked: amount, offered: amount });

const raw = v.object({
  id: v.string(),
  action: v.picklist(["place", "move", "take-back", "hold", "reject"]),
  reason: v.optional(text),
  description: v.optional(count),
  best: v.optional(v.pipe(v.array(scored), v.maxLength(MAX_EXPLAINED))),
  passedOver: v.optional(v.pipe(v.array(scored), v.maxLength(MAX_EXPLAINED))),
  isAsLast: v.optional(v.boolean()),
  all: v.optional(v.custom<number[]>((cells) => Array.isArray(cells) && cells.every(Number.isFinite))),
  dropped: v.optional(v.array(v.tuple([count, mismatch]))),
  droppedCounts: v.optional(v.pipe(v.array(v.tuple([name, count])), v.maxLength(1000))),
});

const pageSchema: v.GenericSchema<Page> = v.object({
  rawDecisions: v.array(v.nullable(raw)),
  more: v.boolean(),
});
