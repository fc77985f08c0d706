// SSH hosts beside the grid's ARC sites: "desk" runs jobs directly, and "cluster" is the third site's Slurm.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { traceText } from "../predict/support.ts";
import { ROOT } from "../support/files.ts";
import { clientOf, MPIRUN } from "../support/mpi.ts";
import { needsPrograms } from "../support/programs.ts";
import { compile, examplePath } from "../support/simgrid.ts";
import { NEEDS_SSH, startSshHosts } from "../support/sshd.ts";

const ARC_SITE = "https://ce2.grid.test/arex";

describe("SSH and ARC sites together", {
  skip: NEEDS_SSH.skip || needsPrograms("mpicc").skip,
  concurrency: true,
}, () => {
  let desk;
  let cluster;
  let client;
  before(async () => {
    desk = await startSshHosts(["desk"]);
    cluster = await startSshHosts(["cluster"], {
      address: "10.77.0.3",
      enter: [join(ROOT, "test/grid/minigrid"), "site", "3"],
    });
    const settings = `[ssh.desk]\nslots = 2\n[ssh.cluster]\nslurm = true\nconfigFile = "${cluster.configFile}"\n`;
    client = clientOf(desk, desk.folder, settings);
    await compile("mpicc", examplePath("stencil.c"), desk.folder);
    for (const ranks of [2, 4])
      writeFileSync(join(desk.folder, `${ranks}.trace`), traceText(...Array(ranks).fill("barrier")));
  });
  after(async () => {
    await desk.stop();
    await cluster.stop();
  });

  async function predict(name, ranks, platform, args = []) {
    writeFileSync(join(desk.folder, name), JSON.stringify({ ...platform, mpirun: MPIRUN }));
    const common = ["predict", "--json", "--trace", `${ranks}.trace`, "--platform", name];
    return JSON.parse((await client.command("arcbroker", [...common, ...args])).stdout);
  }

  async function assertStencilRan({ uri }, ranks) {
    const state = await client.ended(uri);
    const read = await client.fetch(uri);
    assert.equal(state, "Finished", read("stderr"));
    assert.match(read("stdout"), new RegExp(`^${ranks} ranks, 3 sweeps: total heat`));
  }

  const LAUNCH = ["--launch", "--walltime", "5", "--", "stencil", "8", "3"];
  const linked = (...hosts) => ({
    hosts,
    links: [{ between: hosts.map(({ name }) => name), latencyMs: 1, bandwidthMBps: 100 }],
  });

  test("one batch is brokered across both kinds", async () => {
    const job = (needs) => `(&(executable="/bin/echo")(arguments="ran")(stdout="out")${needs})`;
    const batch = `+${job('(runtimeenvironment="APPS/CHEM/GAUSS-10.2")')}${job('(queue="direct")')}`;
    const { stdout } = await client.command("arcsub", ["-C", ARC_SITE, "-C", "desk", "-e", batch]);
    const ids = stdout.match(/(?<=jobid: )\S+/g);
    assert.deepEqual(
      ids.map((id) => new URL(id).hostname),
      ["ce2.grid.test", "desk"],
    );
    for (const id of ids) {
      assert.equal(await client.ended(id), "Finished");
      assert.equal((await client.fetch(id))("out"), "ran\n");
    }
  });

  test("an MPI job that fits an ARC site goes there as a parallel job", async () => {
    const platform = linked({ name: "desk", cores: 1 }, { name: "grid", site: ARC_SITE, cores: 2 });
    const { candidates, job } = await predict("arc.json", 2, platform, LAUNCH);
    assert.deepEqual(
      candidates.map(({ processes }) => processes),
      [{ grid: 2 }],
      "ARC is never combined with others",
    );
    assert.match(job.uri, /^https:\/\/ce2/);
    await assertStencilRan(job, 2);
  });

  test("an MPI job spans a host and a Slurm site", async () => {
    const { job } = await predict("span.json", 4, linked({ name: "desk" }, { name: "cluster", cores: 2 }), LAUNCH);
    await assertStencilRan(job, 4);
  });

  test("an MPI job that fits a Slurm site is one Slurm job", async () => {
    const { job } = await predict("slurm.json", 2, { hosts: [{ name: "cluster", cores: 2 }] }, LAUNCH);
    assert.match(job.uri, /^ssh:\/\/cluster/);
    await assertStencilRan(job, 2);
  });
});
