// Replays real logs through the sandboxed scripts. bench/simulation.ts checks the rows that are left out here.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  departures,
  FULL_REFERENCE,
  loadFullGrid,
  loadReference,
  policiesOf,
  runShipped,
  SCENARIOS,
} from "../../bench/simulation/reference.ts";
import { geometricMean, standingIn } from "../../bench/simulation/standing.ts";
import { HOUR } from "../../src/model/time.ts";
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

test(
  "full sites give the reference figures, and the default policies keep their lead there",
  needsShared("traces"),
  async () => {
    const ratios = { watched: [], oneShot: [], earliestStart: [] };
    for (const [name, reference] of Object.entries(FULL_REFERENCE)) {
      const scenario = await loadFullGrid(name);
      const hours = async (policy, options) =>
        (await runShipped(scenario, policy, options)).metrics.meanTurnaroundSeconds / HOUR;
      for (const policy of ["arc-fastestqueue-batch", "arc-benchmark"]) {
        assert.equal((await hours(policy)).toFixed(2), reference[policy].toFixed(2), `${policy} on ${name}`);
      }
      const arc = Math.min(...Object.values(reference));
      ratios.watched.push((await hours("earliest-finish")) / arc);
      ratios.oneShot.push((await hours("earliest-finish", { oneShot: true })) / arc);
      ratios.earliestStart.push((await hours("earliest-start", { oneShot: true })) / arc);
    }
    assert.ok(Math.max(...ratios.watched) <= 1, JSON.stringify(ratios));
    for (const [name, limit] of Object.entries({ watched: 0.4, oneShot: 0.5, earliestStart: 0.5 })) {
      assert.ok(geometricMean(ratios[name]) <= limit, `${name}: ${ratios[name]}`);
    }
  },
);
