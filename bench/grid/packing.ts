// Many short tasks on the real grid's 14 slots, beside ARC's client and GNU parallel. Run it inside the grid.
import { eventually, run } from "../../test/support/programs.ts";
import { clientOf, HOSTS, SITE_FLAGS } from "./clients.ts";

const [TASKS, TASK_SECONDS, SLOTS] = [1000, 2, 14];
const JOB = `&(executable=/bin/sleep)(arguments=${TASK_SECONDS})(stdout=out)(walltime=1)`;

async function timed(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

const CASES = {
  async ours() {
    const user = clientOf("ours");
    const { seconds, stdout } = await user.time(
      "arcsub",
      ...SITE_FLAGS,
      "--array",
      `1-${TASKS}`,
      "--pack",
      "--wait",
      "-e",
      JOB,
    );
    if (!stdout.includes(`Jobs ended: ${TASKS} finished`)) throw new Error(stdout.slice(-200));
    await user.time("arcclean", "-a");
    return ["arcbroker `--pack --wait`", TASKS, seconds];
  },
  async arc() {
    const [user, tasks] = [clientOf("arc"), TASKS / 10];
    const ask = (name, ...flags) =>
      Promise.all(HOSTS.map((host) => user.time(name, "-c", host, ...flags).catch(() => ({ stdout: "" }))));
    const finished = async () =>
      (await ask("arcstat")).flatMap(({ stdout }) => stdout.match(/State: Finished/g) ?? []).length;
    const seconds = await timed(async () => {
      await user.time("arcsub", ...SITE_FLAGS, "-b", "FastestQueue", "-e", `+${`(${JOB})`.repeat(tasks)}`);
      await eventually(async () => (await finished()) === tasks, { seconds: 1800, everyMs: 2000 });
    });
    await ask("arcclean");
    return ["ARC `-b FastestQueue`, then `arcstat`", tasks, seconds];
  },
  async parallel() {
    const line = `seq ${TASKS} | parallel --will-cite -j ${SLOTS} -N0 sleep ${TASK_SECONDS}`;
    const seconds = await timed(async () => {
      const { status, stderr } = await run("sh", ["-c", line]);
      if (status !== 0) throw new Error(stderr);
    });
    return [`GNU parallel \`-j ${SLOTS}\`, with no grid`, TASKS, seconds];
  },
};

function printRow([who, tasks, seconds]) {
  const allowed = (tasks * TASK_SECONDS) / SLOTS;
  console.log(`| ${who} | ${tasks} | ${seconds.toFixed(0)} s | ${(seconds / allowed).toFixed(2)}× |`);
}

console.log("| Client | Tasks | All finished after | Over what the slots allow |\n|---|--:|--:|--:|");
printRow(await CASES.ours());
// GNU parallel only sleeps, and needs no grid.
await Promise.all([CASES.arc().then(printRow), CASES.parallel().then(printRow)]);
