import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { memoryCache } from "../../src/io/disk/cache.ts";
import { openTurns } from "../../src/monitor/links/turns.ts";
import { temporaryFolder } from "../support/files.ts";
import { startMonitoring, targetAt } from "../support/monitoring.ts";
import { freePort } from "../support/programs.ts";
import { serveOnLoopback } from "../support/web-server.ts";

const START = 1_800_000_000;

/** Each transfer is its start, its end and its megabytes. */
async function learnt(transfers) {
  let time = START;
  const monitoring = startMonitoring({}, { now: () => time });
  const recordings = transfers.map(([start, end, megabytes]) => {
    time = START + end;
    return monitoring.recordTransfer("ce", megabytes * 1e6, end - start);
  });
  await Promise.all(recordings);
  return (await monitoring.figures())[0]?.value;
}

test("a large upload gives the link's speed", async () => {
  assert.equal(await learnt([[0, 4, 10]]), 20);
  assert.equal(await learnt([[0, 0.25, 25]]), 800);
});

test("small, brief and impossible transfers teach nothing", async () => {
  assert.equal(await learnt(Array.from({ length: 500 }, (_, i) => [i / 10, i / 10 + 2, 0.05])), undefined);
  assert.equal(await learnt([[0, 0.25, 2]]), undefined);
  assert.equal(await learnt([[1, 1, 50]]), undefined);
  assert.equal(await learnt([[0, 1, Number.NaN]]), undefined);
});

test("parallel uploads count together", async () => {
  assert.equal(await learnt(Array(4).fill([0, 16, 10])), 20);
  const twoShortUnderOneLong = [
    [0, 4, 5],
    [6, 10, 5],
    [0, 12, 20],
  ];
  assert.equal(await learnt(twoShortUnderOneLong), 20);
});

test("what is learnt reaches other processes, replaces a constant, and lapses", async () => {
  let time = START;
  const options = { cache: memoryCache(), now: () => time };
  await startMonitoring({}, options).recordTransfer("ce", 50e6, 2);
  const other = startMonitoring({ monitors: [{ type: "constant", sites: { ce: { bandwidthMbps: 7 } } }] }, options);
  const bandwidthMbps = async () => (await other.attachFigures([targetAt("ce")]))[0].figures.bandwidthMbps.value;
  assert.equal(await bandwidthMbps(), 200);
  time += 7 * 3600;
  assert.equal(await bandwidthMbps(), 7);
  assert.deepEqual(other.warnings, []);
});

test("nothing is probed unless sites are listed", async (t) => {
  const home = temporaryFolder(t);
  assert.deepEqual(await startMonitoring({}, { home }).probe({ all: true }), []);
  assert.equal(existsSync(join(home, "probes.db")), false);
});

test("a site is probed once an interval, whoever asks, and a failure is a warning", async (t) => {
  let time = START;
  const latencyPort = Number(new URL(await serveOnLoopback(t, () => {})).port);
  const up = { site: "up", host: "127.0.0.1", bandwidth: false };
  const probes = { latencyPort, sites: [{ ...up, site: "down", latencyPort: await freePort() }, up] };
  const options = { home: temporaryFolder(t), cache: memoryCache(), now: () => time };
  const [one, other] = [startMonitoring({ probes }, options), startMonitoring({ probes }, options)];

  const results = await one.probe();
  assert.deepEqual(results[0], { site: "down", latencyMs: undefined });
  assert.ok(results[1].latencyMs > 0);
  assert.match(one.warnings[0].message, /no latencyMs for down: cannot connect/);
  assert.equal((await other.figures())[0].value, results[1].latencyMs);
  time += 59;
  assert.equal((await other.probe()).length, 0);
  time += 1;
  assert.equal((await other.probe()).length, 2);
  assert.equal((await one.probe({ all: true })).length, 2);
});

test("a turn excludes other processes until it is released or runs out", async (t) => {
  let time = START;
  const path = join(temporaryFolder(t), "probes.db");
  const [one, other] = [await openTurns(path, () => time), await openTurns(path, () => time)];
  const limits = { intervalSeconds: 60, leaseSeconds: 17 };
  assert.deepEqual(
    [one.take("a", limits), other.take("a", limits), other.take("b", limits)],
    ["taken", "too-soon", "busy"],
  );
  one.release("a");
  assert.deepEqual([other.take("b", limits), one.take("c", limits)], ["taken", "busy"]);
  time += 17;
  assert.equal(one.take("c", limits), "taken");
  time -= 3600;
  assert.equal(other.take("a", limits), "taken", "a clock that is set back blocks nothing");
  one.close();
  other.close();
});
