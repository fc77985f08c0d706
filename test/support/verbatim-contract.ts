import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { filesIn } from "./launcher-contract.ts";

const FRAGILE = ["a$HOME", "$(echo ran)", "`echo ran`", "a\\\\b\\n\\", "$WORD", "two\nlines x\n"];
const HARMLESS = ` it's "so"; * ~ #é & <a> !! %s -n `;
const NAMES = ["a b;echo ran", "$HOME`id`'\"", "back\\slash é#%41&"];

const tableOf = (cells) => ["v", ...cells.map((cell) => `"${cell.replaceAll('"', '""')}"`)].join("\n");

/** Cells, names and flags arrive as written. `open(t)` is as for `launcherContract`. */
export function verbatimContract(name, open, { flags = [], expands = false } = {}) {
  async function fetched(t, files, ...args) {
    const { home, run, site } = await open(t);
    for (const [file, content] of Object.entries(files)) writeFileSync(join(home, file), content);
    const { status, stderr } = await run("arcsub", ...site, ...flags, "--fetch", "results", ...args);
    assert.equal(status, 0, stderr);
    return join(home, "results");
  }

  describe(`at ${name}`, { concurrency: true }, () => {
    test("a cell arrives as written, beside what the job file leaves to the site", async (t) => {
      const cells = [...FRAGILE, HARMLESS];
      const job = `&(jobname=j$(INDEX))(executable=show.sh)(stdout=out)(rsl_substitution=(SAME $(v)))
        (arguments=$(v) "$WORD" "$WORD/"$(SAME)"/$WORD")(environment=(WORD word)(CELL $(v)))`;
      const files = { "rows.csv": tableOf(cells), "show.sh": `#!/bin/sh\nprintf '[%s]' "$@" "$CELL"` };
      const results = await fetched(t, files, "--parameters", "rows.csv", "-e", job);
      const word = expands ? "word" : "$WORD";
      assert.deepEqual(
        cells.map((_, index) => readFileSync(join(results, `j${index + 1}/out`), "utf8")),
        cells.map((cell) => `[${cell}][${word}][${word}/${cell}/${word}][${cell}]`),
      );
    });

    test("the names of a program, its streams, inputs and outputs arrive as written", async (t) => {
      const job = `&(jobname=j$(INDEX))(executable=$(v)".sh")(stdin=$(v)".in")(stdout=$(v)".out")(stderr="logs/"$(v))
        (inputfiles=($(v)".dat" ""))(outputfiles=($(v)".dat.copy" ""))`;
      const script = '#!/bin/sh\ncat; echo oops >&2; for file in *.dat; do cp "$file" "$file.copy"; done';
      const files = NAMES.flatMap((each) => [
        [`${each}.sh`, script],
        [`${each}.in`, "in"],
        [`${each}.dat`, "data"],
      ]);
      const results = await fetched(
        t,
        { ...Object.fromEntries(files), "rows.csv": tableOf(NAMES) },
        "--parameters",
        "rows.csv",
        "-e",
        job,
      );
      assert.deepEqual(
        NAMES.map((_, index) => filesIn(join(results, `j${index + 1}`))),
        NAMES.map((each) => ({ [`${each}.out`]: "in", [`logs/${each}`]: "oops\n", [`${each}.dat.copy`]: "data" })),
      );
    });

    test("a flag's value arrives as written", async (t) => {
      const [, odd] = NAMES;
      const files = {
        [`${odd}.sh`]: '#!/bin/sh\nfor file in *.dat; do cp "$file" "$file.copy"; done',
        [`${odd}.dat`]: "data",
      };
      const results = await fetched(
        t,
        files,
        "--script",
        `${odd}.sh`,
        "--input",
        `${odd}.dat`,
        "--output",
        `${odd}.dat.copy`,
      );
      assert.deepEqual(
        Object.entries(filesIn(results))
          .filter(([, text]) => text)
          .map(([path, text]) => [path.split("/")[1], text]),
        [[`${odd}.dat.copy`, "data"]],
      );
    });
  });
}
