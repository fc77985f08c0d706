import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loadPolicy } from "../../src/policy/catalogue.ts";
import { createSchedulerPool } from "../../src/rank/pool/pool.ts";
import { temporaryFolder } from "../support/files.ts";
import { arrivals, NOW, site } from "../support/scheduling.ts";

const preferring = (name) => `export default { score: (job, target) => Number(target.site === "${name}") };`;

function setUp(t, source, options = {}) {
  const home = temporaryFolder(t, { "policies/mine.js": source });
  const warnings = [];
  const pool = createSchedulerPool({
    load: (spec) => loadPolicy(spec, { home }),
    warn: (w) => warnings.push(w),
    ...options,
  });
  t.after(() => pool.close());
  const decide = (spec = "mine") =>
    pool.withScheduler(spec, async (scheduler) => {
      scheduler.learn({ targets: [site("a"), site("b"), site("c")] });
      return (await scheduler.decide({ now: NOW, arrivals: arrivals(1), listed: 1 }))[0];
    });
  return { pool, decide, warnings, script: join(home, "policies/mine.js") };
}

test("a changed script is taken up between decisions, each of which says which version took it", async (t) => {
  const { decide, script } = setUp(t, preferring("b"));
  const before = await decide();
  writeFileSync(script, preferring("c"));
  const after = await decide();
  assert.deepEqual([before.ranked[0].site, after.ranked[0].site], ["b", "c"]);
  assert.notEqual(before.policy.hash, after.policy.hash);
});

test("a broken script leaves the last good one in force, with one warning", async (t) => {
  const { decide, script, warnings } = setUp(t, preferring("b"));
  const { policy } = await decide();
  const breakages = [
    () => writeFileSync(script, "export default {"),
    () => writeFileSync(script, "export default { score: (job) => job.no.such.field };"),
    () => rmSync(script),
  ];
  for (const [index, breakScript] of breakages.entries()) {
    breakScript();
    for (const decision of [await decide(), await decide()]) {
      assert.deepEqual([decision.ranked[0].site, decision.policy], ["b", policy]);
    }
    assert.equal(warnings.length, index + 1);
  }
  assert.match(warnings[1].message, /mine\.js:1:\d+: policy "mine" failed: .*going on with the last good version/);
  writeFileSync(script, preferring("c"));
  assert.equal((await decide()).ranked[0].site, "c");
});

test("with no good version the error is the caller's, and the next policy works", async (t) => {
  const { pool, decide } = setUp(t, 'throw new Error("no licence");');
  pool.prepare("mine");
  await assert.rejects(decide(), /policy "mine" failed: no licence/);
  await assert.rejects(decide(), /policy "mine" failed: no licence/);
  assert.equal((await decide("best-suitable")).action, "place");
});

test("sandboxes are reused, and there are never more than the pool's size", async (t) => {
  const { pool, decide } = setUp(t, "let calls = 0; export default { score: () => ++calls };", { size: 2 });
  pool.prepare("mine");
  assert.equal((await decide()).ranked[0].score, 3);
  const decisions = await Promise.all(Array.from({ length: 20 }, () => decide()));
  assert.equal(decisions.filter(({ ranked }) => ranked[0].score === 3).length, 1);
});

test("each loan has a seed of its own, so that single submissions do not all go one way", async (t) => {
  const { decide } = setUp(t, "");
  const scores = new Set();
  for (let loan = 0; loan < 5; loan++) scores.add((await decide("random")).ranked[0].score);
  assert.ok(scores.size > 1);
});

test("a scheduler is of no use once it is returned, nor a pool once it is closed", async (t) => {
  const { pool, decide } = setUp(t, preferring("a"));
  const kept = await pool.withScheduler("mine", async (scheduler) => scheduler);
  assert.throws(() => kept.learn({}), { code: "conflict" });
  await pool.close();
  await assert.rejects(decide(), { code: "conflict" });
});
