// Run by ganglia.test.ts, in a network of its own where every port is free.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { startDaemon } from "../support/daemon.ts";
import { readMonitor } from "../support/monitoring.ts";
import { eventually, run } from "../support/programs.ts";

const GMOND = `
globals { daemonize = no
  setuid = no }
cluster { name = "alpha" }
udp_send_channel { host = 127.0.0.1
  port = 8649 }
udp_recv_channel { bind = 127.0.0.1
  port = 8649 }
tcp_accept_channel { bind = 127.0.0.1
  port = 8649 }`;

const NODES = {
  "10.0.0.1:n1": {
    cpu_num: 8,
    load_one: 6,
    cpu_idle: 25,
    mem_free: 1024,
    mem_cached: 2048,
    bytes_in: 1e6,
    bytes_out: 0,
  },
  "10.0.0.2:n2": { cpu_num: 8, load_one: 2, cpu_idle: 75, mem_free: 3072, mem_cached: 0, bytes_in: 0, bytes_out: 5e5 },
};
const BOTH = {
  nodesUp: 2,
  nodesDown: 0,
  cores: 16,
  loadPerCore: 0.5,
  cpuIdleFraction: 0.5,
  freeMemoryMb: 6,
  networkMbps: 12,
};

function startGmetad(t, grid, source, port) {
  startDaemon(t, ["gmetad", "--conf=gmetad.conf", "--debug=1"], (folder) => ({
    "gmetad.conf": `gridname "${grid}"\ndata_source "source" 1 127.0.0.1:${source}\nxml_port ${port}
interactive_port ${port + 1}\nsetuid off\nwrite_rrds off\nrrd_rootdir "${folder}"\n`,
  }));
}

async function report(gmondFolder) {
  for (const [node, metrics] of Object.entries(NODES)) {
    const gmetric = (...args) =>
      run("gmetric", ["--conf=gmond.conf", `--spoof=${node}`, ...args], { cwd: gmondFolder });
    for (const [name, value] of Object.entries(metrics)) {
      await gmetric(`--name=${name}`, `--value=${value}`, "--type=float", "--tmax=600");
    }
  }
}

test("real Ganglia", async (t) => {
  const read = (port, name, request) =>
    readMonitor({ type: "ganglia", from: `tcp://127.0.0.1:${port}`, request, sites: { ce: name } });
  const gives = (expected, ...query) =>
    eventually(async () => isDeepStrictEqual((await read(...query)).values.ce, expected), { everyMs: 500 });

  const gmondFolder = startDaemon(t, ["gmond", "--conf=gmond.conf"], () => ({ "gmond.conf": GMOND }));
  await eventually(async () => (await read(8649, "*")).warnings.join().includes("has no figures"));
  // Hosts that stop reporting are soon taken to be down.
  const reporting = setInterval(() => report(gmondFolder), 15_000);
  t.after(() => clearInterval(reporting));
  await report(gmondFolder);

  await gives(BOTH, 8649, "alpha");
  const { values, times } = await read(8649, "10.0.0.1");
  assert.equal(values.ce.loadPerCore, 0.75);
  assert.ok(Math.abs(Date.now() / 1000 - times.ce.loadPerCore) < 120);

  startGmetad(t, "Inner", 8649, 8651);
  startGmetad(t, "Outer", 8651, 8661);
  await gives(BOTH, 8651, "n?");
  await gives(BOTH, 8652, "alpha", "/alpha?filter=summary");
  await gives(BOTH, 8661, "Inner");
});

// gmetad itself cannot read what this gmond sends.
test("a gmond whose names are neither in ASCII nor escaped", async (t) => {
  const configuration = GMOND.replaceAll("8649", "8640").replace('"alpha"', '"Umeå"\n  owner = "R&D <lab>"');
  const folder = startDaemon(t, ["gmond", "--conf=gmond.conf"], () => ({ "gmond.conf": configuration }));
  const read = () => readMonitor({ type: "ganglia", from: "tcp://127.0.0.1:8640", sites: { ce: "Umeå" } });
  await eventually(async () => (await read()).warnings.join().includes("has no figures"));
  await report(folder);
  await eventually(async () => isDeepStrictEqual((await read()).values.ce, BOTH));
});
