// An SSH site in Slurm mode, on an sshd inside the grid's third site.
import assert from "node:assert/strict";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, before, describe, test } from "node:test";
import { outputOf as runOn } from "../../src/sites/shell/runner.ts";
import { createSshSites } from "../../src/sites/ssh/ssh-sites.ts";
import { ROOT } from "../support/files.ts";
import { endOf, outputOf, progressReaches, shellJob, siteContract, submitOne } from "../support/site-contract.ts";
import { NEEDS_SSH, startSshHosts } from "../support/sshd.ts";

describe("an SSH site on real Slurm", NEEDS_SSH, () => {
  let hosts;
  let sites;
  before(async () => {
    const enter = [join(ROOT, "test/grid/minigrid"), "site", "3"];
    hosts = await startSshHosts(["cluster"], { address: "10.77.0.3", enter });
    const settings = {
      cluster: { slurm: true },
      later: { host: "cluster", slurm: true, slurmOptions: ["--begin=now+1hour"] },
    };
    sites = createSshSites({ home: hosts.home, environment: hosts.environment, settings });
  });
  after(() => hosts.stop());

  siteContract("a Slurm site", () => sites.site("ssh://cluster"));

  test("its partition is discovered", async () => {
    const [target] = await sites.sourceNamed("cluster").query({ signal: new AbortController().signal });
    assert.deepEqual([target.id, target.totalSlots, target.limits.maxWallSeconds], ["cluster/main", 8, 2880 * 60]);
  });

  test("a job gets its cores from Slurm, and is stopped at its wall time", async (t) => {
    const site = sites.site("ssh://cluster");
    const job = shellJob("echo $SLURM_NTASKS $SLURM_JOB_PARTITION; sleep 500", {
      cores: 2,
      queue: "main",
      wallSeconds: 2,
    });
    const uri = await submitOne(t, site, job);
    assert.equal((await endOf(site, uri)).rawState, "timed-out");
    assert.equal(await outputOf(site, uri), "2 main\n");
  });

  test("a job that waits in Slurm is queuing, and is taken out when killed", async (t) => {
    const site = sites.site("ssh://later");
    const uri = await submitOne(t, site, shellJob("true"));
    const pending = () =>
      runOn(sites.hostAt("ssh://later").host, `squeue -h -o %T -n arcbroker-${uri.split("/").at(-1)}`);
    assert.deepEqual([(await site.status([uri])).get(uri).state, await pending()], ["Queuing", "PENDING\n"]);
    await site.kill([uri]);
    assert.deepEqual([(await endOf(site, uri)).state, await pending()], ["Killed", ""]);
  });

  test("it is the site's fault if Slurm refuses a job, or somebody else cancels it", async (t) => {
    const site = sites.site("ssh://cluster");
    const refused = await submitOne(t, site, shellJob("true", { queue: "nosuch" }));
    assert.equal((await endOf(site, refused)).blame, "site");
    assert.match(await text(await site.log(refused)), /invalid partition/);

    const job = shellJob("sleep 500");
    const uri = await submitOne(t, site, job);
    await progressReaches(site, uri, job, "started");
    await runOn(sites.hostAt("ssh://cluster").host, `scancel -n arcbroker-${uri.split("/").at(-1)}`);
    assert.equal((await endOf(site, uri)).blame, "site");
  });

  test("a failed job can be resumed", async (t) => {
    const site = sites.site("ssh://cluster");
    const uri = await submitOne(t, site, shellJob("[ -e tried ] || { : >tried; exit 1; }"));
    assert.equal((await endOf(site, uri)).exitCode, 1);
    assert.equal((await site.resume([uri])).size, 0);
    assert.equal((await endOf(site, uri)).state, "Finished");
  });
});
