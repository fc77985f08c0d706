// Measures arcstat and a round of the agent, as whole processes, with 10 and with 100,000 tasks queued at scripted sites.
//   node --import tsx bench/tracker.ts

import { chunksOf } from "../src/model/collections.ts";
import { decodeRecord, encodeRecord } from "../src/tracker/record/codec.ts";
import { openStore } from "../src/tracker/record/store/open.ts";
import { commandPath } from "../test/support/programs.ts";
import { scriptedUser, startScriptedArex } from "../test/support/scripted-arex.ts";
import { jobIdsIn, shellUser } from "../test/support/shell-user.ts";
import { sideBySide, timed, withScope } from "./timing.ts";

const SITES = 10;
const SIZES = [10, 100_000];
const RUNS = { arcstat: 5, round: 3 };
const JOB = `(&(executable=/bin/cat)(arguments=data)(inputfiles=(data ""))(stdout=out)(jobname=job)(walltime=60))`;

/** Really submits one job to each site and has the agent look at it, then copies both the task and the site's job. */
async function prepare(scope, size) {
  const sites = await Promise.all(
    Array.from({ length: SITES }, () => startScriptedArex(scope, { publishSeconds: 180 })),
  );
  const user = shellUser(scope, { files: { data: "input" }, environment: scriptedUser(scope).environment });
  for (const site of sites) site.pause();
  const siteFlags = sites.flatMap(({ endpoint }) => ["-C", endpoint]);
  const [uri] = jobIdsIn((await user.run("arcsub", ...siteFlags, "-t", "300", "-e", `+${JOB.repeat(SITES)}`)).stdout);
  await user.run("arcbroker", "agent", "--once");

  const store = openStore(user.path("state", "tasks.db"));
  const originals = (await store.find({})).map(decodeRecord);
  const numbers = Array.from({ length: size - originals.length }, (_, number) => number);
  for (const chunk of chunksOf(numbers, 10_000)) {
    await store.add(chunk.map((number) => encodeRecord(copyOf(originals[number % SITES], number, sites))));
  }
  await store.close();
  for (const site of sites) site.publish();
  return { user, sites, uri };
}

function copyOf(record, number, sites) {
  const attempt = record.attempts.at(-1);
  const { jobs } = sites.find(({ host }) => host === attempt.site);
  const originalId = attempt.uri.split("/").at(-1);
  const id = String(number).padStart(originalId.length, "0");
  jobs.set(id, { ...jobs.get(originalId), id });
  return {
    ...record,
    id: `${record.id.split("-")[0]}c-${String(number).padStart(6, "0")}`,
    job: { ...record.job, name: `job${number}` },
    attempts: [{ ...attempt, uri: attempt.uri.replace(originalId, id), marker: id }],
  };
}

async function measure({ user, sites }, name, ...args) {
  for (const site of sites) site.requests.length = 0;
  const result = await timed([process.execPath, commandPath(name), ...args], { cwd: user.home, env: user.env });
  if (result.status !== 0 || result.stderr) throw new Error(`${name} did not run cleanly: ${result.stderr}`);
  return { ...result, requests: Math.max(...sites.map((site) => site.requests.length)) };
}

async function medians(setups, runs, measureOnce) {
  return Object.values(
    await sideBySide(
      runs,
      setups.map((setup) => () => measureOnce(setup)),
    ),
  );
}

function printRows(title, results) {
  for (const [index, { seconds, cpuSeconds, peakMb, requests }] of results.entries()) {
    const cells = [
      title,
      SIZES[index].toLocaleString("en"),
      seconds.toFixed(2),
      cpuSeconds.toFixed(2),
      peakMb.toFixed(0),
      requests,
    ];
    console.log(`| ${cells.join(" | ")} |`);
  }
}

await withScope(async (scope) => {
  const setups = [];
  for (const size of SIZES) setups.push(await prepare(scope, size));
  console.log("| Command | Tasks | Wall time (s) | CPU (s) | Peak memory (MB) | Most requests to one site |");
  console.log("|---|--:|--:|--:|--:|--:|");
  const stats = await medians(setups, RUNS.arcstat, (setup) => measure(setup, "arcstat", setup.uri));
  printRows("`arcstat` of one job", stats);
  printRows(
    "`arcbroker agent --once`",
    await medians(setups, RUNS.round, (setup) => measure(setup, "arcbroker", "agent", "--once")),
  );
  console.log(
    `\n\`arcstat\` takes ${(stats[1].seconds / stats[0].seconds).toFixed(2)}× as long with the larger store.`,
  );
});
