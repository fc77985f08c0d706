import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { sumOf } from "../../src/model/collections.ts";
import { minigrid } from "../support/grid.ts";
import { eventually } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";
import { sweep } from "../support/sweep.ts";

const flagsFor = (sites) => sites.flatMap((site) => ["-C", `${site}.grid.test`]);

function userAt(t, sites) {
  const sentTo = (site) => Number(readFileSync(`/sys/class/net/${site}/statistics/tx_bytes`, "utf8"));
  return { ...shellUser(t), sentBytes: () => sumOf(sites, sentTo) };
}

describe("a sweep takes four commands", { concurrency: true }, () => {
  test("over three ARC 6 sites, which each get the shared input once", async (t) => {
    const sites = ["ce1", "ce2", "ce3"];
    const copies = await sweep(t, userAt(t, sites), ...flagsFor(sites));
    assert.ok(copies < (process.env.SWEEP === "full" ? 3.2 : 3.9));
  });

  test("on ARC 7", (t) => sweep(t, shellUser(t), ...flagsFor(["ce4"])));
  test("on ARC 7, in packs", (t) => sweep(t, shellUser(t), ...flagsFor(["ce4"]), "--pack"));
});

test("a pack that Slurm kills halfway keeps the results of the tasks that had ended", async (t) => {
  // The second task outlasts any patience the first time, and ends at once in any later pack.
  const script =
    '#!/bin/sh\necho "$1 in $SLURM_JOB_ID"\n[ "$1" != 2 ] || ! grep -qa "start 1" ../../../.arcbroker-manifest || sleep 600\n';
  const user = shellUser(t, { files: { "work.sh": script } });
  const job = '&(executable=work.sh)(arguments=$(INDEX))(stdout=out)(jobname="t"#$(INDEX))(walltime=10)';
  await user.run("arcsub", ...flagsFor(["ce2"]), "--campaign", "c", "--array", "1-3", "--pack", "3", "-e", job);
  const counts = async () => (await user.json("arcbroker", "status", "c")).counts;
  await eventually(async () => (await counts()).finished === 1, { seconds: 300, everyMs: 1000 });
  const pack = (await user.run("arccat", "t1")).stdout.trim().split(" ").at(-1);
  assert.equal((await minigrid("site", 2, "scancel", pack)).status, 0);

  const { status, stderr } = await user.run("arcbroker", "wait", "c", "--fetch", "out");
  assert.equal(status, 0, stderr);
  const ranInKilledPack = (name) => readFileSync(user.path("out", name, "out"), "utf8").endsWith(` in ${pack}\n`);
  assert.deepEqual(readdirSync(user.path("out")).map(ranInKilledPack), [true, false, false]);
});
