import assert from "node:assert/strict";
import { test } from "node:test";
import { temporaryFolder } from "../support/files.ts";
import { needsPrograms, run, runCommand } from "../support/programs.ts";

/** Each line as typed up to the Tab, and what it must come to. */
const CASES = [
  ["arcbroker doc", "doctor"],
  ["arcbroker plugin ins", "install"],
  ["arcbroker policy test --js", "--json"],
  ["arcbroker sub job.xrsl --expl", "--explain"],
  ["arcsub -C stat --expl", "--explain"],
  ["/opt/bin/arcstat --clu", "--cluster"],
];

async function scriptFor(shell) {
  return (await runCommand("arcbroker", ["completion", shell])).stdout;
}

test("bash completes commands and flags, under the drop-in names too", needsPrograms("bash"), async () => {
  const tab = ([line]) =>
    `COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _arcbroker; echo "\${COMPREPLY[*]}"`;
  const cases = [...CASES, ["arcsub job", ""], ["arcstat --expl", ""], ["arcsub --file", ""]];
  const input = [await scriptFor("bash"), ...cases.map(tab), "complete -p arcget"].join("\n");
  const { stdout, stderr } = await run("bash", [], { input });
  const expected = [...cases.map(([, word]) => word), "complete -o default -F _arcbroker arcget", ""];
  assert.deepEqual(stdout.split("\n"), expected, stderr);
});

test("zsh does so at a real prompt, from fpath and when sourced", needsPrograms("zsh"), async (t) => {
  const folder = temporaryFolder(t, { "functions/_arcbroker": await scriptFor("zsh"), "job.xrsl": "" });
  const cases = [...CASES, ["arcsub jo", "job.xrsl"]];
  const start = "autoload compinit; compinit -u -D";
  for (const setUp of [`fpath=(./functions $fpath); ${start}`, `${start}; source functions/_arcbroker`]) {
    // After each Tab, Ctrl-A goes back to turn the completed line into one that prints itself.
    const typing = cases.map(([line]) => `zpty -w shell $'${line}\\t\\001print -r -- >>completed '`);
    const input = [
      "zmodload zsh/zpty; zpty shell zsh -f -i",
      `zpty -w shell 'bindkey -e; ${setUp}; print rea""dy'; zpty -r shell said '*ready*'`,
      ...typing.map((keys) => `${keys}; zpty -w shell 'print do""ne'; zpty -r shell said '*done*'`),
      "zpty -d shell; cat completed; rm completed",
    ].join("\n");
    const { stdout } = await run("zsh", ["-f"], {
      input,
      cwd: folder,
      env: { HOME: folder, TERM: "xterm" },
      timeout: 120_000,
    });
    assert.deepEqual(
      stdout.trim().split("\n"),
      cases.map(([line, word]) => line.replace(/\S+$/, word)),
    );
  }
});
