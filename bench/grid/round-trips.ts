// Everyday commands over a 100 ms link, beside ARC 7's client. Run it inside a grid that has ce3 and ce4, with --delay.
// Arguments choose among the cases: few, thousand and big.
import { copyFileSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { MEGABYTE } from "../../src/io/text/quantities.ts";
import { eventually } from "../../test/support/programs.ts";
import { jobIdsIn } from "../../test/support/shell-user.ts";
import { sideBySide } from "../timing.ts";
import { clientOf, NOT_BEFORE_TOMORROW } from "./clients.ts";

const ARC7_SITE = ["-C", "https://ce4.grid.test/arex", "-T", "arcrest"];
/** Only ARC 6 keeps a job waiting for its start time, so that a thousand do not take the machine from the clients. */
const ARC6_SITE = ["-C", "https://ce3.grid.test/arex", "-T", "arcrest"];
const FILES = { "work.sh": '#!/bin/sh\necho begun; sleep "$1"\n', big: "" };
const BIG_FILE_MB = 200;
const RUNS = 7;

const jobOf = (seconds, more = "") => `(&(executable=work.sh)(arguments=${seconds})(stdout=out)(walltime=20)${more})`;
const users = { ours: clientOf("ours", FILES), arc7: clientOf("arc7", FILES) };

/** `work` gives the timed result of one client's command. */
async function compare(title, runs, work) {
  const { ours, arc7 } = await sideBySide(runs, { ours: () => work(users.ours), arc7: () => work(users.arc7) });
  const cells = [ours, arc7].map(({ seconds }) => `${seconds.toFixed(2)} s`);
  console.log(`| ${title} | ${cells.join(" | ")} | ${(ours.seconds / arc7.seconds).toFixed(2)}× |`);
}

async function expecting(count, pattern, running) {
  const result = await running;
  const found = result.stdout.match(pattern)?.length ?? 0;
  if (found !== count) throw new Error(`${found} of ${count} lines match ${pattern}: ${result.stdout.slice(0, 500)}`);
  return result;
}

function submit(user, job, count, site = ARC7_SITE) {
  // ARC 7's client cannot delegate to ARC 6.
  const flags = user === users.arc7 && site === ARC6_SITE ? ["--no-delegation"] : [];
  return expecting(count, /^Job submitted/gm, user.time("arcsub", ...site, ...flags, "-e", `+${job.repeat(count)}`));
}

/** By ARC's client, which goes by the published states, and so is the later to know. */
async function untilPublished(state, jobsOf = () => ["-a"]) {
  for (const user of Object.values(users)) {
    const lister = clientOf("arc7", { "jobs.dat": readFileSync(join(user.folder, "jobs.dat")) });
    const states = async () =>
      (await lister.time("arcstat", ...jobsOf(user))).stdout.match(/(?<=^ State: )\w+/gm) ?? ["None"];
    await eventually(async () => (await states()).every((each) => each === state), { seconds: 600, everyMs: 3000 });
  }
}

async function fetchOne(user, uri) {
  rmSync(join(user.folder, "results"), { recursive: true, force: true });
  return expecting(1, /^Results stored/gm, user.time("arcget", "-J", "-D", "results", uri));
}

async function few() {
  const uris = new Map(Object.values(users).map((user) => [user, []]));
  const send = (count) => async (user) => {
    const result = await submit(user, jobOf(0), count);
    uris.get(user).push(...jobIdsIn(result.stdout));
    // The site's work on these jobs must not slow the next command.
    await eventually(
      async () =>
        (await user.time("arcstat", ...uris.get(user).slice(-count))).stdout.match(/State: Finished/g)?.length ===
        count,
      { seconds: 600, everyMs: 2000 },
    );
    return result;
  };
  await compare("Submit one job", 3, send(1));
  await compare("Submit eight", 1, send(8));
  await untilPublished("Finished");
  const status = (count) => (user) =>
    expecting(count, /^ State: /gm, user.time("arcstat", ...uris.get(user).slice(0, count)));
  await compare("Status of one job", RUNS, status(1));
  await compare("Status of eight", RUNS, status(8));
  await compare("`arccat` of one job", RUNS, (user) =>
    expecting(1, /^begun$/gm, user.time("arccat", uris.get(user)[0])),
  );
  await compare("Fetch one job", RUNS, (user) => fetchOne(user, uris.get(user).pop()));
  for (const user of Object.values(users)) await user.time("arcclean", "-a");
}

/** Our client submits for both, as ARC's would take ten minutes. It would take as long to kill them all. */
async function thousand(count = 1000, killed = 50) {
  const uris = jobIdsIn((await submit(users.ours, jobOf(0, NOT_BEFORE_TOMORROW), count, ARC6_SITE)).stdout);
  copyFileSync(join(users.ours.folder, "jobs.dat"), join(users.arc7.folder, "jobs.dat"));
  await compare("Status of 1,000 jobs", RUNS, (user) => expecting(count, /^ State: /gm, user.time("arcstat", "-a")));
  const shareOf = (user) => (user === users.ours ? uris.slice(0, killed) : uris.slice(-killed));
  const onShare =
    (done, ...command) =>
    (user) =>
      expecting(1, new RegExp(`${done}: ${killed}\\b`, "g"), user.time(...command, ...shareOf(user)));
  await compare(`Kill ${killed} jobs`, 1, onShare("killed", "arckill", "-k"));
  await untilPublished("Killed", shareOf);
  await compare(`Clean ${killed} jobs`, 1, onShare("deleted", "arcclean"));
  await users.ours.time("arckill", ...uris.slice(killed, -killed));
}

async function big() {
  const job = '(&(executable=/bin/true)(stdout=out)(inputfiles=(big ""))(outputfiles=(big ""))(jobname=big))';
  const uris = new Map();
  await compare(`Upload ${BIG_FILE_MB} MB`, 1, async (user) => {
    truncateSync(join(user.folder, "big"), BIG_FILE_MB * MEGABYTE);
    const result = await submit(user, job, 1, ARC6_SITE);
    uris.set(user, jobIdsIn(result.stdout)[0]);
    return result;
  });
  await untilPublished("Finished");
  await compare(`Download ${BIG_FILE_MB} MB`, 1, async (user) => {
    const result = await fetchOne(user, uris.get(user));
    const { size } = statSync(join(user.folder, "results/big/big"));
    if (size !== BIG_FILE_MB * MEGABYTE) throw new Error(`${size} bytes came back`);
    return result;
  });
}

const CASES = { few, big, thousand };
const names = process.argv.slice(2);
console.log("| Work | arcbroker | ARC 7 | Ratio |\n|---|--:|--:|--:|");
for (const name of names.length > 0 ? names : Object.keys(CASES)) await CASES[name]();
