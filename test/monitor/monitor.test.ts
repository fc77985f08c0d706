import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryCache } from "../../src/io/disk/cache.ts";
import { BrokerError } from "../../src/model/errors.ts";
import { createJob } from "../../src/model/job.ts";
import { temporaryFolder } from "../support/files.ts";
import { monitorSettings, startMonitoring, targetAt } from "../support/monitoring.ts";
import { freePort } from "../support/programs.ts";
import { serveOnLoopback } from "../support/web-server.ts";

const NOW = 1_800_000_000;
const now = () => NOW;
const valuesOf = ({ figures }) => Object.fromEntries(Object.entries(figures).map(([name, { value }]) => [name, value]));

/** A monitor of the caller's own, which gives whatever `values` holds when it is asked. */
function custom(id, values, { site = "ce", measuredAt = NOW, ...fields } = {}) {
  const figures = () => Object.entries(values).map(([name, value]) => [name, { value, measuredAt, source: id }]);
  return { id, cacheSeconds: 0, read: async () => ({ [site]: Object.fromEntries(figures()) }), ...fields };
}

test("with no monitor, the targets themselves come back", async () => {
  const targets = [targetAt("ce")];
  assert.equal(await startMonitoring({}).attachFigures(targets), targets);
});

test("a target stays the same object until its figures change", async () => {
  const values = { loadPerCore: 1 };
  const monitoring = startMonitoring({}, { now, monitors: [custom("own", values)] });
  const targets = [targetAt("CE"), targetAt("other")];
  const [first, other] = await monitoring.attachFigures(targets);
  assert.deepEqual(first.figures, { loadPerCore: { value: 1, measuredAt: NOW, source: "own" } });
  assert.equal(other, targets[1]);
  assert.equal((await monitoring.attachFigures(targets))[0], first);
  values.loadPerCore = 2;
  assert.deepEqual(valuesOf((await monitoring.attachFigures(targets))[0]), { loadPerCore: 2 });
  assert.deepEqual(targets[0].figures, {});
});

test("the first monitor wins, the worst health wins, and constants only fill gaps", async () => {
  const constants = {
    "*": { fetchMbps: 10, bandwidthMbps: 1 },
    "ce/main": { bandwidthMbps: 2, cores: 8, health: 0 },
    ce: { fetchMbps: 20 },
  };
  const monitors = [custom("a", { health: 1, bandwidthMbps: 50 }), custom("b", { health: 0.5, bandwidthMbps: 60 })];
  const monitoring = startMonitoring({ monitors: [{ type: "constant", sites: constants }] }, { now, monitors });
  const published = { cores: { value: 4, measuredAt: NOW, source: "site" } };
  const targets = await monitoring.attachFigures([targetAt("ce", { figures: published }), targetAt("other")]);
  assert.deepEqual(targets.map(valuesOf), [
    { cores: 4, health: 0.5, bandwidthMbps: 50, fetchMbps: 20 },
    { fetchMbps: 10, bandwidthMbps: 1 },
  ]);
});

test("a figure from the future has age zero, and a cached one still grows too old", async () => {
  let time = NOW;
  const ahead = custom("ahead", { health: 1 }, { measuredAt: NOW + 180, cacheSeconds: 600, maxAgeSeconds: 60 });
  const monitoring = startMonitoring({}, { now: () => time, monitors: [ahead] });
  assert.equal((await monitoring.figures())[0].measuredAt, NOW);
  time += 61;
  assert.deepEqual(await monitoring.figures(), []);
  assert.match(monitoring.warnings[0].message, /monitor ahead for ce, past its maxAge of 1 min \(1 min 1 s old\)/);
});

test("dead, silent and faulty monitors are named, and the rest still count", async (t) => {
  const ganglia = { type: "ganglia", from: `tcp://127.0.0.1:${await freePort()}`, sites: { ce: "*" } };
  const silent = custom("silent", {}, { read: t.mock.fn(() => new Promise(() => {})) });
  const faulty = custom("faulty", {}, { read: async () => undefined.figures });
  const monitors = [silent, faulty, custom("good", { cores: 4, broken: Number.NaN })];
  const monitoring = startMonitoring({ monitors: [ganglia], monitoring: { deadline: 0.5 } }, { now, monitors });
  assert.deepEqual((await monitoring.attachFigures([targetAt("ce")])).map(valuesOf), [{ cores: 4 }]);
  const named = monitoring.warnings.map(({ message }) => /monitor (\w+)/.exec(message)[1]);
  assert.deepEqual(named.sort(), ["faulty", "ganglia", "silent"]);
  await monitoring.figures();
  assert.equal(silent.read.mock.callCount(), 1, "a silent monitor is not waited for twice running");
});

test("a command that hangs is killed at the deadline", async (t) => {
  const sites = { ce: { command: ["sh", "-c", "trap '' TERM; while :; do sleep 0.1; done"] } };
  const settings = { monitors: [{ type: "series", figure: "x", sites }], monitoring: { deadline: 0.5 } };
  const monitoring = startMonitoring(settings, { home: temporaryFolder(t) });
  // A survivor would keep this file's process from ever ending.
  assert.deepEqual(await monitoring.figures(), []);
  assert.match(monitoring.warnings[0].message, /no answer in 0.5 s/);
});

test("an answer is shared between processes until it expires, is refreshed or its settings change", async (t) => {
  let requests = 0;
  let time = NOW;
  const from = await serveOnLoopback(t, (_, reply) => reply.end(JSON.stringify({ a: { time: NOW, n: ++requests } })));
  const cache = memoryCache();
  const read = async (figures, options) => {
    const monitors = [{ type: "json", from, sites: { ce: "a" }, figures }];
    return (await startMonitoring({ monitors }, { cache, now: () => time }).figures(options))[0].value;
  };
  assert.deepEqual([await read({ n: "/n" }), await read({ n: "/n" })], [1, 1]);
  assert.equal(await read({ n: "/n" }, { fresh: true }), 2);
  time += 31;
  assert.equal(await read({ n: "/n" }), 3);
  assert.equal(await read({ renamed: "/n" }), 4);
});

test("two monitors at one address keep their own answers", async (t) => {
  const home = temporaryFolder(t, { data: JSON.stringify({ a: { time: NOW, n: 1, m: 2 } }) });
  const monitors = ["n", "m"].map((x) => ({
    type: "json",
    from: "data",
    sites: { ce: "a" },
    figures: { [x]: `/${x}` },
  }));
  const figures = await startMonitoring({ monitors }, { home, now }).figures();
  assert.deepEqual(
    figures.map(({ value, source }) => `${value} from ${source}`),
    ["1 from json data", "2 from json data #2"],
  );
});

test("cancelling is not mistaken for a dead monitor", async () => {
  const controller = new AbortController();
  const monitors = [custom("slow", {}, { read: () => new Promise(() => controller.abort()) })];
  const monitoring = startMonitoring({}, { monitors });
  await assert.rejects(monitoring.figures({ signal: controller.signal }), { name: "AbortError" });
  assert.deepEqual(monitoring.warnings, []);
});

test("mistakes in the settings are named", () => {
  const ganglia = { type: "ganglia", from: "tcp://h", sites: { ce: "*" } };
  for (const [settings, reason] of [
    [{ monitors: [{ ...ganglia, type: "zabbix" }] }, /monitors.0.type/],
    [{ monitors: [{ ...ganglia, from: "head.example.org:8649" }] }, /from: must be .* tcp:\/\//],
    [{ monitors: [{ ...ganglia, from: "http://me:secret@h/" }] }, /without a password in it$/],
    [{ monitors: [{ ...ganglia, sites: { ce: { example: { org: "*" } } } }] }, /quote a site with dots/],
    [{ monitors: [{ ...ganglia, maxage: 5 }] }, /unknown key monitors.0.maxage/],
    [{ monitors: [{ type: "series", figure: "x", sites: { ce: {} } }] }, /either file or command/],
    [{ probes: { length: 0.5 } }, /whole number of seconds/],
  ]) {
    assert.throws(() => monitorSettings(settings), reason);
  }
  assert.deepEqual(monitorSettings({}).probes, { sites: [], port: 5201, latencyPort: 443, length: 1, interval: 60 });
});

const jobReading = (...files) =>
  createJob({ inputs: files.map(([url, options]) => ({ name: url, source: { kind: "remote", url, options } })) });
const holding = (sizes) => async (urls) => new Map(Object.entries(sizes).filter(([url]) => urls.includes(url)));

test("cached inputs: one call per site for a whole batch", async (t) => {
  const jobs = [jobReading(["a"], ["b"]), jobReading(["b"], ["c", { cache: "no" }]), createJob()];
  const full = t.mock.fn(holding({ a: 1, b: 10, c: 100 }));
  const refusing = async () => Promise.reject(new BrokerError("refused", "no such service"));
  const checks = new Map(Object.entries({ full, some: holding({ a: 1 }), refusing }));
  const monitoring = startMonitoring({});
  assert.deepEqual(await monitoring.findCachedBytes(jobs, checks), [{ full: 11, some: 1 }, { full: 10 }, {}]);
  assert.deepEqual(await monitoring.findCachedBytes([createJob()], checks), [{}]);
  assert.deepEqual(
    full.mock.calls.map((call) => call.arguments[0]),
    [["a", "b"]],
  );
  assert.match(monitoring.warnings[0].message, /what refusing has cached: no such service/);
});

test("cached inputs: batches at the same moment get their own answers, and a silent site is left out", async () => {
  const checks = new Map(Object.entries({ ce: holding({ a: 1, b: 2 }), silent: () => new Promise(() => {}) }));
  const monitoring = startMonitoring({ monitoring: { deadline: 0.1 } });
  const batches = ["a", "b"].map((url) => monitoring.findCachedBytes([jobReading([url])], checks));
  assert.deepEqual(await Promise.all(batches), [[{ ce: 1 }], [{ ce: 2 }]]);
});
