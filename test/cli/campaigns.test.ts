import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "csv-parse/sync";
import { shellWord } from "../../src/io/text/shell.ts";
import { commandPath, needsPrograms, run } from "../support/programs.ts";
import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { shellUser } from "../support/shell-user.ts";

const FILES = {
  "fit.sh": '#!/bin/sh\ncase $1 in bad*) echo "cannot read $1" >&2; exit 3;; esac\necho "fit $1"\n',
  "job.xrsl": '&(executable=fit.sh)(arguments=$(mass))(stdout=out)(stderr=err)(jobname="fit"#$(INDEX))',
  "rows.csv": 'mass,note\n1,=cmd|calc\nbad1,-2.5\n3,"a,b"\nbad2,x\n',
  "state/settings.toml": "tracking.waitInterval = 0.05",
};

async function setUp(t, files = {}, options = {}) {
  const site = await startScriptedArex(t, { run: runForReal, ...options });
  const user = shellUser(t, { files: { ...FILES, ...files }, environment: scriptedUser(t).environment });
  const arcsub = (...args) => user.run("arcsub", "-C", site.endpoint, ...args);
  const sweep = (...args) => arcsub("--campaign", "scan", "--parameters", "rows.csv", "job.xrsl", ...args);
  return { site, user, arcsub, sweep, arcbroker: (...args) => user.run("arcbroker", ...args) };
}

test("a sweep is submitted, looked at, mended and fetched with four commands", async (t) => {
  const { site, user, sweep, arcbroker } = await setUp(t);
  assert.equal((await sweep("--fetch", "out")).status, 1);

  const { stdout } = await arcbroker("status", "scan");
  assert.match(stdout, /^scan: 4 tasks: 2 finished, 2 failed; ended after /);
  assert.match(
    stdout,
    /\n2 failed at \S+: exit code 3\n {2}Rows 2, 4\n {2}Row 2 \(fit2, mass=bad1, note=-2.5\):\n {4}\| cannot read bad1\n/,
  );

  const table = parse((await arcbroker("status", "scan", "--csv")).stdout, { columns: true });
  assert.deepEqual(
    table.map(({ row, note, state, site, exit_code }) => [row, note, state, site, exit_code]),
    [
      ["1", "'=cmd|calc", "finished", site.host, "0"],
      ["2", "-2.5", "failed", site.host, "3"],
      ["3", "a,b", "finished", site.host, "0"],
      ["4", "x", "failed", site.host, "3"],
    ],
  );

  writeFileSync(user.path("rows.csv"), FILES["rows.csv"].replace("bad1", "2"));
  writeFileSync(user.path("fit.sh"), '#!/bin/sh\necho "new fit $1"\n');
  mkdirSync(user.path("elsewhere"));
  const rerun = await user.runIn("elsewhere", "arcbroker", "rerun", "scan", "--walltime", "2h");
  assert.equal(
    rerun.stdout,
    "Changed inputs: fit.sh\nChanged parameters: mass=2 in row 2\nChanged in the description: arguments, wallSeconds\nFinished on an earlier version of an input, and left so: 2 tasks\nJobs processed: 2, run again: 2\n",
  );

  assert.equal((await arcbroker("wait", "scan", "--fetch", "out")).status, 0);
  const outputs = [1, 2, 3, 4].map((row) => readFileSync(user.path("out", `fit${row}`, "out"), "utf8"));
  assert.deepEqual(outputs, ["fit 1\n", "new fit 2\n", "fit 3\n", "new fit bad2\n"]);
  assert.deepEqual(readdirSync(user.path("out", "fit2")), ["err", "out"]);
  assert.deepEqual(readdirSync(user.path("out")), [".failed", "fit1", "fit2", "fit3", "fit4"]);
  assert.equal(readdirSync(user.path("out", ".failed")).length, 2, "what the failed runs left is kept apart");

  const { counts, failures } = await user.json("arcbroker", "status", "scan");
  assert.deepEqual([counts, failures, site.jobs.size], [{ finished: 4 }, [], 0]);
});

test("the tally and the last lines of errors outlast arcget", async (t) => {
  const { user, sweep, arcbroker } = await setUp(t);
  await sweep("--wait");
  assert.equal((await user.run("arcget", "--campaign", "sc*")).status, 0);
  const { counts, failures } = await user.json("arcbroker", "status", "scan");
  assert.deepEqual(
    [counts, failures[0].rows, failures[0].examples[1].errorTail],
    [{ finished: 2, failed: 2 }, [2, 4], "cannot read bad2"],
  );
  const { status, stderr } = await arcbroker("rerun", "scan", "--keep-files");
  assert.deepEqual([status, stderr.match(/^ERROR: fit[24]: it was cleaned away with its files/gm).length], [1, 2]);
});

test("arcresub and rerun --keep-files send the old files, and say which have changed", async (t) => {
  const { user, sweep, arcbroker } = await setUp(t);
  await sweep("--wait");
  writeFileSync(user.path("fit.sh"), "#!/bin/sh\n");
  assert.match((await user.run("arcresub", "fit2")).stderr, /fit\.sh changed since, and the old content was sent/);
  await arcbroker("wait", "scan");
  assert.match(
    (await arcbroker("rerun", "scan", "--keep-files")).stdout,
    /^Changed since, and sent as they were: fit\.sh\n/,
  );
  assert.match((await arcbroker("wait", "scan")).stdout, /2 finished, 2 failed/);
});

test("every batch is a campaign, and names select in job commands", async (t) => {
  const { user, arcsub, sweep, arcbroker } = await setUp(t);
  await sweep();
  const { campaign } = JSON.parse((await arcsub("--json", "-e", "&(executable=/bin/true)(jobname=single1)")).stdout);
  assert.match(campaign, /^single-\w{6}$/);
  assert.deepEqual((await user.json("arcbroker", "status")).campaigns.map(({ name }) => name).sort(), [
    "scan",
    campaign,
  ]);
  const namesOf = async (...selection) => (await user.json("arcstat", ...selection)).jobs.map(({ name }) => name);
  assert.deepEqual(await namesOf("--campaign", "scan"), ["fit1", "fit2", "fit3", "fit4"]);
  assert.deepEqual(await namesOf("--campaign", "scan", "*1"), ["fit1"]);
  assert.deepEqual(await namesOf("*1"), ["fit1", "single1"]);
  assert.match((await arcbroker("status", "scna")).stderr, /no campaign is known as scna; did you mean "scan"/);
  assert.match(
    (await arcsub("--campaign", "a/b", "-e", "&(executable=/bin/true)")).stderr,
    /cannot be the name of a campaign/,
  );
});

test("a watched campaign whose jobs all fail pauses early and says why, and --max-failures lets it go on", async (t) => {
  const twoAtATime =
    "export default { score: () => 0, release: (job, targets) => targets.filter(({ ours }) => ours.queued.size + ours.running.size < 2) };";
  const { site, arcsub, arcbroker } = await setUp(t, { "slow.js": twoAtATime }, { run: () => ({ exitCode: 127 }) });
  const job = "&(executable=/bin/nothing)(arguments=$(INDEX))";
  const { status, stderr } = await arcsub(
    "--campaign",
    "bad",
    "--array",
    "1-30",
    "-b",
    "./slow.js",
    "--wait",
    "-e",
    job,
  );
  assert.match(
    stderr,
    /the campaign bad is paused \(1[01] tasks failed, most often by exit code 127, and none has finished\)/,
  );
  assert.deepEqual([status, site.runs.size < 14], [1, true]);
  assert.match((await arcbroker("status", "bad")).stdout, /; paused\n.*\nPaused: /s);

  await arcbroker("wait", "bad", "--max-failures", "17");
  assert.deepEqual([site.runs.size >= 18, site.runs.size < 22], [true, true]);
});

test("a name cannot forge a line of arcstat, and --json prints a document when a command fails", async (t) => {
  const { user, arcsub } = await setUp(t);
  await arcsub("-e", '&(executable=/bin/true)(jobname="a\n State: Forged")');
  assert.match((await user.run("arcstat", "-a")).stdout, /\n Name: a State: Forged\n State: /);
  const { error } = JSON.parse((await arcsub("--json", "-e", "&(executable=absent.sh)")).stdout);
  assert.equal(error.code, "not-found");
});

test("a job that waits for a failed one shows as blocked, by its name", async (t) => {
  const { arcsub, arcbroker } = await setUp(t);
  const jobs = "+(&(executable=/bin/false)(jobname=part))(&(executable=/bin/true)(jobname=merge)(after=part))";
  await arcsub("--campaign", "flow", "--wait", "-e", jobs);
  assert.match(
    (await arcbroker("status", "flow")).stdout,
    /\n1 blocked: a job that it depends on did not deliver\n {2}merge\n/,
  );
});

test("a named campaign on a terminal gets a summary, and no line for each job", needsPrograms("script"), async (t) => {
  const { site, user } = await setUp(t);
  const words = [
    process.execPath,
    commandPath("arcsub"),
    "-C",
    site.endpoint,
    "--campaign",
    "c",
    "--parameters",
    "rows.csv",
    "job.xrsl",
    "--fetch",
    "out",
  ];
  const { stdout } = await run("script", ["-qc", words.map(shellWord).join(" "), "/dev/null"], {
    cwd: user.home,
    env: user.env,
  });
  assert.match(stdout, /Results stored under out: 2 jobs/);
  assert.match(stdout, /Kept apart under out\/\.failed: 2 jobs/);
  assert.doesNotMatch(stdout, /with jobid|stored at/);
});
