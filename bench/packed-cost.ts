// What a trivial packed task costs the machine, from `arcsub` to its result, beside GNU parallel making the same folders.
//
//   bench/run packed-cost                                  2,000 tasks, medians of three
//   node --import tsx bench/packed-cost.ts COUNT [RUNS]    one run by default
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { commandPath } from "../test/support/programs.ts";
import { shellUser } from "../test/support/shell-user.ts";
import { sideBySide, timed, withScope } from "./timing.ts";

const [count, runs = 1] = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [2000, 3];
const rows = Array.from({ length: count }, (_, index) => index + 1);

// A local site's jobs are nobody's children. The first process of a namespace adopts them, and so is charged for them.
const ADOPTING = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "bash", "-c"];
const TO_THE_LAST =
  '/usr/bin/time -f "%U %S" -o own "$@" >/dev/null || exit; while kill -0 -1 2>/dev/null; do sleep 0.1; done';

const JOB = '&(executable=/bin/echo)(arguments=$(INDEX))(stdout=out)(jobname="t"#$(INDEX))';
const FLAGS = ["-C", "local:here?slots=4", "--array", `1-${count}`, "--pack", "--fetch", "results"];
const COMMANDS = {
  "arcsub --pack --fetch": [process.execPath, commandPath("arcsub"), ...FLAGS, "-e", JOB],
  "parallel -j 4": ["parallel", "-j", "4", "-a", "rows", "mkdir -p results/t{} && /bin/echo {} >results/t{}/out"],
};

const measure = (command) =>
  withScope(async (scope) => {
    const user = shellUser(scope, { files: { rows: `${rows.join("\n")}\n` } });
    const usage = await timed([...ADOPTING, TO_THE_LAST, "bash", ...command], { cwd: user.home, env: user.env });
    assert.equal(usage.status, 0, usage.stderr);
    assert.equal(readdirSync(user.path("results")).length, count);
    for (const row of rows) assert.equal(readFileSync(user.path("results", `t${row}`, "out"), "utf8"), `${row}\n`);
    const [own, ownSystem] = readFileSync(user.path("own"), "utf8").split(" ").map(Number);
    return { ...usage, adoptedSeconds: Math.max(0, usage.cpuSeconds - own - ownSystem) };
  });

const contenders = Object.entries(COMMANDS).map(([name, command]) => [name, () => measure(command)]);
const figures = await sideBySide(runs, Object.fromEntries(contenders));
const perTask = (seconds) => `${((1000 * seconds) / count).toFixed(1)} ms`;
console.log(
  `| ${count.toLocaleString("en")} tasks | CPU for each | Of that, at the site | Time | Peak memory | Written |`,
);
console.log("|---|--:|--:|--:|--:|--:|");
for (const [name, { cpuSeconds, adoptedSeconds, seconds, peakMb, writtenMb }] of Object.entries(figures)) {
  const cpu = `${perTask(cpuSeconds)} | ${perTask(adoptedSeconds)}`;
  console.log(`| \`${name}\` | ${cpu} | ${seconds.toFixed(0)} s | ${peakMb} MB | ${writtenMb.toFixed(0)} MB |`);
}
const [ours, theirs] = Object.values(figures);
console.log(`\narcbroker takes ${(ours.cpuSeconds / theirs.cpuSeconds).toFixed(2)}× the CPU.`);
