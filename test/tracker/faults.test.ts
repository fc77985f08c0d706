// Whole processes against scripted A-REX sites. What counts is what the sites saw, not what the tracker believes.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { seededRandom } from "../../src/model/random.ts";
import { Cksum } from "../../src/sites/launcher/cksum.ts";
import { ARCHIVE, MANIFEST } from "../../src/sites/launcher/manifest.ts";
import { PACK_SCRIPT } from "../../src/sites/launcher/pack.ts";
import { openStore } from "../../src/tracker/record/store/open.ts";
import { ROOT } from "../support/files.ts";
import { eventually } from "../support/programs.ts";
import { pretendFor, runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";
import { startVictim } from "../support/victims.ts";

const SEED = Number(process.env.FAULT_SEED ?? 1);
const TASKS = Number(process.env.FAULT_TASKS ?? 1000);
const PACKED_TASKS = Number(process.env.FAULT_PACKED_TASKS ?? 0);
/** A site breaks down every few hundred requests, so more would only be taken back and placed again. */
const QUEUED_PER_SITE = Math.min(200, TASKS / 10);
const POLICY = `${join(ROOT, "test/support/restless-policy.js")}:queued=${QUEUED_PER_SITE},unrest=0.4`;
const SETTINGS = `
tracking = { retryPause = 0.5, doubtfulAfter = 1, maxMoves = 2 }
discovery = { cacheTime = "1 h" }`;
const CHANCES = {
  lostReply: 0.01,
  lostCreation: 0.3,
  lostKill: 0.3,
  vanishing: 0.002,
  failedRun: 0.02,
  wrongReply: 0.03,
  forgetting: 0.002,
};
const REQUESTS_BETWEEN_KILLS = 400 * Math.max(1, TASKS / 2000);
const UPLOAD_PATIENCE_SECONDS = 20;
const resultOf = (name) => `the result of ${name}\n`.repeat(3);

const jobNamed = (name) =>
  `(&(executable=/bin/cat)(arguments=data)(inputfiles=(data ""))(stdout=out)(jobname=${name}))`;
const batchOf = (count, prefix = "job") =>
  `+${Array.from({ length: count }, (_, i) => jobNamed(prefix + i)).join("\n")}`;

/** What a site, or a gateway in front of it, may send in place of the answer. */
const WRONG_REPLIES = {
  errors: () => ({ status: 500 }),
  busy: () => ({ status: 503 }),
  gatewayErrors: (answer) => answer() && { status: 502 },
  pages: () => ({ status: 200, body: "<html><body>Down for maintenance</body></html>" }),
  blanks: () => ({ status: 200 }),
  shortBodies(answer, line) {
    const reply = answer();
    if (!reply.body?.length) return reply;
    // A file may be short at its source. Any other reply can only break off.
    return /^GET .*session\/(out|\.arcbroker-\w+)$/.test(line)
      ? { ...reply, body: reply.body.slice(0, 10) }
      : { ...reply, isCut: true };
  },
};

/** Keeps count, by job name and over all sites, of what runs and what completes. */
function createWitness() {
  const running = new Set();
  const witness = { completions: new Map(), overlaps: [], wrongInputs: [] };
  witness.onRun = (event, { name, exitCode, files }) => {
    if (event === "end") {
      running.delete(name);
      if (exitCode === 0) witness.completions.set(name, (witness.completions.get(name) ?? 0) + 1);
      return;
    }
    if (running.has(name)) witness.overlaps.push(name);
    if (String(files.get("data")) !== "original") witness.wrongInputs.push(name);
    running.add(name);
  };
  return witness;
}

/**
 * Faults come with the requests, not with the clock, so that a slow machine meets as many of them. Each of two
 * processes is killed after some number of requests, at the moment that the site has acted and not yet answered.
 */
function unleashFaults(sites, random, chances = CHANCES) {
  const counts = Object.fromEntries(
    ["kills", "lostReplies", "vanishings", ...Object.keys(WRONG_REPLIES)].map((kind) => [kind, 0]),
  );
  const faults = { isOn: true, victims: new Set(), untilKill: 20, forgotten: new Set(), counts };
  const strike = (site, line) => {
    if (!faults.isOn || !line.includes("jobs")) return false;
    if (--faults.untilKill <= 0) {
      faults.untilKill = 20 + Math.floor(random() * REQUESTS_BETWEEN_KILLS);
      [...faults.victims][Math.floor(random() * faults.victims.size)]?.kill();
      faults.counts.kills++;
    }
    if (random() < chances.vanishing) {
      faults.counts.vanishings++;
      site.vanish();
      setTimeout(site.comeBack, 200 + random() * 1500);
    }
    const chance = { new: chances.lostCreation, kill: chances.lostKill }[line.split("action=")[1]] ?? chances.lostReply;
    const isLost = random() < chance;
    faults.counts.lostReplies += isLost;
    return isLost;
  };
  const tamper = (site, line, answer) => {
    if (!faults.isOn || !line.includes("jobs")) return answer();
    const job = random() < chances.forgetting && site.jobs.get(line.split("/")[1]);
    if (job && site.jobs.delete(job.id)) faults.forgotten.add(job.name);
    if (random() >= chances.wrongReply) return answer();
    const kinds = Object.keys(WRONG_REPLIES);
    const kind = kinds[Math.floor(random() * kinds.length)];
    faults.counts[kind]++;
    return WRONG_REPLIES[kind](answer, line);
  };
  for (const site of sites) {
    site.dropReplies((line) => strike(site, line), Number.POSITIVE_INFINITY);
    site.tamper = (line, answer) => tamper(site, line, answer);
  }
  return faults;
}

async function runExposed({ t, user, faults }, ...command) {
  const victim = startVictim(t, user, ...command);
  faults.victims.add(victim);
  const ending = await victim.ended;
  faults.victims.delete(victim);
  return ending;
}

/** Keeps two agents running, each started again whenever it is killed. */
async function runAgentsUntil(isOver, scene) {
  const { faults } = scene;
  const keepAgentRunning = async () => {
    while (faults.isOn) {
      const { signal, stderr } = await runExposed(scene, "arcbroker", "agent", "--interval", "0.1", "--fetch", "out");
      assert.equal(signal, "SIGKILL", stderr);
    }
  };
  const finish = async () => {
    await eventually(isOver, { seconds: 1200 + (TASKS + PACKED_TASKS) / 4, everyMs: 500 });
    faults.isOn = false;
    for (const victim of faults.victims) victim.kill();
  };
  await Promise.all([keepAgentRunning(), keepAgentRunning(), finish()]);
}

test(`${TASKS} tasks each complete once, and are fetched whole, through kills and faulty sites (seed ${SEED})`, async (t) => {
  const random = seededRandom(SEED);
  const witness = createWitness();
  const hasFailed = new Set();
  const run = async (job, signal) => {
    await pretendFor((400 / Math.max(1000, TASKS)) * random())(job, signal);
    if (hasFailed.has(job.name) || random() >= CHANCES.failedRun) return { files: { out: resultOf(job.name) } };
    hasFailed.add(job.name);
    return { failure: "LRMS error: (-1) Node fail" };
  };
  const kinds = [{ slots: 2 }, { slots: 4, batchSystem: "condor" }, { slots: 8 }];
  const sites = await Promise.all(kinds.map((kind) => startScriptedArex(t, { ...kind, run, onRun: witness.onRun })));
  const files = { "state/settings.toml": SETTINGS, "batch.xrsl": batchOf(TASKS), data: "original" };
  const user = shellUser(t, { files, environment: scriptedUser(t).environment });
  const store = openStore(user.path("state", "tasks.db"));
  t.after(() => store.close());
  const counts = async () => store.count((await store.owners())[0] ?? "");
  const tasks = async () => store.summaries.find({ owner: (await store.owners())[0] });
  const fetchedOf = ({ id }) =>
    existsSync(user.path("out", id, "out")) && readFileSync(user.path("out", id, "out"), "utf8");
  const isOver = async () => {
    // Other people's load stalls the first site until many moves have been tried, or there has been ample time.
    const requests = sites.flatMap((site) => site.requests);
    sites[0].pause(requests.filter((line) => line.endsWith("kill")).length < 20 && requests.length < 8 * TASKS);
    for (const site of sites) site.expireUploads(UPLOAD_PATIENCE_SECONDS);
    const { finished = 0, failed = 0 } = await counts();
    if (finished + failed < TASKS - faults.forgotten.size) return false;
    const isDone = (task) =>
      task.state === "failed" || faults.forgotten.has(task.name) || (task.state === "finished" && fetchedOf(task));
    return (await tasks()).every(isDone);
  };
  sites[0].pause();

  const faults = unleashFaults(sites, random);
  const siteFlags = sites.flatMap(({ endpoint }) => ["-C", endpoint]);
  assert.equal(
    (await runExposed({ t, user, faults }, "arcsub", ...siteFlags, "-b", POLICY, "--hold", "batch.xrsl")).signal,
    "SIGKILL",
  );
  writeFileSync(user.path("data"), "edited");

  t.after(() => Object.assign(faults, { isOn: false }));
  await runAgentsUntil(isOver, { t, user, faults });

  // Of a job that its site forgot, all that can be asked is that it is neither run again nor given a wrong result.
  const all = await tasks();
  const isRight = (task) => {
    const outcome = [task.state, witness.completions.get(task.name), fetchedOf(task)];
    if (isDeepStrictEqual(outcome, ["finished", 1, resultOf(task.name)])) return true;
    return faults.forgotten.has(task.name) && task.state !== "failed" && (outcome[1] ?? 0) <= 1 && outcome[2] === false;
  };
  assert.deepEqual([all.length, all.filter((task) => !isRight(task))], [TASKS, []]);
  assert.deepEqual([witness.overlaps, witness.wrongInputs], [[], []]);

  await sleep(2000);
  await user.run("arcbroker", "agent", "--once");
  const { jobs } = await user.json("arcbroker", "history");
  const tracked = new Set(jobs.flatMap(({ attempts }) => attempts.map(({ uri }) => uri.split("/").at(-1))));
  assert.deepEqual(
    sites.flatMap((site) => [...site.jobs.keys()].filter((id) => !tracked.has(id))),
    [],
  );
  const moves = jobs.flatMap(({ attempts }) => attempts.filter(({ endReason }) => /restless/.test(endReason))).length;
  const tally = { ...faults.counts, moves, retries: hasFailed.size, forgotten: faults.forgotten.size };
  t.diagnostic(JSON.stringify(tally));
  assert.equal(Object.values(tally).includes(0), false, "every kind of fault must have struck");
});

test(`packed tasks each complete, and none that was seen to finish runs again, through killed wide packs (seed ${SEED})`, async (t) => {
  const [random, count] = [seededRandom(SEED), 60];
  const work = `#!/bin/sh
exec flock -n "$2/lock-$1" sh -c 'echo "$1" >>"$2/starts"; sleep 0.1; cat data; echo "$1"' sh "$@"`;
  const user = shellUser(t, {
    files: {
      "state/settings.toml": SETTINGS.replace("maxMoves", "maxRetries = 20, maxMoves"),
      "work.sh": work,
      data: "original",
      starts: "",
    },
    environment: scriptedUser(t).environment,
  });
  const store = openStore(user.path("state", "tasks.db"));
  t.after(() => store.close());
  const tasks = async () => store.summaries.find({ owner: (await store.owners())[0] ?? "" });
  const startsOf = (row) =>
    readFileSync(user.path("starts"), "utf8")
      .split("\n")
      .filter((line) => line === String(row)).length;

  let packsKilled = 0;
  const run = (job, signal) => {
    const killHalfway = async () => {
      await eventually(() => job.state !== "INLRMS" || job.files.get(MANIFEST)?.includes("\0end "), {
        everyMs: 20,
      });
      if (job.state === "INLRMS" && ++packsKilled) job.stopper.abort();
    };
    if (packsKilled < 2 || random() < 0.3) void killHalfway();
    return runForReal(job, signal);
  };
  const kinds = [{ slots: 2 }, { slots: 4 }, { slots: 2, batchSystem: "condor" }];
  const sites = await Promise.all(kinds.map((kind) => startScriptedArex(t, { ...kind, run })));
  const faults = unleashFaults(sites, random, { ...CHANCES, forgetting: 0 });
  t.after(() => Object.assign(faults, { isOn: false }));
  const job = `&(executable=work.sh)(arguments=$(INDEX) "${user.home}")(inputfiles=(data ""))(stdout=out)`;
  const flags = [...sites.flatMap(({ endpoint }) => ["-C", endpoint]), "-b", POLICY, "--array", `1-${count}`];
  await user.run("arcsub", ...flags, "--hold", "--pack", "8", "--pack-cores", "2", "-e", job);

  const startsWhenSeen = new Map();
  const outputOf = ({ id }) =>
    existsSync(user.path("out", id, "out")) && readFileSync(user.path("out", id, "out"), "utf8");
  const isOver = async () => {
    for (const site of sites) site.expireUploads(UPLOAD_PATIENCE_SECONDS);
    const all = await tasks();
    for (const { row, state } of all)
      if (state === "finished" && !startsWhenSeen.has(row)) startsWhenSeen.set(row, startsOf(row));
    return all.every((task) => task.state === "failed" || outputOf(task));
  };
  await runAgentsUntil(isOver, { t, user, faults });

  // A second copy would have found its lock taken, and failed.
  assert.deepEqual(
    (await tasks()).map((task) => [task.state, outputOf(task), startsOf(task.row)]),
    Array.from({ length: count }, (_, index) => ["finished", `original${index + 1}\n`, startsWhenSeen.get(index + 1)]),
  );
  t.diagnostic(JSON.stringify({ ...faults.counts, packsKilled }));
  assert.ok(packsKilled > 0 && faults.counts.kills > 0);
});

/** Writes what the launcher would, for tasks that each print `outputOf(row)`. The test above runs the real one. */
async function pretendPack({ files }, signal, { rows, lostAt, outputOf }) {
  let [manifest, archive] = ["arcbroker-results 1 pack\0", ""];
  const show = () => files.set(MANIFEST, Buffer.from(manifest)).set(ARCHIVE, Buffer.from(archive));
  for (const [number, row] of rows.entries()) {
    manifest += `start ${number} ${Date.now() / 1000}\0`;
    if (number === lostAt) return show() && { failure: "LRMS error: (-1) Node fail" };
    if (number % 25 === 0) await sleep(50, show(), { signal });
    const [output, sum] = [outputOf(row), new Cksum()];
    sum.update(Buffer.from(output));
    manifest += `file ${number} ${archive.length} ${output.length} ${sum.value} out\0end ${number} 0 ${Date.now() / 1000}\0`;
    archive += output;
  }
  manifest += "over\0";
  return show() && {};
}

/** A tenth of the packs lose their node. Each output tells which of its task's runs it is from. */
function createPackWitness(random) {
  const witness = { runs: new Map(), doubled: [], overlaps: [], nodesLost: 0 };
  const [running, kept] = [new Set(), new Set()];
  const outputOf = (row) => `${row}, run ${witness.runs.set(row, (witness.runs.get(row) ?? 0) + 1).get(row)}\n`;
  async function run(job, signal, keepsDisk) {
    const script = String(job.files.get(PACK_SCRIPT));
    const rows = [...script.matchAll(/^begin \S+ '?(\d+)/gm)].map(([, row]) => Number(row));
    const lostAt = random() < 0.1 ? Math.floor(random() * rows.length) : undefined;
    witness.overlaps.push(...rows.filter((row) => running.has(row)));
    witness.doubled.push(...rows.filter((row) => kept.has(row)));
    for (const row of rows) running.add(row);
    const result = await pretendPack(job, signal, { rows, lostAt, outputOf }).finally(() => {
      for (const row of rows) running.delete(row);
    });
    if (result.failure) witness.nodesLost++;
    // A task may run again only if its pack was moved, which throws above, or its end was lost with the node's disk.
    if (keepsDisk || !result.failure) for (const row of rows.slice(0, lostAt)) kept.add(row);
    return result;
  }
  witness.runOn = (kind) => (job, signal) => run(job, signal, kind.batchSystem !== "condor");
  return witness;
}

test(`${PACKED_TASKS} packed tasks are each fetched whole, and none is doubled, through kills and faulty sites (seed ${SEED})`, {
  skip: !PACKED_TASKS && "needs FAULT_PACKED_TASKS",
}, async (t) => {
  const random = seededRandom(SEED);
  const witness = createPackWitness(random);
  const kinds = [{ slots: 2 }, { slots: 4, batchSystem: "condor" }, { slots: 8 }];
  const sites = await Promise.all(kinds.map((kind) => startScriptedArex(t, { ...kind, run: witness.runOn(kind) })));
  const files = { "state/settings.toml": SETTINGS.replace("maxMoves", "maxRetries = 20, maxMoves") };
  const user = shellUser(t, { files, environment: scriptedUser(t).environment });
  const store = openStore(user.path("state", "tasks.db"));
  t.after(() => store.close());
  // A pack takes few requests, so more of them must go wrong.
  const faults = unleashFaults(sites, random, { ...CHANCES, lostReply: 0.03, wrongReply: 0.1, forgetting: 0 });
  t.after(() => Object.assign(faults, { isOn: false }));
  const flags = [...sites.flatMap(({ endpoint }) => ["-C", endpoint]), "-b", POLICY, "--array", `1-${PACKED_TASKS}`];
  const job = "&(executable=/bin/echo)(arguments=$(INDEX))(stdout=out)";
  await runExposed({ t, user, faults }, "arcsub", ...flags, "--hold", "--pack", "200", "-e", job);

  const owner = (await store.owners())[0];
  const unfetched = new Set(await store.summaries.ids({ owner }));
  const isOver = async () => {
    for (const site of sites) site.expireUploads(UPLOAD_PATIENCE_SECONDS);
    for (const id of unfetched) {
      if (!existsSync(user.path("out", id))) break;
      unfetched.delete(id);
    }
    return unfetched.size === 0 || (await store.summaries.find({ owner, states: ["failed"], limit: 1 })).length > 0;
  };
  await runAgentsUntil(isOver, { t, user, faults });

  const all = await store.summaries.find({ owner });
  assert.deepEqual([all.length, all.filter(({ state }) => state === "failed")], [PACKED_TASKS, []]);
  const isRight = ({ id, row, state }) =>
    state === "finished" &&
    readFileSync(user.path("out", id, "out"), "utf8") === `${row}, run ${witness.runs.get(row)}\n`;
  assert.deepEqual([all.filter((task) => !isRight(task)), witness.doubled, witness.overlaps], [[], [], []]);
  const runAgain = [...witness.runs.values()].filter((runs) => runs > 1).length;
  t.diagnostic(JSON.stringify({ ...faults.counts, nodesLost: witness.nodesLost, runAgain }));
  assert.ok(faults.counts.kills > 0 && faults.counts.lostReplies > 0);
});

test(`tasks with checkpoints go back by no more than a segment, and never run twice at once (seed ${SEED})`, async (t) => {
  const [random, count, segments] = [seededRandom(SEED), 5, 4];
  // The state is torn for a moment in each segment. A second copy would find its lock taken, and fail.
  const work = `#!/bin/sh
exec 9>>"$2/lock-$1" && flock -n 9 || exit 9
step=$(($(cat step 2>/dev/null || echo 0) + 1))
echo $step >>"$2/starts-$1"
echo torn >step; echo $step >>trail; sleep 0.2; echo $step >step
[ $step = ${segments} ] || exit 85`;
  const user = shellUser(t, {
    files: { "state/settings.toml": SETTINGS.replace("maxMoves", "maxRetries = 20, maxMoves"), "work.sh": work },
    environment: scriptedUser(t).environment,
  });
  const store = openStore(user.path("state", "tasks.db"));
  t.after(() => store.close());
  const tasks = async () => store.summaries.find({ owner: (await store.owners())[0] ?? "" });

  const evictions = { early: 0, late: 0 };
  const run = async (job, signal) => {
    const when = evictions.early < 2 || random() < 0.1 ? "early" : (evictions.late < 2 || random() < 0.1) && "late";
    if (when) evictions[when]++;
    const stop = when === "early" ? AbortSignal.any([signal, AbortSignal.timeout(150)]) : signal;
    const result = await runForReal(job, stop);
    return when ? { failure: "LRMS error: (-1) Node fail" } : result;
  };
  const kinds = [{ slots: 1 }, { slots: 2 }, { slots: 1, batchSystem: "condor" }];
  const sites = await Promise.all(kinds.map((kind) => startScriptedArex(t, { ...kind, run })));
  const faults = unleashFaults(sites, random, { ...CHANCES, forgetting: 0 });
  let checkpointsRead = 0;
  for (const site of sites) {
    const { tamper } = site;
    site.tamper = (line, answer) =>
      line.endsWith(ARCHIVE) && checkpointsRead++ % 3 === 0
        ? { ...answer(), body: Buffer.from("1") }
        : tamper(line, answer);
  }
  t.after(() => Object.assign(faults, { isOn: false }));
  const job = `&(executable=work.sh)(arguments=$(INDEX) "${user.home}")(stdout=out)(checkpoint=step trail)`;
  const flags = [...sites.flatMap(({ endpoint }) => ["-C", endpoint]), "-b", POLICY, "--array", `1-${count}`];
  await user.run("arcsub", ...flags, "--hold", "-e", job);

  const linesOf = (...path) =>
    existsSync(user.path(...path)) &&
    readFileSync(user.path(...path), "utf8")
      .trim()
      .split("\n")
      .map(Number);
  const isOver = async () => {
    for (const site of sites) site.expireUploads(UPLOAD_PATIENCE_SECONDS);
    return (await tasks()).every(({ id, state }) => state === "failed" || linesOf("out", id, "trail"));
  };
  await runAgentsUntil(isOver, { t, user, faults });

  const steps = Array.from({ length: segments }, (_, index) => index + 1);
  const outcomeOf = ({ id, row, state, cause }) => {
    const begun = linesOf(`starts-${row}`).filter((step, index, all) => step !== all[index - 1]);
    return [cause ?? state, linesOf("out", id, "trail"), begun];
  };
  assert.deepEqual((await tasks()).map(outcomeOf), Array(count).fill(["finished", steps, steps]));
  t.diagnostic(JSON.stringify({ ...faults.counts, ...evictions }));
  assert.ok(faults.counts.kills > 0 && checkpointsRead > count * segments);
});

test("twenty arcsubs at once lose nothing", async (t) => {
  const witness = createWitness();
  const sites = await Promise.all([1, 2].map(() => startScriptedArex(t, { onRun: witness.onRun })));
  const user = shellUser(t, { files: { data: "original" }, environment: scriptedUser(t).environment });
  const flags = [...sites.flatMap(({ endpoint }) => ["-C", endpoint]), "-t", "300"];
  const runs = await Promise.all(
    Array.from({ length: 20 }, (_, i) => user.run("arcsub", ...flags, "-e", batchOf(5, `client${i}-`))),
  );
  assert.deepEqual(
    runs.filter(({ status }) => status !== 0),
    [],
  );
  const printed = runs.flatMap(({ stdout }) => jobIdsIn(stdout)).sort();
  const atSites = sites.flatMap(({ endpoint, jobs }) =>
    [...jobs.keys()].map((id) => `${endpoint}/rest/1.0/jobs/${id}`),
  );
  assert.deepEqual(printed, atSites.sort());
  assert.deepEqual((await user.json("arcstat", "-a", "-p")).jobs.sort(), printed);
  assert.deepEqual([...witness.completions.values()], Array(100).fill(1));
});

test("after a kill -9 of arcsub at job 3 of 10, arcstat sends the rest without waiting for a lease", async (t) => {
  const witness = createWitness();
  const site = await startScriptedArex(t, { onRun: witness.onRun });
  const files = { data: "original", "state/settings.toml": 'tracking = { lease = "1 d" }' };
  const user = shellUser(t, { files, environment: scriptedUser(t).environment });
  const arcsub = startVictim(t, user, "arcsub", "-C", site.endpoint, "-e", batchOf(10));
  site.dropReplies(() => site.requests.filter((line) => line.startsWith("PUT")).length === 3 && arcsub.kill());
  assert.equal((await arcsub.ended).signal, "SIGKILL");
  await user.until("Finished", "-a");
  assert.deepEqual([site.jobs.size, [...witness.completions.values()]], [10, Array(10).fill(1)]);
  assert.doesNotMatch(readFileSync(user.path("state", "tasks.db"), "latin1"), /PRIVATE KEY|CERTIFICATE/);
});
