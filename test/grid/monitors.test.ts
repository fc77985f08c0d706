import assert from "node:assert/strict";
import { totalmem } from "node:os";
import { test } from "node:test";
import { temporaryFolder } from "../support/files.ts";
import { startMonitoring, targetAt } from "../support/monitoring.ts";

const SITES = ["ce1.grid.test", "ce2.grid.test", "ce3.grid.test"];

test("each site's gmond gives its target figures", async () => {
  const monitors = SITES.map((site) => ({ type: "ganglia", from: `tcp://${site}`, sites: { [site]: "*" } }));
  const monitoring = startMonitoring({ monitors });
  const targets = await monitoring.attachFigures(SITES.map((site) => targetAt(site)));
  assert.deepEqual(monitoring.warnings, []);
  for (const { site, figures } of targets) {
    assert.deepEqual([figures.nodesUp.value, figures.nodesUp.source], [1, `ganglia tcp://${site}`]);
    // The sites share this machine's kernel. Ganglia holds the number as a 32-bit float.
    assert.ok(Math.abs(figures.totalMemoryMb.value - totalmem() / 2 ** 20) < 1);
    assert.ok(figures.freeMemoryMb.value > 0 && figures.freeMemoryMb.value <= figures.totalMemoryMb.value);
    assert.ok(figures.loadPerCore.value >= 0 && figures.networkMbps.value >= 0);
  }
});

test("a site's link is probed on the default ports", async (t) => {
  const monitoring = startMonitoring({ probes: { sites: [SITES[0]] } }, { home: temporaryFolder(t) });
  await monitoring.probe();
  const [{ figures }] = await monitoring.attachFigures([targetAt(SITES[0])]);
  assert.deepEqual(monitoring.warnings, []);
  assert.ok(figures.bandwidthMbps.value > 1 && figures.latencyMs.value > 0);
});
