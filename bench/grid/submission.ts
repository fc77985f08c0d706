// Whole commands against the real grid, beside the clients of ARC 6 and 7, and bare requests. Run it inside the grid.

import { readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createBroker, createJob, parseJobs } from "../../dist/index.js";
import { prepareJobs } from "../../src/describe/prepare.ts";
import { MEGABYTE } from "../../src/io/text/quantities.ts";
import { groupBy, sumOf } from "../../src/model/collections.ts";
import { eventually } from "../../test/support/programs.ts";
import { jobIdsIn } from "../../test/support/shell-user.ts";
import { mediansOf, sideBySide } from "../timing.ts";
import { submitBare } from "./bare.ts";
import { clientOf, HOSTS, NOT_BEFORE_TOMORROW, SITE_FLAGS } from "./clients.ts";

const UPLOAD = { name: "work.sh", content: "#!/bin/sh\necho done\n" };
const RUNNABLE = `&(executable=${UPLOAD.name})(stdout=out.txt)(walltime=1)`;
const DORMANT = RUNNABLE + NOT_BEFORE_TOMORROW;
/** ARC 7's client has no LDAP, and cannot delegate to ARC 6. These jobs need no delegation, and ours makes none. */
const ARC7_FLAGS = ["-T", "arcrest", "--no-delegation"];
const FLAGS = {
  ours: SITE_FLAGS,
  arc: [...SITE_FLAGS, "-b", "FastestQueue"],
  // It takes the first site that matches. Its FastestQueue finds no load in what REST publishes, and refuses all.
  arc7: [...HOSTS.flatMap((host) => ["-C", host]), ...ARC7_FLAGS],
};
const BIG_FILE_MB = 2048;

const userOf = (kind, job, count, checkout) =>
  clientOf(kind, { [UPLOAD.name]: UPLOAD.content, "jobs.xrsl": `+${`(${job})\n`.repeat(count)}` }, checkout);
const countIn = (stdout, pattern) => stdout.match(pattern)?.length ?? 0;
const forEachClient = (measure) => Object.fromEntries(Object.keys(FLAGS).map((kind) => [kind, () => measure(kind)]));

/** The ratio is to the fastest of the others. */
function printRow(work, { ours, arc, arc7, bare }) {
  const others = [arc, arc7, bare];
  const ratio = ours.seconds / Math.min(...others.filter(Boolean).map(({ seconds }) => seconds));
  const cells = [ours, ...others].map((figures) => (figures ? `${figures.seconds.toFixed(2)} s` : ""));
  console.log(`| ${work} | ${cells.join(" | ")} | ${ratio.toFixed(2)}× | ${ours.peakMb} MB |`);
}

function expectCount(found, expected, what) {
  if (found !== expected) throw new Error(`${found} of ${expected} ${what}`);
}

const submitted = [];

async function submit(kind, user, count) {
  const result = await user.time("arcsub", ...FLAGS[kind], "jobs.xrsl");
  const uris = jobIdsIn(result.stdout);
  submitted.push(...uris);
  expectCount(uris.length, count, "jobs were submitted");
  return { ...result, uris };
}

async function discardSubmitted() {
  const uris = submitted.splice(0);
  const broker = await createBroker({ home: clientOf("ours").folder });
  const ids = (await broker.adopt(uris.map((uri) => ({ uri, job: createJob() })))).map(({ id }) => id);
  await broker.cancel(ids);
  await broker.clean(ids, { force: true });
  await broker.close();
}

async function oneJob() {
  const regular = userOf("ours", DORMANT, 1);
  await submit("ours", regular, 1);
  const figures = await sideBySide(9, {
    ...forEachClient((kind) => submit(kind, userOf(kind, DORMANT, 1), 1)),
    warm: () => submit("ours", regular, 1),
    cold() {
      rmSync(join(regular.folder, "cache.db"));
      return submit("ours", regular, 1);
    },
  });
  printRow("Submit 1 job, warm", { ...figures, ours: figures.warm });
  printRow("Submit 1 job, cold", { ...figures, ours: figures.cold });
  printRow("Submit 1 job, as the first command ever", figures);
}

async function fifty() {
  const figures = await sideBySide(
    1,
    forEachClient((kind) => submit(kind, userOf(kind, DORMANT, 50), 50)),
  );
  printRow("Submit 50 jobs", figures);
}

/** Each client runs the command on all the user's jobs. ARC 6's handles only one site's at a time, so its times are summed. */
function onAllJobs(user, count, pattern, name, ...args) {
  const copyFor = (kind) => clientOf(kind, { "jobs.dat": readFileSync(join(user.folder, "jobs.dat")) });
  const users = { ours: user, arc: copyFor("arc"), arc7: copyFor("arc7") };
  const hosts = HOSTS.filter((host) => submitted.some((uri) => uri.includes(host)));
  return forEachClient(async (kind) => {
    const results = [];
    for (const selection of kind === "arc" ? hosts.map((host) => ["-c", host]) : [["-a"]]) {
      rmSync(join(users[kind].folder, "results"), { recursive: true, force: true });
      results.push(await users[kind].time(name, ...selection, ...args));
    }
    expectCount(
      sumOf(results, ({ stdout }) => countIn(stdout, pattern)),
      count,
      `jobs appeared in ${kind}'s ${name}`,
    );
    return { ...results[0], seconds: sumOf(results, ({ seconds }) => seconds) };
  });
}

/** ARC's clients would take ten minutes to submit these. */
async function thousand(count = 1000) {
  const user = userOf("ours", DORMANT, count);
  const [job] = await prepareJobs((await parseJobs(DORMANT)).jobs, user.folder);
  const { uris } = await submit("ours", user, count);
  printRow(`Status of ${count} jobs`, await sideBySide(7, onAllJobs(user, count, /^ State: /gm, "arcstat")));

  const jobsByHost = [...groupBy(uris, (uri) => new URL(uri).hostname)].map(([host, all]) => [
    host,
    all.map(() => job),
  ]);
  const figures = await sideBySide(3, {
    async ours() {
      await discardSubmitted();
      return submit("ours", userOf("ours", DORMANT, count), count);
    },
    async bare() {
      await discardSubmitted();
      const began = performance.now();
      submitted.push(...(await submitBare(jobsByHost, UPLOAD)));
      return { seconds: (performance.now() - began) / 1000 };
    },
  });
  printRow(`Submit ${count} jobs`, figures);
}

async function untilFinished(user, count) {
  const finished = async () => countIn((await user.time("arcstat", "-a")).stdout, /State: Finished/g) === count;
  await eventually(finished, { seconds: 1200, everyMs: 3000 });
}

async function outputs(count = 200) {
  const user = userOf("ours", RUNNABLE, count);
  await submit("ours", user, count);
  // ARC's clients go by the published states, which lag.
  const lister = clientOf("arc7", { "jobs.dat": readFileSync(join(user.folder, "jobs.dat")) });
  await untilFinished(lister, count);
  const fetching = onAllJobs(user, count, /^Results stored/gm, "arcget", "-k", "-D", "results");
  printRow(`Fetch the outputs of ${count} jobs`, await sideBySide(1, fetching));
}

async function bigFile() {
  const job = '&(executable=/bin/true)(stdout=out.txt)(inputfiles=(big ""))(outputfiles=(big ""))(jobname=out)';
  const users = {};
  async function upload(kind) {
    truncateSync(join(users[kind].folder, "big"), BIG_FILE_MB * MEGABYTE);
    const flags = kind === "arc7" ? ARC7_FLAGS : ["-T", "arcrest"];
    const result = await users[kind].time("arcsub", "-C", "https://ce3.grid.test/arex", ...flags, "-e", job);
    submitted.push(...jobIdsIn(result.stdout));
    return result;
  }
  async function download(kind) {
    await untilFinished(users[kind], 1);
    const result = await users[kind].time("arcget", "-a", "-k", "-J");
    expectCount(statSync(join(users[kind].folder, "out/big")).size, BIG_FILE_MB * MEGABYTE, "bytes came back");
    rmSync(join(users[kind].folder, "out"), { recursive: true });
    return result;
  }
  const turns = [];
  while (turns.length < 3) {
    for (const kind of Object.keys(FLAGS)) users[kind] = clientOf(kind, { big: "" });
    turns.push([await sideBySide(1, forEachClient(upload)), await sideBySide(1, forEachClient(download))]);
    // The site keeps its files in memory.
    await discardSubmitted();
    for (const { folder } of Object.values(users)) rmSync(join(folder, "big"));
  }
  for (const [way, work] of ["Upload 2 GB", "Download 2 GB"].entries()) {
    printRow(
      work,
      Object.fromEntries(Object.keys(FLAGS).map((kind) => [kind, mediansOf(turns.map((turn) => turn[way][kind]))])),
    );
  }
}

/** The built checkout in BESIDE takes the bare requests' column. */
async function besideOther() {
  for (const [count, runs] of [
    [1, 21],
    [50, 9],
    [1000, 5],
  ]) {
    const contender = async (checkout) => {
      const user = userOf("ours", DORMANT, count, checkout);
      if (count === 1) await submit("ours", user, count);
      return async () => {
        if (count > 50) await discardSubmitted();
        return submit("ours", count === 1 ? user : userOf("ours", DORMANT, count, checkout), count);
      };
    };
    const { ours, other } = await sideBySide(runs, {
      ours: await contender(),
      other: await contender(process.env.BESIDE),
    });
    printRow(`Submit ${count}, beside the other checkout`, { ours, bare: other });
  }
}

const QUICK = { one: oneJob, fifty };
const CASES = { ...QUICK, big: bigFile, outputs, thousand, ...(process.env.BESIDE && { beside: besideOther }) };
const { values, positionals } = parseArgs({ options: { full: { type: "boolean" } }, allowPositionals: true });

console.log(
  "| Work | arcbroker | ARC 6 | ARC 7 | Bare requests | Ratio | Peak memory |\n|---|--:|--:|--:|--:|--:|--:|",
);
for (const name of positionals.length > 0 ? positionals : Object.keys(values.full ? CASES : QUICK)) {
  await CASES[name]().finally(discardSubmitted);
}
