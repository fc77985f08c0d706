import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { HOSTILE_SCRIPTS, scriptOf } from "../support/hostile-scripts.ts";
import { arrivals, decideAfresh, schedulerFor, site, summaries } from "../support/scheduling.ts";

const news = { targets: [site("a"), site("b")] };

// The watchdog counts the CPU time of the whole process, so the scripts that spin run out of it together.
describe("a policy is stopped by an error that names it, and the next one works", { concurrency: 8 }, () => {
  for (const [kind, body, expected] of HOSTILE_SCRIPTS.filter(([, , error]) => error.test("took too long"))) {
    test(kind, (t) => assertStopped(t, body, expected));
  }
});

for (const [kind, body, expected] of HOSTILE_SCRIPTS.filter(([, , error]) => !error.test("took too long"))) {
  test(`${kind} is stopped too`, (t) => assertStopped(t, body, expected));
}

async function assertStopped(t, body, expected) {
  await assert.rejects(decideAfresh(await schedulerFor(t, scriptOf(body)), news, arrivals(1)), (error) => {
    assert.deepEqual([error.code, error.location.file], ["policy-failed", "mine.js"]);
    assert.match(error.message, /^policy "mine" /);
    assert.match(error.message, expected);
    return true;
  });
  assert.deepEqual(summaries(await decideAfresh(await schedulerFor(t, scriptOf("")), news, arrivals(1))), [
    "0 place a",
  ]);
}

test("an endless loop is reported with its own line, or that of the function that it is in", async (t) => {
  const scheduler = await schedulerFor(t, scriptOf("for (let i = 0; ; i++) Math.abs(i);"));
  // QuickJS knows the line at a call and not at a jump, and the interruption may fall on either.
  await assert.rejects(decideAfresh(scheduler, news, arrivals(1)), ({ location }) => [2, 3].includes(location.line));
});

test("a batch may take far longer than one call may", async (t) => {
  const scheduler = await schedulerFor(t, scriptOf("for (let i = 0; i < 500; i++);"));
  const targets = Array.from({ length: 100 }, (_, index) => site(`site-${index}`));
  assert.equal((await decideAfresh(scheduler, { targets }, arrivals(1200), { listed: 1 })).length, 1200);
});

test("a script that dawdles in every call cannot drag a batch out", async (t) => {
  const scheduler = await schedulerFor(t, scriptOf("for (let i = 0; i < 3e6; i++);"));
  await assert.rejects(decideAfresh(scheduler, news, arrivals(1000)), /took too long/);
});

for (const [trick, forgery, expected] of [
  ["a target that does not match", "verdict.best[0].index = 1", /chose a target that does not match/],
  ["a target that does not exist", "verdict.best[0].index = 99", /chose a target that does not/],
  ["a hold where none is allowed", 'verdict.action = "hold"', /tried to hold a job that it may not/],
  ["a second verdict", "page.rawDecisions.unshift({ ...verdict })", /tried to place a job that it may not/],
  ["no verdict", "page.rawDecisions.shift()", /lost a job/],
  ["an endless answer", "page.rawDecisions = []; page.more = true", /never finished its answer/],
  ["a huge reason", 'verdict.reason = "x".repeat(1e6)', /answer that is not valid, at rawDecisions\.0\.reason/],
]) {
  test(`a script that forges ${trick} is found out`, async (t) => {
    const body = `Object.prototype.toJSON = function () {
      const page = this, verdict = page.rawDecisions?.[0];
      if (verdict) { ${forgery}; }
      return this;
    };`;
    const targets = [site("a"), site("small", { totalSlots: 1 })];
    await assert.rejects(
      decideAfresh(await schedulerFor(t, scriptOf(body)), { targets }, arrivals(1, { cores: 2 })),
      expected,
    );
  });
}
