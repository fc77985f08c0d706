// The default policy as an agent drives it: a fresh start every few seconds, on figures that are up to a minute old.
import assert from "node:assert/strict";
import { test } from "node:test";
import { maxOf, sumOf } from "../../src/model/collections.ts";
import { SimulatedGrid } from "../../src/simulate/replay/simulated-grid.ts";
import { arrival, decideAfresh, NOW, outcome, schedulerFor, site } from "../support/scheduling.ts";

const SITES = [
  { name: "slow", cores: 2, speedPercent: 100 },
  { name: "middling", cores: 4, speedPercent: 200 },
  { name: "fast", cores: 8, speedPercent: 400 },
];
/** By then a site has seen who its heavy user is. */
const START = 600;
const POLL_SECONDS = 3;
const MAX_MOVES = 3;
const SUBMIT_SECONDS = 3;
/** A-REX confirms a kill only after its next scans of the batch system. */
const KILL_SECONDS = 65;

/** Every third job is ten times as long as the others. */
const JOBS = Array.from({ length: 42 }, (_, id) =>
  id % 3 === 2
    ? { id, cores: 1, runSeconds: 120, wallSeconds: 600 }
    : { id, cores: 1, runSeconds: 12, wallSeconds: 60 },
);

const scheduled = ({ id, wallSeconds }) => arrival(id, { wallSeconds }, { createdAt: NOW + START });

function publish(grid) {
  return grid.clusters.map(({ site: { name, cores, speedPercent }, freeCores, running, queue }) => {
    const load = { totalSlots: cores, freeSlots: freeCores, runningJobs: running.size, waitingJobs: queue.size };
    return site(name, { ...load, speed: speedPercent / 100, fetchedAt: NOW + grid.now - 0.5 });
  });
}

function newsOf(stays, leftSites) {
  const news = { placed: [], outcomes: [] };
  for (const { job, cluster, sentAt, startedAt, endedAt } of stays) {
    const { name, speedPercent } = cluster.site;
    if (endedAt === undefined) {
      const times = { placedAt: NOW + sentAt, startedAt: startedAt && NOW + startedAt };
      const moves = { leftSites: leftSites.get(job), movable: (leftSites.get(job)?.length ?? 0) < MAX_MOVES };
      news.placed.push({ ...scheduled(job), targetId: `${name}/main`, ...moves, ...times });
    } else {
      const times = { endedAt: NOW + endedAt, waitSeconds: startedAt - sentAt, runSeconds: endedAt - startedAt };
      const seenAt = times.endedAt + POLL_SECONDS;
      news.outcomes.push(
        outcome(name, { seenAt, requestedSeconds: job.wallSeconds, speed: speedPercent / 100, ...times }),
      );
    }
  }
  return news;
}

/** One large site has a long queue of a heavy user's jobs, which ours overtake. The other starts nothing for long. */
function fillLargeSites(grid, sharing, phaseSeconds) {
  const blocked = grid.clusters.find((cluster, index) => index > 0 && cluster.site.name !== sharing);
  const shared = grid.clusters.find((cluster) => cluster.site.name === sharing);
  const others = (cluster, cores, seconds) =>
    grid.submit({ cores, runSeconds: (seconds * cluster.site.speedPercent) / 100, user: "others" }, cluster);
  others(blocked, blocked.site.cores, START + 300);
  grid.advanceTo(phaseSeconds);
  for (let count = 0; count < 600; count++) others(shared, 1, 20);
}

async function race(t, { hasAgent, isFastSiteFilled, sharing, phaseSeconds = 0, sites = SITES }) {
  const scheduler = await schedulerFor(t, "earliest-finish");
  const grid = new SimulatedGrid({ sites, outages: [], fairShare: { halfLifeSeconds: 1e6 } }, () => {});
  if (sharing) fillLargeSites(grid, sharing, phaseSeconds);
  grid.advanceTo(START);
  let targets = publish(grid);
  if (isFastSiteFilled) grid.submit({ cores: 8, runSeconds: 1200 }, grid.clusters[2]);
  const stays = new Map();
  const leftSites = new Map();
  let moves = 0;
  function carryOut({ id, ranked }) {
    const job = JOBS[id];
    if (stays.has(job)) {
      grid.cancel(stays.get(job));
      leftSites.set(job, [...(leftSites.get(job) ?? []), stays.get(job).cluster.site.name]);
    }
    const isMoved = stays.delete(job);
    if (isMoved) moves++;
    const cluster = grid.clusters.find((each) => each.site.name === ranked[0]?.site);
    if (cluster) stays.set(job, grid.submit(job, cluster, SUBMIT_SECONDS + (isMoved ? KILL_SECONDS : 0)));
  }
  for (let now = START; now < START + 600; now += POLL_SECONDS) {
    grid.advanceTo(now);
    if (now > START && now % 60 === 0) targets = publish(grid);
    const held = JOBS.filter((job) => !stays.has(job)).map(scheduled);
    if (held.length === 0 && (!hasAgent || [...stays.values()].every((stay) => stay.startedAt))) continue;
    const round = { now: NOW + now, mayHold: hasAgent, mayMove: hasAgent, listed: 0 };
    (await decideAfresh(scheduler, { targets, ...newsOf(stays.values(), leftSites) }, held, round)).forEach(carryOut);
  }
  const endOf = (job) => (stays.get(job)?.endedAt ?? Number.POSITIVE_INFINITY) - START;
  const result = { meanSeconds: sumOf(JOBS, endOf) / JOBS.length, lastSeconds: maxOf(JOBS, endOf), moves };
  t.diagnostic(JSON.stringify(result));
  return result;
}

test("a one-shot batch with no history ends close to the 48 s that its work takes", async (t) => {
  const { meanSeconds, lastSeconds } = await race(t, { hasAgent: false });
  assert.ok(meanSeconds < 30 && lastSeconds < 85);
});

test("an agent moves hardly any job on a grid that behaves", async (t) => {
  const { meanSeconds, moves } = await race(t, { hasAgent: true });
  assert.ok(meanSeconds < 30);
  assert.ok(moves <= 2);
});

test("an agent takes jobs off a site that was filled after it published", async (t) => {
  const { meanSeconds, lastSeconds, moves } = await race(t, { hasAgent: true, isFastSiteFilled: true });
  assert.ok(meanSeconds < 115 && lastSeconds < 300 && moves <= 24);
});

test("an agent finds the full site that lets our jobs overtake, and leaves the one that starts none", async (t) => {
  for (const phaseSeconds of [2, 9, 16]) {
    const middling = await race(t, { hasAgent: true, sharing: "middling", phaseSeconds });
    const fast = await race(t, { hasAgent: true, sharing: "fast", phaseSeconds });
    assert.ok(middling.meanSeconds + fast.meanSeconds < 200 && middling.moves + fast.moves <= 16);
  }
});

test("an agent leaves no job at a site that has room and never starts one", async (t) => {
  const sites = SITES.map((each) => (each.name === "fast" ? { ...each, blackHole: "never-starts" } : each));
  const { lastSeconds, moves } = await race(t, { hasAgent: true, sites });
  assert.ok(lastSeconds < 300 && moves <= 24);
});

test("a job of ours whose start we saw late is not taken for somebody else's once it has ended", async (t) => {
  const scheduler = await schedulerFor(t, "earliest-finish");
  const targets = [site("a", { totalSlots: 1, freeSlots: 0, runningJobs: 1, waitingJobs: 0, fetchedAt: NOW - 30 })];
  const outcomes = [outcome("a", { endedAt: NOW - 5, runSeconds: 20, waitSeconds: 15 })];
  const [{ ranked }] = await decideAfresh(scheduler, { targets, outcomes }, [arrival(0)], { now: NOW });
  assert.equal(ranked[0].components.waitSeconds, 0);
});
