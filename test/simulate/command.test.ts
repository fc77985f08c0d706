import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { splitPolicyList } from "../../src/simulate/policy-list.ts";
import { meanOverTime } from "../../src/simulate/report/series.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { runCommand } from "../support/programs.ts";
import { swfLine } from "./scenarios.ts";

function folderWith(t, siteName = "a") {
  const sites = [{ name: siteName, cores: 1, speed: 50 }];
  return temporaryFolder(t, {
    "grid.json": JSON.stringify({ trace: "log.swf", records: [1, 2], refresh: 60, sites }),
    "log.swf": `${swfLine()}\n${swfLine()}\n`,
    "mine.js": "export default { score: () => 0 }",
  });
}

const simulate = (cwd, ...args) =>
  runCommand("arcbroker", ["simulate", ...args], { cwd, env: { HOME: cwd, ARCBROKER_HOME: cwd } });

test("--json gives one row for each policy, under the name that was typed", async (t) => {
  const { stdout } = await simulate(
    folderWith(t),
    "grid.json",
    "--policy",
    "./mine.js,random",
    "--submit-delay=1min",
    "--json",
  );
  const figures = {
    jobs: 2,
    makespanSeconds: 460,
    meanWaitSeconds: 160,
    meanTurnaroundSeconds: 360,
    meanBoundedSlowdown: (2.6 + 4.6) / 2,
    p95TurnaroundSeconds: 460,
    moves: 0,
  };
  assert.deepEqual(JSON.parse(stdout), [
    { policy: "./mine.js", ...figures },
    { policy: "random", ...figures },
  ]);
});

test("the report has every plot, and a site's name stays text", async (t) => {
  const folder = folderWith(t, "<script>x");
  const { status } = await simulate(folder, "grid.json", "--policy", "./mine.js,lower-bound", "--report", "out.html");
  const page = readFileSync(join(folder, "out.html"), "utf8");
  assert.equal(status, 0);
  assert.equal(page.match(/<figure/g).length, 4);
  assert.match(page, /&#60;script&#62;x/);
  assert.doesNotMatch(page, /<script|NaN|Infinity/);
});

test("a misspelt policy or a wrong option stops it before anything runs", async (t) => {
  for (const [args, pattern] of [
    [["--policy", "fcfs,earliest-finnish"], /did you mean "earliest-finish"/],
    [["--seed", "x"], /--seed must be a whole number/],
    [["--report", "missing/out.html"], /cannot write missing\/out.html: .*no such file/],
    [["--report", "."], /cannot write \.: it is a folder/],
  ]) {
    const { status, stdout, stderr } = await simulate(folderWith(t), "grid.json", ...args);
    assert.deepEqual([status, stdout], [1, ""]);
    assert.match(stderr, pattern);
  }
});

test("on the example, the default policy beats ARC's broker", async (t) => {
  const args = ["--policy", "earliest-finish,arc-fastestqueue-batch", "--one-shot", "--json"];
  const { stdout } = await simulate(temporaryFolder(t), join(ROOT, "examples/scenario.json"), ...args);
  const [own, arc] = JSON.parse(stdout);
  assert.ok(own.jobs === 2000 && own.meanTurnaroundSeconds < arc.meanTurnaroundSeconds);
});

test("commas separate policies, except between a policy's arguments", () => {
  assert.deepEqual(splitPolicyList("a, b:x=1,y=2,./c.js,,d:list=p\\,q,e:z=3"), [
    "a",
    "b:x=1,y=2",
    "./c.js",
    "d:list=p,q",
    "e:z=3",
  ]);
});

test("a plot shows the mean of each step of time", () => {
  assert.deepEqual(
    meanOverTime(
      [
        [5, 20, 2],
        [30, 99, 1],
      ],
      40,
      4,
    ),
    [1, 2, 0, 1],
  );
});
