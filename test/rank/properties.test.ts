import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { createMatcher } from "../../src/match/match.ts";
import { arrival, decideAfresh, NOW, schedulerFor, site } from "../support/scheduling.ts";

const RUNS = { seed: 1, numRuns: 60 };
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const small = (max) => fc.integer({ min: 1, max });
const software = (fields) => fc.subarray(["A", "B"]).map((names) => names.map((name) => ({ name, ...fields })));

const siteFields = fc.record({
  totalSlots: small(8),
  freeSlots: fc.nat(1),
  waitingJobs: fc.nat(3),
  speed: maybe(small(4)),
  servingState: fc.constantFrom(undefined, undefined, undefined, "draining"),
  downtime: fc.constantFrom(undefined, undefined, undefined, { start: NOW + 50, end: NOW + 90 }),
  limits: fc.record({ maxWallSeconds: maybe(small(100)), maxWaitingJobs: maybe(small(5)) }),
  runtimeEnvironments: software({}),
});
const grids = fc
  .array(siteFields, { maxLength: 8 })
  .map((sites) => sites.map((fields, index) => site(`s${index}`, fields)));
const jobs = fc.record({
  cores: small(4),
  wallSeconds: maybe(small(100)),
  pinned: fc.boolean(),
  runtimeEnvironments: software({ operator: "=" }),
  requirements: fc.constantFrom(undefined, undefined, ["freeSlots > 0"]),
});
const batches = fc.array(jobs, { maxLength: 10 }).map((list) => list.map((job, id) => arrival(id, job)));

/** Does everything that the interface allows, at random. */
const CAPRICIOUS = `
  const some = (targets) => targets.filter(() => Math.random() < 0.5);
  export default {
    move: (job, targets) => (Math.random() < 0.5 ? { to: some(targets)[0], reason: "a whim" } : undefined),
    order: () => Math.random(),
    release: (job, targets) => some(targets),
    score: (job, { ours }) => ({ whim: Math.random(), ours: ours.queued.size + ours.running.size }),
  };`;

test("for a single job, the scheduler accepts and rejects just as the matcher does", async (t) => {
  const scheduler = await schedulerFor(t, "best-suitable");
  const property = fc.asyncProperty(grids, batches, async (targets, batch) => {
    for (const scheduled of batch.slice(0, 3)) {
      const [{ ranked, rejected }] = await decideAfresh(scheduler, { targets }, [scheduled]);
      const matcher = createMatcher(scheduled.job, { now: NOW });
      const matching = targets.filter((target) => !matcher(target));
      const merelyFull = targets.filter(
        (target) => !matcher({ ...target, limits: { ...target.limits, maxWaitingJobs: undefined } }),
      );
      assert.deepEqual(
        ranked.map(({ site }) => site).sort(),
        (matching.length > 0 ? matching : merelyFull).map(({ site }) => site),
      );
      assert.equal(ranked.length + rejected.length, targets.length);
      assert.ok(ranked.every(({ score }, at) => at === 0 || score <= ranked[at - 1].score));
    }
  });
  await fc.assert(property, RUNS);
});

test("rounds that share a message decide as they would one by one", async (t) => {
  const scheduler = await schedulerFor(t, CAPRICIOUS);
  const property = fc.asyncProperty(grids, batches, async (targets, batch) => {
    const rounds = batch.map((job, at) => ({ now: NOW + 10 * at, arrivals: [job], mayHold: true, listed: 2 }));
    const singly = [];
    await decideAfresh(scheduler, { targets }, []);
    for (const round of rounds) singly.push(await scheduler.decide(round));
    await decideAfresh(scheduler, { targets }, []);
    assert.deepEqual(await Promise.all(rounds.map((round) => scheduler.decide(round))), singly);
  });
  await fc.assert(property, RUNS);
});

/** Carries decisions out, and checks each against where the jobs are. */
function follow(decisions, places, known) {
  assert.equal(new Set(decisions.map(({ id }) => id)).size, decisions.length);
  for (const { id, action, ranked } of decisions) {
    const isAtSite = !["arrived", "held"].includes(places.get(id));
    assert.ok(places.has(id));
    if (isAtSite) assert.ok(["move", "hold"].includes(action) && !known.get(id).job.pinned);
    else assert.notEqual(action, "move");
    assert.notEqual(ranked[0]?.site ?? "nowhere", places.get(id));
    if (action === "reject") places.delete(id);
    else places.set(id, ranked[0]?.site ?? "held");
  }
  assert.ok(![...places.values()].includes("arrived"));
}

for (const strictOrder of [false, true]) {
  test(`whatever a policy does, no job is lost or doubled (strict order: ${strictOrder})`, async (t) => {
    const scheduler = await schedulerFor(t, CAPRICIOUS.replace("export default {", `$& strictOrder: ${strictOrder},`));
    const steps = fc.array(
      fc.record({ targets: maybe(grids), batch: batches, gone: maybe(fc.nat()), mayMove: fc.boolean() }),
      { maxLength: 6 },
    );
    const property = fc.asyncProperty(steps, async (steps) => {
      const places = new Map();
      const known = new Map();
      scheduler.reset();
      for (const [at, { targets, batch, gone, mayMove }] of steps.entries()) {
        const leaving = gone === undefined ? [] : [...places.keys()].slice(gone % (places.size || 1)).slice(0, 1);
        if (targets || leaving.length > 0) scheduler.learn({ targets, gone: leaving });
        places.delete(leaving[0]);
        const arrivals = batch.map((job) => ({ ...job, id: `${at}-${job.id}` }));
        for (const job of arrivals) places.set(job.id, "arrived") && known.set(job.id, job);
        follow(
          await scheduler.decide({ now: NOW + 20 * at, arrivals, mayHold: true, mayMove, listed: 1 }),
          places,
          known,
        );
      }
      follow(await scheduler.decide({ now: NOW + 500, arrivals: [], listed: 1 }), places, known);
      assert.ok(![...places.values()].includes("held"));

      // The engine's own books must agree with ours.
      const targets = Array.from({ length: 8 }, (_, index) => site(`s${index}`));
      scheduler.learn({ targets });
      const [{ ranked }] = await scheduler.decide({ now: NOW + 600, arrivals: [arrival("probe")], listed: 8 });
      for (const { site, components } of ranked)
        assert.equal(components.ours, [...places.values()].filter((place) => place === site).length);
    });
    await fc.assert(property, RUNS);
  });
}
