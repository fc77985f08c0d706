import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { runCommand } from "../support/programs.ts";

function setUp(t, files = {}) {
  const folder = temporaryFolder(t, files);
  const options = { cwd: folder, env: { HOME: folder, ARCBROKER_HOME: folder } };
  return (...args) => runCommand("arcbroker", ["policy", ...args], options);
}

test("the example policy passes its cases", async (t) => {
  const { stdout, status } = await setUp(t)("test", join(ROOT, "examples/policies/short-queue.js"));
  assert.deepEqual([status, stdout.split("\n").at(-2)], [0, "3 of 3 passed"]);
});

test("a new policy checks and passes its cases, and is never overwritten", async (t) => {
  const policy = setUp(t);
  assert.equal((await policy("new", "mine")).status, 0);
  assert.equal((await policy("check", "mine")).stdout, "Policy mine works on the sample grid\n");
  assert.equal(JSON.parse((await policy("test", "mine", "--json")).stdout).passed, 3);
  assert.match((await policy("new", "mine")).stderr, /mine\.js exists already/);
  assert.match((await policy("new", "../up")).stderr, /cannot be a policy's name/);
});

test("a copy of the default policy works as it is under its new name, and is never overwritten", async (t) => {
  const policy = setUp(t);
  for (const name of ["mine", "./here.js"]) assert.equal((await policy("copy", "earliest-finish", name)).status, 0);
  assert.equal((await policy("check", "mine")).stdout, "Policy mine works on the sample grid\n");
  assert.equal((await policy("check", "./here.js")).stdout, "Policy here works on the sample grid\n");
  assert.match((await policy("copy", "sieve", "mine")).stderr, /mine\.js exists already/);
});

test("list shows every policy, and a broken one hides no other", async (t) => {
  const { stdout } = await setUp(t, { "policies/bad.js": "\nexport default {" })("list", "--json");
  const { policies } = JSON.parse(stdout);
  assert.match(policies[0].error, /bad\.js:2:\d+: policy "bad" failed: syntax error/);
  assert.match(policies.find(({ name }) => name === "best-suitable").description, /cores times speed/);
});

test("show gives the values in force: arguments over settings over defaults", async (t) => {
  const policy = setUp(t, { "settings.toml": '[policies.earliest-start]\ntolerance = 0.2\nshortJob = "1h"\n' });
  const { parameters } = JSON.parse((await policy("show", "earliest-start:0.3", "--json")).stdout);
  assert.deepEqual(
    parameters.map(({ value }) => value),
    [0.3, 3600, 14_400, 60, 172_800],
  );
  assert.match((await policy("show", "earliest-start")).stdout, /^shortJob +1 h +No longer/m);
});

test("check names the line of a fault, and warns of one that only a reticent site would cause", async (t) => {
  const policy = setUp(t, {
    "typo.js": "export default {\n  score: (job, target) => target.limit.maxWallSeconds,\n};",
    "fragile.js": "export default {\n  score: (job, target) => target.freeSlots,\n};",
  });
  const typo = await policy("check", "typo.js");
  assert.equal(typo.status, 1);
  assert.match(typo.stderr, /typo\.js:2:\d+: policy "typo" failed/);
  const fragile = await policy("check", "fragile.js");
  assert.equal(fragile.status, 0);
  assert.match(fragile.stderr, /WARNING: .*fragile\.js:2: .*score returned undefined/);
});

test("cases run against a recorded grid, and say what went wrong", async (t) => {
  const grid = JSON.stringify(join(ROOT, "infosys-fixtures/test-grid/glue2-ldif"));
  const cases = [
    'expect.order = ["ce3.grid.test", "ce2.grid.test/main"]',
    'sites."ce1.grid.test".speed = 100\nexpect.first = "ce1.grid.test"',
    'expect.first = "ce1.grid.test"',
    'expect.rejected = "ce2.grid.test"',
    'expect.counts."ce3.grid.test" = 2',
    'expect.rejected = "ce2.grid.tset"',
  ].map((rest, index) => `[[case]]\nname = "${index}"\ngrid = ${grid}\n${rest}\n`);
  const policy = setUp(t, { "cases.toml": cases.join(""), "empty.toml": '[[case]]\nname = "x"\nexpect = {}' });
  const { stdout, status } = await policy("test", "best-suitable", "cases.toml", "--json");
  assert.equal(status, 1);
  const problems = JSON.parse(stdout).cases.map(({ problems }) => problems.join());
  assert.deepEqual(problems.slice(0, 2), ["", ""]);
  assert.match(problems[2], /^job 1: expected ce1\.grid\.test first; got ce3\.grid\.test\/main \(32\)/);
  assert.equal(problems[3], "job 1: expected ce2.grid.test to be rejected");
  assert.equal(problems[4], "expected 2 of the jobs at ce3.grid.test; got 1");
  assert.match(problems[5], /did you mean "ce2\.grid\.test"/);
  assert.match((await policy("test", "best-suitable", "empty.toml")).stderr, /needs first, order, rejected or counts/);
});

test("a script in TypeScript, and one without cases, are told what to do", async (t) => {
  const policy = setUp(t, { "policies/mine.js": "export default { score: () => 1 };" });
  assert.match((await policy("check", "mine.ts")).stderr, /is TypeScript.*compile it to JavaScript/);
  assert.match((await policy("test", "mine")).stderr, /comes with no cases.*policy new/);
});
