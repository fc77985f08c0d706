// Each of the ways in which a simulated site can be unlike the plain model, on cases worked out by hand.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DAY, HOUR } from "../../src/model/time.ts";
import { resultOf, scenarioOf, scheduleOf } from "./scenarios.ts";

const FIRST_SITE = "export default { score: () => 0 }";

function withSite(scenario, fields) {
  const [first, ...others] = scenario.sites;
  return { ...scenario, sites: [{ ...first, ...fields }, ...others] };
}

const batch = (count, runSeconds, submitSeconds = 0) => Array(count).fill([submitSeconds, runSeconds]);

test("a busy site hands over cores one by one up to our share, and takes back those that we leave", async (t) => {
  const busy = { ourCores: 2, backlog: 500, jobLengthSeconds: 950 };
  const scenario = withSite(scenarioOf([[100]], [...batch(3, 100), [1000, 5], [2000, 5, 4]]), { busy });
  const schedule = ["a 10-110", "a 20-120", "a 110-210", "a 1010-1015", "a 2040-2045"];
  assert.deepEqual(scheduleOf(await resultOf(t, scenario, FIRST_SITE)), schedule);
  const reportsLoad = "export default { score(job, { published }) { throw new Error(JSON.stringify(published)) } }";
  await assert.rejects(resultOf(t, scenario, reportsLoad), /"freeSlots":0,"runningJobs":100,"waitingJobs":500/);
});

test("under fair share the lighter user goes first, until the other's usage has decayed", async (t) => {
  const jobs = [
    [0, 10 * HOUR, 1, { user: 1 }],
    [3 * DAY, HOUR, 1, { user: 2 }],
    [3 * DAY + 1, 10, 1, { user: 1 }],
    [3 * DAY + 2, 10, 1, { user: 3 }],
    [3 * DAY + 3, 10, 1, { user: 2 }],
  ];
  async function usersInOrder(halfLifeSeconds, hasOneAccount = false) {
    const fairShare = halfLifeSeconds && { halfLifeSeconds, hasOneAccount };
    const { run } = await resultOf(t, scenarioOf([[1]], jobs, { fairShare }), FIRST_SITE);
    return run.executions.slice(2).map(({ job }) => job.user);
  }
  assert.deepEqual(await usersInOrder(undefined), [1, 3, 2]);
  assert.deepEqual(await usersInOrder(7 * DAY), [3, 2, 1]);
  assert.deepEqual(await usersInOrder(7 * DAY, true), [1, 3, 2]);
  assert.deepEqual(await usersInOrder(6 * HOUR), [3, 1, 2]);
});

test("a job that is killed at its limit is handed in again, asking for twice the time", async (t) => {
  const scenario = scenarioOf([[1]], [[0, 150, 1, { requestedSeconds: 50 }]], { killsAtLimit: true });
  const { run } = await resultOf(t, scenario, FIRST_SITE);
  const stays = run.executions.map(({ startedAt, endedAt }) => `${startedAt}-${endedAt}`);
  assert.deepEqual(stays, ["0-50", "60-160", "180-330"]);
});

test("inputs cross a link one after another, and the policy learns its speed from that", async (t) => {
  const scenario = withSite(scenarioOf([[9, 200], [9]], batch(2, 100), { inputBytes: 125e6 }), { linkMbps: 1 });
  assert.deepEqual(scheduleOf(await resultOf(t, scenario, FIRST_SITE)), ["a 1000-1050", "a 2000-2050"]);
  const twice = {
    ...scenario,
    jobs: scenarioOf(
      [],
      [
        [0, 600],
        [HOUR, 600],
      ],
    ).jobs,
  };
  assert.deepEqual(scheduleOf(await resultOf(t, twice, "earliest-finish")), ["a 1000-1300", "b 3600-4200"]);
});

test("front ends publish the same cores twice", async (t) => {
  const scenario = withSite(scenarioOf([[1]], batch(2, 100)), { frontEnds: 2 });
  const sendsOnlyToRoom = `export default {
    score(job, target) {
      if (job.id === "1" && target.site === "a-ce2" && target.freeSlots !== 1) throw new Error("no room");
      return target.freeSlots;
    },
  }`;
  assert.deepEqual(scheduleOf(await resultOf(t, scenario, sendsOnlyToRoom)), ["a 0-100", "a 100-200"]);
});

for (const blackHole of ["fails-at-once", "never-starts"]) {
  test(`the default policy gets a campaign past a site that ${blackHole.replaceAll("-", " ")}`, async (t) => {
    const scenario = withSite(scenarioOf([[8, 400], [20]], batch(100, 600)), { blackHole });
    const { run, metrics } = await resultOf(t, scenario, "earliest-finish");
    assert.equal(metrics.jobs, 100);
    assert.ok(run.executions.filter(({ failed }) => failed).length <= 50);
    assert.ok(metrics.makespanSeconds < 1.3 * 5 * 600, `${metrics.makespanSeconds} s`);
  });
}

test("a site that never starts a job drops it after a day", async (t) => {
  const scenario = withSite(scenarioOf([[4], [4]], batch(3, 100)), { blackHole: "never-starts" });
  const { metrics } = await resultOf(t, scenario, FIRST_SITE, { oneShot: true });
  assert.equal(metrics.meanTurnaroundSeconds, DAY + 100);
});

test("a one-shot policy hears only when a job comes, and after a day knows only what a store keeps", async (t) => {
  const reports = `export default {
    setup: () => ({ refreshes: 0, outcomes: 0 }),
    refresh: ({ state }) => { state.refreshes++ },
    learn: (outcome, { state }) => { state.outcomes++ },
    score(job, target, { state }) {
      if (job.cores === 2) throw new Error(JSON.stringify(state));
      return 0;
    },
  }`;
  const run = (lastAt) =>
    resultOf(t, scenarioOf([[500]], [...batch(1100, 100), [lastAt, 1, 2]]), reports, { oneShot: true });
  await assert.rejects(run(HOUR), /"refreshes":2,"outcomes":1100/);
  await assert.rejects(run(2 * DAY), /"refreshes":1,"outcomes":1000/);
});

test("a share that shrinks is given back as jobs end, and one that grows is handed over", async (t) => {
  const laterShares = { everySeconds: 1000, ourCores: [1, 3] };
  const busy = { ourCores: 2, backlog: 5, jobLengthSeconds: 1000, laterShares };
  const scenario = withSite(scenarioOf([[100]], [...batch(4, 100, 900), ...batch(3, 100, 5000)]), { busy });
  assert.deepEqual(scheduleOf(await resultOf(t, scenario, FIRST_SITE)), [
    ...["a 910-1010", "a 920-1020", "a 1020-1120", "a 1120-1220"],
    ...["a 5010-5110", "a 5020-5120", "a 5030-5130"],
  ]);
});

const ONE_AT_A_TIME = `export default {
  release: (job, targets) => targets.filter(({ ours }) => ours.queued.size + ours.running.size === 0),
  score: () => 0,
}`;

test("an end shows only after the delay, and not while the client is away", async (t) => {
  const secondOf = async (options) =>
    scheduleOf(await resultOf(t, scenarioOf([[9]], batch(2, 100), options), ONE_AT_A_TIME))[1];
  assert.equal(await secondOf({}), "a 120-220");
  assert.equal(await secondOf({ showDelaySeconds: 90 }), "a 240-340");
  assert.equal(await secondOf({ away: { startSeconds: 30, lengthSeconds: HOUR, everySeconds: DAY } }), "a 3660-3760");
});

test("a cancellation cuts short a job whose start has yet to show, but only where starts are hidden", async (t) => {
  const movesAll = "export default { score: () => 0, move: (job, [, to]) => ({ to, reason: 'restless' }) }";
  const scenario = scenarioOf([[1], [1]], batch(1, 500), { showDelaySeconds: 90, cancelDelaySeconds: 40 });
  async function staysIn(grid) {
    const { run } = await resultOf(t, grid, movesAll);
    return run.executions.map(({ site, startedAt, endedAt }) => `${site.name} ${startedAt}-${endedAt}`);
  }
  assert.deepEqual(await staysIn(scenario), ["a 0-500"]);
  assert.deepEqual(await staysIn(withSite(scenario, { hidesStarts: true })), ["a 0-100", "b 100-600"]);
});
