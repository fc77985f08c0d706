import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { sumOf } from "../../src/model/collections.ts";
import { BrokerError, formatProblem } from "../../src/model/errors.ts";
import { DAY, HOUR } from "../../src/model/time.ts";
import { loadScenario } from "../../src/simulate/scenario/load.ts";
import { parseMachines } from "../../src/simulate/scenario/machines.ts";
import { swfRecords } from "../../src/simulate/scenario/swf.ts";
import { needsShared, sharedPath, temporaryFolder } from "../support/files.ts";
import { swfLine } from "./scenarios.ts";

const SITES = [
  { name: "a", cores: 4, speed: 100, region: "MEX" },
  { name: "b", cores: 2, speed: 150 },
];

const LOG = [
  "; a header",
  swfLine({ submit: 900 }),
  "",
  `   ${swfLine({ submit: 1000, run: 50, cores: 2, request: 70, user: 3 })} {1,1} extra`,
  swfLine({ submit: 1001, run: 0 }),
  swfLine({ submit: 1002, cores: 5 }),
  swfLine({ submit: 1010, user: 4, queue: 7, partition: 2 }),
  swfLine({ submit: 1020, user: 4, cores: 3, partition: 2 }),
].join("\n");

const failUnlessDropped = (warning) => assert.equal(warning.code, "records-dropped");

function load(t, fields = {}, files = {}, { seed = 1, warn = failUnlessDropped } = {}) {
  const scenario = JSON.stringify({ trace: "log.swf", refresh: 60, sites: SITES, ...fields });
  const folder = temporaryFolder(t, { "in/scenario.json": scenario, "in/log.swf": LOG, ...files });
  return loadScenario(join(folder, "in/scenario.json"), { seed, warn });
}

const refusal = (pattern) => (error) =>
  error instanceof BrokerError && (assert.match(formatProblem(error), pattern) ?? true);

test("records are counted by position, and jobs that cannot run are dropped", async (t) => {
  const { jobs, sites } = await load(t, { records: [2, 5] });
  assert.deepEqual(
    jobs.map((job) => [job.id, job.submitSeconds, job.runSeconds, job.cores, job.requestedSeconds]),
    [
      [0, 0, 50, 2, 70],
      [1, 10, 100, 1, DAY],
    ],
  );
  assert.deepEqual(sites[0], { name: "a", cores: 4, speedPercent: 100, utcOffsetHours: -6 });
});

test("the options for hard grids are read with their units, and wrong ones are refused", async (t) => {
  const hard = { busy: { ourCores: 2, backlog: 7, jobLength: "8 h" }, linkMbps: 20, frontEnds: 2 };
  const options = { fairShare: true, usageHalfLife: "1 d", killAtLimit: true, inputSize: "2 MB" };
  const { sites, fairShare, killsAtLimit, inputBytes } = await load(t, {
    ...options,
    sites: [{ ...SITES[0], ...hard }],
  });
  assert.deepEqual(
    [sites[0].busy, fairShare, killsAtLimit, inputBytes],
    [
      { ourCores: 2, backlog: 7, jobLengthSeconds: 8 * HOUR },
      { halfLifeSeconds: DAY, hasOneAccount: false },
      true,
      2 * 1024 ** 2,
    ],
  );
  for (const [fields, pattern] of [
    [{ busy: { ...hard.busy, ourCores: 5 } }, /"a" has fewer cores than its ourCores/],
    [{ blackHole: true }, /must be "fails-at-once" or "never-starts"/],
    [{ blackHole: "never-starts" }, /all are black holes/],
  ]) {
    await assert.rejects(load(t, { sites: [{ ...SITES[0], ...fields }] }), refusal(pattern));
  }
});

test("requested cores stand for unknown allocated ones, and what is dropped is counted", async (t) => {
  const log = [swfLine({ cores: -1, requestedCores: 3 }), swfLine({ cores: -1 }), LOG].join("\n");
  const warnings = [];
  const { jobs } = await load(t, {}, { "in/log.swf": log }, { warn: ({ message }) => warnings.push(message) });
  assert.equal(jobs[0].cores, 3);
  assert.match(
    warnings.join(),
    /left out 3 of 8 records: 1 with no cores, 1 with no run time, 1 too wide for the sites$/,
  );
});

test("a queue's limit stands for a missing request, and other users' jobs stay at their own site", async (t) => {
  const { jobs } = await load(t, { records: [2, 6], queueLimits: { 7: "2h" }, ourUsers: { modulo: 3 } });
  assert.deepEqual(
    jobs.map((job) => [job.requestedSeconds, job.localSite]),
    [
      [70, undefined],
      [2 * HOUR, 1],
    ],
  );
});

test("a log reads the same with gzip, CRLF, CR, tabs or a byte order mark", async (t) => {
  const expected = await load(t);
  for (const [name, content] of Object.entries({
    "log.swf.gz": gzipSync(LOG),
    crlf: LOG.replaceAll("\n", "\r\n"),
    cr: LOG.replaceAll("\n", "\r"),
    tabs: LOG.replaceAll(" ", "\t"),
    bom: `\uFEFF${LOG}`,
  })) {
    assert.deepEqual(await load(t, { trace: name }, { [`in/${name}`]: content }), expected, name);
  }
});

test("a damaged log is refused with its line", async (t) => {
  for (const [content, pattern] of [
    [`${LOG}\n1 2 3`, /log.swf:9: an SWF record has 18 columns/],
    [swfLine({ run: "1,5" }), /log.swf:1: column 4 \(run time\) is "1,5"/],
    [`${LOG}\n${swfLine({ submit: 5 })}`, /log.swf:9: the submit time .* sort the log/],
    [gzipSync(LOG), /not text.*\.gz/],
    ["x".repeat(2_000_000), /a line of more than/],
    ["; nothing", /no record number 1/],
    [swfLine({ cores: 99 }), /no job is left/],
  ]) {
    await assert.rejects(load(t, {}, { "in/log.swf": content }), refusal(pattern));
  }
  const cut = { "in/cut.gz": gzipSync(LOG).subarray(0, 40) };
  await assert.rejects(load(t, { trace: "cut.gz" }, cut), refusal(/cannot read .*cut.gz: unexpected end/));
  await assert.rejects(load(t, { trace: "none.gz" }), refusal(/none.gz does not exist/));
});

test("a log that ends within the range gives a warning", async (t) => {
  const warnings = [];
  await load(t, { records: [2, 50] }, {}, { warn: ({ message }) => warnings.push(message) });
  assert.match(warnings.join(), /ends at record 6, before record 50/);
});

test("a wrong scenario is refused with the cause", async (t) => {
  for (const [fields, pattern] of [
    [{ refresh: undefined }, /refresh is missing/],
    [{ refresh: 0 }, /refresh: must be/],
    [{ records: [5, 2] }, /FROM must not be greater/],
    [{ backfill: true }, /unknown key backfill/],
    [{ version: 2 }, /reads version 1 only/],
    [{ version: "1" }, /a number, without quotes/],
    [{ sites: [{ name: "a", cores: 4, speed: 1.5 }] }, /sites.0.speed: is in per cent/],
    [{ sites: [SITES[0], SITES[0]] }, /two are named "a"/],
    [{ sites: [{ ...SITES[0], region: "constructor" }] }, /unknown region "constructor"/],
    [{ sites: {} }, /either "machines" or "recording"/],
    [{ generate: { jobs: 5 } }, /either "trace" or "generate"/],
    [{ outages: [{ site: "z", start: 0, length: 1 }] }, /no site "z"/],
  ]) {
    await assert.rejects(load(t, fields), refusal(pattern));
  }
});

test("sites come from either layout of Alea's machine files", async (t) => {
  const machines = "0\tseth\t120\t2\t1\t1048576\r\n\r\n1\tzen\t3000\t9\tXeon\tlinux\tp1,p2\t2\t16\t8,8\t1,2\r\n";
  const { sites } = await load(t, { sites: { machines: "m" } }, { "in/m": machines });
  assert.deepEqual(sites, [
    { name: "seth", cores: 240, speedPercent: 100 },
    { name: "zen", cores: 16, speedPercent: 120 },
  ]);
  assert.throws(() => parseMachines("0 a many 2 1 9", "m"), refusal(/m:1: column 3 \(nodes\)/));
});

test("MetaCentrum's machine file gives its 806 cores", needsShared("traces"), async (t) => {
  const { sites } = await load(t, { sites: { machines: sharedPath("traces/metacentrum-2009.machines") } });
  assert.equal(
    sumOf(sites, (site) => site.cores),
    806,
  );
  assert.deepEqual(
    sites.slice(0, 4).map((site) => site.speedPercent),
    [60, 88, 128, 104],
  );
});

test("sites come from a recorded grid", async (t) => {
  const recording = `dn: nordugrid-cluster-name=ce.example.org,Mds-Vo-name=local,o=grid
objectClass: nordugrid-cluster
nordugrid-cluster-name: ce.example.org
nordugrid-cluster-totalcpus: 24

dn: nordugrid-queue-name=main,nordugrid-cluster-name=ce.example.org,Mds-Vo-name=local,o=grid
objectClass: nordugrid-queue
nordugrid-queue-name: main
`;
  const { sites } = await load(t, { sites: { recording: "grid.ldif" } }, { "in/grid.ldif": recording });
  assert.deepEqual(
    sites.map(({ name, cores }) => [name, cores]),
    [["ce.example.org/main", 24]],
  );
});

const GENERATED = { trace: undefined, generate: { jobs: 3000, load: 0.5 } };

test("a generated workload follows its seed, and asks for the stated load", async (t) => {
  const { jobs } = await load(t, GENERATED);
  assert.deepEqual((await load(t, GENERATED)).jobs, jobs);
  assert.notDeepEqual((await load(t, GENERATED, {}, { seed: 2 })).jobs, jobs);
  const asked = sumOf(jobs, (job) => job.runSeconds * job.cores) / (7 * jobs.at(-1).submitSeconds);
  assert.ok(jobs.length === 3000 && Math.abs(asked - 0.5) < 0.02, `${asked}`);
});

test("local load takes its share of a site, mostly during that site's own day", async (t) => {
  const { jobs } = await load(t, { ...GENERATED, home: 6, localLoad: 0.4 });
  const local = jobs.filter((job) => job.localSite === 0);
  const share = sumOf(local, (job) => job.runSeconds) / (4 * jobs.at(-1).submitSeconds);
  assert.ok(Math.abs(share - 0.4) < 0.05, `${share}`);
  // The site is twelve hours from the user.
  const inUsersNight = local.filter((job) => (job.submitSeconds + 4 * HOUR) % DAY < 12 * HOUR);
  assert.ok(inUsersNight.length > 0.7 * local.length);
});

test("random outages come about as often as asked", async (t) => {
  const { jobs, outages } = await load(t, { ...GENERATED, outages: { every: "23h", length: "1h" } });
  const perSiteAndDay = outages.length / (2 * (jobs.at(-1).submitSeconds / DAY));
  assert.ok(Math.abs(perSiteAndDay - 1) < 0.25, `${perSiteAndDay}`);
});

test("any text gives records and sites, or a BrokerError", async () => {
  const field = fc.oneof({ arbitrary: fc.integer().map(String), weight: 30 }, { arbitrary: fc.string(), weight: 1 });
  const line = fc.array(field, { maxLength: 22, size: "max" }).map((fields) => fields.join(" "));
  const orRefusal = (error) => assert.ok(error instanceof BrokerError, error);
  const isRead = fc.asyncProperty(line, async (text) => {
    try {
      for (const site of parseMachines(text)) assert.ok(site.cores > 0 && site.speedPercent > 0);
    } catch (error) {
      orRefusal(error);
    }
    try {
      for await (const record of swfRecords([text], [1, 1])) assert.ok(Object.values(record).every(Number.isInteger));
    } catch (error) {
      orRefusal(error);
    }
  });
  await fc.assert(isRead, { seed: 1, numRuns: 500 });
});
