import assert from "node:assert/strict";
import { test } from "node:test";
import yargs from "yargs";
import { COMMANDS } from "../../src/cli/catalogue.ts";
import { runCommand } from "../support/programs.ts";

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
