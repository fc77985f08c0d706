import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

/** Each file of an analysis holds a number. A job writes the sum of its files, and a line for each. */
export const ANALYSIS = {
  "ana.sh": `#!/bin/sh
sum=0
for file; do sum=$((sum + $(cat "$file"))) || exit; done
echo "$sum" >hist.root
printf '%s\\0' "$@" >names
`,
  "ana.xrsl": '&(executable=ana.sh)(arguments=$(FILES))(outputfiles=(hist.root "")(names ""))(jobname="ana-"$(INDEX))',
  "merge.sh": `#!/bin/sh
sum=0
for file in parts/*/hist.root; do sum=$((sum + $(cat "$file"))); done
echo "$sum" >total
cat parts/*/names >names
`,
  "merge.xrsl": `&(executable=merge.sh)(jobname=sum)(outputfiles=(total "")(names ""))
    (inputfiles=(parts "task:ana-*/{hist.root,names}"))`,
};

export const ODD_NAMES = ["a b", "it's", 'say "x"', "$HOME", "`id`", "-n", "two\nlines", "&%41;#", "é", "why?"].map(
  (name) => `${name}.root`,
);

/** The two commands, for a shell user who has the files of `ANALYSIS`. */
export function analyst(user, ...sites) {
  async function must(status, ...words) {
    const result = await user.run(...words);
    assert.equal(result.status, status, `${words.join(" ")}: ${result.stdout}${result.stderr}`);
    return result.stdout + result.stderr;
  }
  const read = (name) => readFileSync(user.path("out/sum", name), "utf8");
  return {
    must,
    split: (status, files, ...flags) =>
      must(status, "arcsub", ...sites, "--campaign", "ana", "--split", files, ...flags, "ana.xrsl"),
    gather: (status, ...flags) =>
      must(status, "arcsub", ...sites, "--campaign", "sum", "--fetch", "out", ...flags, "merge.xrsl"),
    total: () => Number(read("total")),
    /** Of all the files that the jobs were given. */
    names: () =>
      read("names")
        .split("\0")
        .slice(0, -1)
        .map((name) => name.replace(/^\.\//, ""))
        .sort(),
  };
}
