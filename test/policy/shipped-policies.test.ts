import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { DAY, HOUR, MINUTE } from "../../src/model/time.ts";
import { listPolicies, loadPolicy } from "../../src/policy/catalogue.ts";
import { describePolicy } from "../../src/rank/host/open-policy.ts";
import { tryPolicy } from "../../src/rank/pool/trial.ts";
import { needsShared, sharedPath } from "../support/files.ts";
import {
  arrival,
  arrivals,
  countBySite,
  decideAfresh,
  figures,
  NOW,
  outcome,
  placedAt,
  schedulerFor,
  site,
  sitesOf,
} from "../support/scheduling.ts";

const home = "/nonexistent";
const full = (totalSlots, waitingJobs = 0) => ({ totalSlots, freeSlots: 0, runningJobs: totalSlots, waitingJobs });
const upload = (sizeBytes) => ({ inputs: [{ name: "in", source: { kind: "local", path: "/in" }, sizeBytes }] });

/** Gives the function that ranks one job under the policy. */
async function ranker(t, policy) {
  const scheduler = await schedulerFor(t, policy);
  return async (news, job, fields) => (await decideAfresh(scheduler, news, [arrival(0, job, fields)]))[0];
}

test("every shipped policy copes with sites that publish everything and nothing", async () => {
  for (const { name } of await listPolicies(home)) {
    const { declaration, warnings } = await tryPolicy(await loadPolicy(name, { home }));
    assert.deepEqual([declaration.name, warnings], [name, []]);
    assert.ok(declaration.description, name);
  }
});

test("earliest-start weighs the wait against the job's length", async (t) => {
  const rank = await ranker(t, "earliest-start");
  const first = async (targets, wallSeconds) => sitesOf(await rank({ targets }, { wallSeconds }))[0];
  const weak = site("weak", { totalSlots: 8, speed: 1 });
  const strong = (load) => site("strong", { totalSlots: 400, speed: 2, ...load });
  assert.equal(await first([weak, strong()], DAY), "strong");
  assert.equal(await first([strong(), weak], 2 * MINUTE), "weak");
  assert.equal(await first([weak, strong(full(400, 100))], DAY), "strong");
  assert.equal(await first([weak, strong(full(400, 4000))], HOUR), "weak");
  assert.equal(await first([weak, strong(full(400, 4000))], DAY), "strong");
  assert.equal(await first([{ ...weak, ...full(8) }, strong()], 2 * MINUTE), "strong");
  assert.equal(await first([site("small", full(10, 20)), site("large", full(1000, 200))], MINUTE), "large");
});

test("earliest-start counts what is left of our own jobs, and what the monitors say", async (t) => {
  const rank = await ranker(t, "earliest-start");
  const running = (name, fractionDone) =>
    placedAt(name, name, { wallSeconds: 1000 }, { placedAt: NOW - 900, startedAt: NOW - 500, fractionDone });
  const targets = ["a", "b", "c"].map((name) => site(name, full(1)));
  const { ranked } = await rank({ targets, placed: [running("a", 0.1), running("b", 0.8), running("c")] });
  const waits = ranked.map(({ site, components }) => [site, Math.round(components.waitSeconds / 10) * 10]);
  assert.deepEqual(waits, [
    ["b", 200],
    ["c", 500],
    ["a", 900],
  ]);

  const monitored = [
    site("down", { figures: figures({ nodesUp: 0, nodesDown: 4 }) }),
    site("loaded", { figures: figures({ loadPerCore: 0.9 }) }),
    site("quiet", { figures: figures({ loadPerCore: 0.05 }) }),
  ];
  assert.deepEqual(sitesOf(await rank({ targets: monitored }, { cores: 2 })), ["quiet", "loaded", "down"]);
});

test("earliest-start finishes a mixed batch on unequal sites sooner than the best site would alone", async (t) => {
  const targets = [1, 2, 4].map((speed) => site(`speed-${speed}`, { totalSlots: 2 * speed, speed }));
  const jobs = Array.from({ length: 42 }, (_, id) => arrival(id, { wallSeconds: id % 3 === 2 ? 600 : 60 }));
  async function play(policy) {
    const slots = new Map(targets.map(({ site, totalSlots }) => [site, Array(totalSlots).fill(0)]));
    const decisions = await decideAfresh(await schedulerFor(t, policy), { targets }, jobs);
    const ends = decisions.map(({ id, ranked: [{ site }] }) => {
      const freeAt = slots.get(site).sort((a, b) => a - b);
      freeAt[0] += 2 + jobs[id].job.wallSeconds / 5 / Number(site.at(-1));
      return freeAt[0];
    });
    return { mean: ends.reduce((a, b) => a + b) / ends.length, last: Math.max(...ends) };
  }
  const [ours, alone] = [await play("earliest-start"), await play("best-suitable")];
  assert.ok(ours.mean < 0.7 * alone.mean && ours.last < 1.05 * alone.last, JSON.stringify({ ours, alone }));
});

for (const policy of ["earliest-start", "FastestQueue", "Data", "integral", "network-aware"]) {
  test(`${policy} spreads 100 single submissions over two equal queues whose figures never change`, async (t) => {
    const scheduler = await schedulerFor(t, policy);
    for (const totalSlots of [4, 500]) {
      const news = { targets: [site("a", { totalSlots }), site("b", { totalSlots })], placed: [] };
      for (let id = 0; id < 100; id++) {
        const [decision] = await decideAfresh(scheduler, news, [arrival(id)]);
        news.placed.push(placedAt(decision.ranked[0].site, id));
      }
      assert.equal(news.placed.filter(({ targetId }) => targetId === "a/main").length, 50);
      assert.deepEqual(countBySite(await decideAfresh(scheduler, { targets: news.targets }, arrivals(100))), {
        a: 50,
        b: 50,
      });
    }
  });
}

test("FastestQueue takes the shortest queue for its size, then the most free slots", async (t) => {
  const targets = [
    site("long", full(10, 5)),
    site("short", full(100, 10)),
    site("roomy", { totalSlots: 9 }),
    site("tight", { totalSlots: 9, freeSlots: 1 }),
    site("mute", { waitingJobs: undefined }),
  ];
  const decision = await (await ranker(t, "fastestqueue"))({ targets });
  assert.deepEqual(sitesOf(decision), ["roomy", "tight", "short", "long"]);
  assert.deepEqual(decision.rejectedCounts, { "load-unknown": 1 });
});

test("Benchmark ranks by the named benchmark", async (t) => {
  const scoring = (name, benchmarks) => site(name, { nodeTypes: [{}, { benchmarks }] });
  const targets = [
    scoring("a", { specint2000: 1, specfp2000: 9 }),
    scoring("b", { specint2000: 2, specfp2000: 3 }),
    site("c"),
  ];
  assert.deepEqual(sitesOf(await (await ranker(t, "BENCHMARK"))({ targets })), ["b", "a"]);
  assert.deepEqual(sitesOf(await (await ranker(t, "Benchmark:SPECfp2000"))({ targets })), ["a", "b"]);
});

test("Data ranks by cached bytes, then by load", async (t) => {
  const targets = [site("busy", full(4)), site("idle"), site("cached", full(4, 900))];
  const decision = await (await ranker(t, "data"))({ targets }, {}, { cachedBytes: { cached: 1 } });
  assert.deepEqual(sitesOf(decision), ["cached", "idle", "busy"]);
});

test("Random is uniform, and repeats for a seed", async (t) => {
  const news = { targets: ["a", "b", "c"].map((name) => site(name)) };
  const scheduler = await schedulerFor(t, "Random", { seed: 7 });
  const counts = countBySite(await decideAfresh(scheduler, news, arrivals(900)));
  for (const name of ["a", "b", "c"]) assert.ok(Math.abs(counts[name] - 300) < 50, JSON.stringify(counts));
  assert.deepEqual(countBySite(await decideAfresh(scheduler, news, arrivals(900))), counts);
});

test("Null skips matching, but not exclusions", async (t) => {
  const decision = await (await ranker(t, "null"))(
    { targets: [site("a"), site("b")] },
    { cores: 99 },
    { excluded: { a: "no" } },
  );
  assert.deepEqual(sitesOf(decision), ["b"]);
});

test("best-suitable ranks by cores times speed", async (t) => {
  const targets = [site("fast", { totalSlots: 4, speed: 3 }), site("large", { ...full(10, 99), speed: 1.5 })];
  const { ranked } = await (await ranker(t, "best-suitable"))({ targets });
  assert.deepEqual(
    ranked.map(({ score }) => score),
    [15, 12],
  );
});

test("integral drops a missing figure and shares out its weight", async (t) => {
  const targets = [site("loaded", { figures: figures({ loadPerCore: 0.75 }) }), site("unmonitored")];
  const { ranked } = await (await ranker(t, "integral:load=2"))({ targets });
  assert.deepEqual(
    ranked.map(({ score }) => score),
    [1, 0.625],
  );
  assert.deepEqual(ranked[1].components, { capacity: 0.25, processors: 0.25, load: 0.125 });
});

test("sieve lets each criterion choose only among those that the earlier ones kept", async (t) => {
  const targets = [
    site("slow", { speed: 1, totalSlots: 900, figures: figures({ heat: 3 }) }),
    site("fastest", { speed: 2, totalSlots: 8, figures: figures({ heat: 1 }) }),
    site("nearly", { speed: 1.9, totalSlots: 64 }),
  ];
  const order = async (spec) => sitesOf(await (await ranker(t, spec))({ targets }));
  assert.deepEqual(await order("sieve:speed,cores"), ["nearly", "fastest", "slow"]);
  assert.deepEqual(await order("sieve:speed,cores,tolerance=0"), ["fastest", "nearly", "slow"]);
  assert.deepEqual(await order("sieve:bandwidth,min:heat"), ["fastest", "slow", "nearly"]);
  await assert.rejects(order("sieve:sped"), /"sped" is no criterion/);
});

test("history blends the past with the last job, for each phase and kind", async (t) => {
  const outcomes = [
    ...[100, 300, 600].map((runSeconds) => outcome("a", { runSeconds, waitSeconds: 10, transferSeconds: 5 })),
    outcome("b", { runSeconds: 250, waitSeconds: 100 }),
    outcome("b", { runSeconds: 1, kind: "other" }),
    outcome("b", { runSeconds: 1, result: "job-failed" }),
  ];
  const { ranked } = await (await ranker(t, "history"))({ targets: [site("b"), site("a"), site("new")], outcomes });
  assert.deepEqual(
    ranked.map(({ site, score }) => [site, score]),
    [
      ["new", -250],
      ["a", -315],
      ["b", -350],
    ],
  );
});

test("network-aware counts the batch's earlier transfers over the same link", async (t) => {
  const scheduler = await schedulerFor(t, "network-aware");
  const throttled = { totalSlots: 100, speed: 4, figures: figures({ bandwidthMbps: 20 }) };
  const targets = [
    site("throttled", throttled),
    site("throttled", { ...throttled, queue: "second" }),
    site("near", { totalSlots: 100, speed: 2, figures: figures({ bandwidthMbps: 8000 }) }),
  ];
  const place = (job) => decideAfresh(scheduler, { targets }, arrivals(20, { wallSeconds: 800, ...job }));
  assert.deepEqual(countBySite(await place({})), { throttled: 20 });
  const decisions = await place(upload(50e6));
  assert.deepEqual(countBySite(decisions), { throttled: 2, near: 18 });
  assert.equal(decisions[1].ranked[0].components.uploadSeconds, 40);
});

test("network-aware has the site fetch what it has not cached", async (t) => {
  const inputs = [{ name: "in", source: { kind: "remote", url: "https://example.org/in" }, sizeBytes: 1e9 }];
  const targets = [site("assumed"), site("learnt", { figures: figures({ fetchMbps: 1000 }) }), site("cached")];
  const { ranked } = await (await ranker(t, "network-aware"))(
    { targets },
    { inputs },
    { cachedBytes: { cached: 1e9 } },
  );
  assert.deepEqual(
    ranked.map(({ components }) => components.fetchSeconds),
    [0, 8, 80],
  );
});

test("gridway adds up priority, rank, usage and reliability", async (t) => {
  const targets = [site("a", { priority: 80, totalSlots: 2 }), site("b", { priority: 20, totalSlots: 8 })];
  const outcomes = [
    outcome("b", { runSeconds: 1, endedAt: NOW - 4 * DAY }),
    outcome("a", { result: "site-failed" }),
    outcome("a", { runSeconds: 100 }),
    outcome("b", { runSeconds: 200 }),
  ];
  const { ranked } = await (await ranker(t, "gridway:ra_weight=2"))({ targets, outcomes }, { rank: "totalSlots" });
  assert.deepEqual(
    ranked.map(({ components }) => components),
    [
      { priority: 0.25, rank: 2, usage: 0.5, reliability: 1, full: 0, banned: 0 },
      { priority: 1, rank: 0.5, usage: 1, reliability: 0.5, full: 0, banned: 0 },
    ],
  );
});

test("gridway's bans lengthen while a site goes on failing", async (t) => {
  const rank = await ranker(t, "gridway:FR_WEIGHT=0");
  const targets = [site("a", { priority: 99 }), site("b")];
  const first = async (...ages) => {
    const outcomes = ages.map((age) => outcome("a", { result: "site-failed", endedAt: NOW - age }));
    return sitesOf(await rank({ targets, outcomes }))[0];
  };
  assert.deepEqual(
    [await first(100), await first(1000), await first(1500, 1000), await first(9000, 3700)],
    ["b", "a", "b", "a"],
  );
});

test("gridway's defaults are GridWay's", needsShared("corpus/other/gridway-sched.conf"), async () => {
  const { parameters } = await describePolicy(await loadPolicy("gridway", { home }));
  const theirs = [
    ...readFileSync(sharedPath("corpus/other/gridway-sched.conf"), "utf8").matchAll(
      /^((?:RP|RA|UG|FR)_\w+) *= *(\S+)/gm,
    ),
  ];
  assert.equal(theirs.length, 7);
  for (const [, name, value] of theirs) assert.equal(parameters[name], Number(value), name);
});

test("a watched batch of brief jobs is not all staked on a site that has yet to start one", async (t) => {
  const [fast, slow] = [site("fast", { totalSlots: 8, speed: 4000 }), site("slow")];
  const scheduler = await schedulerFor(t, "earliest-finish");
  const sent = async (news) =>
    countBySite(await decideAfresh(scheduler, news, arrivals(30, { wallSeconds: MINUTE }), { mayHold: true }));
  assert.deepEqual(await sent({ targets: [fast, slow] }), { fast: 8, slow: 4 });
  assert.deepEqual(await sent({ targets: [fast] }), { fast: 30 });
  const onCondor = [fast, slow].map((target) => ({ ...target, batchSystem: "condor" }));
  assert.deepEqual(await sent({ targets: onCondor }), { fast: 26, slow: 4 });
  const proven = await sent({ targets: [fast, slow], outcomes: [outcome("fast", { waitSeconds: 5 })] });
  assert.ok(proven.fast > 8, JSON.stringify(proven));
});
