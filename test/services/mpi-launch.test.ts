import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { traceText } from "../predict/support.ts";
import { clientOf, MPIRUN_ON_LOOPBACK, processesWith } from "../support/mpi.ts";
import { eventually, needsPrograms, run } from "../support/programs.ts";
import { compile, examplePath } from "../support/simgrid.ts";
import { NEEDS_SSH, startSshHosts } from "../support/sshd.ts";

const SETTINGS = "[ssh.alpha]\nslots = 2\n[ssh.beta]\nslots = 2\n[local.here]\nslots = 2\n";
const LINK = { latencyMs: 1, bandwidthMBps: 100 };
// Ranks 0 and 2 talk, as do 1 and 3, so the best placement is not the ranks' own order.
const PAIRS = traceText(...[2, 3, 0, 1].map((peer) => `sendRecv 9000 ${peer} 9000 ${peer} 0 0`));

describe("launching on real Open MPI and sshd", {
  skip: NEEDS_SSH.skip || needsPrograms("mpicc", "mpirun").skip,
}, () => {
  let hosts;
  let client;
  const write = (name, text) => writeFileSync(join(hosts.folder, name), text);
  before(async () => {
    hosts = await startSshHosts(["alpha", "beta"]);
    client = clientOf(hosts, hosts.folder, SETTINGS);
    write("pairs.trace", PAIRS);
    await compile("mpicc", examplePath("stencil.c"), hosts.folder);
  });
  after(() => hosts.stop());

  async function predict(platformHosts, args, links = [{ between: platformHosts.map(({ name }) => name), ...LINK }]) {
    write("platform.json", JSON.stringify({ hosts: platformHosts, links, mpirun: MPIRUN_ON_LOOPBACK }));
    const common = ["predict", "--json", "--trace", "pairs.trace", "--platform", "platform.json"];
    return JSON.parse((await client.command("arcbroker", [...common, ...args])).stdout);
  }

  const BOTH = [{ name: "alpha" }, { name: "beta" }];
  const launchScript = async (script, platformHosts = BOTH) => {
    write("program.sh", `#!/bin/sh\n${script}\n`);
    return (await predict(platformHosts, ["--launch", "--", "program.sh"])).job.uri;
  };
  const launchFolders = () =>
    ["alpha", "beta"].flatMap((name) => {
      const folder = join(hosts.homeOf(name), ".arcbroker", name);
      return existsSync(folder) ? readdirSync(folder).filter((entry) => entry.startsWith("mpi-")) : [];
    });
  const ranksLeft = () => processesWith(`ARCBROKER_DIRECTORY=${hosts.folder}`);
  const assertNothingLeft = () => assert.deepEqual([launchFolders(), ranksLeft()], [[], []]);
  const waitForRanks = (id) =>
    eventually(async () => (await client.command("arccat", [id])).stdout.match(/up/g)?.length === 4);

  test("the stencil runs across two hosts as one task, and gives what it gives on one", async () => {
    const { candidates, job } = await predict(BOTH, ["--launch", "--", "stencil", "8", "5"]);
    assert.deepEqual(candidates[0].processes, { alpha: 2, beta: 2 });
    assert.equal(await client.ended(job.uri), "Finished");
    const direct = await run("sh", ["-c", `${MPIRUN_ON_LOOPBACK} --oversubscribe -np 4 ./stencil 8 5`], {
      cwd: hosts.folder,
    });
    assert.match(direct.stdout, /^4 ranks, 5 sweeps: total heat \d+/);
    assert.equal((await client.fetch(job.uri))("stdout"), direct.stdout);
    assertNothingLeft();
  });

  test("each rank runs unbound where it was placed, with its arguments and inputs, and its files come back", async () => {
    write("it's data", "fed");
    write("program.sh", `#!/bin/sh\nprintf '[%s]' "$@" "$(cat "it's data")" $(nproc) $NOTE >rank$OMPI_COMM_WORLD_RANK`);
    const platform = [{ name: "alpha", startCommand: "env NOTE=started" }, { name: "here" }];
    const { candidates, job } = await predict(platform, [
      "--launch",
      "--input",
      "it's data",
      "--",
      "program.sh",
      ":",
      "$x y",
      "-n",
    ]);
    const { ranks } = candidates[0];
    assert.deepEqual(Object.values(ranks), [
      [0, 2],
      [1, 3],
    ]);
    assert.equal(await client.ended(job.uri), "Finished");
    const read = await client.fetch(job.uri);
    const common = `[:][$x y][-n][fed][${(await run("nproc", [])).stdout.trim()}]`;
    assert.deepEqual(
      [`alpha/rank${ranks.alpha[1]}`, `here/rank${ranks.here[0]}`].map((path) => read(`results/${path}`)),
      [`${common}[started]`, common],
    );
  });

  test("when one rank fails, the task fails and all is cleaned up", async () => {
    const id = await launchScript("case $PWD in */beta/*) echo why >clue; exit 7 ;; esac; setsid sleep 500");
    assert.equal(await client.ended(id), "Failed");
    assertNothingLeft();
    assert.match((await client.command("arcstat", [id])).stdout, /Exit Code: 7/);
    assert.equal((await client.fetch(id))("results/beta/clue"), "why\n");
  });

  test("when one host cannot be reached, the other is cleaned up", async () => {
    const id = await launchScript("true", [{ name: "alpha" }, { name: "down", cores: 2, site: "ssh://127.0.0.1:1" }]);
    assert.equal(await client.ended(id), "Failed");
    assertNothingLeft();
    assert.match((await client.fetch(id))("stderr"), /stage failed on down/);
  });

  test("arckill stops every rank", async () => {
    const id = await launchScript("echo up; sleep 500");
    await client.until(id, /Running/);
    await waitForRanks(id);
    assert.equal(launchFolders().length, 2);
    await client.command("arckill", ["--keep", id]);
    assert.equal(await client.ended(id), "Killed");
    await eventually(() => launchFolders().length + ranksLeft().length === 0);
  });

  test("the hosts clean up by themselves if all of the launch here is killed outright", async () => {
    const id = await launchScript("echo up; sleep 500");
    await client.until(id, /Running/);
    await waitForRanks(id);
    const leader = readFileSync(join(hosts.home, "local/mpi/jobs", id.split("/").at(-1), "leader"), "utf8");
    process.kill(-Number(leader), "SIGKILL");
    await eventually(() => launchFolders().length + ranksLeft().length === 0);
  });

  test("a job that fits one host goes there as an ordinary parallel job", async () => {
    client = clientOf(hosts, hosts.folder, `${SETTINGS}[ssh.wide]\nhost = "beta"\nslots = 4\n`);
    const { job } = await predict([{ name: "wide" }, { name: "alpha" }], ["--launch", "--", "stencil", "8", "5"]);
    assert.match(job.uri, /^ssh:\/\/wide\//);
    assert.equal(await client.ended(job.uri), "Finished");
    assert.match((await client.fetch(job.uri))("stdout"), /^4 ranks, 5 sweeps/);
  });

  test("--emit starts nothing, and what it writes can be run by hand", async () => {
    assert.equal((await predict(BOTH, ["--emit", "emitted", "--", "stencil", "8", "5"])).job, undefined);
    assertNothingLeft();
    const { stdout } = await run("sh", [join(hosts.folder, "emitted/launch.sh")], { env: hosts.environment });
    assert.match(stdout, /^4 ranks, 5 sweeps/);
  });

  test("--measure supplies a link that the platform lacks", async () => {
    const { links, candidates } = await predict(BOTH, ["--measure"], []);
    assert.deepEqual([links[0].between, candidates[0].processes], [["alpha", "beta"], { alpha: 2, beta: 2 }]);
  });
});
