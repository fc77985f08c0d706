import assert from "node:assert/strict";
import { test } from "node:test";
import { performanceValue } from "../../src/monitor/readers/nagios-checks.ts";
import { temporaryFolder } from "../support/files.ts";
import { readMonitor } from "../support/monitoring.ts";
import { serveOnLoopback } from "../support/web-server.ts";

const NOW = 1_800_000_000;
const now = () => NOW;

function readText(t, content, monitor) {
  const home = temporaryFolder(t, { data: content });
  return readMonitor({ from: "data", sites: { ce: "*" }, ...monitor }, { home, now });
}

const gangliaXml = (hosts, name = "c") =>
  `<GANGLIA_XML><CLUSTER NAME="${name}" LOCALTIME="${NOW}">${hosts.join("")}</CLUSTER></GANGLIA_XML>`;
const host = (name, silence, load, loadSilence = 0) =>
  `<HOST NAME="${name}" IP="10.0.0.${name.length}" REPORTED="${NOW - silence}" TN="${silence}" TMAX="20">
   <METRIC NAME="cpu_num" VAL="4" TN="0" TMAX="1200"/><METRIC NAME="load_one" VAL="${load}" TN="${loadSilence}" TMAX="70"/></HOST>`;

test("Ganglia: a host is down after four missed reports, and its last figures do not count", async (t) => {
  const { values } = await readText(t, gangliaXml([host("a", 80, 2), host("bb", 81, 40)]), { type: "ganglia" });
  assert.deepEqual(values.ce, { nodesUp: 1, nodesDown: 1, cores: 4, loadPerCore: 0.5 });
});

test("Ganglia: a cluster that is all down has counts and nothing else", async (t) => {
  const { values } = await readText(t, gangliaXml([host("a", 5000, 2)]), { type: "ganglia" });
  assert.deepEqual(values.ce, { nodesUp: 0, nodesDown: 1 });
});

test("Ganglia: overdue, blank, negative and nan metrics are unknown, not zero", async (t) => {
  const hosts = [host("a", 0, 2), host("b", 0, 99, 281), host("c", 0, ""), host("d", 0, "nan"), host("e", 0, -1)];
  assert.equal((await readText(t, gangliaXml(hosts), { type: "ganglia" })).values.ce.loadPerCore, 0.5);
});

test("Ganglia: names are ISO-8859-1, and a host named twice counts once", async (t) => {
  const xml = Buffer.from(gangliaXml([host("a", 0, 1), host("bb", 0, 3)], "Umeå"), "latin1");
  const sites = { all: ["Umeå", "a"], byAddress: "10.0.0.2", typo: "Umea" };
  const { values, warnings } = await readText(t, xml, { type: "ganglia", sites });
  assert.deepEqual([values.all.nodesUp, values.byAddress.loadPerCore], [2, 0.75]);
  assert.match(warnings.join(), /has no figures for typo/);
});

const block = (kind, name, state, age, service) =>
  `${kind} {\n\thost_name=${name}\n${service ? `\tservice_description=${service}\n` : ""}\tcurrent_state=${state}\n\tlast_check=${NOW - age}\n\t}\n`;

test("Nagios: health is that of the worst check that is recent and conclusive", async (t) => {
  const status = [
    block("hoststatus", "down", 1, 10),
    block("servicestatus", "down", 0, 10, "arex"),
    block("servicestatus", "critical", 2, 10, "arex"),
    block("servicestatus", "critical", 1, 5, "disk"),
    block("servicestatus", "fine", 0, 10, "arex"),
    block("servicestatus", "fine", 3, 10, "unknown"),
    block("servicestatus", "fine", 2, 86_400, "disabled"),
    block("servicestatus", "fine", 2, NOW, "pending"),
  ].join("");
  const sites = { down: "down", critical: "critical", warned: "critical/disk", fine: "fine" };
  const expected = { down: { health: 0 }, critical: { health: 0 }, warned: { health: 0.5 }, fine: { health: 1 } };
  assert.deepEqual((await readText(t, status, { type: "nagios", sites })).values, expected);
  const fromWindows = `\uFEFF${status.replaceAll("\n", "\r\n")}`;
  assert.deepEqual((await readText(t, fromWindows, { type: "nagios", sites })).values, expected);
});

test("Nagios: a cut-off file, a login page and the CGI's own error give no figures", async (t) => {
  for (const [content, reason] of [
    [`${block("hoststatus", "a", 0, 1)}servicestatus {\n\thost_name=a`, /ends inside a servicestatus/],
    ["<html>Log in</html>", /line 1 is neither/],
    ['{"result":{"type_code":2,"message":"Could not read status"},"data":{}}', /Could not read status/],
  ]) {
    const { values, warnings } = await readText(t, content, { type: "nagios" });
    assert.deepEqual(values, {});
    assert.match(warnings.join(), reason);
  }
});

test("Nagios: performance data", () => {
  const data = "xload1=9 load1=0.5;4;8 'free load1=7 space'=20MB;; 'it''s'=-3 rta=0,25ms lost=U big=1e3B";
  const labels = ["load1", "free load1=7 space", "it's", "rta", "lost", "big", "load"];
  assert.deepEqual(
    labels.map((label) => performanceValue(data, label)),
    [0.5, 20, -3, 0.25, undefined, 1000, undefined],
  );
});

const promReply = (resultType, result) => JSON.stringify({ status: "success", data: { resultType, result } });

test("Prometheus: NaN and a silent host are left out of a site's figure", async (t) => {
  const series = (instance, ...values) => ({ metric: { instance }, values });
  const reply = promReply("matrix", [
    series("a", [NOW - 20, "2"], [NOW - 10, "NaN"]),
    series("b", [NOW - 5, "4"]),
    series("c", [NOW - 5000, "100"]),
    series("d", [NOW, "+Inf"]),
  ]);
  const figures = { mean: "q", most: { query: "q", combine: "max" }, least: { query: "q", combine: "min", scale: 10 } };
  const { values, times } = await readText(t, reply, { type: "prometheus", figures });
  assert.deepEqual(values.ce, { mean: 3, most: 4, least: 20 });
  assert.equal(times.ce.mean, NOW - 20);
});

const RECORDS = [
  { name: "n1", time: NOW - 10, load: { "1/min": 1 }, up: true },
  { name: "n2", time: (NOW - 20) * 1000, load: { "1/min": "3" }, up: false },
  { name: "n3", load: { "1/min": null }, up: true },
];
const JSON_MONITOR = { type: "json", figures: { load: "/load/1~1min", nodesUp: { path: "/up", combine: "sum" } } };

test("JSON: a list of records, with times in seconds, in milliseconds or at the top", async (t) => {
  const document = JSON.stringify({ time: "2027-01-15T08:59:30+01:00", data: { nodes: RECORDS } });
  const { values, times } = await readText(t, document, { ...JSON_MONITOR, records: "/data/nodes" });
  assert.deepEqual(values.ce, { load: 2, nodesUp: 2 });
  assert.deepEqual(times.ce, { load: NOW - 20, nodesUp: NOW - 30 });
});

test("JSON: a time that is missing or has no zone is refused", async (t) => {
  for (const time of [undefined, "2027-01-15T08:00:00", "2027-01-15"]) {
    const { values, warnings } = await readText(t, JSON.stringify({ a: { up: 1, time } }), JSON_MONITOR);
    assert.deepEqual(values, {});
    assert.match(warnings.join(), /"\/time" holds neither/);
  }
});

test("a login is sent to the monitor, and not to where it redirects", async (t) => {
  const seen = [];
  const elsewhere = await serveOnLoopback(t, (request, reply) => {
    seen.push(request.headers.authorization);
    reply.end(JSON.stringify({ n1: RECORDS[0] }));
  });
  const from = await serveOnLoopback(t, (request, reply) => {
    seen.push(request.headers.authorization);
    reply.writeHead(302, { location: elsewhere }).end();
  });
  const home = temporaryFolder(t, { secret: "s3cret\r\n" });
  for (const login of [{ tokenFile: "secret" }, { user: "me", passwordFile: "secret" }]) {
    const { values } = await readMonitor({ ...JSON_MONITOR, from, login, sites: { ce: "n1" } }, { home, now });
    assert.deepEqual(values.ce, { load: 1, nodesUp: 1 });
  }
  assert.deepEqual(seen, ["Bearer s3cret", undefined, `Basic ${btoa("me:s3cret")}`, undefined]);
});

test("an endless redirect and an oversized reply end with a warning", async (t) => {
  const origin = await serveOnLoopback(t, (request, reply) => {
    if (request.url === "/loop") reply.writeHead(307, { location: "/loop" }).end();
    else reply.end(Buffer.alloc(33 * 2 ** 20));
  });
  const warningAt = async (path) =>
    (await readMonitor({ ...JSON_MONITOR, from: origin + path, sites: { ce: "*" } })).warnings.join();
  assert.match(await warningAt("/loop"), /redirected more than 5 times/);
  assert.match(await warningAt("/large"), /larger than 32 MB/);
});
