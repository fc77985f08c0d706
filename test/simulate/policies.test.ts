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

/** A job that took a minute, in each of ten hours. */
const streamOfSmallJobs = (siteName) =>
  Array.from({ length: 10 }, (_, index) =>
    outcome(siteName, { kind: "small", createdAt: NOW - (1 + index) * HOUR, endedAt: NOW - 600, runSeconds: MINUTE }),
  );

const HTCONDOR = { batchSystem: "condor" };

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

  await t.test("places a watched campaign as it would a one-shot one, also after a few small tests", async () => {
    const targets = [site("a", full(1000, 2000)), site("b", full(400, 0)), site("c", { totalSlots: 40 })];
    const news = { targets, outcomes: streamOfSmallJobs("c").slice(5) };
    const jobs = arrivals(300, { wallSeconds: 3 * HOUR });
    assert.deepEqual(summaries(await decide(news, jobs, AGENT)), summaries(await decide(news, jobs)));
  });

  await t.test("while small jobs keep coming, holds a bulky one that cannot start soon, up to maxHold", async () => {
    const placed = running("a", 4, { wallSeconds: DAY });
    const news = { targets: [site("a", FULL)], placed, outcomes: streamOfSmallJobs("a") };
    const jobs = [
      arrival("new"),
      arrival("small", {}, { kind: "small" }),
      arrival("old", {}, { createdAt: NOW - 2 * DAY }),
    ];
    assert.deepEqual(summaries(await decide(news, jobs, AGENT)), ["old place a", "small place a", "new hold"]);
  });

  await t.test("tries every full site with a few brief jobs, whatever its queue, and holds the rest", async () => {
    const targets = [site("a", { ...FULL, waitingJobs: 2000 }), site("b", FULL)];
    assert.deepEqual(countBySite(await decide({ targets }, arrivals(30, { wallSeconds: MINUTE }), AGENT)), {
      a: 2,
      b: 2,
    });
  });

  await t.test("feeds the full site that starts our jobs, and says why, also of a held job", async () => {
    const targets = [site("a", full(1000, 2000)), site("b", full(1000, 4))];
    const placed = [...running("a", 14), ...waiting("b", 4, 30 * MINUTE)];
    const decisions = await decide({ targets, placed }, arrivals(100, { wallSeconds: MINUTE }), { mayHold: true });
    assert.deepEqual(countBySite(decisions), { a: 30 });
    for (const { ranked, passedOver } of [decisions[0], decisions.at(-1)]) {
      const forecasts = Object.fromEntries([...ranked, ...passedOver].map((entry) => [entry.site, entry]));
      assert.match(forecasts.a.sources.waitSeconds, /^started 14 of ours in the last hour/);
      assert.match(forecasts.b.sources.waitSeconds, /^has started none of ours for 30 min; 4 of ours ahead/);
      assert.match(forecasts.b.sources.runSeconds, /a guess from its request/);
      assert.ok(forecasts.b.components.waitSeconds > 30 * MINUTE && forecasts.b.components.runSeconds > 0);
    }
  });

  await t.test("moves jobs from the end of the longest queue to a full site that runs out of them", async () => {
    const targets = [site("a", full(1000, 2000)), site("b", full(1000, 40)), site("c", full(1000, 40))];
    const longAgo = { placedAt: NOW - 1000, startedAt: NOW - 1000 };
    const placed = [...running("a", 14, {}, longAgo), ...waiting("b", 9, HOUR), ...waiting("c", 30, HOUR)];
    assert.deepEqual(summaries(await decide({ targets, placed }, [], AGENT)), ["c-29 move a", "c-28 move a"]);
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

  await t.test(
    "gives a site five loads of a new campaign, or more of very short jobs, and after 5 min all",
    async () => {
      const [targets, jobs] = [[site("a")], arrivals(200)];
      assert.deepEqual(countBySite(await decide({ targets }, jobs, AGENT)), { a: 20 });
      assert.deepEqual(countBySite(await decide({ targets: [site("a", HTCONDOR)] }, jobs, AGENT)), { a: 40 });
      assert.deepEqual(countBySite(await decide({ targets }, arrivals(200, { wallSeconds: 1 }), AGENT)), { a: 20 });
      const outcomes = [outcome("a", { runSeconds: 4, waitSeconds: 1 })];
      assert.deepEqual(countBySite(await decide({ targets, outcomes }, jobs, AGENT)), { a: 100 });
      assert.deepEqual(countBySite(await decide({ targets }, jobs, { ...AGENT, now: NOW + 5 * MINUTE })), { a: 200 });
    },
  );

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

  await t.test("does not count jobs that only await their uploads as a queue", async () => {
    const [{ ranked }] = await decide({ targets: [site("a", { preparingJobs: 3 })] }, [arrival(1)]);
    assert.equal(ranked[0].components.waitSeconds, 0);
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

for (const policy of ["earliest-finish", "earliest-start"]) {
  test(`${policy} on slow sites`, async (t) => {
    const scheduler = await schedulerFor(t, policy);
    const decide = (...args) => decideAfresh(scheduler, ...args);

    /** How many of two jobs leave a site that has room, while another site has started a job that was sent with them. */
    async function movesAfter(seconds, fields, outcomes = []) {
      const targets = [site("a", { fetchedAt: NOW - 5, waitingJobs: 2, ...fields }), site("b", { totalSlots: 9 })];
      const placed = [...waiting("a", 2, seconds), ...running("b", 1, {}, { placedAt: NOW - seconds })];
      return (await decide({ targets, placed, outcomes }, [], AGENT)).length;
    }

    await t.test("allows a start the time that the batch system usually takes", async () => {
      assert.deepEqual([await movesAfter(20), await movesAfter(40)], [0, 2]);
      assert.deepEqual([await movesAfter(150, HTCONDOR), await movesAfter(200, HTCONDOR)], [0, 2]);
    });

    await t.test("allows it longer where earlier jobs took longer", async () => {
      const slowStart = (endedAt) => outcome("a", { siteWasFull: false, waitSeconds: 100, runSeconds: 1000, endedAt });
      const outcomes = [slowStart(NOW - 2 * DAY), slowStart(NOW - DAY)];
      assert.deepEqual([await movesAfter(150, {}, outcomes), await movesAfter(250, {}, outcomes)], [0, 2]);
    });

    await t.test("moves nothing from HTCondor that no fresh publication lists as waiting", async () => {
      assert.equal(await movesAfter(HOUR, { ...HTCONDOR, ...full(4, 2) }), 2);
      assert.equal(await movesAfter(HOUR, { ...HTCONDOR, ...full(4, 0) }), 0);
      assert.equal(await movesAfter(300, { ...HTCONDOR, ...full(4, 2), fetchedAt: NOW - 290 }), 0);
    });

    await t.test("counts the cores of a pool once, and moves nothing between its front ends", async () => {
      const [one, two] = ["ce1.pool.org", "ce2.pool.org"];
      const idle = [site(one), site(two), site("ce1.other.org")];
      const counts = countBySite(await decide({ targets: idle }, arrivals(8)));
      assert.deepEqual([(counts[one] ?? 0) + (counts[two] ?? 0), counts["ce1.other.org"]], [4, 4]);
      const placed = waiting(one, 2, HOUR);
      const movesTo = async (other) =>
        (await decide({ targets: [site(one, full(4, 9)), site(other, { fetchedAt: NOW - 90 })], placed }, [], AGENT))
          .length;
      assert.deepEqual([await movesTo(two), await movesTo("ce2.other.org")], [0, 2]);
    });
  });
}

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
