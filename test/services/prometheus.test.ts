import assert from "node:assert/strict";
import { totalmem } from "node:os";
import { test } from "node:test";
import { startDaemon } from "../support/daemon.ts";
import { readMonitor } from "../support/monitoring.ts";
import { eventually, freePort, needsPrograms } from "../support/programs.ts";

test("Prometheus, scraping a node exporter", needsPrograms("prometheus", "prometheus-node-exporter"), async (t) => {
  const [server, node, deadNode] = (await Promise.all([1, 2, 3].map(freePort))).map((port) => `127.0.0.1:${port}`);
  const collectors = ["--collector.disable-defaults", "--collector.meminfo"];
  startDaemon(t, ["prometheus-node-exporter", `--web.listen-address=${node}`, ...collectors]);
  startDaemon(
    t,
    ["prometheus", "--config.file=config.yml", "--storage.tsdb.path=data", `--web.listen-address=${server}`],
    () => ({
      "config.yml": JSON.stringify({
        remote_read: [{ url: `http://${deadNode}/read`, read_recent: true, required_matchers: { job: "far" } }],
        scrape_configs: [{ job_name: "nodes", scrape_interval: "2s", static_configs: [{ targets: [node, deadNode] }] }],
      }),
    }),
  );
  const read = (figures, settings) =>
    readMonitor({ type: "prometheus", from: `http://${server}/`, sites: { ce: "127.0.0.1:*" }, figures, ...settings });

  const figures = {
    nodesUp: { query: 'up{job=~"nodes|a&b"} + 0', combine: "sum" },
    nodesDown: { query: "1 - up", combine: "sum" },
    totalMemoryMb: { query: "node_memory_MemTotal_bytes[5m]", scale: 2 ** -20 },
  };
  const { values, times } = await eventually(async () => {
    const reading = await read(figures);
    return reading.values.ce?.totalMemoryMb && reading.values.ce.nodesUp && reading.values.ce.nodesDown && reading;
  });
  const totalMemoryMb = Number((totalmem() / 2 ** 20).toPrecision(6));
  assert.deepEqual(values.ce, { nodesUp: 1, nodesDown: 1, totalMemoryMb });
  assert.ok(Math.abs(Date.now() / 1000 - times.ce.totalMemoryMb) < 120);

  const byJob = { label: "job", sites: { ce: "nodes" } };
  const mixed = await read({ nodes: "count by (job) (up)", typo: "sum(up", scalar: "1" }, byJob);
  assert.deepEqual(mixed.values, { ce: { nodes: 2 } });
  assert.match(
    mixed.warnings.sort().join("\n"),
    /\(scalar\): .*a vector or a matrix.*\n.*\(typo\): .*unclosed left paren/,
  );

  const said = async (query) => (await read({ nodes: query })).warnings.join("\n");
  assert.match(await said("upp"), /^[^\n]*the query upp failed: it matches no series; check the metric's name$/);
  assert.match(await said("sum(up)"), /its series have no label instance/);
  assert.match(await said('up{job="far"} or up'), /Prometheus warns of the query up.*: .*remote_read/);
  const impatient = { from: `http://${server}/?timeout=0.000000001` };
  assert.match((await read({ nodes: "up" }, impatient)).warnings[0], /the query up failed: .* 503 .*: query timed out/);
});
