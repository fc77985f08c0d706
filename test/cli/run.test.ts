import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { filesIn } from "../support/launcher-contract.ts";
import { commandPath, eventually } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

const HERE = ["-C", "local:here?slots=2"];

function start(user, name, ...args) {
  const child = spawn(process.execPath, [commandPath(name), ...args], {
    cwd: user.home,
    env: { ...process.env, ...user.env },
  });
  const seen = { child, stdout: "", ended: once(child, "close") };
  child.stdout.on("data", (chunk) => {
    seen.stdout += chunk;
  });
  return seen;
}

test("run shows output as it comes, and Ctrl-C cancels and cleans", async (t) => {
  const user = shellUser(t);
  const running = start(user, "arcbroker", "run", ...HERE, "--", "sh", "-c", "echo early; sleep 500");
  await eventually(() => running.stdout === "early\n");
  running.child.kill("SIGINT");
  assert.deepEqual(await running.ended, [130, null]);
  assert.deepEqual(readdirSync(user.path("state/local/here/jobs")), []);
});

test("run gives each row its values, its folder and its turn, and exits as the first failure did", async (t) => {
  const script = '#!/bin/sh\necho "$1/$word"; echo $INDEX >n.txt; exit $code';
  const user = shellUser(t, { files: { "rows.csv": "word,code\n$x y,0\nb,7\nc,3\n", "fit.sh": script } });
  const flags = ["--parameters", "rows.csv", "--output", "n.txt", "--cores", "2", "--memory", "1 GB", "--time", "5"];
  const { status, stdout } = await user.run(
    "arcbroker",
    "run",
    ...HERE,
    ...flags,
    "--fetch",
    "got",
    "--",
    "./fit.sh",
    "$(word)$(pwd)",
  );
  assert.deepEqual([status, stdout], [7, "$x y$(pwd)/$x y\nb$(pwd)/b\nc$(pwd)/c\n"]);
  assert.deepEqual(filesIn(user.path("got")), {
    "fit.sh-1/n.txt": "1\n",
    "fit.sh-2/n.txt": "2\n",
    "fit.sh-3/n.txt": "3\n",
  });
});

test("run says why a command did not run, or did not end by itself", async (t) => {
  const user = shellUser(t);
  const run = (...args) => user.run("arcbroker", "run", ...HERE, ...args);
  const late = await run("--time", "1s", "--output", "*.txt", "--", "sh", "-c", "echo kept >a.txt; sleep 500");
  assert.deepEqual([late.status, readFileSync(user.path("a.txt"), "utf8")], [125, "kept\n"]);
  assert.match(late.stderr, /exceeded its wall time/);
  const refused = await run("--gpus", "1", "--", "true");
  assert.equal(refused.status, 125);
  assert.match(refused.stderr, /needs 1 GPU/);
  assert.match((await run("--memory", "much", "--", "true")).stderr, /^ERROR: --memory: /);
  assert.match((await run()).stderr, /no command was given/);
  assert.match((await user.run("arcstat", "-a")).stdout, /No jobs found/);
});

test("a script is submitted as it is, followed, and known by its ID and one word", async (t) => {
  const user = shellUser(t);
  writeFileSync(user.path("a b.sh"), `echo one; until [ -e '${user.path("gate")}' ]; do sleep 0.1; done; echo two`);
  writeFileSync(user.path("bad.sh"), "exit 2");
  chmodSync(user.path("bad.sh"), 0o600);
  const { stdout } = await user.run(
    "arcsub",
    ...HERE,
    "--parsable",
    "--script",
    user.path("a b.sh"),
    "--script",
    "bad.sh",
  );
  assert.match(stdout, /^(local:\S+\n){2}$/);
  const [good, bad] = stdout.split("\n");
  const word = async (id) => (await user.run("arcstat", "--word", id)).stdout;

  const following = start(user, "arccat", "--follow", good);
  await eventually(() => following.stdout === "one\n");
  assert.equal(await word(good), "running\n");
  writeFileSync(user.path("gate"), "");
  assert.deepEqual([await following.ended, following.stdout], [[0, null], "one\ntwo\n"]);
  assert.deepEqual([await word(good), await word(bad), await word("unknown")], ["success\n", "failed\n", ""]);
});
