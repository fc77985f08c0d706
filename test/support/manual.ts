import assert from "node:assert/strict";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../../src/io/text/shell.ts";
import { ROOT, temporaryFolder } from "./files.ts";
import { commandPath, run } from "./programs.ts";

const COMMANDS = ["arcbroker", "arcsub", "arcinfo"];

/** The `sh` blocks of a page's sections whose headings match, as one script. */
export function scriptOf(page, headings = /./) {
  const sections = readFileSync(join(ROOT, "docs", page), "utf8").split(/^## /m);
  const text = sections.filter((section) => headings.test(section.split("\n")[0])).join("");
  return [...text.matchAll(/^```sh\n(.*?)^```$/gms)].map(([, commands]) => commands).join("");
}

/** Runs a script in an empty folder, with an empty home and our commands on the path. Every command must succeed. */
export async function follow(t, script, environment = {}) {
  const launcherOf = (name) =>
    `#!/bin/sh\nexec ${[process.execPath, commandPath(name)].map(shellWord).join(" ")} "$@"\n`;
  const bin = temporaryFolder(t, Object.fromEntries(COMMANDS.map((name) => [name, launcherOf(name)])));
  for (const name of COMMANDS) chmodSync(join(bin, name), 0o755);
  const [HOME, cwd] = [temporaryFolder(t), temporaryFolder(t)];
  const env = { PATH: `${bin}:${process.env.PATH}`, HOME, ARCBROKER_HOME: HOME, ...environment };
  const { stdout, stderr, status } = await run("sh", ["-euc", script], { cwd, env });
  assert.equal(status, 0, stdout + stderr);
  return { stdout, stderr, read: (name) => readFileSync(join(cwd, name), "utf8") };
}

/** A page's walk-through, for someone who has installed the package where the README says. */
export function walkThroughOf(page) {
  const packages = "~/.local/lib/node_modules";
  return `mkdir -p ${packages}\nln -s ${shellWord(ROOT)} ${packages}/arcbroker\n${scriptOf(page, /^Walk-through/)}`;
}

/** What the tutorial's sweep prints in the end. */
export const SQUARE_ROOTS = Array.from({ length: 12 }, (_, index) => `${(index + 1) ** 2} ${index + 1}\n`).join("");
