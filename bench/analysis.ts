// What `arcsub --split` costs for each file, at two sizes, and how soon a split and a gathering past their limits are
// refused. The site is scripted, and runs nothing.
import { mkdirSync, writeFileSync } from "node:fs";
import { ANALYSIS } from "../test/support/analysis.ts";
import { commandPath } from "../test/support/programs.ts";
import { scriptedUser, startScriptedArex } from "../test/support/scripted-arex.ts";
import { shellUser } from "../test/support/shell-user.ts";
import { timed, withScope } from "./timing.ts";

const SIZES = [10_000, 100_000];
const [MAX_LISTED_FILES, MAX_GATHERED] = [250_000, 20_000];

async function userOf(scope) {
  const site = await startScriptedArex(scope);
  site.pause();
  const user = shellUser(scope, { files: ANALYSIS, environment: scriptedUser(scope).environment });
  async function arcsub(expected, ...args) {
    const line = [process.execPath, commandPath("arcsub"), "-C", site.endpoint, ...args];
    const result = await timed(line, { cwd: user.home, env: user.env });
    if (!expected.test(result.stdout + result.stderr)) throw new Error(`${args.join(" ")}: ${result.stderr}`);
    return result;
  }
  return { path: user.path, arcsub };
}

function printRow(work, { seconds, cpuSeconds, peakMb }, files) {
  const each = files ? `${((1000 * cpuSeconds) / files).toFixed(2)} ms` : "";
  console.log(`| ${work} | ${seconds.toFixed(1)} s | ${each} | ${peakMb} MB |`);
}

console.log("| Work | Time | CPU for each file | Peak memory |\n|---|--:|--:|--:|");
for (const files of SIZES) {
  await withScope(async (scope) => {
    const { path, arcsub } = await userOf(scope);
    mkdirSync(path("data"));
    for (let file = 0; file < files; file++) writeFileSync(path("data", `${file}.root`), `${file}\n`);
    const flags = ["--campaign", "ana", "--split", "data/*.root", "--per-job", "10", "--pack", "ana.xrsl"];
    printRow(`Split ${files} files`, await arcsub(new RegExp(`\\b${files / 10} (of|jobs|tasks)`), ...flags), files);
  });
}
await withScope(async (scope) => {
  const { path, arcsub } = await userOf(scope);
  const urls = Array.from({ length: MAX_LISTED_FILES + 1 }, (_, file) => `https://se.invalid/${file}.root`);
  writeFileSync(path("list"), urls.join("\n"));
  printRow(`Refuse ${urls.length} files`, await arcsub(/lists more than/, "--split", "list", "ana.xrsl"));
  const parents = [
    "--array",
    `1-${MAX_GATHERED + 1}`,
    "--pack",
    "-e",
    '&(executable=/bin/true)(jobname="ana-"$(INDEX))',
  ];
  await arcsub(new RegExp(`${MAX_GATHERED + 1} (of|jobs|tasks)`), "--campaign", "ana", ...parents);
  printRow(`Refuse ${MAX_GATHERED + 1} parents`, await arcsub(/a job may gather from/, "merge.xrsl"));
});
