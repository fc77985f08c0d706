import assert from "node:assert/strict";
import { test } from "node:test";
import { startDaemon } from "../support/daemon.ts";
import { temporaryFolder } from "../support/files.ts";
import { startMonitoring } from "../support/monitoring.ts";
import { eventually, freePort, needsPrograms, runCommand } from "../support/programs.ts";
import { serveOnLoopback } from "../support/web-server.ts";

const host = "127.0.0.1";

test("probes of a real iperf3 server", needsPrograms("iperf3"), async (t) => {
  const port = await freePort();
  const latencyPort = Number(new URL(await serveOnLoopback(t, () => {})).port);
  startDaemon(t, ["iperf3", "--server", `--bind=${host}`, `--port=${port}`]);

  await t.test("a probe becomes the site's figures, and a closed port a warning", async (t) => {
    const sites = [
      { site: "ce", host },
      { site: "closed", host, port: await freePort() },
    ];
    const monitoring = startMonitoring({ probes: { port, latencyPort, sites } }, { home: temporaryFolder(t) });
    const { bandwidthMbps } = await eventually(async () =>
      (await monitoring.probe({ all: true })).find((result) => result.bandwidthMbps),
    );
    assert.ok(bandwidthMbps > 1 && bandwidthMbps < 1e6, `${bandwidthMbps} Mbit/s`);
    const figures = (await monitoring.figures()).filter(({ figure }) => figure === "bandwidthMbps");
    assert.deepEqual(
      figures.map(({ site, value }) => [site, value]),
      [["ce", bandwidthMbps]],
    );
    assert.match(monitoring.warnings.at(-1).message, /no bandwidthMbps for closed: .*Connection refused/);
  });

  // The server takes one client at a time, and turns away any that overlaps.
  await t.test("commands started together take turns", async (t) => {
    const settings = `[probes]\nport = ${port}\nlatencyPort = ${latencyPort}\nsites = ["${host}"]\n`;
    const home = temporaryFolder(t, { "settings.toml": settings });
    const probe = () => runCommand("arcbroker", ["probe", "--json"], { env: { HOME: home, ARCBROKER_HOME: home } });
    for (const { stdout, stderr, status } of await Promise.all([probe(), probe(), probe()])) {
      assert.deepEqual({ stderr, status }, { stderr: "", status: 0 });
      assert.ok(JSON.parse(stdout).probes[0].bandwidthMbps > 1);
    }
  });
});
