// The example in examples/gromacs, with Debian's GROMACS at ARC 7 on Slurm (ce4) and on HTCondor (ce5).
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../support/files.ts";
import { PATIENT } from "../support/grid.ts";
import { run } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

const SITES = ["-C", "ce4.grid.test", "-C", "ce5.grid.test", "-b", "Random"];
const INPUTS = ["--input", "replica-*.tpr"];

test("three replicas go through four segments or more at both sites, and end as uninterrupted runs do", async (t) => {
  const user = shellUser(t, { files: PATIENT });
  cpSync(join(ROOT, "examples/gromacs"), user.home, { recursive: true });
  async function withGromacs(script) {
    const { status, stdout, stderr } = await run("arc7", ["sh", "-ec", script], { cwd: user.home });
    assert.equal(status, 0, stderr);
    return stdout + stderr;
  }
  await withGromacs("./prepare");
  const job = ["--array", "1-3", "--time", "3s", "--checkpoint", "run.*", ...INPUTS, "--script", "md.sh"];
  const { status, stderr } = await user.run("arcsub", ...SITES, "--campaign", "md", ...job, "--wait");
  assert.equal(status, 0, stderr);
  const { jobs } = await user.json("arcbroker", "history");
  await user.run("arcbroker", "wait", "md", "--fetch", "out");

  const journeys = jobs.map(({ attempts }) => attempts.map(({ site }) => site.split(".")[0]));
  t.diagnostic(JSON.stringify(journeys));
  assert.ok(jobs.every(({ segment }) => segment >= 4));
  assert.ok(journeys.some((sites) => new Set(sites).size === 2));
  for (const index of [1, 2, 3]) {
    const [whole, continued] = [`whole-${index}`, `out/md.sh-${index}`];
    await withGromacs(`mkdir ${whole}; cp replica-*.tpr ${whole}; cd ${whole}; INDEX=${index} ../md.sh`);
    for (const name of ["run.xtc", "run.gro"])
      assert.ok(readFileSync(user.path(continued, name)).equals(readFileSync(user.path(whole, name))), name);
    // The last checkpoint has every position and velocity in full precision, and the step.
    const stateOf = async (folder) =>
      (await withGromacs(`gmx dump -cp ${folder}/run.cpt 2>&1 | grep -E '^step|^ +[xv]\\['`)).split("\n");
    const state = await stateOf(continued);
    assert.deepEqual([state[0], state.length > 1000], ["step = 20000", true]);
    assert.deepEqual(state, await stateOf(whole));
  }
});
