import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { eventually, run } from "../support/programs.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";

const FILES = {
  ".arc/client.conf": "",
  "join.sh": "#!/bin/sh\ncat local.txt remote.txt >both.txt\necho done\n",
  "local.txt": "from here\n",
};
const JOB = `&(executable=join.sh)(stdout=out.txt)(walltime=5)(outputfiles=(both.txt ""))
  (inputfiles=(local.txt "")(remote.txt "https://www.grid.test/commands.txt"))`;
const WAYS = {
  REST: ["-C", "ce3.grid.test", "-Q", "arcrest"],
  "LDAP GLUE2": ["-C", "ce2.grid.test", "-C", "ce3.grid.test", "-Q", "ldap.glue2"],
  "LDAP NorduGrid": ["-C", "ce2.grid.test", "-Q", "ldap.nordugrid"],
  "the registry": ["-Y", "grid.test"],
};

const asArc = (user, name, ...args) => run(`/usr/bin/${name}`, args, { cwd: user.home, env: user.env });
const patiently = (check) => eventually(check, { seconds: 600, everyMs: 3000 });

function untilEnded(user, ref) {
  return patiently(async () => {
    const { status, stdout, stderr } = await user.run("arcstat", ref);
    assert.equal(status, 0, stdout + stderr);
    return /State: (Finished|Failed|Killed)/.test(stdout);
  });
}

describe("the commands on real ARC", { concurrency: true }, () => {
  writeFileSync(join(process.env.MINIGRID_WEB, "commands.txt"), "from the web\n");

  for (const [way, flags] of Object.entries(WAYS)) {
    test(`a job with a local and a remote input goes through ${way}, and both clients fetch its outputs`, async (t) => {
      const user = shellUser(t, { files: FILES });
      const { status, stdout, stderr } = await user.run(
        "arcsub",
        ...flags,
        "--broker",
        "earliest-start",
        "-e",
        `${JOB}(jobname=j)`,
      );
      assert.equal(status, 0, stderr);
      const [id] = jobIdsIn(stdout);
      await untilEnded(user, id);

      await user.run("arcget", "-k", "-J", "-D", "ours", id);
      await patiently(async () =>
        (await asArc(user, "arcget", "-J", "-D", "arcs", id)).stdout.includes("Results stored"),
      );
      for (const folder of ["ours", "arcs"]) {
        assert.equal(readFileSync(user.path(folder, "j/both.txt"), "utf8"), "from here\nfrom the web\n");
        assert.equal(readFileSync(user.path(folder, "j/out.txt"), "utf8"), "done\n");
      }
      await patiently(async () => (await user.json("arcstat", "-a")).jobs.length === 0);
    });
  }

  test("a job that ARC's client submitted over EMI-ES is resubmitted elsewhere and fetched by ours", async (t) => {
    const user = shellUser(t, { files: FILES });
    const job = "&(executable=/bin/hostname)(stdout=out.txt)(jobname=theirs)";
    const theirs = await asArc(user, "arcsub", "-C", "ce2.grid.test", "-T", "emies", "-e", job);
    assert.equal(theirs.status, 0, theirs.stderr);
    const [first] = jobIdsIn(theirs.stdout);
    await untilEnded(user, "theirs");
    assert.match((await user.run("arccat", first)).stdout, /^ce2/);

    const [second] = jobIdsIn(
      (await user.run("arcresub", "-M", "-C", "ce2.grid.test", "-C", "ce3.grid.test", first)).stdout,
    );
    assert.match((await asArc(user, "arcstat", "-a", "-p")).stdout, new RegExp(`^${second}\n`));
    await untilEnded(user, first);
    assert.equal((await user.run("arcget", "-J", first)).status, 0);
    assert.match(readFileSync(user.path("theirs/out.txt"), "utf8"), /^ce3/);
  });

  test("the site gets the same limit by every interface, and arckill and arcclean remove the jobs", async (t) => {
    const user = shellUser(t, { files: FILES });
    const job = '&(executable=/bin/sleep)(arguments=900)(stdout=out.txt)(walltime=60)(starttime="2099-01-01 00:00:00")';
    for (const way of ["arcrest", "ldap.glue2", "ldap.nordugrid", "NONE"]) {
      const [id] = jobIdsIn((await user.run("arcsub", "-C", "ce2.grid.test", "-Q", way, "-e", job)).stdout);
      const { X509_USER_PROXY: proxy, X509_CERT_DIR: authorities } = process.env;
      const stored = await run("curl", ["-sS", "--cert", proxy, "--capath", authorities, `${id}/diagnose/description`]);
      assert.match(stored.stdout, /WallTime>3600</, way);
    }
    assert.match((await user.run("arckill", "-k", "-a")).stdout, /processed: 4, successfully killed: 4/);
    await user.until("Killed", "-a");
    assert.equal((await user.run("arcclean", "-a")).stdout, "Jobs processed: 4, deleted: 4\n");
  });

  test("a failed job shows its exit code and log, and takes a renewed proxy", async (t) => {
    const user = shellUser(t, { files: { ...FILES, "join.sh": "#!/bin/sh\nexit 3\n" } });
    const { status, stdout } = await user.run("arcsub", "-C", "ce3.grid.test", "--wait", "-e", JOB);
    assert.equal(status, 1);
    const [id] = jobIdsIn(stdout);
    assert.match((await user.run("arcstat", id)).stdout, /State: Failed\n Exit Code: 3\n/);
    assert.match((await user.run("arccat", "-l", id)).stdout, /INLRMS/);
    assert.equal((await user.run("arcrenew", id)).stdout, "Jobs processed: 1, renewed: 1\n");
    await user.run("arcclean", id);
  });
});
