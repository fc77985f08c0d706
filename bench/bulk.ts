// Measures arckill -a and arcclean -a of 10,000 jobs at scripted sites, beside another built checkout if one is named.
//   [BESIDE=FOLDER] node --import tsx bench/bulk.ts
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { systemClock } from "../src/model/time.ts";
import { ROOT, temporaryFolder } from "../test/support/files.ts";
import { scriptedUser, startScriptedArex } from "../test/support/scripted-arex.ts";
import { timed, withScope } from "./timing.ts";

const [JOBS, SITES] = [10_000, 3];
const JOB = "&(executable=work.sh)(stdout=out.txt)(walltime=1)";
/** The client has heard nothing of the jobs since it submitted them. */
const CASES = {
  arckill: { atSite: () => ({}), expected: `successfully cleaned: ${JOBS}` },
  arcclean: {
    atSite: ({ submittedAt }) => ({ state: "FINISHED", exitCode: 0, startedAt: submittedAt, endedAt: systemClock() }),
    expected: `deleted: ${JOBS}`,
  },
};

async function measure(scope, checkout) {
  const sites = await Promise.all(Array.from({ length: SITES }, () => startScriptedArex(scope)));
  for (const site of sites) site.pause();
  const [home, saved] = [temporaryFolder(scope, { "work.sh": "echo done" }), temporaryFolder(scope)];
  const env = { ...scriptedUser(scope).environment, HOME: home, ARCBROKER_HOME: join(home, "state") };
  async function time(expected, name, ...args) {
    const result = await timed([process.execPath, join(checkout, "dist", `${name}.js`), ...args], { cwd: home, env });
    if (!result.stdout.includes(expected))
      throw new Error(`${name} of ${checkout} failed: ${result.stderr.slice(0, 1000)}`);
    return result;
  }

  const flags = [...sites.flatMap(({ endpoint }) => ["-C", endpoint]), "--instances-max", String(JOBS)];
  await time(`${JOBS} of ${JOBS} jobs`, "arcsub", ...flags, "-e", JOB);
  cpSync(home, saved, { recursive: true });
  const submitted = sites.map(({ jobs }) => [...jobs.values()]);
  for (const [name, { atSite, expected }] of Object.entries(CASES)) {
    rmSync(home, { recursive: true });
    cpSync(saved, home, { recursive: true });
    for (const [at, { jobs }] of sites.entries()) {
      for (const job of submitted[at]) jobs.set(job.id, { ...job, ...atSite(job) });
    }
    const { cpuSeconds, peakMb } = await time(expected, name, "-a");
    console.log(
      `| \`${name} -a\` | ${checkout === ROOT ? "This" : checkout} | ${cpuSeconds.toFixed(1)} s | ${peakMb} MB |`,
    );
  }
}

console.log("| 10,000 jobs | Checkout | CPU time | Peak memory |\n|---|---|--:|--:|");
for (const checkout of [ROOT, process.env.BESIDE].filter(Boolean)) await withScope((scope) => measure(scope, checkout));
