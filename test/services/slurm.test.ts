// What goes wrong with Slurm behind sshd. test/grid/ssh-slurm.test.ts has its ordinary work.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { stringify } from "smol-toml";
import { createMatcher } from "../../src/match/match.ts";
import { createSshSites } from "../../src/sites/ssh/ssh-sites.ts";
import { eventually, runCommand } from "../support/programs.ts";
import { endOf, outputOf, progressReaches, shellJob, submitOne } from "../support/site-contract.ts";
import { NEEDS_SLURM, startSlurm } from "../support/slurm.ts";
import { startSshHosts } from "../support/sshd.ts";

describe("Slurm over SSH", NEEDS_SLURM, () => {
  let hosts;
  let slurm;
  before(async () => {
    hosts = await startSshHosts(["cluster"]);
    slurm = await startSlurm(join(hosts.folder, "slurm"));
  });
  after(async () => {
    await slurm?.stop();
    await hosts.stop();
  });

  function open({ setup = "", ...fields } = {}) {
    const settings = { cluster: { slurm: true, setup: `${slurm.setup}; ${setup}`, ...fields } };
    const sites = createSshSites({ home: hosts.home, environment: hosts.environment, settings });
    const site = sites.site("ssh://cluster");
    return {
      site,
      statusOf: async (uri) => (await site.status([uri])).get(uri),
      targets: () => sites.sourceNamed("cluster").query({ signal: new AbortController().signal }),
    };
  }
  const fileOf = (uri, name) => join(hosts.homeOf("cluster"), ".arcbroker/cluster/jobs", uri.split("/").at(-1), name);

  async function outlivesItsAbsence(t, setup) {
    const { site, statusOf } = open({ setup });
    const job = shellJob("until [ -e gate ]; do sleep 0.2; done; echo ran");
    const uri = await submitOne(t, site, job);
    await progressReaches(site, uri, job, "started");
    // As if it had been missed for a long time.
    writeFileSync(fileOf(uri, "missed"), "1\n");
    assert.equal((await statusOf(uri)).state, "Running");
    writeFileSync(fileOf(uri, "work/gate"), "");
    assert.equal((await endOf(site, uri)).state, "Finished");
    assert.equal(await outputOf(site, uri), "ran\n");
  }

  test("a job that Slurm calls OUT_OF_MEMORY has failed for that, though its script exits 0", async (t) => {
    // Only control groups give that state, so this Slurm's answer is reworded.
    const folder = join(hosts.folder, "short-of-memory");
    mkdirSync(folder);
    const script = '#!/bin/sh\n/usr/bin/squeue "$@" | sed s/=COMPLETED/=OUT_OF_MEMORY/';
    writeFileSync(join(folder, "squeue"), script, { mode: 0o755 });
    const { site } = open({ setup: `PATH=${folder}:$PATH` });
    const { state, cause, blame } = await endOf(site, await submitOne(t, site, shellJob("true")));
    assert.deepEqual([state, cause, blame], ["Failed", "memory", "job"]);
  });

  test("no variable of the login shell changes what Slurm is asked", async (t) => {
    const setup = "export SQUEUE_PARTITION=plain SINFO_PARTITION=plain SBATCH_ARRAY_INX=1-3 SCANCEL_STATE=PENDING";
    await outlivesItsAbsence(t, setup);
    const { site, targets } = open({ setup });
    const job = shellJob("sleep 500");
    const uri = await submitOne(t, site, job);
    await progressReaches(site, uri, job, "started");
    assert.equal((await targets())[0].runningJobs, 1);
    await site.kill([uri]);
    assert.equal((await endOf(site, uri)).state, "Killed");
  });

  test("a job that listings leave out is not taken for ended", async (t) => {
    const bin = join(hosts.folder, "narrow");
    mkdirSync(bin);
    const script = '#!/bin/sh\ncase "$*" in *--jobs*) ;; *) set -- -p plain "$@" ;; esac\nexec /usr/bin/squeue "$@"\n';
    writeFileSync(join(bin, "squeue"), script, { mode: 0o755 });
    await outlivesItsAbsence(t, `PATH=${bin}:$PATH`);
  });

  test("a job that died without a trace is lost once Slurm says that it is over", async (t) => {
    const { site } = open();
    // Its grandparent is the batch script.
    const uri = await submitOne(t, site, shellJob("kill -KILL $(ps -o ppid= $PPID)"));
    writeFileSync(fileOf(uri, "missed"), "1\n");
    await eventually(() => slurm.run("squeue -h") === "");
    writeFileSync(fileOf(uri, "slurm.out"), "");
    assert.equal((await endOf(site, uri)).rawState, "crashed");
  });

  test("every command is asked about the site's cluster, and none answers for another", async (t) => {
    const { site } = open();
    const job = shellJob("sleep 500");
    const uri = await submitOne(t, site, job);
    await progressReaches(site, uri, job, "started");
    for (const slurmOptions of [["--clusters=b"], ["-M", "b"]]) {
      // This Slurm has no database of clusters, and says so to whoever names one.
      const other = open({ slurmOptions });
      for (const ask of [other.targets, () => other.site.status([uri]), () => other.site.kill([uri])]) {
        await assert.rejects(ask, /database|cluster/i);
      }
    }
    for (const option of ["--clusters=a,b", "--array=1-2", "--wait"]) {
      const [refusal] = await open({ slurmOptions: [option] }).site.create([{ job, marker: "m" }]);
      assert.match(refusal.message, /each job must be one job at one cluster/);
    }
  });

  test("jobs that cannot start are no queue", async (t) => {
    t.after(() => slurm.run("scancel --name idle"));
    const sbatch = "sbatch -J idle -o /dev/null --wrap 'sleep 500'";
    slurm.run(`${sbatch} --hold --array=1-500; ${sbatch} --array=1-300%1; ${sbatch} --begin=now+1hour`);
    await eventually(async () => {
      const [{ waitingJobs, runningJobs }] = await open().targets();
      return waitingJobs === 0 && runningJobs === 1;
    });
    slurm.run(`${sbatch} -n 4`);
    assert.equal((await open().targets())[0].waitingJobs, 1);
  });

  test("a job that needs more nodes than allowed is rejected, or else shows Slurm's reason", async (t) => {
    const { site, statusOf, targets } = open({ partitions: ["single"], slurmOptions: ["--nodes=2"] });
    const [target] = await targets();
    const mismatch = createMatcher(shellJob("true", { cores: 8 }), { now: 0 })({ ...target, totalSlots: 8 });
    assert.equal(mismatch.message, "job needs 8 cores; queue allows 4");

    const uri = await submitOne(t, site, shellJob("true", { queue: "single", cores: 2 }));
    await eventually(async () => /not start the job: Partition(NodeLimit|Config)$/.test((await statusOf(uri)).errors));
    assert.equal((await statusOf(uri)).state, "Hold");
  });

  test("a job's memory replaces the site's, and any other clash is named", async (t) => {
    const { site } = open({ slurmOptions: ["--mem", "1G"] });
    const script = 'echo "$SLURM_MEM_PER_CPU/$SLURM_MEM_PER_NODE"';
    for (const [fields, expected] of [
      [{ memoryMb: 500 }, "500/\n"],
      [{}, "/1024\n"],
    ]) {
      const uri = await submitOne(t, site, shellJob(script, fields));
      assert.equal((await endOf(site, uri)).state, "Finished");
      assert.equal(await outputOf(site, uri), expected);
    }
    const clashing = open({ slurmOptions: ["--constraint=absent"] }).site;
    const { errors } = await endOf(clashing, await submitOne(t, clashing, shellJob("true")));
    assert.match(errors[0], /refused the job: .*Invalid feature/);
  });

  test("GPUs are read from Slurm, matched, and asked for", async (t) => {
    const { site, targets } = open({ partitions: ["main", "plain"] });
    const job = shellJob('scontrol show job "$SLURM_JOB_ID"', { gpus: 2, queue: "main" });
    const verdicts = (await targets()).map(
      (target) => createMatcher({ ...job, queue: undefined }, { now: 0 })(target)?.code,
    );
    assert.deepEqual(verdicts, [undefined, "gpus"]);
    const uri = await submitOne(t, site, job);
    assert.equal((await endOf(site, uri)).state, "Finished");
    assert.match(await outputOf(site, uri), /TresPerNode=gres.gpu:2/);
  });

  test("where Slurm is not on the PATH, the advice is about that", async () => {
    const bin = join(hosts.folder, "bare");
    mkdirSync(bin);
    for (const name of readdirSync("/usr/bin").filter((each) => each !== "sinfo"))
      symlinkSync(`/usr/bin/${name}`, join(bin, name));
    const info = (setup) => {
      writeFileSync(join(hosts.home, "settings.toml"), stringify({ ssh: { cluster: { slurm: true, setup } } }));
      return runCommand("arcbroker", ["doctor", "-C", "cluster"], { env: hosts.environment });
    };
    const { stdout } = await info(`PATH=${bin}`);
    assert.match(stdout, /ssh:\/\/cluster: sinfo is not on the PATH .* module load slurm/);
    assert.doesNotMatch(stdout, /network|cluster: ssh:/);
    assert.match((await info(`PATH=${bin}; PATH=$PATH:/usr/bin; ${slurm.setup}`)).stdout, /1 queue, 4 slots/);
  });
});
