import assert from "node:assert/strict";
import { hash, randomBytes, randomUUID } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { openSqlite } from "../../src/io/disk/sqlite.ts";
import { buildImage, NEEDS_APPTAINER } from "../support/apptainer.ts";
import { minigrid } from "../support/grid.ts";
import { launcherContract } from "../support/launcher-contract.ts";
import { run } from "../support/programs.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";

function userAt(t, site, files) {
  const sentBytes = () => Number(readFileSync(`/sys/class/net/${site}/statistics/tx_bytes`, "utf8"));
  return { ...shellUser(t, { files }), site: ["-C", `${site}.grid.test`], sentBytes };
}

describe("real A-REX", { concurrency: true }, () => {
  launcherContract("ARC 6", (t) => userAt(t, "ce3"));
  launcherContract("ARC 7 on Slurm with scratch folders", (t) => userAt(t, "ce4"), { cores: 4 });
  launcherContract("ARC 7 on HTCondor", (t) => userAt(t, "ce5"), { cores: 4 });

  test("a shared input stays out of ARC 7's cache, in which two jobs can clash", async (t) => {
    const data = randomBytes(2_000_000);
    const user = userAt(t, "ce4", { data });
    const flags = [...user.site, "--array", "1-2", "--input", "data"];
    const { stdout, stderr } = await user.run("arcbroker", "run", ...flags, "--", "wc", "-c", "data");
    assert.equal(stdout, "2000000 data\n".repeat(2), stderr);
    const search = await minigrid("site", 4, "grep", "-rl", hash("sha256", data), "/var/spool/arc/cache");
    assert.deepEqual([search.status, search.stdout], [1, ""]);
  });

  test("the site fetches an image that has a URL", NEEDS_APPTAINER, async (t) => {
    const user = userAt(t, "ce2");
    const name = `${randomUUID()}.sif`;
    buildImage(join(process.env.MINIGRID_WEB, name), { mark: "inside\n" });
    t.after(() => rmSync(join(process.env.MINIGRID_WEB, name)));
    const container = ["--container", `https://www.grid.test/${name}`];
    const { stdout, stderr } = await user.run("arcbroker", "run", ...user.site, ...container, "--", "cat", "/mark");
    assert.equal(stdout, "inside\n", stderr);
  });

  test("Slurm sees the GPUs that the site's settings say how to ask for", async (t) => {
    const settings =
      '[sites."ce3.grid.test/main"]\ngpus = 2\ngpuEnvironment = { name = "ENV/GPU", argument = "{gpus}" }';
    const user = userAt(t, "ce3", { "state/settings.toml": settings });
    const command = ["sh", "-c", "scontrol show job $SLURM_JOB_ID"];
    const { stdout, stderr } = await user.run(
      "arcbroker",
      "run",
      ...user.site,
      "-C",
      "ce1.grid.test",
      "--gpus",
      "2",
      "--",
      ...command,
    );
    assert.match(stdout, /TresPerNode=gres.gpu:2/, stderr);
  });
});

// The start time holds the jobs while the file is taken away. ARC 7.0 does not keep to one.
test("jobs whose site loses a shared input are sent again with their own copies, and run once", async (t) => {
  const site = "ce3";
  const user = userAt(t, site, { data: randomBytes(2_000_000) });
  const start = new Date(Date.now() + 20_000).toISOString().replace(/\.\d+/, "");
  const job = `&(executable=/usr/bin/wc)(arguments=-c data)(inputfiles=(data ""))(stdout=out)(starttime="${start}")`;
  const ids = jobIdsIn((await user.run("arcsub", ...user.site, "--campaign", "c", "--array", "1-2", "-e", job)).stdout);
  const cache = await openSqlite(user.path("state/cache.db"));
  const [{ value }] = cache.query("SELECT value FROM entries WHERE key LIKE '%holders%'");
  cache.close();
  const [[digest, { id }]] = Object.entries(JSON.parse(value).value.holders);
  const url = `https://${site}.grid.test/arex/rest/1.0/jobs/${id}/session/arcbroker-shared-${digest}`;
  const { X509_USER_PROXY: proxy, X509_CERT_DIR: authorities } = process.env;
  assert.equal((await run("curl", ["-sf", "--cert", proxy, "--capath", authorities, "-X", "DELETE", url])).status, 0);

  const { status, stderr } = await user.run("arcbroker", "wait", "c");
  assert.equal(status, 0, stderr);
  for (const { attempts } of (await user.json("arcbroker", "history")).jobs) {
    assert.deepEqual(
      attempts.map(({ status }) => status.state === "Finished"),
      [false, true],
    );
  }
  assert.equal((await user.run("arccat", ...ids)).stdout, "2000000 data\n".repeat(2));
  await user.run("arcclean", ...ids);
});
