import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sumOf } from "../../src/model/collections.ts";
import { ROOT } from "../support/files.ts";
import {
  arrival,
  arrivals,
  countBySite,
  decideAfresh,
  NOW,
  placedAt,
  schedulerFor,
  site,
  summaries,
} from "../support/scheduling.ts";

const HOOKS = `
  release: (job, targets) => targets.filter((target) => target.freeSlots >= job.cores),
  score: (job, target) => target.freeSlots,`;
const PASSING = `export default { ${HOOKS} };`;
const STRICT = `export default { ${HOOKS} strictOrder: true, order: (job) => job.priority ?? 0 };`;
const MOVING = `export default { ${HOOKS}
  move(job, targets) {
    if (job.name === "stale") return { reason: "waited too long" };
    const to = targets.find((target) => target.freeSlots > 0);
    return to && { to, reason: "it is idle" };
  },
};`;

const later = (scheduler, jobs = [], round = {}) =>
  scheduler.decide({ now: NOW + 100, arrivals: jobs, mayHold: true, listed: 1, ...round }).then(summaries);
const republished = (name, fields) => site(name, { publishedAt: NOW + 50, ...fields });

test("jobs are held until there is room, and get no decision while they stay held", async (t) => {
  const scheduler = await schedulerFor(t, PASSING);
  const first = await decideAfresh(scheduler, { targets: [site("a", { freeSlots: 1 })] }, arrivals(4), {
    mayHold: true,
  });
  assert.deepEqual(summaries(first), ["0 place a", "1 hold", "2 hold", "3 hold"]);
  assert.equal(first[1].reason, "no site would start it soon enough");
  assert.deepEqual(await later(scheduler), []);
  scheduler.learn({ targets: [republished("a", { freeSlots: 1 })], gone: ["1"] });
  assert.deepEqual(await later(scheduler, [], { now: NOW + 60 }), ["2 place a"]);
  assert.deepEqual(await later(scheduler, [], { mayHold: false }), ["3 place a"]);
});

test("nothing is held where nobody will come back for it", async (t) => {
  const decisions = await decideAfresh(
    await schedulerFor(t, PASSING),
    { targets: [site("a", { freeSlots: 0 })] },
    arrivals(1),
  );
  assert.deepEqual(summaries(decisions), ["0 place a"]);
});

test("a small job passes a held one, unless the order is strict", async (t) => {
  const news = { targets: [site("a", { freeSlots: 2 })] };
  const jobs = [arrival("wide", { cores: 4 }), arrival("small"), arrival("vast", { cores: 99 })];
  const passing = await decideAfresh(await schedulerFor(t, PASSING), news, jobs, { mayHold: true });
  assert.deepEqual(summaries(passing), ["wide hold", "small place a", "vast reject"]);

  const strict = await schedulerFor(t, STRICT);
  assert.deepEqual(summaries(await decideAfresh(strict, news, jobs, { mayHold: true })), [
    "wide hold",
    "small hold",
    "vast reject",
  ]);
  assert.deepEqual(await later(strict, [arrival("last")]), ["last hold"]);
  assert.deepEqual(await later(strict, [arrival("urgent", { priority: -1 })]), ["urgent place a"]);
  strict.learn({ targets: [republished("a", { totalSlots: 8, publishedAt: NOW + 200 })] });
  assert.deepEqual(await later(strict), ["wide place a", "small place a", "last place a"]);
});

test("a change of mode orders the held jobs afresh", async (t) => {
  const scheduler = await schedulerFor(
    t,
    `export default { ${HOOKS} strictOrder: true,
      mode: ({ waiting }) => (waiting.size < 3 ? "arrival" : "size"),
      order: (job, { mode }) => (mode === "size" ? job.cores : 0) };`,
  );
  const jobs = [arrival("wide", { cores: 4 }), arrival("small")];
  await decideAfresh(scheduler, { targets: [site("a", { freeSlots: 1 })] }, jobs, { mayHold: true });
  assert.deepEqual(await later(scheduler, [arrival("third", { cores: 2 })]), ["small place a", "third hold"]);
});

test("a queue that fills up holds the rest of the batch, or takes it anyway where nothing may be held", async (t) => {
  const scheduler = await schedulerFor(t, "best-suitable");
  const news = { targets: [site("a", { freeSlots: 0, waitingJobs: 1, limits: { maxWaitingJobs: 2 } })] };
  const held = await decideAfresh(scheduler, news, arrivals(2), { mayHold: true });
  assert.deepEqual(summaries(held), ["0 place a", "1 hold"]);
  assert.equal(held[1].reason, "no queue can take it now (1 queue-full)");
  assert.deepEqual(summaries(await decideAfresh(scheduler, news, arrivals(2))), ["0 place a", "1 place a"]);

  const roomy = { targets: [...news.targets, site("b", { freeSlots: 0, waitingJobs: 50 })] };
  assert.equal(summaries(await decideAfresh(scheduler, roomy, arrivals(2)))[1], "1 place b");
  const shut = { targets: [site("a", { limits: { maxRunningJobs: 0 } })] };
  const [refused] = await decideAfresh(scheduler, shut, arrivals(1));
  assert.deepEqual([refused.action, refused.rejected[0].code], ["reject", "queue-full"]);
});

test("a job waits out a downtime, and a grid that does not answer", async (t) => {
  const scheduler = await schedulerFor(t, "best-suitable");
  assert.deepEqual(summaries(await decideAfresh(scheduler, {}, arrivals(1), { mayHold: true })), ["0 hold"]);
  scheduler.learn({ targets: [site("a", { downtime: { start: NOW, end: NOW + 500 } })] });
  assert.deepEqual(await later(scheduler), []);
  scheduler.learn({});
  assert.deepEqual(await later(scheduler, [], { now: NOW + 500 }), ["0 place a"]);
});

test("only queued, movable jobs move, oldest first, and each move counts those before", async (t) => {
  const scheduler = await schedulerFor(t, MOVING);
  const placed = [
    placedAt("busy", "young"),
    placedAt("busy", "old", {}, { createdAt: NOW - 10 }),
    placedAt("busy", "running", {}, { createdAt: 0, startedAt: NOW }),
    placedAt("busy", "pinned", { pinned: true }, { createdAt: 0 }),
    placedAt("busy", "others", {}, { createdAt: 0, movable: false }),
    placedAt("busy", "barred", {}, { createdAt: 0, excluded: { idle: "it failed there" } }),
  ];
  const news = { targets: [site("busy", { freeSlots: 0 }), site("idle", { freeSlots: 1 })], placed };
  assert.deepEqual(await decideAfresh(scheduler, news, []), []);
  const decisions = await decideAfresh(scheduler, news, [], { mayMove: true });
  assert.deepEqual(summaries(decisions), ["old move idle"]);
  assert.equal(decisions[0].reason, "it is idle");
});

test("a script may say which jobs are offered a move first", async (t) => {
  const scheduler = await schedulerFor(t, MOVING.replace("move(", "moveOrder: (job) => -job.createdAt, move("));
  const placed = [placedAt("busy", "old", {}, { createdAt: NOW - 10 }), placedAt("busy", "young")];
  const news = { targets: [site("busy", { freeSlots: 0 }), site("idle", { freeSlots: 1 })], placed };
  assert.deepEqual(summaries(await decideAfresh(scheduler, news, [], { mayMove: true })), ["young move idle"]);
});

test("a job that is taken back is held, moved or left alone, with one decision at most", async (t) => {
  const scheduler = await schedulerFor(t, MOVING);
  const placed = [placedAt("a", "x", { name: "stale" }, { placedAt: NOW - 9000 })];
  const round = (freeAtA, freeAtB, mayHold = true) => {
    const targets = [site("a", { freeSlots: freeAtA }), site("b", { freeSlots: freeAtB })];
    return decideAfresh(scheduler, { targets, placed }, [], { mayMove: true, mayHold }).then(summaries);
  };
  assert.deepEqual(await round(0, 1), ["x move b"]);
  assert.deepEqual(await round(1, 0), []);
  assert.deepEqual(await round(0, 0, false), []);
  assert.deepEqual(await round(0, 0), ["x hold"]);
  scheduler.learn({ targets: [republished("a"), republished("b", { freeSlots: 0 })] });
  assert.deepEqual(await later(scheduler), ["x place a"]);
});

test("the example of holding and moving in the docs does what it says", async (t) => {
  const page = readFileSync(join(ROOT, "docs/writing-policies.md"), "utf8");
  const scheduler = await schedulerFor(t, page.split("```js\n")[2].split("```")[0]);
  const targets = [site("busy", { freeSlots: 0 }), site("idle", { freeSlots: 2 })];
  const placed = [placedAt("busy", "stuck", {}, { placedAt: NOW - 3600 }), placedAt("busy", "recent")];
  const jobs = [arrival("long", { wallSeconds: 900 }), arrival("short", { wallSeconds: 60 })];
  const decisions = await decideAfresh(scheduler, { targets, placed }, jobs, { mayHold: true, mayMove: true });
  assert.deepEqual(summaries(decisions), ["stuck move idle", "short place idle", "long hold"]);
});

test("packs fill every site, however slow, and each site then keeps one for each place waiting", async (t) => {
  const scheduler = await schedulerFor(t, "earliest-finish");
  const targets = [site("slow", { totalSlots: 2 }), site("fast", { totalSlots: 8, speed: 4 })];
  const pack = (id) => arrival(id, { cores: 2 }, { isPack: true });
  const packs = Array.from({ length: 12 }, (_, id) => pack(id));
  const decide = async (placed, now = NOW) =>
    countBySite(
      (await decideAfresh(scheduler, { targets, placed }, packs, { mayHold: true, now })).filter(
        ({ action }) => action === "place",
      ),
    );
  assert.deepEqual(await decide([]), { slow: 1, fast: 4 });

  const running = (name, id) => placedAt(name, id, { cores: 2 }, { isPack: true, startedAt: NOW - 1 });
  const full = [running("slow", "s"), ...["a", "b", "c", "d"].map((id) => running("fast", id))];
  assert.deepEqual(await decide(full), { slow: 1, fast: 4 });
  // Their owner may go away, so after five minutes none is held.
  assert.equal(sumOf(Object.values(await decide(full, NOW + 301)), Number), 12);
});
