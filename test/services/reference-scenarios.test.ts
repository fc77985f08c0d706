// Replays real logs through the sandboxed scripts. bench/simulation.ts checks the rows that are left out here.
import assert from "node:assert/strict";
import { test } from "node:test";
import { departures, loadReference, policiesOf, runShipped, SCENARIOS } from "../../bench/simulation/reference.ts";
import { geometricMean, standingIn } from "../../bench/simulation/standing.ts";
import { needsShared } from "../support/files.ts";

const ROWS = {
  "meta-1k": policiesOf("meta-1k"),
  "meta-busy": ["selector", "timeline"],
  "meta-personal": ["es-classic", "es-resched-best"],
  "cerit-fed": ["arc-fastestqueue-batch", "lower-bound"],
  "lcg-ung": ["edf"],
  "hpc2n-wide": policiesOf("hpc2n-wide"),
};

for (const [name, policies] of Object.entries(ROWS)) {
  test(`the baselines give the reference figures on ${name}`, needsShared("traces"), async () => {
    const scenario = await loadReference(name);
    for (const policy of policies) {
      assert.deepEqual(departures(name, policy, (await runShipped(scenario, policy)).metrics), [], policy);
    }
  });
}

test("earliest-finish keeps its lead, within its guards", needsShared("traces"), async () => {
  const standings = [];
  for (const name of SCENARIOS) {
    const standing = await standingIn(name, "earliest-finish");
    const { p95OverClassic, longestWaitHours, movesPerJob, makespanDays } = standing;
    const isGuarded = p95OverClassic <= 1.05 && longestWaitHours <= 72 && movesPerJob <= 0.4;
    assert.ok(isGuarded && (name !== "meta-1k" || makespanDays <= 38), `${name}: ${JSON.stringify(standing)}`);
    standings.push(standing);
  }
  const limits = { overArc: 0.58, overClassic: 0.85, slowdownOverArc: 0.1, oneShotOverArc: 0.62 };
  for (const [ratio, limit] of Object.entries(limits)) {
    const mean = geometricMean(standings.map((standing) => standing[ratio]));
    assert.ok(mean <= limit, `${ratio} is ${mean}`);
  }
});
