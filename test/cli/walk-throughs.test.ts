import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { ROOT } from "../support/files.ts";
import { follow, walkThroughOf } from "../support/manual.ts";

const IMPATIENT = "echo 'tracking.waitInterval = 0.1' >~/settings.toml\n";
const textOf = (path) => readFileSync(join(ROOT, path), "utf8");

describe("the walk-throughs", { concurrency: 2 }, () => {
  test("the analysis counts every event once, and runs only the files that come later", async (t) => {
    const { stdout, stderr, read } = await follow(t, IMPATIENT + walkThroughOf("analysis.md"));
    assert.doesNotMatch(stderr, /MaxListenersExceeded/);
    assert.deepEqual(stdout.match(/^total \d+$/gm), ["total 20000", "total 25000"]);
    assert.match(stdout, /^Passed over 4 jobs/m);
    assert.match(stdout, /^Forgot ana, with 5 tasks/m);

    const masses = Array.from({ length: 25 }, (_, run) => read(`analysis/data/run-${run + 1}.txt`).match(/.+/g)).flat();
    const countIn = (bin) => masses.filter((mass) => mass >= bin && mass < bin + 10).length;
    const histogram = [60, 70, 80, 90, 100, 110].map((bin) => `${bin} ${countIn(bin)}\n`).join("");
    assert.equal(read("analysis/out/sum/all.txt"), `${histogram}total 25000\n`);
  });

  test("the simulation goes through several segments, and ends as an uninterrupted run does", async (t) => {
    const uninterrupted = `sed /sleep/d walk.sh >quick.sh
for seed in 1 2; do (mkdir $seed; cd $seed; sh ../quick.sh $seed); done`;
    const { stdout, read } = await follow(t, IMPATIENT + walkThroughOf("long-runs.md") + uninterrupted);
    assert.match(stdout, /^Starting at step [1-9]/m);
    assert.equal(stdout.match(/^step 48, position -?\d+$/gm).length, 2);
    for (const seed of [1, 2])
      assert.equal(read(`long-run/out/walk-${seed}/walk.log`), read(`long-run/${seed}/walk.log`));
  });

  test("the pages show the job files as they ship", () => {
    const shown = textOf("docs/analysis.md") + textOf("docs/long-runs.md");
    for (const file of ["analysis/ana.xrsl", "analysis/merge.xrsl", "long-run/walk.xrsl"])
      assert.ok(shown.includes(textOf(`examples/${file}`)), file);
  });
});
