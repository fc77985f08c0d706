import assert from "node:assert/strict";
import { test } from "node:test";
import { createJob } from "../../src/model/job.ts";
import { MINUTE } from "../../src/model/time.ts";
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

const EMPTIEST = "export default { score: (job, target) => target.freeSlots - target.waitingJobs };";
const largeAndSmall = () => [site("large", { totalSlots: 64 }), site("small")];

test("a refusal lists each queue with what was asked and what is offered", async (t) => {
  const targets = [2000, 3000].map((maxMemoryMb) => site(`has-${maxMemoryMb}`, { limits: { maxMemoryMb } }));
  const scheduler = await schedulerFor(t, EMPTIEST);
  const [{ action, reason, rejected }] = await decideAfresh(scheduler, { targets }, arrivals(1, { memoryMb: 4000 }));
  assert.deepEqual([action, reason], ["reject", "no queue takes this job (2 memory-too-large)"]);
  assert.deepEqual(
    rejected.map(({ asked, offered }) => [asked, offered]),
    [
      [4000, 2000],
      [4000, 3000],
    ],
  );
  const [missing] = await decideAfresh(scheduler, { targets }, arrivals(1, { queue: "nosuch" }));
  assert.deepEqual(
    missing.rejected.map(({ offered }) => offered),
    ["main", "main"],
  );
});

test("an empty list of candidates never means anywhere", async (t) => {
  const scheduler = await schedulerFor(t, EMPTIEST);
  for (const excluded of [{ only: "it failed there" }, { "only/main": "it failed there" }]) {
    const [decision] = await decideAfresh(scheduler, { targets: [site("only")] }, [arrival(0, {}, { excluded })], {
      mayHold: true,
    });
    assert.deepEqual(
      [decision.action, decision.ranked, decision.rejected[0].message],
      ["reject", [], "it failed there"],
    );
  }
  assert.deepEqual(summaries(await decideAfresh(scheduler, {}, arrivals(1))), ["0 reject"]);
});

test("our jobs count against a site until it publishes again", async (t) => {
  const scheduler = await schedulerFor(t, EMPTIEST);
  const score = async (news) => {
    scheduler.learn(news);
    const [{ ranked }] = await scheduler.decide({ now: NOW, arrivals: [arrival("probe")], listed: 1 });
    scheduler.learn({ gone: ["probe"] });
    return ranked[0].score;
  };
  const placed = [
    placedAt("a", "seen", {}, { placedAt: NOW - 100 }),
    placedAt("a", "wide", { cores: 3 }),
    placedAt("a", "waits", { cores: 2 }),
  ];
  assert.equal(await score({ targets: [site("a")], placed }), 0);
  assert.equal(await score({ gone: ["wide"] }), 2);
  assert.equal(await score({ targets: [site("a", { publishedAt: NOW })] }), 4);
  assert.equal(await score({ targets: [site("a", { publishedAt: NOW - 200 })] }), 1);
  assert.equal(await score({ targets: [site("b", { freeSlots: 0 }), site("a", { speed: 2 })] }), 2);
});

test("an alternative is used where matching or the policy leaves nothing for the first description", async (t) => {
  const scheduler = await schedulerFor(
    t,
    'export default { filter: (job) => (job.cores === 3 ? { code: "odd", message: "not three" } : undefined), score: (job) => job.cores };',
  );
  const alternatives = [3, 2, 1].map((cores) => createJob({ cores }));
  const jobs = [arrival(0, { cores: 99, alternatives }), arrival(1, { cores: 4, alternatives })];
  const decisions = await decideAfresh(scheduler, { targets: [site("a")] }, jobs);
  assert.deepEqual(
    decisions.map(({ alternative, ranked }) => [alternative, ranked[0].score]),
    [
      [1, 2],
      [undefined, 4],
    ],
  );
});

test("a job's rank comes before the policy's score, and sees the placements before it", async (t) => {
  const scheduler = await schedulerFor(t, "best-suitable");
  const targets = [...largeAndSmall(), site("fast", { speed: 2 })];
  const [decision] = await decideAfresh(scheduler, { targets }, arrivals(1, { rank: "-totalSlots" }));
  assert.deepEqual(
    decision.ranked.map(({ site, score }) => [site, score]),
    [
      ["fast", -4],
      ["small", -4],
      ["large", -64],
    ],
  );
  const batch = await decideAfresh(scheduler, { targets: [site("a"), site("b")] }, arrivals(6, { rank: "freeSlots" }));
  assert.deepEqual(countBySite(batch), { a: 3, b: 3 });
  const equipped = [...targets, site("equipped", { runtimeEnvironments: [{ name: "APPS/X" }] })];
  const [choice] = await decideAfresh(
    scheduler,
    { targets: equipped },
    arrivals(1, { rank: 'runtimeEnvironments = "APPS/*" ? 1 : 0' }),
  );
  assert.equal(choice.ranked[0].site, "equipped");
  await assert.rejects(decideAfresh(scheduler, { targets }, arrivals(1, { rank: "CPU_MHX" })), {
    code: "invalid-input",
  });
});

test("a site that keeps failing our jobs is avoided, for longer each time, unless no other will do", async (t) => {
  const scheduler = await schedulerFor(t, "best-suitable");
  const failures = (...minutesAgo) =>
    minutesAgo.map((age) => outcome("large", { result: "site-failed", endedAt: NOW - age * MINUTE }));
  const choice = async (outcomes, job) =>
    sitesOf((await decideAfresh(scheduler, { targets: largeAndSmall(), outcomes }, arrivals(1, job)))[0])[0];
  assert.equal(await choice(failures(2, 1)), "large");
  assert.equal(await choice(failures(3, 2, 1)), "small");
  assert.equal(await choice(failures(3, 2, 1), { cores: 8 }), "large");
  assert.equal(await choice(failures(15, 15, 15, 15, 15)), "large");
  assert.equal(await choice(failures(60, 60, 60, 15)), "small");
  assert.equal(await choice([...failures(3, 2, 1), outcome("large")]), "large");
  assert.equal(await choice([1, 2, 3].map(() => outcome("large", { result: "job-failed" }))), "large");
});

test("so is a site that a monitor calls critical", async (t) => {
  const targets = [
    site("ill", { totalSlots: 64, figures: figures({ health: 0 }) }),
    site("sound", { figures: figures({ health: 0.5 }) }),
  ];
  const [narrow, wide] = await decideAfresh(await schedulerFor(t, "best-suitable"), { targets }, [
    arrival(0),
    arrival(1, { cores: 8 }),
  ]);
  assert.deepEqual(
    [sitesOf(narrow), narrow.rejectedCounts, sitesOf(wide)],
    [["sound"], { "health-critical": 1 }, ["ill"]],
  );
});

test("a target without a mandatory figure never reaches the script", async (t) => {
  const scheduler = await schedulerFor(
    t,
    'export default { figures: { mandatory: ["heat"] }, score: (job, target) => target.figures.heat.value };',
  );
  const [decision] = await decideAfresh(
    scheduler,
    { targets: [site("a"), site("b", { figures: figures({ heat: 3 }) })] },
    arrivals(1),
  );
  assert.deepEqual([sitesOf(decision), decision.rejectedCounts], [["b"], { "figure-missing": 1 }]);
});

test("a script sees none of a job's or a site's secrets", async (t) => {
  const scheduler = await schedulerFor(
    t,
    `export default { score: () => 0,
      filter: (job, target) => ({ code: String(JSON.stringify([job, target]).includes("hunter2")), message: job.name }) };`,
  );
  const remote = { kind: "remote", url: "https://ann:hunter2@example.org/in" };
  const job = {
    name: "visible",
    arguments: ["hunter2"],
    environment: [["KEY", "hunter2"]],
    parameters: { key: "hunter2" },
    inputs: [{ name: "in", source: remote }],
  };
  const [{ rejected }] = await decideAfresh(
    scheduler,
    { targets: [site("a", { endpoint: remote.url, source: remote.url })] },
    arrivals(1, job),
  );
  assert.deepEqual([rejected[0].code, rejected[0].message], ["false", "visible"]);
});

test("the context has the time, the history and a state that a reset clears", async (t) => {
  const scheduler = await schedulerFor(
    t,
    `export default { needs: ["history"], setup: () => ({ calls: 0 }),
      score: (job, target, { now, history, state, utcOffsetHours }) =>
        ({ clock: Date.now() / 1000 - now, ended: history.length, calls: ++state.calls, utcOffsetHours }) };`,
    { utcOffsetHours: 2 },
  );
  for (let round = 0; round < 2; round++) {
    const [{ ranked }] = await decideAfresh(scheduler, { targets: [site("a")], outcomes: [outcome("a")] }, arrivals(1));
    assert.deepEqual(ranked, [
      { site: "a", queue: "main", score: 4, components: { clock: 0, ended: 1, calls: 1, utcOffsetHours: 2 } },
    ]);
  }
});

test("a batch and a grid too large for one message are listed in full", async (t) => {
  const scheduler = await schedulerFor(t, "export default { score: (job, target) => target.totalSlots % 7 };");
  const targets = Array.from({ length: 300 }, (_, index) => site(`site-${index}`, { totalSlots: index + 1 }));
  const decisions = await decideAfresh(scheduler, { targets }, arrivals(200, { cores: 11 }));
  const expected = targets
    .slice(10)
    .sort((a, b) => (b.totalSlots % 7) - (a.totalSlots % 7))
    .map(({ site }) => site);
  assert.deepEqual(
    [decisions.length, sitesOf(decisions.at(-1)), decisions.at(-1).rejected.length],
    [200, expected, 10],
  );
  const many = await decideAfresh(scheduler, { targets: [site("a")] }, arrivals(4500), { listed: 0 });
  assert.deepEqual(countBySite(many), { a: 4500 });
});

for (const [hooks, expected] of [
  ["score: () => NaN", /score returned NaN, not a finite number, for a\/main/],
  ['score: () => "1"', /score returned a string/],
  ["score: async () => 1", /score returned a promise/],
  ["score: () => ({ load: undefined })", /its component "load"/],
  ["score: () => 1, filter: () => true", /filter returned a boolean, not \{ code, message \} or undefined/],
  ["score: () => 1, order: (job) => job.deadline", /order returned undefined/],
  ["score: () => 1, release: () => [{}]", /release returned an object, not a target/],
  ["score: (job, target, context) => context.history.length", /needs: \["history"\]/],
]) {
  test(`the mistake in { ${hooks} } is named, with its line`, async (t) => {
    const scheduler = await schedulerFor(t, `export default {\n${hooks}\n};`);
    await assert.rejects(decideAfresh(scheduler, { targets: [site("a")] }, arrivals(1), { mayHold: true }), (error) => {
      assert.match(error.message, expected);
      return error.location.line === 2;
    });
  });
}
