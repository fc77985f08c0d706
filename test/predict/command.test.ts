import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { temporaryFolder } from "../support/files.ts";
import { runCommand } from "../support/programs.ts";
import { machines, traceText } from "./support.ts";

function predictIn(t, platform = machines([2, 2])) {
  const folder = temporaryFolder(t, {
    "platform.json": JSON.stringify(platform),
    once: traceText(...Array(3).fill("compute 1e9; allreduce 1 0 0")),
    twice: traceText(...Array(3).fill("compute 1e9; allreduce 1 0 0; allreduce 1 0 0")),
    cut: "0 init\n0 compute 5\n",
  });
  const options = { cwd: folder, env: { HOME: folder, ARCBROKER_HOME: folder } };
  return {
    read: (name) => readFileSync(join(folder, name), "utf8"),
    command: (name, ...args) => runCommand(name, args, options),
    predict: (...args) => runCommand("arcbroker", ["predict", "--platform", "platform.json", ...args], options),
  };
}

test("the table marks the best, and the report and the files for Open MPI are written", async (t) => {
  const { predict, read } = predictIn(t);
  const { stdout } = await predict("--trace", "once", "--report", "--emit", "out");
  assert.match(
    stdout,
    /^Processes +Ranks +Time +Computing +Communicating\nm1:2 \+ m2:1 +in-order +1\.008 s +1\.000 s +0\.008\d+ s +best\n/,
  );
  assert.match(read("prediction.html"), /<svg .*m1/);
  assert.equal(read("out/hostfile"), "m1 slots=2\nm2 slots=1\n");
  assert.match(read("out/rankfile"), /^rank 0=m1 slot=\S+\nrank 1=m1 slot=\S+\nrank 2=m2 slot=\S+\n$/);
});

test("--json lists the candidates of all traces, best first", async (t) => {
  const { stdout } = await predictIn(t).predict("--json", "--trace", "twice", "--trace", "once");
  const { candidates } = JSON.parse(stdout);
  assert.deepEqual(
    candidates.map(({ trace }) => trace),
    ["once", "once", "twice", "twice"],
  );
  assert.deepEqual([candidates[0].processes, candidates[0].seconds.toFixed(3)], [{ m1: 2, m2: 1 }, "1.008"]);
});

test("free cores come from discovery where the platform leaves them out", async (t) => {
  const { predict } = predictIn(t, { hosts: [{ name: "here", site: "local:here?slots=5&speed=2" }] });
  const { hosts, candidates } = JSON.parse((await predict("--json", "--trace", "once")).stdout);
  assert.deepEqual([hosts, candidates[0].computeSeconds], [[{ name: "here", cores: 5, speed: 2 }], 0.5]);
});

test("mistakes end with a message and status 1", async (t) => {
  const { predict } = predictIn(t);
  const cases = [
    [["--trace", "cut"], /^ERROR: cut:2: the trace is truncated: rank 0 ends at line 2/],
    [["--trace", "once", "--launch"], /--launch needs a program/],
    [["--trace", "once", "--report", "once/r.html"], /^ERROR: cannot write/],
    [["--trace", "once", "--emit", "out", "--", "missing"], /missing is not a file/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = await predict(...args);
    assert.match(stderr, message);
    assert.equal(status, 1);
  }
});

test("a busy site is offered with the wait that the broker expects there", async (t) => {
  const site = "local:busy?slots=3";
  const { predict, command } = predictIn(t, {
    hosts: [
      { name: "busy", site },
      { name: "slow", cores: 3, speed: 0.1 },
    ],
  });
  await command("arcsub", "-C", site, "-e", '&(executable="/bin/sleep")(arguments="300")(walltime="5")(count=2)');
  const { stdout } = await predict("--json", "--trace", "once");
  await command("arckill", "-a");
  const [first, second] = JSON.parse(stdout).candidates;
  assert.deepEqual([first.processes, second.processes, second.origin], [{ slow: 3 }, { busy: 3 }, "queued"]);
  assert.ok(second.waitSeconds > 10 && second.waitSeconds < 3600, `${second.waitSeconds}`);
});
