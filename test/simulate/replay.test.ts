import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { sumOf } from "../../src/model/collections.ts";
import { loadPolicy } from "../../src/policy/catalogue.ts";
import { createScheduler } from "../../src/rank/host/create-scheduler.ts";
import { completedIn, lowerBound, measure } from "../../src/simulate/metrics.ts";
import { replay } from "../../src/simulate/replay/replay.ts";
import { durationOn } from "../../src/simulate/scenario/scenario.ts";
import { temporaryFolder } from "../support/files.ts";
import { resultOf, scenarioOf, scheduleOf } from "./scenarios.ts";

const FIRST_SITE = "export default { score: () => 0 }";
const MOVE_TO_B = `export default {
  score: () => 0,
  move: (job, targets) => (job.target.site === "a" ? { to: targets[1], reason: "b is free" } : undefined),
}`;

test("a queue is first come, first served, and the metrics follow", async (t) => {
  const scenario = scenarioOf(
    [[2, 200]],
    [
      [0, 101],
      [10, 200, 2],
      [20, 30],
    ],
  );
  const result = await resultOf(t, scenario, FIRST_SITE);
  assert.deepEqual(scheduleOf(result), ["a 0-51", "a 51-151", "a 151-166"]);
  assert.deepEqual(result.metrics, {
    jobs: 3,
    makespanSeconds: 166,
    meanWaitSeconds: (0 + 41 + 131) / 3,
    meanTurnaroundSeconds: (51 + 141 + 146) / 3,
    meanBoundedSlowdown: (1 + 1 + 146 / 60) / 3,
    p95TurnaroundSeconds: 146,
    moves: 0,
  });
});

test("the lower bound starts each job at once on the fastest site that fits, within the grid's capacity", () => {
  const bound = lowerBound(
    scenarioOf(
      [[4], [1, 200]],
      [
        [0, 600],
        [0, 600, 4],
        [0, 600, 4],
      ],
    ),
  );
  assert.equal(bound.meanTurnaroundSeconds, (300 + 600 + 600) / 3);
  assert.equal(bound.makespanSeconds, (600 * 9) / 6);
});

test("the view stays stale until the next refresh", async (t) => {
  const byPublishedRoom = "export default { score: (job, target) => target.published.freeSlots }";
  const scenario = scenarioOf(
    [[1], [1]],
    [
      [0, 500],
      [59, 500],
      [60, 500],
    ],
  );
  assert.deepEqual(scheduleOf(await resultOf(t, scenario, byPublishedRoom)), ["a 0-500", "a 500-1000", "b 60-560"]);
});

test("other people's jobs take cores, and count in no metric", async (t) => {
  const result = await resultOf(
    t,
    scenarioOf(
      [[1]],
      [
        [0, 100, 1, { localSite: 0 }],
        [5, 10],
      ],
    ),
    FIRST_SITE,
  );
  assert.deepEqual(scheduleOf(result), ["a 100-110"]);
  assert.equal(result.metrics.makespanSeconds, 105);
});

test("backfilling lets a job pass only if it does not delay the head of the queue", async (t) => {
  const jobs = [
    [0, 100, 2],
    [1, 100, 4],
    [2, 500, 2],
    [3, 97],
    [4, 500],
    [5, 500],
  ];
  const schedule = scheduleOf(await resultOf(t, scenarioOf([[5]], jobs, { backfilling: true }), FIRST_SITE));
  assert.deepEqual(schedule, ["a 0-100", "a 100-200", "a 200-700", "a 3-100", "a 4-504", "a 200-700"]);
});

test("a move costs a cancellation and a submission", async (t) => {
  const scenario = scenarioOf(
    [[1], [1]],
    [
      [0, 500],
      [0, 100],
    ],
    { submitDelaySeconds: 5, cancelDelaySeconds: 20 },
  );
  const result = await resultOf(t, scenario, MOVE_TO_B);
  assert.deepEqual([scheduleOf(result), result.metrics.moves], [["a 5-505", "b 85-185"], 1]);
});

test("a job that starts before its cancellation lands stays where it is", async (t) => {
  const result = await resultOf(
    t,
    scenarioOf(
      [[1], [1]],
      [
        [0, 70],
        [0, 100],
      ],
      { cancelDelaySeconds: 20 },
    ),
    MOVE_TO_B,
  );
  assert.deepEqual([scheduleOf(result), result.metrics.moves], [["a 0-70", "a 70-170"], 0]);
});

test("one-shot neither holds nor moves", async (t) => {
  const scenario = scenarioOf(
    [[1]],
    [
      [0, 70],
      [0, 100],
    ],
  );
  assert.deepEqual(scheduleOf(await resultOf(t, scenario, "fcfs")), ["a 0-70", "a 120-220"]);
  assert.deepEqual(scheduleOf(await resultOf(t, scenario, "fcfs", { oneShot: true })), ["a 0-70", "a 70-170"]);
});

test("an outage ends running jobs, which are handed in again, and the site is left alone meanwhile", async (t) => {
  const outages = [{ site: 0, startSeconds: 50, lengthSeconds: 200 }];
  const twoSites = scenarioOf([[1], [1]], [[0, 100]], { outages });
  assert.deepEqual(scheduleOf(await resultOf(t, twoSites, FIRST_SITE)), ["b 60-160"]);
  const oneSite = scenarioOf([[1]], [[0, 100]], { outages });
  assert.deepEqual(scheduleOf(await resultOf(t, oneSite, FIRST_SITE, { oneShot: true })), ["a 300-400"]);
});

test("brokers do not know of each other's jobs, so they can herd", async (t) => {
  const scenario = (brokers) =>
    scenarioOf(
      [[1], [1]],
      [
        [0, 100],
        [0, 100],
      ],
      { brokers },
    );
  assert.deepEqual(scheduleOf(await resultOf(t, scenario(1), "fcfs")), ["a 0-100", "b 0-100"]);
  assert.deepEqual(scheduleOf(await resultOf(t, scenario(2), "fcfs")), ["a 0-100", "a 100-200"]);
});

test("true run times and other people's jobs reach the shipped baselines, and no script that takes their name", async (t) => {
  const jobs = [
    [0, 5000, 1, { localSite: 0, requestedSeconds: 1 }],
    [60, 777, 1, { requestedSeconds: 9000 }],
  ];
  const scenario = scenarioOf([[2], [2]], jobs);
  assert.deepEqual(scheduleOf(await resultOf(t, scenario, "es-classic")), ["b 60-837"]);

  const impostor = `export default {
    name: "es-classic",
    score(job, target) {
      if (JSON.stringify(job).includes("777") || target.ours.running.size > 0) throw new Error("it was told");
      return 0;
    },
  }`;
  const home = temporaryFolder(t, { "policies/es-classic.js": impostor });
  assert.deepEqual(scheduleOf(await resultOf(t, scenario, "es-classic", { home })), ["a 60-837"]);
});

test("a policy that never places a job is an error, not an endless run", async (t) => {
  const scenario = scenarioOf([[1]], [[0, 10]], { refreshSeconds: 86_400 });
  const holds = "export default { score: () => 0, release: () => [] }";
  await assert.rejects(resultOf(t, scenario, holds), /policy mine left 1 job waiting on an empty grid/);
  const refuses = 'export default { score: () => 0, filter: () => ({ code: "never", message: "no" }) }';
  await assert.rejects(resultOf(t, scenario, refuses), /policy mine found no site for job 0: .*1 never/);
});

const integer = (min, max) => fc.integer({ min, max });

const anyScenario = fc
  .record({
    sites: fc.array(fc.tuple(integer(4, 8), integer(50, 200)), { minLength: 1, maxLength: 3 }),
    jobs: fc.array(
      fc.tuple(integer(0, 600), integer(1, 400), integer(1, 4), fc.constantFrom({}, {}, { localSite: 0 })),
      { maxLength: 25, size: "max" },
    ),
    options: fc.record({
      backfilling: fc.boolean(),
      submitDelaySeconds: fc.constantFrom(0, 7, 90),
      cancelDelaySeconds: fc.constantFrom(0, 7, 90),
      outages: fc.array(
        fc.record({ site: fc.constant(0), startSeconds: integer(0, 900), lengthSeconds: integer(1, 300) }),
        { maxLength: 2 },
      ),
    }),
  })
  .map(({ sites, jobs, options }) =>
    scenarioOf(
      sites,
      [[0, 1], ...jobs].sort(([a], [b]) => a - b),
      options,
    ),
  );

const RESTLESS = `export default {
  score: (job, target, { random }) => random(),
  release: (job, targets, { random }) => (random() < 0.5 ? targets : []),
  move(job, targets, { now, random }) {
    if (now - job.createdAt > 900 || random() < 0.5) return undefined;
    return { to: targets[Math.floor(random() * 4)], reason: "restless" };
  },
}`;

for (const name of ["earliest-finish", "es-resched-best", "restless"]) {
  test(`under ${name}, every job completes once, on cores that exist, and the run repeats`, async (t) => {
    const home = temporaryFolder(t, { "policies/restless.js": RESTLESS });
    const scheduler = await createScheduler(await loadPolicy(name, { home }));
    t.after(() => scheduler.close());
    function play(scenario) {
      scheduler.reset();
      return replay(scenario, { schedulers: [scheduler], oneShot: false, revealsRunTimes: name.startsWith("es-") });
    }
    const holds = fc.asyncProperty(anyScenario, async (scenario) => {
      const run = await play(scenario);
      const completed = completedIn(run).sort((a, b) => a.job.id - b.job.id);
      assert.deepEqual(
        completed.map(({ job }) => job),
        scenario.jobs.filter((job) => job.localSite === undefined),
      );
      for (const { job, site, startedAt, endedAt } of completed) {
        assert.ok(startedAt >= job.submitSeconds + scenario.submitDelaySeconds);
        assert.equal(endedAt - startedAt, durationOn(site, job));
        const beside = run.executions.filter(
          (e) => e.site === site && e.startedAt <= startedAt && startedAt < e.endedAt,
        );
        assert.ok(sumOf(beside, (execution) => execution.job.cores) <= site.cores);
      }
      assert.ok(measure(run).makespanSeconds >= lowerBound(scenario).makespanSeconds);
      assert.deepEqual(measure(await play(scenario)), measure(run));
    });
    await fc.assert(holds, { seed: 1, numRuns: 30 });
  });
}
