import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createBroker, createJob } from "../../src/index.ts";
import { changeJobList, readListedUris } from "../../src/tools/jobs-dat/job-list.ts";
import { ROOT } from "../support/files.ts";
import { commandPath, eventually, run } from "../support/programs.ts";
import { pretendFor, runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";
import { startVictim } from "../support/victims.ts";

const echo = (name, word) => `&(executable=/bin/echo)(arguments=${word})(stdout=out)(jobname="${name}")`;

async function setUp(t, options = { run: runForReal }) {
  const site = await startScriptedArex(t, options);
  const user = shellUser(t, { environment: scriptedUser(t).environment });
  const submit = async (...args) => jobIdsIn((await user.run("arcsub", "-C", site.endpoint, ...args)).stdout);
  const listed = (list = ".arc/jobs.dat") => readListedUris(user.path(list));
  return { site, user, submit, listed };
}

test("a job is shown, read and fetched in ARC's words, and then forgotten everywhere", async (t) => {
  const { site, user, submit, listed } = await setUp(t);
  const [id] = await submit("-e", echo("greeting", "hello"));
  assert.deepEqual(await listed(), [id]);
  await user.until("Finished", id);

  assert.equal(
    (await user.run("arcstat", "greeting")).stdout,
    `Job: ${id}\n Name: greeting\n State: Finished\n Exit Code: 0\n\nStatus of 1 jobs was queried, 1 jobs returned information\n`,
  );
  assert.equal((await user.run("arccat", id)).stdout, "hello\n");
  const folder = id.split("/").at(-1);
  assert.equal(
    (await user.run("arcget", id)).stdout,
    `Results stored at: ${folder}\nJobs processed: 1, successfully retrieved: 1, successfully cleaned: 1\n`,
  );
  assert.deepEqual(readdirSync(user.path(folder)), ["out"]);
  assert.deepEqual([await listed(), site.jobs.size], [[], 0]);
  const { status, stdout } = await user.run("arcstat", id);
  assert.deepEqual([status, stdout], [1, `Warning: Job not found in job list: ${id}\nNo jobs found, try later\n`]);
});

test("jobs of one name, even a path, get separate folders inside the one asked for", async (t) => {
  const { user, submit } = await setUp(t);
  await submit("-e", echo("../same", "one"), "-e", echo("../same", "two"));
  await user.until("Finished", "-a");
  await user.run("arcget", "-a", "-J", "-f", "-D", "results");
  const outputs = readdirSync(user.path("results")).map((name) =>
    readFileSync(user.path("results", name, "out"), "utf8"),
  );
  assert.deepEqual(outputs, ["one\n", "two\n"]);
});

test("a job list bounds -a and names, and an empty ID file chooses nothing", async (t) => {
  const { user, submit } = await setUp(t, { run: pretendFor(600) });
  const [usual] = await submit("-e", echo("fit", "a"));
  const [apart] = await submit("-j", "apart.dat", "-e", echo("fit", "b"));
  writeFileSync(user.path("none"), "# nothing\r\n\r\n");

  assert.match((await user.run("arckill", "-i", "none", "-s", "Running")).stderr, /No jobs given.*names none/);
  assert.match((await user.run("arcstat", "-s", "runing")).stderr, /did you mean "running"/i);
  assert.deepEqual(await user.json("arcstat", "-p", "fit"), { jobs: [usual] });
  const killed = await user.json("arckill", "-j", "apart.dat", "-a");
  assert.deepEqual(
    killed.jobs.map(({ id }) => id),
    [apart],
  );
  assert.deepEqual(await user.json("arcstat", "-p", "-s", "running"), { jobs: [usual] });
});

test("a job that only ARC's list knows is adopted, and one that only the site knows is synced", async (t) => {
  const { site, user, submit, listed } = await setUp(t);
  const [first, second] = await submit("-e", echo("it's #1, 100%", "one"), "-e", echo("second", "two"));
  await user.until("Finished", "-a");
  rmSync(user.env.ARCBROKER_HOME, { recursive: true });
  await changeJobList(user.path(".arc/jobs.dat"), { remove: [second] });

  assert.equal((await user.run("arccat", "it's #1, 100%")).stdout, "one\n");
  const { stdout } = await user.run("arcsync", "-f", "-C", site.endpoint);
  assert.equal(stdout, `Found the following new jobs:\nsecond (${second})\nTotal number of new jobs found: 1\n`);
  assert.deepEqual((await listed()).sort(), [first, second].sort());
});

test("a job that ARC's tools cleaned away is forgotten, and a missing row is restored", async (t) => {
  const { site, user, submit, listed } = await setUp(t);
  const [cleaned, kept] = await submit("-e", echo("a", "a"), "-e", echo("b", "b"));
  await user.until("Finished", "-a");
  site.jobs.delete(cleaned.split("/").at(-1));
  rmSync(user.path(".arc/jobs.dat"));
  assert.deepEqual(await user.json("arcstat", "-a", "-p"), { jobs: [kept] });
  assert.deepEqual(await listed(), [kept]);
});

test("a job list in a format that we cannot write is left alone, and stops nothing", async (t) => {
  const { site, user } = await setUp(t);
  const xml = `<ArcConfig>${" ".repeat(200)}</ArcConfig>`;
  writeFileSync(user.path("jobs.xml"), xml);
  const { status, stderr } = await user.run("arcsub", "-j", "jobs.xml", "-C", site.endpoint, "-e", echo("a", "a"));
  assert.equal(status, 0);
  assert.match(stderr, /job list is out of step/);
  assert.equal(readFileSync(user.path("jobs.xml"), "utf8"), xml);
  await user.until("Finished", "-j", "jobs.xml");
});

test("a job list that cannot be read makes no job count as cleaned away", async (t) => {
  const { site, user, submit } = await setUp(t);
  const [id] = await submit("-e", echo("a", "a"));
  await user.until("Finished", id);
  writeFileSync(user.path(".arc/jobs.dat"), "damaged ".repeat(50));
  site.failRequests(/session/, 404);
  assert.deepEqual(await user.json("arcstat", "-a", "-p"), { jobs: [id] });
  assert.equal(site.jobs.size, 1);
});

test("a reply that is no list of files leaves the results at their site", async (t) => {
  const { site, user, submit } = await setUp(t);
  const [id] = await submit("-e", echo("a", "a"));
  await user.until("Finished", id);
  for (const body of ["", "<html><body>Down for maintenance</body></html>"]) {
    site.failRequests(/session\/$/, { status: 200, body }, 3);
    const { status, stderr } = await user.run("arcget", id);
    assert.match(stderr, /sent no list|answered with a web page/);
    assert.deepEqual([status, site.jobs.size], [1, 1]);
  }
});

test("after arcresub the first ID leads to the new job, and ARC's list has only that", async (t) => {
  const { site, user, submit, listed } = await setUp(t);
  const other = await startScriptedArex(t, { run: runForReal });
  site.pause();
  const [first] = await submit("-e", echo("mover", "moved"));

  const alone = await user.run("arcresub", "-M", first);
  assert.equal(alone.status, 1, "with one site there is no other to go to");
  const [second] = jobIdsIn(
    (await user.run("arcresub", "-M", "-C", site.endpoint, "-C", other.endpoint, first)).stdout,
  );
  assert.ok(second.startsWith(other.endpoint));
  assert.equal((await user.run("arcbroker", "resolve", first)).stdout, `${second}\n`);
  assert.deepEqual(await listed(), [second]);
  const [{ attempts }] = (await user.json("arcbroker", "history", first)).jobs;
  assert.deepEqual(
    attempts.map(({ uri }) => uri),
    [first, second],
  );
  await user.until("Finished", first);
  assert.equal((await user.run("arccat", first)).stdout, "moved\n");
});

test("a command that leaves a job alone names the job's state", async (t) => {
  const { site, user, submit } = await setUp(t);
  site.pause();
  const [id] = await submit("-e", echo("waiting", "a"));
  await user.until("Queuing", id);
  for (const command of ["arcget", "arcclean", "arcresume"]) {
    assert.equal((await user.run(command, id)).stderr, "WARNING: skipping 1 queued job\n", command);
  }
});

test("arcclean leaves a job that has not ended", async (t) => {
  const { site, user, submit } = await setUp(t, { run: pretendFor(({ name }) => (name === "long" ? 600 : 0)) });
  await submit("-e", echo("long", "a"), "-e", echo("short", "b"));
  await user.until("Finished", "short");
  assert.equal((await user.run("arcclean", "-a", "-f")).stdout, "Jobs processed: 2, deleted: 1\n");
  const { status, stdout } = await user.run("arcclean", "long");
  assert.deepEqual([status, stdout], [0, "Jobs processed: 1, deleted: 0\n"]);
  assert.deepEqual(
    [...site.jobs.values()].map(({ name }) => name),
    ["long"],
  );
});

test("arcstat shows a held job, and warns that no agent will send it", async (t) => {
  const { site, user, submit } = await setUp(t);
  site.pause();
  await submit("-e", `+(${echo("parent", "a")})(${echo("child", "b")}(after=parent))`);
  const { stdout, stderr } = await user.run("arcstat", "child");
  assert.match(stdout, /State: Hold/);
  assert.match(stderr, /no agent is running/);
});

test("arcinfo describes the sites that answer, names the one that does not, and exits 1", async (t) => {
  const { site, user } = await setUp(t);
  const silent = await startScriptedArex(t);
  silent.vanish();
  const { status, stdout, stderr } = await user.run("arcinfo", site.endpoint, "-C", silent.endpoint);
  assert.equal(status, 1);
  assert.ok(stdout.includes(`  Submission endpoint: ${site.endpoint} (status: ok, interface: org.nordugrid.arcrest)`));
  assert.match(stdout, /Queue main: 4 of 4 slots free, 0 waiting \(published .* ago, fetched .* ago\)/);
  assert.ok(stderr.includes(silent.host));
});

test("arcstat does not ask for an agent while arcsub --wait looks after the job, and Ctrl-C says what is left", async (t) => {
  const { site, user } = await setUp(t);
  site.pause();
  const batch = `+(${echo("parent", "a")})(${echo("child", "b")}(after=parent))`;
  const waiter = startVictim(t, user, "arcsub", "--wait", "-C", site.endpoint, "-e", batch);
  await eventually(async () => {
    const { stdout, stderr } = await user.run("arcstat", "child");
    return stdout.includes("State: Hold") && stderr === "";
  });
  waiter.interrupt();
  const { status, stderr } = await waiter.ended;
  assert.equal(status, 130);
  assert.match(stderr, /the jobs go on/);
  assert.match((await user.run("arcstat", "child")).stderr, /no agent is running to send the 1 job held/);
});

test("arckill -a does not first send a job whose submission was interrupted", async (t) => {
  const { site, user } = await setUp(t);
  const submitter = startVictim(t, user, "arcsub", "-C", site.endpoint, "-e", echo("late", "a"));
  site.dropReplies((line) => line.startsWith("POST jobs?action=new") && submitter.kill());
  await submitter.ended;
  assert.match((await user.run("arckill", "-a")).stdout, /^Jobs processed: 1, successfully killed: 1/);
  assert.deepEqual(
    site.requests.filter((line) => line.startsWith("PUT")),
    [],
  );
});

test("arckill passes over a job that has ended since it was last seen", async (t) => {
  const { site, user, submit } = await setUp(t, { run: pretendFor(0) });
  await submit("-e", echo("quick", "a"));
  await eventually(() => [...site.jobs.values()].every(({ state }) => state === "FINISHED"));
  const { status, stdout } = await user.run("arckill", "-a");
  assert.deepEqual([status, stdout], [0, "Jobs processed: 0, successfully killed: 0, successfully cleaned: 0\n"]);
});

test("arcget puts the site's log in a job's gmlog folder", async (t) => {
  const { user, submit } = await setUp(t);
  await submit("-e", `${echo("logged", "a")}(gmlog=./log/)`);
  await user.until("Finished", "-a");
  await user.run("arcget", "-a", "-J");
  assert.match(readFileSync(user.path("logged/log/errors"), "utf8"), /^Job state change/);
});

test("the rate at which a site fetches remote inputs is learnt from jobs that fetched side by side", async (t) => {
  const { site, user, submit } = await setUp(t, { run: pretendFor(0) });
  const job = '&(executable=/bin/true)(inputfiles=(in "https://data.invalid/a,b"))';
  await submit("-e", job, "-e", job);
  const ago = (seconds, from = Date.now()) => new Date(from - seconds * 1000).toISOString().replace(/\.\d+/, "");
  const began = Date.now();
  const times = `starttime=${ago(70, began)},endtime=${ago(60, began)}`;
  for (const held of site.jobs.values()) {
    held.statistics = [
      `inputfile:url=https://data.invalid/a,b,size=25000000,${times},fromcache=no`,
      `inputfile:url=https://data.invalid/c,size=900000000,${times},fromcache=yes`,
      `outputfile:url=https://data.invalid/d,size=900000000,${times}\n`,
    ].join("\n");
  }
  await user.until("Finished", "-a");
  await user.run("arcstat", "-a");
  const { jobs } = await user.json("arcbroker", "rank", "-C", site.endpoint, "--rank", "fetchMbps", "-e", job);
  assert.equal(jobs[0].ranked[0].score, 40);
});

test("a collection that is a label names no file, and its tasks are in the default list", async (t) => {
  const { site, user, listed } = await setUp(t);
  writeFileSync(user.path("notes"), "");
  const broker = await createBroker({ environment: user.env });
  t.after(() => broker.close());
  for (const collection of ["scan/run 7", "/no/such/scan", user.path("notes"), user.path("absent")]) {
    await broker.submit([createJob({ executable: "/bin/true" })], { sites: [site.endpoint], collection });
  }
  await user.run("arcbroker", "agent", "--once");
  assert.equal((await user.json("arcstat", "-a")).jobs.length, 2);
  assert.equal((await listed()).length, 2);
  assert.deepEqual(readdirSync(user.home).sort(), [".arc", "notes", "state"]);
  assert.equal(readFileSync(user.path("notes"), "utf8"), "");
});

test("the IDs of jobs that were sent reach the user when there is no room for them", async (t) => {
  const { site, user } = await setUp(t);
  const sub = ["-C", site.endpoint, "-e", echo("a", "b")];
  const toFile = await user.run("arcsub", ...sub, "-o", "/dev/full");
  assert.equal(toFile.status, 1);
  assert.match(toFile.stderr, /ENOSPC.*were sent all the same/);
  assert.ok(toFile.stderr.includes(jobIdsIn(toFile.stdout)[0]));

  for (const flags of [[], ["--json"]]) {
    const args = ["-c", '"$@" >/dev/full', "sh", process.execPath, commandPath("arcsub"), ...sub, ...flags];
    const { status, stderr } = await run("sh", args, { cwd: user.home, env: user.env });
    assert.equal(status, 1);
    assert.ok(stderr.includes([...site.jobs.keys()].at(-1)));
    assert.match(stderr, /^ERROR: the command did its work, but standard output could not be written: ENOSPC.*\n$/m);
  }
  assert.equal(site.jobs.size, 3);
});

test("arcclean after arckill succeeds, as with ARC's commands, but not for a job that never was", async (t) => {
  const { user, submit } = await setUp(t, { run: pretendFor(600) });
  const [id] = await submit("-e", echo("doomed", "a"));
  assert.equal((await user.run("arcclean", "-s", "Killed")).status, 1);
  assert.match((await user.run("arckill", id)).stdout, /successfully cleaned: 1/);
  for (const choice of [id, "doomed", "-a"]) {
    const { status, stdout } = await user.run("arcclean", choice);
    assert.deepEqual([status, stdout], [0, "Jobs processed: 1, deleted: 1\n"], choice);
  }
  const { status, stdout } = await user.run("arcclean", "other");
  assert.deepEqual([status, stdout], [1, "Warning: Job not found in job list: other\nNo jobs\n"]);
});

test("arccat names each of several jobs, beside their texts", async (t) => {
  const { user, submit } = await setUp(t);
  const [first, second] = await submit("-e", echo("a", "one"), "-e", echo("b", "two"));
  await user.until("Finished", "-a");
  const { stdout, stderr } = await user.run("arccat", "a", "b");
  assert.deepEqual([stdout, stderr], ["one\ntwo\n", `==> a (${first}) <==\n==> b (${second}) <==\n`]);
});

test("arcinfo -l has the lines that programs read from ARC's", async (t) => {
  const grid = `file:${join(ROOT, "infosys-fixtures/test-grid/glue2-xml")}`;
  const user = shellUser(t);
  const [{ stdout }, { targets }] = await Promise.all([user.run("arcinfo", "-l", grid), user.json("arcinfo", grid)]);
  const figures = (label) => [...stdout.matchAll(new RegExp(`${label}: (\\d+)$`, "gm"))].map(([, n]) => Number(n));
  assert.deepEqual(
    figures("Free slots"),
    targets.map(({ freeSlots }) => freeSlots),
  );
  assert.deepEqual(
    figures("Total slots"),
    targets.map(({ totalSlots }) => totalSlots),
  );
  assert.match(stdout, /^ +Max wall-time: \d+ (day|hour|minute)s?$/m);
});

test("arckill reads only the ended jobs' details before it kills, and leaves their results alone", async (t) => {
  const { site, user, submit, listed } = await setUp(t, { run: pretendFor(({ name }) => (name === "done" ? 0 : 600)) });
  const [done] = await submit("-e", `+(${echo("done", "a")})(${echo("long", "b")})(${echo("long", "c")})`);
  await eventually(() => [...site.jobs.values()].some(({ state }) => state === "FINISHED"));
  const beforeKill = [];
  site.tamper = (line, answer) => {
    const reply = answer();
    if (!site.requests.includes("POST jobs?action=kill") && line.endsWith("action=info")) beforeKill.push(reply.body);
    return reply;
  };
  assert.match((await user.run("arckill", "-a")).stdout, /^Jobs processed: 2, successfully killed: 2/m);
  assert.deepEqual(beforeKill.join("").match(/(?<=<Name>)\w+/g), ["done"]);
  assert.deepEqual(await listed(), [done]);
});
