import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { parse as parseToml } from "smol-toml";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { monitorSettings } from "../support/monitoring.ts";
import { commandPath, freePort, runCommand } from "../support/programs.ts";
import { serveOnLoopback } from "../support/web-server.ts";

async function homeWithMonitors(t) {
  const latencyPort = new URL(await serveOnLoopback(t, () => {})).port;
  const settings = `
    monitoring = { deadline = "1 min" }
    probes = { interval = 1, sites = [{ site = "near", host = "127.0.0.1", latencyPort = ${latencyPort}, bandwidth = false }] }
    [[monitors]]
    type = "series"
    figure = "bandwidthMbps"
    sites = { "ce2.grid.test" = "ce2.txt" }
    [[monitors]]
    type = "ganglia"
    from = "tcp://127.0.0.1:${await freePort()}"
    sites = { "ce1.grid.test" = "*" }`;
  const home = temporaryFolder(t, {
    "settings.toml": settings,
    "ce2.txt": `${Math.floor(Date.now() / 1000) - 120} 93.5\n`,
    "job.xrsl": '&(executable="/bin/true")',
  });
  return { cwd: home, env: { HOME: home, ARCBROKER_HOME: home } };
}

test("probe shows each figure with its age, and names a dead monitor", async (t) => {
  const options = await homeWithMonitors(t);
  const { stdout, stderr, status } = await runCommand("arcbroker", ["probe"], options);
  assert.equal(status, 0);
  assert.match(stdout, /ce2.grid.test +bandwidthMbps +93.5 +[23] min.* series bandwidthMbps/);
  assert.match(stdout, /near +latencyMs .* measured \(last value\)/);
  assert.match(stderr, /going without monitor ganglia .*ECONNREFUSED/);

  const { probes, figures } = JSON.parse(
    (await runCommand("arcbroker", ["probe", "--cached", "--json"], options)).stdout,
  );
  assert.deepEqual(probes, []);
  assert.deepEqual(Object.keys(figures[1]), ["site", "figure", "value", "measuredAt", "source", "ageSeconds"]);
});

test("probe --watch goes on until it is interrupted", async (t) => {
  const { env } = await homeWithMonitors(t);
  const child = spawn(process.execPath, [commandPath("arcbroker"), "probe", "--watch", "--json"], { env });
  t.after(() => child.kill("SIGKILL"));
  const exited = once(child, "exit");
  const probed = [];
  for await (const line of createInterface(child.stdout)) {
    if (probed.push(JSON.parse(line).probes[0].site) === 2) child.kill("SIGINT");
  }
  assert.deepEqual([probed.slice(0, 2), (await exited)[0]], [["near", "near"], 130]);
});

test("figures decide a ranking, and a dead monitor does not stop it", async (t) => {
  const grid = `file:${join(ROOT, "infosys-fixtures/test-grid/glue2-xml")}`;
  const args = ["rank", "--json", "-C", grid, "--require", "BANDWIDTH > 90", "job.xrsl"];
  const { stdout, stderr, status } = await runCommand("arcbroker", args, await homeWithMonitors(t));
  assert.equal(status, 0, stderr);
  assert.deepEqual(new Set(JSON.parse(stdout).jobs[0].ranked.map(({ site }) => site)), new Set(["ce2.grid.test"]));
  assert.match(stderr, /going without monitor ganglia/);
});

test("the settings in docs/monitors.md are valid", () => {
  const examples = [...readFileSync(join(ROOT, "docs/monitors.md"), "utf8").matchAll(/^```toml\n(.*?)^```$/gms)];
  const types = examples.flatMap(([, text]) => monitorSettings(parseToml(text)).monitors.map(({ type }) => type));
  assert.deepEqual(new Set(types), new Set(["ganglia", "nagios", "prometheus", "json", "series", "constant"]));
});
