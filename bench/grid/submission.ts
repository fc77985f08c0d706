// Whole commands against the real grid, beside ARC's client and bare requests. Run it inside the grid.

import { readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createBroker, createJob, parseJobs } from "../../dist/index.js";
import { prepareJobs } from "../../src/describe/prepare.ts";
import { MEGABYTE } from "../../src/io/quantities.ts";
import { groupBy, median } from "../../src/model/collections.ts";
import { eventually } from "../../test/support/programs.ts";
import { jobIdsIn } from "../../test/support/shell-user.ts";
import { submitBare } from "./bare.ts";
import { clientOf, HOSTS, SITE_FLAGS } from "./clients.ts";

const UPLOAD = { name: "work.sh", content: "#!/bin/sh\necho done\n" };
const TOMORROW = new Date(Date.now() + 86_400_000).toISOString().replace(/\.\d+/, "");
const RUNNABLE = `&(executable=${UPLOAD.name})(stdout=out.txt)(walltime=1)`;
// The sites share the machine with the clients, so jobs that ran would slow whichever client came next.
const DORMANT = `${RUNNABLE}(starttime="${TOMORROW}")`;
const BROKER_FLAGS = { ours: [], arc: ["-b", "FastestQueue"] };
const BIG_FILE_MB = 2048;

const userOf = (kind, job, count) =>
  clientOf(kind, { [UPLOAD.name]: UPLOAD.content, "jobs.xrsl": `+${`(${job})\n`.repeat(count)}` });
const seconds = (figure) => (figure === undefined ? "" : `${figure.toFixed(2)} s`);
const countIn = (stdout, pattern) => stdout.match(pattern)?.length ?? 0;

function printRow(work, ours, arc, bare) {
  const ratio = arc === undefined ? "" : `${(arc / ours).toFixed(1)}×`;
  console.log(`| ${work} | ${seconds(ours)} | ${seconds(arc)} | ${ratio} | ${seconds(bare)} |`);
}

function expectCount(found, expected, what) {
  if (found !== expected) throw new Error(`${found} of ${expected} ${what}`);
}

async function submit(kind, user, count, ...flags) {
  const { seconds, stdout } = await user.time("arcsub", ...SITE_FLAGS, ...BROKER_FLAGS[kind], ...flags, "jobs.xrsl");
  expectCount(jobIdsIn(stdout).length, count, "jobs were submitted");
  return { seconds, uris: jobIdsIn(stdout) };
}

async function discard(uris) {
  const broker = await createBroker({ home: clientOf("ours").folder });
  await broker.adopt(uris.map((uri) => ({ uri, job: createJob() })));
  await broker.cancel(uris);
  await broker.clean(uris, { force: true });
  await broker.close();
}

async function oneJob(runs = 9) {
  const regular = userOf("ours", DORMANT, 1);
  const results = { cold: [], warm: [], arc: [] };
  const first = await submit("ours", regular, 1);
  for (let run = 0; run < runs; run++) {
    results.cold.push(await submit("ours", userOf("ours", DORMANT, 1), 1));
    results.warm.push(await submit("ours", regular, 1));
    results.arc.push(await submit("arc", userOf("arc", DORMANT, 1), 1));
  }
  const [cold, warm, arc] = Object.values(results).map((all) => median(all.map((one) => one.seconds)));
  printRow("Submit 1 job, with nothing cached", cold, arc);
  printRow("Submit 1 job", warm, arc);
  await discard([first, ...Object.values(results).flat()].flatMap(({ uris }) => uris));
}

/** ARC's commands handle only one site's jobs from a list that spans several, so they run once per site. */
async function timeAtEachSite(user, name, ...args) {
  const total = { seconds: 0, stdout: "" };
  for (const host of HOSTS) {
    const { seconds, stdout } = await user.time(name, "-c", host, ...args).catch(() => ({ seconds: 0, stdout: "" }));
    Object.assign(total, { seconds: total.seconds + seconds, stdout: total.stdout + stdout });
  }
  return total;
}

async function compare(work, user, count, pattern, name, ...args) {
  const arcUser = clientOf("arc", { "jobs.dat": readFileSync(join(user.folder, "jobs.dat")) });
  const [ours, arc] = [await user.time(name, "-a", ...args), await timeAtEachSite(arcUser, name, ...args)];
  for (const { stdout } of [ours, arc]) expectCount(countIn(stdout, pattern), count, `jobs appeared in ${name}`);
  printRow(work, ours.seconds, arc.seconds);
}

async function batch(count, { withStatus = false } = {}) {
  const user = userOf("ours", DORMANT, count);
  const ours = await submit("ours", user, count);
  if (withStatus) await compare(`Status of ${count} jobs`, user, count, /^Job: /gm, "arcstat");
  await discard(ours.uris);

  const [job] = await prepareJobs((await parseJobs(DORMANT)).jobs, user.folder);
  const jobsByHost = [...groupBy(ours.uris, (uri) => new URL(uri).hostname)].map(([host, uris]) => [
    host,
    uris.map(() => job),
  ]);
  const began = performance.now();
  const bareUris = await submitBare(jobsByHost, UPLOAD);
  const bareSeconds = (performance.now() - began) / 1000;
  await discard(bareUris);

  const arc = await submit("arc", userOf("arc", DORMANT, count), count);
  printRow(`Submit ${count} jobs with an upload each`, ours.seconds, arc.seconds, bareSeconds);
  await discard(arc.uris);
}

async function outputs(count) {
  const user = userOf("ours", RUNNABLE, count);
  const { uris } = await submit("ours", user, count);
  const arcUser = clientOf("arc", { "jobs.dat": readFileSync(join(user.folder, "jobs.dat")) });
  const finished = async () => countIn((await timeAtEachSite(arcUser, "arcstat")).stdout, /State: Finished/g) === count;
  await eventually(finished, { seconds: 1200, everyMs: 15_000 });
  await compare(
    `Fetch the outputs of ${count} jobs`,
    user,
    count,
    /^Results stored/gm,
    "arcget",
    "-k",
    "-D",
    "results",
  );
  await discard(uris);
}

async function bigFile() {
  const job = '&(executable=/bin/true)(stdout=out.txt)(inputfiles=(big ""))(outputfiles=(big ""))';
  const results = {};
  for (const kind of ["ours", "arc"]) {
    const user = clientOf(kind, { big: "" });
    truncateSync(join(user.folder, "big"), BIG_FILE_MB * MEGABYTE);
    const up = await user.time(
      "arcsub",
      "-C",
      "https://ce3.grid.test/arex",
      "-T",
      "arcrest",
      "-e",
      `${job}(jobname=out)`,
    );
    const finished = async () => (await user.time("arcstat", "-a")).stdout.includes("Finished");
    await eventually(finished, { seconds: 600, everyMs: 3000 });
    const down = await user.time("arcget", "-a", "-J");
    expectCount(statSync(join(user.folder, "out/big")).size, BIG_FILE_MB * MEGABYTE, "bytes came back");
    truncateSync(join(user.folder, "out/big"));
    results[kind] = { up, down };
  }
  for (const [way, verb] of Object.entries({ up: "Upload", down: "Download" })) {
    const [ours, arc] = [results.ours[way], results.arc[way]];
    printRow(`${verb} 2 GB (peak memory ${ours.peakMb} MB; ARC ${arc.peakMb} MB)`, ours.seconds, arc.seconds);
  }
}

const QUICK = { one: oneJob, fifty: () => batch(50) };
const CASES = {
  ...QUICK,
  big: bigFile,
  outputs: () => outputs(200),
  thousand: () => batch(1000, { withStatus: true }),
};
const { values, positionals } = parseArgs({ options: { full: { type: "boolean" } }, allowPositionals: true });

console.log("| Work | arcbroker | ARC's client | Faster by | Bare requests |\n|---|--:|--:|--:|--:|");
for (const name of positionals.length > 0 ? positionals : Object.keys(values.full ? CASES : QUICK)) await CASES[name]();
