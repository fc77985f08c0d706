// What tasks cost the client, at three scripted sites, beside another built checkout if one is named.
//   [BESIDE=FOLDER] node --import tsx bench/task-cost.ts [--plain TASKS] [--held TASKS]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { ROOT } from "../test/support/files.ts";
import { scriptedUser, startScriptedArex } from "../test/support/scripted-arex.ts";
import { shellUser } from "../test/support/shell-user.ts";
import { timed, usageSoFar, withScope } from "./timing.ts";

const SIZES = { plain: "20000", held: "50000" };
const [SITES, SLOTS] = [3, 100];
const JOB = "&(executable=work.sh)(arguments=$(INDEX))(jobname=task$(INDEX))(stdout=out.txt)(walltime=1)";
/** The default policy holds a new campaign for five minutes where none of it starts, and all of this must fit in those. */
const IDLE_SECONDS = { unmeasured: 20, measured: 60, shown: 30 };
const MEGABYTE = 2 ** 20;

async function prepare(scope, checkout, tasks) {
  const sites = await Promise.all(Array.from({ length: SITES }, () => startScriptedArex(scope, { slots: SLOTS })));
  const user = shellUser(scope, { files: { "work.sh": "echo done" }, environment: scriptedUser(scope).environment });
  const commandOf = (name, ...args) => [process.execPath, join(checkout, "dist", `${name}.js`), ...args];
  async function time(name, ...args) {
    const result = await timed(commandOf(name, ...args), { cwd: user.home, env: user.env });
    if (result.status !== 0) throw new Error(`${name} of ${checkout} failed: ${result.stderr.slice(0, 1000)}`);
    return result;
  }
  const flags = [...sites.flatMap(({ endpoint }) => ["-C", endpoint]), "--campaign", "scan", "--array", `1-${tasks}`];
  return { checkout, sites, user, commandOf, time, submit: (...more) => time("arcsub", ...flags, ...more, "-e", JOB) };
}

async function* plain({ checkout, user, time, submit }, tasks) {
  const { cpuSeconds, peakMb, writtenMb, seconds } = await submit("--fetch", "results");
  const fetched = readdirSync(user.path("results")).length;
  if (fetched !== tasks) throw new Error(`${fetched} of ${tasks} results were fetched`);
  yield [
    "from `arcsub` to the last result",
    `${cpuSeconds.toFixed(1)} s of CPU, ${peakMb} MB, ${writtenMb.toFixed(0)} MB written, in ${seconds.toFixed(0)} s`,
  ];
  // An earlier release may not know how to forget.
  if (checkout !== ROOT) return;
  const storeSize = () => `${(statSync(user.path("state", "tasks.db")).size / MEGABYTE).toFixed(1)} MB`;
  const cleaned = storeSize();
  await time("arcbroker", "forget", "scan");
  yield ["the store once all are cleaned, and then forgotten", `${cleaned}, and then ${storeSize()}`];
}

async function* held({ sites, user, commandOf, time, submit }, tasks) {
  for (const site of sites) site.pause();
  await submit("--hold");
  const [node, ...args] = commandOf("arcbroker", "wait", "scan");
  const waiter = spawn(node, args, { cwd: user.home, env: { ...process.env, ...user.env }, stdio: "ignore" });
  const exited = once(waiter, "exit");
  const usageAfter = (seconds) => sleep(1000 * seconds).then(() => usageSoFar(waiter.pid));
  const watch = async () => [await usageAfter(IDLE_SECONDS.unmeasured), await usageAfter(IDLE_SECONDS.measured)];
  const [before, after] = await watch().finally(() => waiter.kill("SIGKILL"));
  await exited;
  const { counts } = JSON.parse((await time("arcbroker", "status", "scan", "--json")).stdout);
  if (!(counts.held > tasks / 2)) throw new Error(`the tasks did not stay held: ${JSON.stringify(counts)}`);
  const rate = (figure) => (((after[figure] - before[figure]) * IDLE_SECONDS.shown) / IDLE_SECONDS.measured).toFixed(2);
  yield [
    `\`wait\` with ${counts.held.toLocaleString("en")} held, every ${IDLE_SECONDS.shown} s`,
    `${rate("cpuSeconds")} s of CPU, ${rate("writtenMb")} MB written`,
  ];
}

const CASES = { plain, held };
const { values } = parseArgs({ options: { plain: { type: "string" }, held: { type: "string" } } });
console.log("| Work | Checkout | Cost |\n|---|---|---|");
for (const [name, size] of Object.entries(Object.keys(values).length > 0 ? values : SIZES)) {
  const tasks = Number(size);
  for (const checkout of [ROOT, process.env.BESIDE].filter(Boolean)) {
    await withScope(async (scope) => {
      for await (const [work, cost] of CASES[name](await prepare(scope, checkout, tasks), tasks))
        console.log(
          `| ${tasks.toLocaleString("en")} tasks: ${work} | ${checkout === ROOT ? "This" : checkout} | ${cost} |`,
        );
    });
  }
}
