// The simulator's policies on what a live grid gives them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DAY, HOUR, MINUTE } from "../../src/model/time.ts";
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
  summaries,
} from "../support/scheduling.ts";

const AGENT = { mayHold: true, mayMove: true };
const FULL = { freeSlots: 0, runningJobs: 4 };
const UNKNOWN = { totalSlots: undefined, freeSlots: undefined, runningJobs: undefined, waitingJobs: undefined };

const running = (siteName, count, job, fields) =>
  Array.from({ length: count }, (_, id) =>
    placedAt(siteName, `${siteName}${id}`, job, { placedAt: NOW - 100, startedAt: NOW - 100, ...fields }),
  );

const waiting = (siteName, count, seconds) =>
  Array.from({ length: count }, (_, id) => placedAt(siteName, `${siteName}-${id}`, {}, { placedAt: NOW - seconds }));

const full = (totalSlots, waitingJobs) => ({ totalSlots, freeSlots: 0, runningJobs: totalSlots, waitingJobs });

/** Three waves of one-hour jobs that were sent together last week, and ran `share` at a time. */
const campaignAt = (siteName, share) =>
  Array.from({ length: 3 * share }, (_, index) => {
    const waitSeconds = 30 * (1 + (index % share)) + HOUR * Math.floor(index / share);
    const endedAt = NOW - 7 * DAY + waitSeconds + HOUR;
    return outcome(siteName, { siteWasFull: true, requestedSeconds: 3 * HOUR, waitSeconds, runSeconds: HOUR, endedAt });
  });

test("earliest-finish", async (t) => {
  const scheduler = await schedulerFor(t, "earliest-finish");
  const decide = (...args) => decideAfresh(scheduler, ...args);

  await t.test("spreads a batch over equal queues, with or without room, figures or requested times", async () => {
    for (const load of [{ totalSlots: 500 }, {}, FULL, { ...FULL, waitingJobs: 9 }, UNKNOWN]) {
      for (const job of [{}, { wallSeconds: HOUR }]) {
        const { a, b } = countBySite(await decide({ targets: [site("a", load), site("b", load)] }, arrivals(100, job)));
        assert.ok(a + b === 100 && Math.abs(a - b) <= 8, `${a} and ${b} with ${JSON.stringify(load)}`);
      }
    }
  });

  await t.test("queues a long job for a fast site that is about to free, but not a short one", async () => {
    const targets = [site("slow"), site("fast", { ...FULL, speed: 2 })];
    const placed = running("fast", 4, {}, { estimate: { seconds: 1400, source: "test" } });
    const [long, short] = [DAY, 60].map((seconds) => [arrival(1, {}, { estimate: { seconds, source: "test" } })]);
    assert.deepEqual(summaries(await decide({ targets, placed }, long)), ["1 place fast"]);
    assert.deepEqual(summaries(await decide({ targets, placed }, short)), ["1 place slow"]);
  });

  await t.test("does not gamble on when other people's jobs end", async () => {
    const targets = [site("fast", { ...FULL, speed: 2 }), site("slow")];
    assert.deepEqual(summaries(await decide({ targets }, [arrival(1, { wallSeconds: HOUR })])), ["1 place slow"]);
  });

  await t.test("goes by finished jobs rather than the request, and ignores failed ones", async () => {
    const like = { requestedSeconds: DAY, speed: 2 };
    const outcomes = [
      outcome("a", { ...like, runSeconds: 50 }),
      outcome("a", { ...like, runSeconds: 1, result: "job-failed" }),
    ];
    const [decision] = await decide({ targets: [site("a")], outcomes }, [arrival(1, { wallSeconds: DAY })]);
    assert.equal(decision.ranked[0].components.runSeconds, 100);
  });

  await t.test("believes an idle site over records that no agent has kept up", async () => {
    const placed = Array.from({ length: 50 }, (_, id) => placedAt("fast", `old${id}`, {}, { placedAt: NOW - DAY }));
    const targets = [site("slow"), site("fast", { speed: 2 })];
    assert.deepEqual(summaries(await decide({ targets, placed }, [arrival(1)])), ["1 place fast"]);
  });

  await t.test("holds what cannot start soon, and releases the shortest first", async () => {
    const jobs = [arrival("long", { wallSeconds: DAY }), arrival("short", { wallSeconds: HOUR })];
    const decisions = await decide({ targets: [site("a", { totalSlots: 1 })] }, jobs, AGENT);
    assert.deepEqual(summaries(decisions), ["short place a", "long hold"]);
  });

  await t.test("tries every full site with a few jobs, whatever its queue, and holds the rest", async () => {
    const targets = [site("a", { ...FULL, waitingJobs: 2000 }), site("b", FULL)];
    assert.deepEqual(countBySite(await decide({ targets }, arrivals(30), AGENT)), { a: 2, b: 2 });
  });

  await t.test("feeds the full site that starts our jobs, and says why, also of a held job", async () => {
    const targets = [site("a", full(1000, 2000)), site("b", full(1000, 4))];
    const placed = [...running("a", 14), ...waiting("b", 4, 30 * MINUTE)];
    const decisions = await decide({ targets, placed }, arrivals(100), AGENT);
    assert.deepEqual(countBySite(decisions), { a: 30 });
    for (const { ranked, passedOver } of [decisions[0], decisions.at(-1)]) {
      const forecasts = Object.fromEntries([...ranked, ...passedOver].map((entry) => [entry.site, entry]));
      assert.match(forecasts.a.sources.waitSeconds, /^started 14 of ours in the last hour/);
      assert.match(forecasts.b.sources.waitSeconds, /^has started none of ours for 30 min; 4 of ours ahead/);
      assert.match(forecasts.b.sources.runSeconds, /asks for no time/);
      assert.ok(forecasts.b.components.waitSeconds > 30 * MINUTE && forecasts.b.components.runSeconds > 0);
    }
  });

  await t.test("moves what is stuck at a full site once nothing is held", async () => {
    const targets = [site("a", full(1000, 2000)), site("b", full(1000, 4))];
    const placed = [...running("a", 14), ...waiting("b", 2, 30 * MINUTE)];
    assert.deepEqual(summaries(await decide({ targets, placed }, [], AGENT)), ["b-0 move a", "b-1 move a"]);
    assert.ok((await decide({ targets, placed }, arrivals(100), AGENT)).every(({ action }) => action !== "move"));
  });

  await t.test("spreads a batch that it may not hold by the shares that finished jobs show", async () => {
    const targets = [site("stingy", full(4000, 10)), site("generous", full(500, 2000))];
    const unguided = countBySite(await decide({ targets }, arrivals(400, { wallSeconds: 3 * HOUR })));
    assert.ok(unguided.stingy > unguided.generous && unguided.generous >= 20, JSON.stringify(unguided));
    const outcomes = [...campaignAt("stingy", 5), ...campaignAt("generous", 45)];
    const { stingy } = countBySite(await decide({ targets, outcomes }, arrivals(400, { wallSeconds: 3 * HOUR })));
    assert.ok(stingy >= 30 && stingy <= 50, `${stingy} of 400`);
    const whenIdle = outcomes.map((each) => ({ ...each, siteWasFull: false }));
    const misled = countBySite(await decide({ targets, outcomes: whenIdle }, arrivals(400, { wallSeconds: 3 * HOUR })));
    assert.ok(misled.stingy > misled.generous, "what a site gave while it had room is no share");
  });

  await t.test("does not believe in room beside which our jobs go on waiting", async () => {
    const targets = [site("fast", { totalSlots: 100, waitingJobs: 3, speed: 2 }), site("slow")];
    const placed = waiting("fast", 3, HOUR);
    assert.deepEqual(summaries(await decide({ targets, placed }, [arrival("new")])), ["new place slow"]);
  });

  await t.test("moves no job to an idle site that one has just been taken from", async () => {
    const targets = [site("a", full(4, 50)), site("idle")];
    const [stuck, other] = waiting("a", 2, HOUR);
    assert.equal((await decide({ targets, placed: [stuck, other] }, [], AGENT)).length, 2);
    assert.deepEqual(await decide({ targets, placed: [stuck, { ...other, leftSites: ["idle"] }] }, [], AGENT), []);
  });

  await t.test("gives a site two loads of short jobs at most, until some have finished there", async () => {
    const [targets, jobs] = [[site("a")], arrivals(100, { wallSeconds: 1 })];
    assert.deepEqual(countBySite(await decide({ targets }, jobs, AGENT)), { a: 8 });
    assert.ok(countBySite(await decide({ targets, outcomes: Array(8).fill(outcome("a")) }, jobs, AGENT)).a > 16);
  });

  await t.test("counts the time of transfers, one after another, and what a site has cached", async () => {
    const link = (mbps) => figures({ bandwidthMbps: mbps, fetchMbps: mbps });
    const targets = [
      site("far", { totalSlots: 50, speed: 2, figures: link(10) }),
      site("near", { totalSlots: 50, figures: link(10_000) }),
    ];
    const input = (source) => ({ wallSeconds: 2000, inputs: [{ name: "in", source, sizeBytes: 100e6 }] });
    const uploads = await decide({ targets }, arrivals(20, input({ kind: "local", path: "in" })));
    assert.deepEqual(countBySite(uploads), { far: 2, near: 18 });
    assert.equal(uploads[0].ranked[0].components.transferSeconds, 80);
    const cached = arrivals(20, input({ kind: "remote" })).map((job) => ({ ...job, cachedBytes: { far: 100e6 } }));
    assert.deepEqual(countBySite(await decide({ targets }, cached)), { far: 20 });
  });

  await t.test("sends a job that has been held for too long", async () => {
    const news = { targets: [site("a", FULL)], placed: running("a", 4, { wallSeconds: DAY }) };
    const jobs = [arrival("new"), arrival("old", {}, { createdAt: NOW - 2 * DAY })];
    assert.deepEqual(summaries(await decide(news, jobs, AGENT)), ["old place a", "new hold"]);
  });

  await t.test("moves a job that is stuck behind other people's, and none that only lacks news", async () => {
    const placed = [placedAt("a", 1, {}, { placedAt: NOW - 100 })];
    const stuck = [site("a", { ...FULL, waitingJobs: 1 }), site("b")];
    assert.deepEqual(summaries(await decide({ targets: stuck, placed }, [], AGENT)), ["1 move b"]);
    const started = [site("a", { freeSlots: 3, runningJobs: 1 }), site("b")];
    assert.deepEqual(await decide({ targets: started, placed }, [], AGENT), []);
  });

  await t.test("leaves the choice among open sites to the job's rank expression", async () => {
    const targets = [site("fast", { speed: 2 }), site("big", { totalSlots: 64 })];
    assert.deepEqual(summaries(await decide({ targets }, [arrival(1, { rank: "totalSlots" })], AGENT)), [
      "1 place big",
    ]);
  });
});

/** Two equal sites, each with two cores free beside a long job of ours. */
function nearlyFullSites() {
  const names = ["a", "b"];
  const running = {
    placedAt: NOW - 2 * HOUR,
    startedAt: NOW - 2 * HOUR,
    estimate: { seconds: 10 * HOUR, source: "test" },
  };
  return {
    targets: names.map((name) => site(name, { totalSlots: 8, freeSlots: 2, runningJobs: 1 })),
    placed: names.map((name) => placedAt(name, `long-${name}`, { cores: 6 }, running)),
  };
}

for (const policy of ["earliest-finish", "earliest-start"]) {
  test(`${policy} lines wide jobs up at one site, and so keeps the other open to narrow ones`, async (t) => {
    const scheduler = await schedulerFor(t, policy);
    scheduler.learn(nearlyFullSites());
    const submit = (cores, id) =>
      scheduler.decide({ now: NOW, arrivals: [arrival(id, { cores, wallSeconds: HOUR })], listed: 1 });
    const [first, second, narrow] = (await Promise.all([8, 8, 1].map(submit))).flat().flatMap(sitesOf);
    assert.equal(second, first);
    assert.notEqual(narrow, first);
  });
}

test("earliest-start does not expect a job to end soon because it is long overdue", async (t) => {
  const scheduler = await schedulerFor(t, "earliest-start");
  const since = (seconds) => ({ placedAt: NOW - seconds, startedAt: NOW - seconds });
  const news = {
    targets: ["overdue", "young"].map((name) => site(name, { freeSlots: 0, runningJobs: 1 })),
    placed: [
      placedAt("overdue", "old", { cores: 4, wallSeconds: 30 * DAY }, since(5 * DAY)),
      placedAt("young", "new", { cores: 4, wallSeconds: 4 * HOUR }, since(HOUR)),
    ],
  };
  assert.deepEqual(summaries(await decideAfresh(scheduler, news, arrivals(1))), ["0 place young"]);
});

test("edf goes by the job's own deadline, and else by its request", async (t) => {
  const jobs = [arrival("later", { wallSeconds: HOUR }), arrival("due", { wallSeconds: DAY, deadline: NOW + HOUR })];
  const decisions = await decideAfresh(
    await schedulerFor(t, "edf"),
    { targets: [site("a", { totalSlots: 1 })] },
    jobs,
    AGENT,
  );
  assert.deepEqual(summaries(decisions), ["due place a", "later hold"]);
});

test("fcfs lets no job pass, and spreads a batch that it may not hold", async (t) => {
  const scheduler = await schedulerFor(t, "fcfs");
  const targets = [site("a", { freeSlots: 2 }), site("b", { freeSlots: 2 })];
  const jobs = [arrival("wide", { cores: 4 }), arrival("narrow")];
  assert.deepEqual(summaries(await decideAfresh(scheduler, { targets }, jobs, AGENT)), ["wide hold", "narrow hold"]);
  assert.deepEqual(countBySite(await decideAfresh(scheduler, { targets }, arrivals(20))), { a: 10, b: 10 });
});

const ZONES = [
  site("home", { utcOffsetHours: 2, totalSlots: 8 }),
  site("near", { utcOffsetHours: 4, totalSlots: 64 }),
  site("far", { utcOffsetHours: -8 }),
];

test("timeline keeps small jobs at home, and sends the rest ever less far away", async (t) => {
  const scheduler = await schedulerFor(t, "timeline:smallCores=2", { utcOffsetHours: 2 });
  const jobs = [2, 4, 4].map((cores, id) => arrival(id, { cores }));
  const decisions = await decideAfresh(scheduler, { targets: ZONES }, jobs, AGENT);
  assert.deepEqual(summaries(decisions), ["0 place home", "1 place far", "2 place near"]);
});

test("selector goes by local time, and at night by the number and length of the jobs", async (t) => {
  const scheduler = await schedulerFor(t, "selector:manyJobs=3,longJob=10h,utcOffset=2");
  async function firstAt(hour, ...hours) {
    const jobs = hours.map((length, id) => arrival(id, { wallSeconds: length * HOUR }));
    return summaries(await decideAfresh(scheduler, { targets: ZONES }, jobs, { now: 12 * DAY + (hour - 2) * HOUR }))[0];
  }
  assert.equal(await firstAt(12, 2, 1), "0 place home");
  assert.equal(await firstAt(3, 2, 1), "0 place near");
  assert.equal(await firstAt(3, 20, 1), "1 place near");
  assert.equal(await firstAt(3, 3, 2, 1), "2 place near");
});

test("arc-fastestqueue keeps ARC's taste for the fullest site, and arc-random its bias", async (t) => {
  const targets = [site("a", { freeSlots: 3 }), site("b", { freeSlots: 1 }), site("c")];
  const [decision] = await decideAfresh(await schedulerFor(t, "arc-fastestqueue"), { targets }, [arrival(1)]);
  assert.equal(sitesOf(decision)[0], "b");
  const { a, b, c } = countBySite(await decideAfresh(await schedulerFor(t, "arc-random"), { targets }, arrivals(1000)));
  assert.ok(Math.abs(a - 250) < 50 && Math.abs(b - 250) < 50 && Math.abs(c - 500) < 50);
});

for (const policy of ["earliest-finish", "earliest-start"]) {
  test(`${policy} decides on after the clock has jumped three hours on, and back`, async (t) => {
    const scheduler = await schedulerFor(t, policy);
    const targets = [site("a", full(1000, 2000)), site("b", full(1000, 4))];
    const placed = [
      ...running("a", 3, {}, { placedAt: NOW + 3 * HOUR }),
      ...waiting("b", 2, -3 * HOUR),
      ...running("b", 1, {}, { startedAt: NOW + 3 * HOUR }),
    ];
    const outcomes = [outcome("a", { startedAt: NOW + 3 * HOUR, waitSeconds: 0, siteWasFull: true })];
    scheduler.learn({ targets, placed, outcomes });
    for (const [round, now] of [NOW, NOW + 3 * HOUR, NOW + 5].entries()) {
      scheduler.learn({ targets });
      const decisions = await scheduler.decide({ now, arrivals: [arrival(`new${round}`)], listed: 2, ...AGENT });
      const { ranked, passedOver = [] } = decisions.find(({ id }) => id === `new${round}`);
      const waits = [...ranked, ...passedOver].map(({ components }) => components.waitSeconds);
      assert.ok(waits.length === 2 && waits.every((seconds) => seconds >= 0), String(waits));
    }
  });
}
