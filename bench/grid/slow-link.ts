// Jobs with large inputs, while the link to the most powerful site is slow. Run it inside the grid;
// arguments choose the policies.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { MEGABYTE } from "../../src/io/text/quantities.ts";
import { eventually, run } from "../../test/support/programs.ts";
import { clientOf, HOSTS } from "./clients.ts";

const JOBS = 12;
const INPUT_MB = 30;
// Each job has an input of its own, as one that they shared would cross the link only once.
const INPUTS = Array.from({ length: JOBS }, (_, index) => `data${index}`);
const jobFor = (input) => `(&(executable=work.sh)(inputfiles=(${input} ""))(stdout=out.txt)(walltime=1))`;
const files = {
  "work.sh": "#!/bin/sh\nsleep $((20 / SITE_SPEED))\n",
  "jobs.xrsl": `+${INPUTS.map(jobFor).join("")}`,
  "settings.toml": `[probes]\nsites = ${JSON.stringify(HOSTS)}\n`,
  ...Object.fromEntries(INPUTS.map((input) => [input, randomBytes(INPUT_MB * MEGABYTE)])),
};
const POLICIES =
  process.argv.length > 2 ? process.argv.slice(2) : ["earliest-finish", "network-aware", "best-suitable"];

/** Each case must start from sites that publish empty queues. */
async function untilIdle(user, sites) {
  const [program, ...args] = user.commandLine("arcinfo", ...sites, "--fresh", "--json");
  const isIdle = ({ freeSlots, totalSlots, waitingJobs }) => freeSlots === totalSlots && waitingJobs === 0;
  const allIdle = async () => JSON.parse((await run(program, args)).stdout).targets.every(isIdle);
  await eventually(allIdle, { seconds: 300, everyMs: 5000 });
}

const throttle = (...args) => execFileSync("tc", ["qdisc", ...args]);
throttle("add", "dev", "ce3", "root", "tbf", "rate", "20mbit", "burst", "32k", "latency", "50ms");
try {
  console.log("| Policy | Jobs at ce1, ce2, ce3 | All finished after |\n|---|---|--:|");
  for (const policy of POLICIES) {
    const user = clientOf("ours", files);
    const sites = HOSTS.flatMap((host) => ["-C", host]);
    await untilIdle(user, sites);
    const [program, ...probe] = user.commandLine("arcbroker", "probe");
    await run(program, probe);
    const { seconds, stdout } = await user.time(
      "arcsub",
      ...sites,
      "-b",
      policy,
      "--pin",
      "--wait",
      "--json",
      "jobs.xrsl",
    );
    const counts = HOSTS.map((host) => JSON.parse(stdout).jobs.filter(({ site }) => site === host).length);
    console.log(`| \`${policy}\` | ${counts.join(", ")} | ${seconds.toFixed(0)} s |`);
    await user.time("arcclean", "-a");
  }
} finally {
  throttle("del", "dev", "ce3", "root");
}
