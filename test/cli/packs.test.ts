import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { sumOf } from "../../src/model/collections.ts";
import { readPackLog } from "../../src/sites/launcher/manifest.ts";
import { packSeconds, packSize } from "../../src/tracker/packs/sizes.ts";
import { lanesFor, packsStarting } from "../../src/tracker/packs/widths.ts";
import { eventually } from "../support/programs.ts";
import {
  failureToCreate,
  IN_CACHE,
  pretendFor,
  runForReal,
  scriptedUser,
  startScriptedArex,
} from "../support/scripted-arex.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";

/** Notes each start in a diary, waits while a file tells it to, spoils its input, and fails on request. */
const WORK = `#!/bin/sh
echo "$1" >>"$2/diary"
while [ -e "$2/hold-$1" ]; do sleep 0.1; done
cat data; echo spoilt >data; echo scratch >junk
mkdir plots; echo "$1" >"plots/-a 'b'
$1.png"
[ "$1" != 3 ] || { echo "three is wrong" >&2; exit 7; }
`;

async function setUp(t, kind = "arex", run = runForReal) {
  const site = kind === "arex" && (await startScriptedArex(t, { run }));
  const files = { "work.sh": WORK, data: "shared\n", "state/settings.toml": "tracking.waitInterval = 0.1" };
  const user = shellUser(t, { files, environment: scriptedUser(t).environment });
  const job = `&(executable=work.sh)(arguments=$(INDEX) "${user.home}")(inputfiles=(data ""))(stdout=out)(stderr=err)
    (outputfiles=("plots/*.png" ""))(jobname="t"#$(INDEX))`;
  const submit = (more, ...flags) => {
    writeFileSync(user.path("job.xrsl"), job + more);
    return user.run("arcsub", "-C", site ? site.endpoint : "local:here", "--campaign", "c", ...flags, "job.xrsl");
  };
  const starts = () =>
    existsSync(user.path("diary")) ? readFileSync(user.path("diary"), "utf8").trim().split("\n") : [];
  const states = async () => (await user.json("arcstat", "-a")).jobs.map(({ state }) => state);
  return { site, user, submit, starts, states };
}

for (const kind of ["arex", "local"]) {
  test(`packed tasks each have their own state, exit code, inputs and outputs: ${kind}`, async (t) => {
    const { site, user, submit } = await setUp(t, kind);
    const { status, stdout, stderr } = await submit("", "--array", "1-8", "--fetch", "out", "--pack");
    assert.deepEqual([status, jobIdsIn(stdout).length], [1, 8], stderr);
    for (const index of [1, 2, 4, 8]) {
      const folder = user.path("out", `t${index}`);
      assert.deepEqual(readdirSync(folder, { recursive: true }).sort(), [
        "err",
        "out",
        "plots",
        `plots/-a 'b'\n${index}.png`,
      ]);
      assert.equal(readFileSync(`${folder}/out`, "utf8"), "shared\n");
    }
    const { counts, failures } = await user.json("arcbroker", "status", "c");
    assert.deepEqual(
      [counts, failures[0].cause, failures[0].examples[0].errorTail],
      [{ finished: 7, failed: 1 }, "exit code 7", "three is wrong"],
    );
    if (site) assert.deepEqual([site.runs.size, site.jobs.size], [2, 1], "the pack with the failed task stays");

    writeFileSync(user.path("work.sh"), "#!/bin/sh\necho mended; mkdir plots; : >plots/a.png\n");
    assert.equal((await user.run("arcbroker", "rerun", "c")).status, 0);
    assert.equal((await user.run("arcbroker", "wait", "c", "--fetch", "out")).status, 0);
    assert.equal(readFileSync(user.path("out", "t3", "out"), "utf8"), "mended\n");
    assert.deepEqual([(await user.json("arcbroker", "history")).jobs, site ? site.jobs.size : 0], [[], 0]);
  });
}

test("a packed task is stopped at its own time limit, and the next one runs", async (t) => {
  const { user, submit } = await setUp(t, "local");
  writeFileSync(user.path("hold-1"), "");
  await submit('(walltime="3 seconds")', "--array", "1-2", "--pack", "2", "--wait");
  const { counts, failures } = await user.json("arcbroker", "status", "c");
  assert.deepEqual(
    [counts, failures[0].cause, failures[0].rows],
    [{ finished: 1, failed: 1 }, "it ran out of time", [1]],
  );
});

test("when a pack is killed halfway, only its unfinished tasks run again", async (t) => {
  const { site, user, submit, starts, states } = await setUp(t);
  writeFileSync(user.path("hold-5"), "");
  await submit("", "--array", "4-6", "--pack", "3");
  await eventually(async () => String(await states()) === "Finished,Running,Accepted");
  const [pack] = site.jobs.values();
  pack.stopper.abort();
  await eventually(() => pack.state === "FINISHED");
  rmSync(user.path("hold-5"));
  assert.equal((await user.run("arcbroker", "wait", "c", "--fetch", "out")).status, 0);
  assert.deepEqual(
    [starts(), readdirSync(user.path("out")), site.jobs.size],
    [["4", "5", "5", "6"], ["t4", "t5", "t6"], 0],
  );
});

test("a pack that loses a race for its site's cache is sent again, though nothing watches it", async (t) => {
  const failures = [{ failure: failureToCreate(IN_CACHE) }];
  const { site, user, submit, starts, states } = await setUp(
    t,
    "arex",
    (...job) => failures.pop() ?? runForReal(...job),
  );
  await submit("", "--array", "4-5", "--pack", "2");
  await eventually(async () => String(await states()) === "Finished,Finished");
  assert.equal((await user.run("arcbroker", "wait", "c", "--fetch", "out")).status, 0);
  assert.deepEqual([failures, starts(), site.jobs.size], [[], ["4", "5"], 0]);
});

test("cancelling one task of a pack leaves the others to run", async (t) => {
  const { user, submit, starts } = await setUp(t, "local");
  writeFileSync(user.path("hold-5"), "");
  await submit("", "--array", "4-6", "--pack", "3");
  await eventually(() => starts().includes("5"));
  await user.run("arckill", "-k", "t5");
  await user.run("arcbroker", "wait", "c");
  assert.deepEqual(
    [starts(), (await user.json("arcbroker", "status", "c")).counts],
    [["4", "5", "6"], { finished: 2, cancelled: 1 }],
  );
});

test("tasks that no site takes are refused with the reason, packed or not", async (t) => {
  const { user, submit } = await setUp(t);
  const { status, stderr } = await submit("(runtimeenvironment=NONE)", "--array", "1-2", "--pack");
  assert.match(stderr, /job needs NONE/);
  assert.deepEqual([status, (await user.json("arcstat", "-a")).jobs], [1, []]);
  const { counts, failures } = await user.json("arcbroker", "status", "c");
  assert.deepEqual([counts, failures[0].examples[0].isCleaned], [{ failed: 2 }, undefined]);
  assert.match(failures[0].examples[0].errorTail, /job needs NONE/);
  assert.match((await submit("", "--array", "1-2", "--pack", "0", "--again")).stderr, /from 1 to 1000/);
});

test("a pack's log gives only what it says for certain, wherever it is cut", () => {
  const log = "start 0 100\nend 0 0 102\nstart 1 102\nend 1 143 105\nstart 2 105\nlate 2 124 165\nover 165\n";
  const whole = readPackLog(log);
  assert.deepEqual(
    [...whole.values()].map(({ exitCode, cause }) => [exitCode, cause === "time"]),
    [
      [0, false],
      [143, false],
      [124, true],
    ],
  );
  for (let length = 0; length < log.length; length++) {
    for (const [number, run] of readPackLog(log.slice(0, length))) {
      assert.deepEqual(
        run,
        run.endedAt && number !== 1 ? whole.get(number) : { startedAt: whole.get(number).startedAt },
      );
    }
  }
});

test("packs fit their queues, and shrink as the work runs out", () => {
  const count = fc.integer({ min: 1, max: 100_000 });
  const seconds = fc.option(fc.integer({ min: 1, max: 100_000 }), { nil: undefined });
  const property = (remaining, width, taskSeconds, queueSeconds) => {
    const facts = { remaining, width, taskSeconds, queueSeconds };
    const size = packSize(facts);
    assert.ok(size >= 1 && size <= 1000 && size <= packSize({ ...facts, remaining: 2 * remaining }));
    assert.ok(size === 1 || !(size * taskSeconds > queueSeconds));
    assert.ok(!(packSeconds(Array(size).fill({ wallSeconds: 60 }), facts) > queueSeconds));
  };
  fc.assert(fc.property(count, count, seconds, seconds, property), { seed: 1 });
  assert.equal(packSize({ remaining: 1000, width: 14 }), 36);
});

test("a wide pack runs its tasks side by side, and those that are cancelled end alone", async (t) => {
  const { user, submit, starts, states } = await setUp(t, "local");
  writeFileSync(user.path("state/settings.toml"), "tracking.waitInterval = 0.1\nlocal.here.slots = 2");
  for (const index of [4, 5]) writeFileSync(user.path(`hold-${index}`), "");
  await submit("", "--array", "4-7", "--pack", "4", "--pack-cores", "2");
  await eventually(async () => String(await states()) === "Running,Running,Accepted,Accepted");
  for (const name of ["t6", "t5"]) assert.equal((await user.run("arckill", "-k", name)).stderr, "");
  await eventually(async () => String(await states()) === "Running,Killed,Killed,Finished");
  rmSync(user.path("hold-4"));
  await user.run("arcbroker", "wait", "c", "--fetch", "out");
  assert.deepEqual(starts().sort(), ["4", "5", "7"]);
  for (const name of ["t4", "t7"]) assert.equal(readFileSync(user.path("out", name, "out"), "utf8"), "shared\n");
});

test("a pack is as wide as can be sure to start", () => {
  const room = (nodes, cores, freeSlots, limits = {}) => ({
    target: { totalSlots: nodes * cores, freeSlots, nodeTypes: [{ nodes, cores, memoryMb: 2000 * cores }], limits },
    ownJobs: 0,
    ownSlots: 0,
  });
  const widths = [
    lanesFor({}, [room(1, 24, 24)], 100),
    lanesFor({ cores: 4 }, [room(1, 24, 24)], 100),
    lanesFor({}, [room(1, 24, 24), room(2, 4, 8)], 100),
    lanesFor({}, [room(100, 8, 100)], 100),
    lanesFor({}, [room(100, 8, 0)], 100),
    lanesFor({}, [room(10, 32, 320, { maxUserRunningJobs: 10 })], 100),
    lanesFor({}, [room(1, 24, 24, { maxSlotsPerJob: 1 })], 100),
    lanesFor({}, [room(1, 24, 24)], 2),
  ];
  assert.deepEqual(widths, [8, 2, 4, 1, 1, 29, 1, 2]);

  const nodes = fc.array(fc.integer({ min: 0, max: 16 }), { minLength: 1, maxLength: 20 });
  const property = (free, lanes) => {
    const places = sumOf(free, (slots) => Math.floor(slots / lanes));
    assert.ok(packsStarting({}, room(free.length, 16, sumOf(free, Number)), lanes) <= places);
  };
  fc.assert(fc.property(nodes, fc.integer({ min: 1, max: 20 }), property), { seed: 1 });
});

test("a task that cannot be reached is cancelled with its pack, and its neighbour starts afresh", async (t) => {
  const { site, user, submit, starts, states } = await setUp(t);
  site.tamper = (line, answer) => (line.includes("-cancel-") ? { status: 403 } : answer());
  writeFileSync(user.path("hold-4"), "");
  await submit("", "--array", "4-5", "--pack", "2");
  await eventually(async () => String(await states()) === "Running,Accepted");
  assert.match((await user.run("arckill", "-k", "t5")).stderr, /whole pack, so t4 will start afresh/);
  rmSync(user.path("hold-4"));
  await user.run("arcbroker", "wait", "c");
  assert.deepEqual(starts(), ["4", "4"]);
  assert.match(
    (await user.run("arcbroker", "history", "t4")).stdout,
    /left: its pack was stopped: another of its tasks was cancelled/,
  );
});

for (const batchSystem of ["slurm", "condor"]) {
  test(`nothing is left of a packed campaign that is killed and cleaned, however slow its site is to kill: ${batchSystem}`, async (t) => {
    const site = await startScriptedArex(t, { batchSystem, run: pretendFor(3600) });
    const user = shellUser(t, { environment: scriptedUser(t).environment });
    await user.run(
      "arcsub",
      "-C",
      site.endpoint,
      "--campaign",
      "c",
      "--array",
      "1-40",
      "--pack",
      "5",
      "-e",
      "&(executable=/bin/sleep)(arguments=$(INDEX))",
    );
    const kills = [];
    site.tamper = (line, answer) => (line.endsWith("action=kill") ? kills.push(answer) && { status: 500 } : answer());
    await user.run("arckill", "--campaign", "c");
    assert.match(
      (await user.run("arcbroker", "status", "c")).stdout,
      /^c: 40 tasks: 40 being stopped; waiting for the sites/,
    );
    site.tamper = (_, answer) => answer();
    for (const kill of kills) await kill();
    await eventually(() => [...site.jobs.values()].every(({ state }) => state === "FINISHED"));
    assert.equal((await user.run("arcclean", "--campaign", "c")).status, 0);
    assert.deepEqual([site.jobs.size, (await user.json("arcbroker", "status", "c")).counts], [0, { cancelled: 40 }]);
  });
}

test("packed tasks that one site fails, while they succeed at another, are run again there", async (t) => {
  const broken = (job, signal) => runForReal({ ...job, environment: { ...job.environment, BROKEN: "yes" } }, signal);
  const sites = [await startScriptedArex(t, { run: broken }), await startScriptedArex(t, { run: runForReal })];
  const files = {
    "work.sh": '#!/bin/sh\n[ -z "$BROKEN" ] || exit 127\n',
    "state/settings.toml": "tracking.waitInterval = 0.1",
  };
  const user = shellUser(t, { files, environment: scriptedUser(t).environment });
  const flags = [...sites.flatMap(({ endpoint }) => ["-C", endpoint]), "--array", "1-32", "--pack", "4", "--wait"];
  const { status, stderr } = await user.run("arcsub", ...flags, "-e", "&(executable=work.sh)(arguments=$(INDEX))");
  assert.deepEqual([status, stderr.includes(`${sites[0].host} is a black hole`)], [0, true], stderr);
});
