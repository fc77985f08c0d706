import assert from "node:assert/strict";
import { test } from "node:test";
import yargs from "yargs";
import { COMMANDS } from "../../src/cli/catalogue.ts";
import { runCommand } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

async function leavesOf(entries, prefix = "") {
  const leaves = [];
  for (const entry of entries) {
    const path = `${prefix}${entry.usage.split(" ")[0]}`;
    leaves.push(...(entry.subcommands ? await leavesOf(await entry.subcommands(), `${path} `) : [{ path, entry }]));
  }
  return leaves;
}

test("every command's help has an example of that command", async () => {
  const lacking = [];
  for (const { path, entry } of await leavesOf(COMMANDS)) {
    const parser = yargs().scriptName("arcbroker").locale("en").wrap(null);
    const [, examples = ""] = (await (await entry.load()).default.options(parser).getHelp()).split("\nExamples:\n");
    if (!examples.includes(`arcbroker ${path}`) && !examples.includes(`arc${path}`)) lacking.push(path);
  }
  assert.deepEqual(lacking, []);
});

test("the overview lists every command once, with its summary", async () => {
  const { stdout, status } = await runCommand("arcbroker", ["--help"]);
  const listed = [...stdout.split("\nExamples:")[0].matchAll(/^ {2}(\w+) +(.*)$/gm)].map(([, name, text]) => [
    name,
    text,
  ]);
  assert.deepEqual(listed.sort(), COMMANDS.map(({ usage, summary }) => [usage.split(" ")[0], summary]).sort());
  assert.equal(status, 0);
});

test("help before a command is --help after it", async () => {
  const { stdout, status } = await runCommand("arcbroker", ["help", "policy", "publish"]);
  assert.match(stdout, /^arcbroker policy publish/);
  assert.equal(status, 0);
});

for (const [[name, ...args], message] of [
  [["arcsub", "--explian", "job.xrsl"], 'Unknown argument: explian; did you mean "--explain"?'],
  [["arcbroker", "sub", "--node-colour=2"], "Unknown argument: node-colour; see arcbroker sub --help"],
  [
    ["arcbroker", "policy", "list", "--no-such", "--zzz"],
    "Unknown arguments: no-such, zzz; see arcbroker policy list --help",
  ],
  [["arcsub", "--zzz"], "Unknown argument: zzz; see arcsub --help"],
  [["arcbroker", "stta"], 'Unknown command; did you mean "stat"?'],
  [["arcbroker", "parse", "-"], '"-" names no file; use /dev/stdin or /dev/stdout'],
  [["arcbroker", "parse", ""], "a file name is empty"],
  [["arcbroker", "parse", "."], ". is a folder, not a file"],
]) {
  test(`${name} ${JSON.stringify(args)} is told what is wrong`, async (t) => {
    const { status, stderr } = await shellUser(t).run(name, ...args);
    assert.deepEqual([status, stderr], [1, `ERROR: ${message}\n`]);
  });
}
