import assert from "node:assert/strict";
import { chmodSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { shellUser } from "../support/shell-user.ts";

const SITES = [1, 2, 3].flatMap((number) => ["-C", `ce${number}.grid.test`]);

/** Runs jobs that note where they start, and then fail at once at the sites whose names match `broken`. */
async function campaign(t, count, broken) {
  const work = `#!/bin/sh\necho "$1 $(hostname -s)" >>"$2"\ncase $(hostname -s) in ${broken}) exit 1 ;; esac\nsleep 1\n`;
  // Registered first, so that it runs while the home folder is still there.
  t.after(() => user.run("arcclean", "-a", "-f"));
  const user = shellUser(t, { files: { "work.sh": work, starts: "" } });
  chmodSync(user.home, 0o755);
  chmodSync(user.path("starts"), 0o666);
  const job = (id) => `(&(executable=work.sh)(arguments=${id} "${user.path("starts")}")(jobname=job${id})(walltime=1))`;
  const batch = `+${Array.from({ length: count }, (_, id) => job(id)).join("")}`;
  const result = await user.run("arcsub", ...SITES, "--wait", "--max-failures", String(count), "-e", batch);
  const starts = readFileSync(user.path("starts"), "utf8").trim().split("\n");
  const [ranking] = (await user.json("arcbroker", "rank", ...SITES, "-e", `+${job(0)}`)).jobs;
  return { ...result, starts: starts.map((line) => line.split(" ")), ranking };
}

test("with the best site a black hole, every watched job finishes and little more than its first loads start there", async (t) => {
  const { status, stdout, stderr, starts, ranking } = await campaign(t, 100, "ce3");
  const victims = starts.filter(([, site]) => site === "ce3").length;
  t.diagnostic(`${victims} of 100 started at the black hole`);
  assert.equal(status, 0, stderr);
  assert.match(stdout, /Jobs ended: 100 finished/);
  assert.ok(victims >= 3 && victims <= 55, `${victims} started there`);
  assert.equal(starts.length - victims, 100);
  assert.match(stderr, /ce3\.grid\.test is a black hole/);
  assert.equal(ranking.rejected.find(({ site }) => site === "ce3.grid.test")?.code, "black-hole");
});

test("a job that fails everywhere runs once, and no site is blamed", async (t) => {
  const { status, stderr, starts, ranking } = await campaign(t, 30, "*");
  assert.equal(status, 1);
  assert.equal(new Set(starts.map(([id]) => id)).size, 30);
  assert.equal(starts.length, 30);
  for (const line of stderr.match(/job\d+ failed: .*/g)) assert.match(line, /\(at ce\d\.grid\.test\)$/);
  assert.doesNotMatch(stderr, /black hole/);
  // The best site may have drawn them all, and then nothing has cleared it.
  const ranAtOneSite = new Set(starts.map(([, site]) => site)).size === 1;
  assert.deepEqual(
    ranking.rejected.map(({ code }) => code),
    ranAtOneSite ? ["failing-quickly"] : [],
  );
});
