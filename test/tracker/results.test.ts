// Whole commands against scripted A-REX sites that answer wrongly, or forget.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { openSqlite } from "../../src/io/disk/sqlite.ts";
import { seededRandom } from "../../src/model/random.ts";
import { pretendFor, runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";
import { startVictim } from "../support/victims.ts";

const JOB = '&(executable=/bin/cat)(inputfiles=(data ""))(stdout=out)(jobname=job)';
const PAGE = { status: 200, body: "<html><body>Down for maintenance</body></html>" };
const run = () => ({ files: { out: "result\n" } });

async function setUp(t, options = {}, tracking = "") {
  const site = await startScriptedArex(t, { run, ...options });
  const files = {
    data: "input",
    "state/settings.toml": `[tracking]\nwaitInterval = 0.05\nretryPause = 0.1\n${tracking}`,
  };
  const user = shellUser(t, { files, environment: scriptedUser(t).environment });
  const flags = (job = JOB) => ["-C", site.endpoint, "-e", job];
  return { site, user, flags, arcsub: (...args) => user.run("arcsub", ...flags(), ...args) };
}

for (const [what, reply] of Object.entries({ "a page": PAGE, nothing: { status: 200 } })) {
  test(`an output that is answered with ${what} is not stored, and the job stays`, async (t) => {
    const { site, user, arcsub } = await setUp(t);
    site.failRequests(/^GET .*session\/out$/, reply, Number.POSITIVE_INFINITY);
    const { status, stderr } = await arcsub("--fetch", "results");
    assert.match(stderr, /out is listed with 7 bytes, but \d+ came/);
    assert.deepEqual([status, existsSync(user.path("results", "job", "out")), site.jobs.size], [1, false, 1]);
  });

  test(`a finished job is not taken for failed when the site's word on it is ${what}`, async (t) => {
    const { site, arcsub } = await setUp(t);
    site.failRequests(/diagnose\/failed$/, reply, 2);
    assert.deepEqual([(await arcsub("--wait")).status, site.jobs.size], [0, 1]);
  });
}

for (const packing of [[], ["--pack", "1"]]) {
  test(`a job that does not write a declared output has failed, stays at its site, and can be rerun ${packing}`, async (t) => {
    const { site, user } = await setUp(t, { run: runForReal });
    writeFileSync(user.path("job.xrsl"), '&(executable=/bin/echo)(stdout=out)(jobname=job)(outputfiles=(fit.csv ""))');
    const sent = await user.run(
      "arcsub",
      "-C",
      site.endpoint,
      "job.xrsl",
      "--campaign",
      "c",
      "--fetch",
      "results",
      ...packing,
    );
    assert.match(sent.stderr, /ERROR: job failed: it did not write its output fit\.csv/);
    assert.deepEqual([sent.status, site.jobs.size, readdirSync(user.path("results"))], [1, 1, [".failed"]]);
    const { counts, failures } = await user.json("arcbroker", "status", "c");
    assert.deepEqual([counts, failures[0].cause], [{ failed: 1 }, "it did not write an output that it declares"]);

    assert.equal((await user.json("arcstat", "job")).jobs[0].state, "Finished");
    const got = await user.run("arcget", "-k", "job");
    assert.deepEqual([got.status, /WARNING: job: it did not write its output fit\.csv/.test(got.stderr)], [0, true]);

    writeFileSync(
      user.path("job.xrsl"),
      '&(executable=/bin/touch)(arguments=fit.csv)(jobname=job)(outputfiles=(fit.csv ""))',
    );
    assert.equal((await user.run("arcbroker", "rerun", "c")).status, 0);
    assert.equal((await user.run("arcbroker", "wait", "c", "--fetch", "results")).status, 0);
    assert.deepEqual(readdirSync(user.path("results", "job")), ["fit.csv"]);
  });
}

test("one 500 on an upload and one 502 on a download cost nothing", async (t) => {
  const { site, user, arcsub } = await setUp(t);
  site.failRequests(/^PUT/, 500);
  site.failRequests(/^GET .*session\/out$/, 502);
  const { status, stderr } = await arcsub("--fetch", "results");
  assert.deepEqual([status, stderr, site.runs.size], [0, "", 1]);
  assert.equal(readFileSync(user.path("results", "job", "out"), "utf8"), "result\n");
});

test("with 30 % of 500s on uploads and downloads, all of 30 jobs run once and are fetched", async (t) => {
  const { site, user, arcsub } = await setUp(t);
  const random = seededRandom(1);
  site.failRequests((line) => line.includes("/session/") && random() < 0.3, 500, Number.POSITIVE_INFINITY);
  const { status, stderr } = await arcsub("--array", "1-30", "--fetch", "results");
  assert.equal(status, 0, stderr);
  assert.deepEqual([...site.runs.values()], Array(30).fill({ started: 1, completed: 1 }));
  const outputs = readdirSync(user.path("results")).map((name) =>
    readFileSync(user.path("results", name, "out"), "utf8"),
  );
  assert.deepEqual(outputs, Array(30).fill("result\n"));
});

test("--wait ends when a site has forgotten its jobs, naming them and the remedy", async (t) => {
  const { site, arcsub } = await setUp(
    t,
    { onRun: () => Object.assign(site, { deniesJobs: true }) },
    "doubtfulAfter = 0.2",
  );
  const { status, stderr } = await arcsub("--wait");
  assert.equal(status, 1);
  assert.match(stderr, /ERROR: job https:\S+ doubtful: \S+ says that it has no such job/);
  assert.match(stderr, /arcclean --force/);
});

test("under another identity, a job's state is shown as stale, with the likely cause", async (t) => {
  const { user, arcsub } = await setUp(t);
  const [id] = jobIdsIn((await arcsub()).stdout);
  const own = user.env.X509_USER_PROXY;
  user.env.X509_USER_PROXY = scriptedUser(t, "Bob Roe").environment.X509_USER_PROXY;
  assert.match((await user.run("arcstat", id)).stdout, /Note: this state may be stale: .* another identity/);
  user.env.X509_USER_PROXY = own;
  assert.match((await user.run("arcstat", id)).stdout, /State: Finished\n Exit Code: 0\n\n/);
});

test("--fetch says that jobs which another command cleaned were removed elsewhere", async (t) => {
  const { site, user, flags } = await setUp(t, { slots: 1, run: pretendFor(0) });
  site.pause();
  // It is frozen while it waits for a reply, and so holds no lock on the store.
  const isFrozen = new Promise((resolve) => {
    site.failRequests((line) => line.endsWith("diagnose/status") && resolve(arcsub.freeze()));
  });
  const arcsub = startVictim(t, user, "arcsub", ...flags(), "--fetch", "results");
  await isFrozen;
  site.pause(false);
  await user.until("Finished", "-a");
  assert.equal((await user.run("arcget", "-a")).status, 0);
  arcsub.thaw();
  const { status, stderr } = await arcsub.ended;
  assert.match(stderr, /job finished, but it was removed by another command/);
  assert.deepEqual([status, /queued/.test(stderr), existsSync(user.path("results", "job"))], [1, false, false]);
});

test("agent --once fails on a store that it cannot write", async (t) => {
  const { user, arcsub } = await setUp(t);
  await arcsub();
  const store = await openSqlite(user.path("state", "tasks.db"));
  // Root may write to any file, so the store itself is made to refuse.
  for (const table of ["records", "notes"]) {
    for (const write of ["INSERT", "UPDATE"]) {
      store.query(
        `CREATE TRIGGER no_${write}_${table} BEFORE ${write} ON arcbroker_${table} BEGIN SELECT RAISE(FAIL, 'read-only'); END`,
        [],
      );
    }
  }
  store.close();
  const { status, stderr } = await user.run("arcbroker", "agent", "--once");
  assert.deepEqual([status, /read-only/.test(stderr)], [1, true]);
});

test("--wait ends, with the site's reason, at a site that does not admit its user", async (t) => {
  const { arcsub } = await setUp(t, { admit: () => false });
  const { status, stderr } = await arcsub("--wait");
  assert.deepEqual([status, /ERROR: job: .*does not admit/.test(stderr)], [1, true], stderr);
});

/** Each keeps `--fetch` from hearing that the site has cleaned the job. */
const BREAKS_IN_CLEANING = {
  "is killed": (site, command) => {
    site.tamper = (line, answer) => {
      if (line.endsWith("action=clean")) command.kill();
      return answer();
    };
  },
  "loses the site's replies": (site) => site.dropReplies(/action=clean$/, 2),
};

for (const [what, arrange] of Object.entries(BREAKS_IN_CLEANING)) {
  test(`after a --fetch that ${what} as it cleans, the next finds the results complete`, async (t) => {
    const { site, user, flags } = await setUp(t);
    const command = startVictim(t, user, "arcsub", ...flags(), "--campaign", "scan", "--fetch", "results");
    arrange(site, command);
    await command.ended;
    assert.equal(site.jobs.size, 0);

    const { status, stdout, stderr } = await user.run("arcbroker", "wait", "scan", "--fetch", "results");
    assert.deepEqual([status, stderr], [0, ""]);
    assert.match(stdout, /^Results stored at: results\/job$/m);
    assert.deepEqual(readdirSync(user.path("results"), { recursive: true }), ["job", "job/out"]);
    assert.deepEqual((await user.json("arcstat", "-a")).jobs, []);
  });
}

test("results that were fetched whole are no loss when their site later wipes the job", async (t) => {
  const { site, user, arcsub } = await setUp(t);
  site.failRequests(/action=clean$/, 400);
  await arcsub("--campaign", "scan", "--fetch", "results");
  for (const job of site.jobs.values()) job.state = "WIPED";
  await user.until("Deleted", "-a");
  const { status, stderr } = await user.run("arcbroker", "wait", "scan", "--fetch", "results");
  assert.deepEqual([status, stderr, readdirSync(user.path("results", "job"))], [0, "", ["out"]]);
});

test("a folder that was only partly fetched does not pass for complete once the site has lost the job", async (t) => {
  const { site, user, flags } = await setUp(t, { run: () => ({ files: { out: "result\n", plot: "lines" } }) });
  site.failRequests(/^GET .*session\/plot$/, PAGE, Number.POSITIVE_INFINITY);
  await user.run("arcsub", ...flags(`${JOB}(outputfiles=(plot ""))`), "--campaign", "scan", "--fetch", "results");
  site.jobs.clear();
  const { status, stderr } = await user.run("arcbroker", "wait", "scan", "--fetch", "results");
  const [partial] = readdirSync(user.path("results", ".incomplete"));
  assert.deepEqual([status, readdirSync(user.path("results"))], [1, [".incomplete"]]);
  assert.deepEqual(readdirSync(user.path("results", ".incomplete", partial)), ["out"]);
  assert.match(stderr, /^ERROR: https:/);
});

test("two waits that fetch at once both end well, and tidy up after a fetch that was killed", async (t) => {
  const { site, user, arcsub } = await setUp(t);
  await arcsub("--campaign", "c", "--instances-max", "12", "--wait");
  const victim = startVictim(t, user, "arcbroker", "wait", "c", "--fetch", "out");
  let reads = 0;
  site.tamper = (line, answer) => {
    if (/^GET .*session\/out$/.test(line) && ++reads === 6) victim.kill();
    return answer();
  };
  assert.equal((await victim.ended).signal, "SIGKILL");

  const waits = await Promise.all([1, 2].map(() => user.run("arcbroker", "wait", "c", "--fetch", "out")));
  assert.deepEqual(
    waits.map(({ status, stderr }) => [status, stderr]),
    [
      [0, ""],
      [0, ""],
    ],
  );
  const folders = readdirSync(user.path("out"));
  assert.deepEqual(
    [folders.map((name) => readdirSync(user.path("out", name))), site.jobs.size],
    [Array(12).fill(["out"]), 0],
  );
});
