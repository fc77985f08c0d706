import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { run } from "../support/programs.ts";
import { pretendFor, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";

const JOB = "&(executable=/bin/true)";
const RECORDED = `file:${join(ROOT, "infosys-fixtures/test-grid/glue2-ldif")}`;
const gridUser = (t, files) => shellUser(t, { files, environment: scriptedUser(t).environment });

test("the demonstration runs a batch on three local sites and fetches the outputs", async (t) => {
  const results = temporaryFolder(t);
  const { status, stdout } = await run(join(ROOT, "examples/demo"), [results], { env: { HOME: results } });
  assert.equal(status, 0);
  assert.match(stdout, /^large-2 +server\/local .* 0$/m);
  assert.match(stdout, /^wide .* 1$/m, "only the laptop is rejected, having one slot");
  assert.match(readFileSync(join(results, "large-1/count.txt"), "utf8"), /^78498 primes up to 1000000/);
});

test("standard output has ARC's line alone, warnings go to standard error, and -o gets the ID", async (t) => {
  const site = await startScriptedArex(t);
  const user = gridUser(t, { "job.xrsl": `\uFEFF${JOB}\r\n(colour=10)\r\n` });
  const { status, stdout, stderr } = await user.run("arcsub", "-C", site.endpoint, "-o", "ids", "job.xrsl");
  assert.equal(status, 0);
  assert.equal(stdout, `Job submitted with jobid: ${site.endpoint}/rest/1.0/jobs/${[...site.jobs.keys()]}\n`);
  assert.match(stderr, /^WARNING: job\.xrsl:2:\d+: .*colour/);
  assert.equal(readFileSync(user.path("ids"), "utf8"), `${jobIdsIn(stdout)}\n`);
});

test("of three jobs with the second refused, two are tracked, one is reported, and the exit code is 1", async (t) => {
  const site = await startScriptedArex(t, { refuse: ({ name }) => name === "b" && "not that one" });
  const user = gridUser(t);
  const batch = `+${["a", "b", 'say "c"'].map((name) => `(${JOB}(jobname='${name}'))`).join("")}`;
  const { status, stdout, stderr } = await user.run("arcsub", "-C", site.endpoint, "-e", batch);
  assert.equal(status, 1);
  assert.match(stdout, /\n2 of 3 jobs were submitted\n\nThe following jobs were not submitted:\n \* Job nr\. 2: b\n$/);
  assert.match(stderr, /not that one/);
  const { jobs } = await user.json("arcstat", "-a");
  assert.deepEqual(
    jobs.map(({ name }) => name),
    ["a", 'say "c"'],
  );
});

test("jobs from separate invocations spread over equal sites whose figures never change", async (t) => {
  const stale = { slots: 2, publishSeconds: Number.POSITIVE_INFINITY, run: pretendFor(600) };
  const sites = [await startScriptedArex(t, stale), await startScriptedArex(t, stale)];
  const user = gridUser(t);
  const pool = sites.flatMap(({ endpoint }) => ["-C", endpoint]);
  for (const copies of ["1", "1", "49", "49"]) await user.run("arcsub", ...pool, "--instances-max", copies, "-e", JOB);
  assert.equal(sites[0].jobs.size + sites[1].jobs.size, 100);
  assert.ok(Math.abs(sites[0].jobs.size - 50) <= 3, `${sites[0].jobs.size} of 100 went to the first site`);
});

test("a job that matches nothing is told what each queue offers", async (t) => {
  const user = shellUser(t);
  const { status, stderr } = await user.run("arcsub", "-C", RECORDED, "-e", `${JOB}(memory=40000)`);
  assert.equal(status, 1);
  assert.match(stderr, /^ce1\.grid\.test\/main +memory-too-large .*40000 MB.*2048 MB$/m);
  assert.match(stderr, /^ce3\.grid\.test\/main +memory-too-large .*40000 MB.*16384 MB$/m);
});

test("rank needs no credentials for a recording, and lists the best first", async (t) => {
  const user = shellUser(t);
  const { jobs } = await user.json("arcbroker", "rank", "-C", RECORDED, "-b", "benchmark", "-e", `${JOB}(walltime=90)`);
  assert.deepEqual(
    jobs[0].ranked.map(({ site }) => site),
    ["ce3.grid.test", "ce2.grid.test"],
  );
  const [{ site, queue, code }] = jobs[0].rejected;
  assert.deepEqual([site, queue, code], ["ce1.grid.test", "main", "wall-time-too-long"]);
});

test("--require, --rank and --array reach the decision", async (t) => {
  const flags = ["--require", 'HOSTNAME != "ce1*"', "--rank=-SIZE_MEM_MB", "--array", "1-2"];
  const { jobs } = await shellUser(t).json(
    "arcbroker",
    "rank",
    "-C",
    RECORDED,
    ...flags,
    "-e",
    `${JOB}(jobname=n$(INDEX))`,
  );
  assert.deepEqual(
    jobs.map(({ name, ranked }) => `${name} ${ranked[0].site}`),
    ["n1 ce2.grid.test", "n2 ce2.grid.test"],
  );
});

test("brokername in client.conf chooses the policy, and its origin can be shown", async (t) => {
  const user = shellUser(t, { files: { ".arc/client.conf": "[common]\nbrokername=FastestQueue\n" } });
  const { stdout, stderr } = await user.run("arcbroker", "rank", "-d", "INFO", "-C", RECORDED, "-e", JOB);
  assert.match(stdout, /policy FastestQueue/);
  assert.match(stderr, /from brokername in .*client\.conf:2/);
});

test("a policy that throws as it loads is named, and nothing is submitted or kept", async (t) => {
  const site = await startScriptedArex(t);
  const user = gridUser(t, { "mine.js": 'throw new Error("oops");' });
  const { status, stderr } = await user.run("arcsub", "-C", site.endpoint, "-b", "./mine.js", "-e", JOB);
  assert.equal(status, 1);
  assert.match(stderr, /mine.*oops/);
  assert.equal(site.jobs.size, 0);
  assert.deepEqual(await user.json("arcstat", "-a"), { jobs: [] });
});

test("-x prints the description and creates no job", async (t) => {
  const site = await startScriptedArex(t);
  const { stdout } = await gridUser(t).run("arcsub", "-C", site.endpoint, "-x", "-e", `${JOB}(walltime=60)`);
  assert.match(stdout, /^Job description to be sent to 127\.[\d.]+:\n[\s\S]*WallTime>3600</);
  assert.equal(site.jobs.size, 0);
});

test("--wait exits with the jobs' outcome", async (t) => {
  const { status, stdout } = await shellUser(t).run(
    "arcsub",
    "-C",
    "local:here",
    "--wait",
    "-e",
    JOB,
    "-e",
    "&(executable=/bin/false)",
  );
  assert.equal(status, 1);
  assert.match(stdout, /Jobs ended: 1 finished, 1 failed/);
});

for (const [args, complaint] of [
  [["-e", JOB], /-C/],
  [["-C", RECORDED], /No job description/],
  [["-C", RECORDED, "-T", "gridftp", "-e", JOB], /gridftp is not supported.*arcrest/],
  [["-C", RECORDED, "-t", "soon", "-e", JOB], /number above 0, not "soon"/],
  [["-C", RECORDED, "--systemca", "--gridca", "-e", JOB], /exclude each other/],
  [["-C", RECORDED, "-o", "no/such/folder", "-e", JOB], /cannot write job IDs/],
]) {
  test(`arcsub ${args.filter((arg) => arg !== RECORDED).join(" ")} is refused with its cause`, async (t) => {
    const { status, stdout, stderr } = await shellUser(t).run("arcsub", ...args);
    assert.deepEqual([status, stdout], [1, ""]);
    assert.match(stderr, complaint);
  });
}

test("a batch too large for the sandbox that starts with the command is ranked in another", async (t) => {
  const { jobs } = await shellUser(t).json("arcbroker", "rank", "-C", RECORDED, "--array", "1-501", "-e", JOB);
  assert.equal(jobs.filter(({ ranked }) => ranked.length > 0).length, 501);
});

test("a batch's explanation gives the predicted wait and run time of the next best queue", async (t) => {
  const sites = ["-C", "local:slow?slots=1", "-C", "local:fast?slots=2&speed=2"];
  const job = "(&(executable=/bin/true)(walltime=60))";
  const { stdout } = await shellUser(t).run("arcsub", ...sites, "--explain", "--wait", "-e", `+${job}${job}`);
  assert.match(stdout, /^job 1 +fast\/local .* wait 0 s, run \d+ min.* slow\/local \(wait 0 s, run \d+ min\)/m);
});
