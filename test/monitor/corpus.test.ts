import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, test } from "node:test";
import { needsShared, sharedPath } from "../support/files.ts";
import { readMonitor } from "../support/monitoring.ts";

const ganglia = (sites) => ({ type: "ganglia", sites });
const nagios = (sites, figures) => ({ type: "nagios", sites, figures });
const prometheus = (sites, figure) => ({ type: "prometheus", sites, figures: { [figure]: figure } });
const rounded = (value) => Number(value.toPrecision(6));

/** From sums over the nodes, in Ganglia's units. */
function cluster(nodesUp, cores, { load = 0, idle, freeKb, totalKb, bytesPerSecond = 0 }) {
  return {
    nodesUp,
    nodesDown: 0,
    cores,
    loadPerCore: rounded(load / cores),
    cpuIdleFraction: rounded(idle / nodesUp / 100),
    freeMemoryMb: rounded(freeKb / 1024),
    totalMemoryMb: rounded(totalKb / 1024),
    networkMbps: rounded((bytesPerSecond * 8) / 1e6),
  };
}

const PAIR = { idle: 198.1, freeKb: 245_736 + 352_280 + 1_010_040, totalKb: 2_053_864 };
const ARBITER = "arbiter.example.com";

// Each file, with a time shortly after its recording, a monitor and the figures that it must give.
const CASES = {
  "gmond-1-output.xml": [
    1300664662,
    ganglia({ ce: "c-1-1", one: "192.168.60.112" }),
    { ce: cluster(2, 2, PAIR), one: cluster(1, 1, { idle: 99.1, freeKb: 804_028, totalKb: 1_026_932 }) },
  ],
  "gmond-3.7.1.xml": [
    1468980799,
    ganglia({ ce: "My Cluster" }),
    { ce: cluster(1, 4, { load: 1.62, idle: 84, freeKb: 2_221_168, totalKb: 8_388_608, bytesPerSecond: 5707.01 }) },
  ],
  "gmetad-3.7.1.xml": [
    1468982343,
    ganglia({ ce: "MyGrid" }),
    { ce: cluster(1, 4, { load: 1.48, idle: 90.2, freeKb: 960_340, totalKb: 8_388_608, bytesPerSecond: 383_321.74 }) },
  ],
  // The nested grid gives only sums and counts.
  "gmetad-1-output.xml": [
    1300664711,
    ganglia({ ce: "192.168.60.12?", nested: "Grid2", all: "Grid1" }),
    {
      ce: cluster(2, 2, PAIR),
      nested: cluster(4, 4, { idle: 396, freeKb: 3_216_112, totalKb: 4_107_728 }),
      all: cluster(8, 8, { idle: 792.2, freeKb: 6_432_224, totalKb: 8_215_456 }),
    },
  ],
  // Both hosts have a TN a few seconds past TMAX, and are up.
  "gmetad-2-output.xml": [
    1300664799,
    ganglia({ ce: "c-2-2" }),
    { ce: cluster(2, 2, { ...PAIR, idle: 198.3, bytesPerSecond: 2094.94 }) },
  ],
  // The grid's summary already holds its clusters.
  "gmetad-1-filter-summary.xml": [
    1300665415,
    ganglia({ all: "*", ce: ["c-1-1", "c-1-2"] }),
    {
      all: cluster(8, 8, { idle: 792, freeKb: 6_432_544, totalKb: 8_215_456, bytesPerSecond: 141.22 }),
      ce: cluster(4, 4, { idle: 396, freeKb: 3_216_272, totalKb: 4_107_728, bytesPerSecond: 65.9 }),
    },
  ],
  // Only one of the two hosts has reported its cores and its total memory.
  "gmetad-1-cluster-summary.xml": [
    1300849902,
    ganglia({ ce: "c-1-1" }),
    { ce: cluster(2, 2, { load: 0.34, idle: 198, freeKb: 1_603_824, totalKb: 2_053_864, bytesPerSecond: 1638.5 }) },
  ],
  "nagios-3.5.1-status.dat": [
    1432848176,
    nagios(
      { warned: ARBITER, fine: [`${ARBITER}/SSH`, `${ARBITER}/Disk Usage /`] },
      { totalMemoryMb: { service: "Memory*", label: "mem_cap", scale: 2 ** -20 }, usedGb: "/" },
    ),
    { warned: { health: 0.5, totalMemoryMb: 512, usedGb: 2 }, fine: { health: 1, usedGb: 2 } },
  ],
  "nagios-perfdata-status.dat": [
    1460730570,
    nagios({ ce: "192.0.2.*" }, { dnsMs: { label: "time", scale: 1000, combine: "sum" } }),
    { ce: { health: 1, dnsMs: 34.338 } },
  ],
  "nagios-statusjson-service-ok.json": [1536725817, nagios({ ce: "compute-1-26" }), { ce: { health: 1 } }],
  "nagios-statusjson-servicelist-stale-critical.json": [1543758200, nagios({ ce: "app1" }), { ce: { health: 0 } }],
  "prometheus-vector.json": [
    1435781452,
    prometheus({ a: "localhost:9090", b: "localhost:9100", both: "localhost:*" }, "up"),
    { a: { up: 1 }, b: { up: 0 }, both: { up: 0.5 } },
  ],
  "prometheus-matrix.json": [1435781461, prometheus({ ce: "localhost:9091" }, "up"), { ce: { up: 1 } }],
  "prometheus-node-load1.json": [1776471814, prometheus({ ce: "node_exporter:*" }, "load"), { ce: { load: 0.91 } }],
  "victoriametrics-node-load1.json": [1629234855, prometheus({ ce: "192.168.*" }, "load"), { ce: { load: 0.01 } }],
};

function read(file, now = CASES[file][0]) {
  return readMonitor({ ...CASES[file][1], from: sharedPath("corpus/monitors", file) }, { now: () => now });
}

describe("recorded monitors", needsShared("corpus/monitors"), () => {
  test("every file has a case", () => {
    const files = readdirSync(sharedPath("corpus/monitors")).filter((file) => file !== "SOURCES.tsv");
    assert.deepEqual(files.sort(), Object.keys(CASES).sort());
  });

  for (const [file, [, , expected]] of Object.entries(CASES)) {
    test(file, async () => {
      const { values, warnings } = await read(file);
      assert.deepEqual({ values, warnings }, { values: expected, warnings: [] });
    });
  }

  test("times are the data's own, in seconds", async () => {
    assert.equal((await read("gmond-1-output.xml")).times.ce.loadPerCore, 1300664651);
    assert.equal((await read("gmetad-1-output.xml")).times.nested.nodesUp, 1300664698);
    assert.equal((await read("nagios-statusjson-service-ok.json")).times.ce.health, 1536725788);
    assert.equal((await read("nagios-perfdata-status.dat")).times.ce.health, 1460730545);
    assert.equal((await read("prometheus-matrix.json")).times.ce.up, 1435781460.781);
  });

  test("a successful reply with nine-day-old data gives a warning and no figure", async () => {
    const { values, warnings } = await read("nagios-statusjson-servicelist-stale-critical.json", 1544617497);
    assert.deepEqual(values, {});
    assert.match(warnings.join(), /dropped figures .* for ce, .*9 d 23 h old/);
  });
});
