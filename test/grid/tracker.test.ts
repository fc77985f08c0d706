import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../src/model/random.ts";
import { ROOT } from "../support/files.ts";
import { startLossyProxy } from "../support/lossy-proxy.ts";
import { createAuthority, installAuthority } from "../support/pki.ts";
import { eventually, run } from "../support/programs.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";
import { startVictim } from "../support/victims.ts";

const RESTLESS = join(ROOT, "test/support/restless-policy.js");
const PATIENCE = { seconds: 600, everyMs: 1000 };
const sites = (...numbers) => numbers.flatMap((number) => ["-C", `ce${number}.grid.test`]);
const inSite = (number, ...command) => run(join(ROOT, "test/grid/minigrid"), ["site", String(number), ...command]);

/** Each job notes its start and end in one file that all sites see, and prints where it ran. */
function gridUser(t, files = {}) {
  const work = `#!/bin/sh
echo "start $1" >>"$2"; while [ -e "$2.hold" ]; do sleep 1; done; sleep "$3"; echo "$1 ran at $(hostname -s)"; echo "end $1" >>"$2"\n`;
  // Registered first, so that it runs while the home folder is still there.
  t.after(async () => {
    await user.run("arckill", "-a");
    await user.run("arcclean", "-a", "-f");
  });
  const user = shellUser(t, { files: { "work.sh": work, ...files } });
  const diary = user.path("diary", "runs");
  mkdirSync(user.path("diary"));
  return Object.assign(user, {
    open: () => run("sh", ["-c", 'touch "$1" && chmod 755 "$0" "$0/diary" && chmod 666 "$1"', user.home, diary]),
    job: (name, seconds) =>
      `(&(executable=work.sh)(arguments=${name} "${diary}" ${seconds})(stdout=out)(jobname=${name})(walltime=20))`,
    runsOf: (name) =>
      readFileSync(diary, "utf8")
        .split("\n")
        .filter((line) => line.endsWith(` ${name}`)),
    history: async () => (await user.json("arcbroker", "history")).jobs,
  });
}

test("a job queued behind other people's load is moved, runs once, and is fetched by its first URI", async (t) => {
  // Sends jobs to ce1, and leaves moving them to the shipped policy.
  const policy = `import shipped from "arcbroker:earliest-finish";
    export default { ...shipped, name: "ce1-first", release: undefined,
      score: (job, target, context) => (shipped.score(job, target, context), target.site.startsWith("ce1") ? 1 : 0) };`;
  const user = gridUser(t, { "ce1-first.js": policy });
  await user.open();
  const load = await inSite(1, "sbatch", "--parsable", "-n", "2", "-o", "/dev/null", "--wrap", "sleep 600");
  assert.equal(load.status, 0, load.stderr);
  t.after(() => inSite(1, "scancel", load.stdout.trim()));

  const submitted = await user.run(
    "arcsub",
    ...sites(1, 2, 3),
    "-b",
    "./ce1-first.js",
    "-e",
    `+${user.job("mover", 1)}`,
  );
  const [first] = jobIdsIn(submitted.stdout);
  assert.match(first ?? submitted.stderr, /^https:\/\/ce1\./);
  const agent = startVictim(t, user, "arcbroker", "agent", "--interval", "2");
  await eventually(async () => (await user.history())[0].state === "finished", PATIENCE);
  agent.kill();

  assert.match((await user.run("arcbroker", "resolve", first)).stdout, /^https:\/\/ce[23]\./);
  assert.equal((await user.run("arcget", "-J", first)).status, 0);
  assert.match(readFileSync(user.path("mover", "out"), "utf8"), /^mover ran at ce[23]\n$/);
  assert.deepEqual(user.runsOf("mover"), ["start mover", "end mover"]);
});

test("a diamond of jobs completes across sites", async (t) => {
  const step = (name, needs, ...parents) => {
    const inputs = parents.map((parent) => `(${parent}.txt "task:${parent}/result")`).join("");
    const staging = inputs && `(inputfiles=${inputs})`;
    return `(&(executable=step.sh)(arguments=${name})(jobname=${name})(stdout=result)(walltime=1)${staging}${needs})`;
  };
  const user = gridUser(t, {
    "step.sh": '#!/bin/sh\necho "$1@$(hostname -s)($(cat ./*.txt 2>/dev/null | paste -sd,))"\n',
    "diamond.xrsl": `+${[
      step("split", "(runtimeenvironment=APPS/BIO/BLAST-2.13)"),
      step("left", "(runtimeenvironment=APPS/CHEM/GAUSS-10.2)", "split"),
      step("right", "(runtimeenvironment=APPS/BIO/BLAST-2.13)", "split"),
      step("join", "(runtimeenvironment=APPS/CHEM/GAUSS-10.2)", "left", "right"),
    ].join("\n")}`,
  });
  const { status, stderr } = await user.run("arcsub", ...sites(2, 3), "--wait", "diamond.xrsl");
  assert.equal(status, 0, stderr);
  assert.equal((await user.run("arccat", "join")).stdout, "join@ce2(left@ce2(split@ce3()),right@ce3(split@ce3()))\n");
});

test("jobs complete once, and never run in two places, while agents are killed and replies are lost", async (t) => {
  const user = gridUser(t, { "state/settings.toml": "tracking.retryPause = 1" });
  await user.open();
  const random = seededRandom(1);
  // The first jobs keep their slots until one of the others has been moved.
  const hold = user.path("diary", "runs.hold");
  writeFileSync(hold, "");
  const authority = createAuthority();
  user.env.X509_CERT_DIR = user.path("certificates");
  installAuthority(user.env.X509_CERT_DIR, authority);
  let lostReplies = 0;
  const drops = (line) => {
    const isLost = line.includes("/jobs") && random() < (/action=(new|kill)/.test(line) ? 0.3 : 0.05);
    lostReplies += isLost;
    return isLost;
  };
  const proxies = await Promise.all(
    [1, 2].map((n) => startLossyProxy(t, { site: `ce${n}.grid.test`, host: `127.2.0.${n}`, authority, drops })),
  );
  const names = Array.from({ length: 16 }, (_, index) => `job${index}`);
  const batch = `+${names.map((name) => user.job(name, 3)).join("")}`;
  const arcsub = startVictim(
    t,
    user,
    "arcsub",
    ...proxies.flatMap((endpoint) => ["-C", endpoint]),
    "-b",
    `${RESTLESS}:queued=7,unrest=0.8`,
    "--hold",
    "-e",
    batch,
  );
  await Promise.race([arcsub.ended, eventually(async () => (await user.history()).length > 0, { everyMs: 0 })]);
  arcsub.kill();

  let kills = 0;
  await eventually(async () => {
    const agent = startVictim(t, user, "arcbroker", "agent", "--interval", "0.5");
    // It prints a line for each change of state, so the kill falls in the middle of its work however slow it is.
    await Promise.race([agent.printed(1 + Math.floor(12 * random())), sleep(30_000, undefined, { ref: false })]);
    agent.kill();
    kills += (await agent.ended).signal === "SIGKILL";
    const tasks = await user.history();
    if (tasks.some(({ attempts }) => attempts.length > 1)) rmSync(hold, { force: true });
    return tasks.every(({ state }) => state === "finished" || state === "failed");
  }, PATIENCE);

  const tasks = await user.history();
  assert.deepEqual(
    tasks.map(({ state }) => state),
    names.map(() => "finished"),
  );
  // A run that a move cut short leaves a start without an end; one that overlapped would end too, or end late.
  for (const name of names) assert.match(user.runsOf(name).join("\n"), /^(start \w+\n)+end \w+$/);
  const moves = tasks.flatMap(({ attempts }) => attempts).length - tasks.length;
  await eventually(async () => {
    await user.run("arcget", "-a", "-J", "-f", "-D", "results");
    return (await user.history()).length === 0;
  }, PATIENCE);
  for (const name of names)
    assert.match(readFileSync(user.path("results", name, "out"), "utf8"), new RegExp(`^${name} ran at ce[12]\\n$`));
  t.diagnostic(JSON.stringify({ kills, moves, lostReplies }));
  assert.deepEqual([moves > 0, lostReplies > 0], [true, true]);
});
