import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { test } from "node:test";
import { isRunning } from "../../src/tracker/record/claims.ts";
import { commandPath, eventually } from "../support/programs.ts";
import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { shellUser } from "../support/shell-user.ts";

const NOTE = 'echo "$ARCBROKER_EVENT $ARCBROKER_CAMPAIGN $ARCBROKER_FINISHED/$ARCBROKER_TOTAL" >>notes; cat >note.json';

async function setUp(t, siteOptions, settings = "") {
  const site = await startScriptedArex(t, siteOptions);
  const files = {
    "job.xrsl": '&(executable=/bin/true)(stdout=out)(jobname="job"#$(INDEX))',
    "bad.xrsl": "&(executable=/bin/false)(arguments=$(INDEX))",
    "state/settings.toml": `tracking.waitInterval = 0.05\n${settings}`,
  };
  const user = shellUser(t, { files, environment: scriptedUser(t).environment });
  const submission = (count, ...args) => ["-C", site.endpoint, "--campaign", "scan", "--array", `1-${count}`, ...args];

  /** `arcsub` as a terminal's shell starts it, in a process group of its own. */
  function start(...args) {
    const options = { cwd: user.home, env: { ...process.env, ...user.env }, detached: true };
    const child = spawn(process.execPath, [commandPath("arcsub"), ...submission(...args)], options);
    t.after(() => child.kill("SIGKILL"));
    const said = { stdout: "", stderr: "" };
    for (const name of Object.keys(said)) child[name].on("data", (text) => (said[name] += text));
    return { child, said, closed: once(child, "close").then(([status]) => status) };
  }
  const watchers = async () => (await user.json("arcbroker", "status", "scan")).watchers;
  const notes = () => (existsSync(user.path("notes")) ? readFileSync(user.path("notes"), "utf8") : "");
  return { site, user, start, watchers, notes, untilWatched: () => eventually(async () => (await watchers())?.length) };
}

/** A process whose parent has gone stays a zombie where nothing reaps it, as in a container. */
const hasEnded = (pid) => !isRunning(pid) || /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "latin1"));

test("a detached campaign of 1,000 tasks outlives its terminal, fetches all, notifies once, and ends", async (t) => {
  const { site, user, start, watchers, notes } = await setUp(t, { slots: 50 });
  site.pause();
  const { child, said, closed } = start(1000, "--detach", "--fetch", "out", "--notify", NOTE, "--json", "job.xrsl");
  assert.equal(await closed, 0, said.stderr);
  const { pid, log } = JSON.parse(said.stdout).watcher;
  t.after(() => hasEnded(pid) || process.kill(pid, "SIGKILL"));
  assert.throws(() => process.kill(-child.pid, "SIGHUP"), { code: "ESRCH" }, "nothing is left in the terminal's group");
  assert.deepEqual(await watchers(), [{ kind: "wait", host: hostname(), pid }]);
  assert.match(
    (await user.run("arcbroker", "status", "scan")).stdout,
    RegExp(`Watched by a wait \\(process ${pid} on `),
  );

  site.pause(false);
  await eventually(() => hasEnded(pid), { seconds: 300 });
  assert.equal(readdirSync(user.path("out")).filter((name) => existsSync(user.path("out", name, "out"))).length, 1000);
  assert.equal(notes(), "ended scan 1000/1000\n");
  const { event, campaign } = JSON.parse(readFileSync(user.path("note.json"), "utf8"));
  assert.deepEqual([event, campaign.counts], ["ended", { finished: 1000 }]);
  assert.match(readFileSync(log, "utf8"), /Jobs ended: 1000 finished/);
  assert.deepEqual(await watchers(), []);
});

test("a wait goes on after a hang-up, with nobody reading its output", async (t) => {
  const { site, start, untilWatched, notes } = await setUp(t);
  site.pause();
  const { child, closed } = start(3, "--notify", NOTE, "job.xrsl");
  await untilWatched();
  for (const stream of [child.stdout, child.stderr]) stream.destroy();
  process.kill(-child.pid, "SIGHUP");
  site.pause(false);
  assert.deepEqual([await closed, notes()], [0, "ended scan 3/3\n"]);
});

test("Ctrl-C says what is held, and the command that it names sends it all", async (t) => {
  const { site, user, start, untilWatched, notes } = await setUp(t);
  site.pause();
  const { child, said, closed } = start(30, "-b", "fcfs", "--notify", NOTE, "--fetch", "my out", "job.xrsl");
  await untilWatched();
  child.kill("SIGINT");
  assert.equal(await closed, 130);
  assert.match(said.stderr, /arcbroker wait scan --fetch 'my out' takes up the wait/);
  const held = 30 - site.jobs.size;
  assert.match(said.stderr, RegExp(`${held} jobs are still held here; arcbroker send scan sends them all now`));
  assert.match((await user.run("arcbroker", "status", "scan")).stdout, /Nothing is watching it/);
  const { stdout, status } = await user.run("arcbroker", "send", "scan");
  assert.deepEqual([stdout, status, site.jobs.size, notes()], [`${held} jobs sent\n`, 0, 30, ""]);
});

test("a pause is notified, and send leaves a paused campaign alone", async (t) => {
  const { user, start, notes } = await setUp(t, { run: runForReal, slots: 1 }, "tracking.maxRetries = 0");
  assert.equal(await start(40, "-b", "fcfs", "--max-failures", "0", "--notify", NOTE, "bad.xrsl").closed, 1);
  assert.equal(notes(), "paused scan 0/40\n");
  const { stderr, status } = await user.run("arcbroker", "send", "scan");
  assert.deepEqual([status, /jobs could not be sent: .*failed/.test(stderr)], [1, true], stderr);
});

test("a credential that runs out is notified once, and a failing command is only warned of", async (t) => {
  const { site, start, notes } = await setUp(t, {}, 'tracking.proxyWarning = "10000 d"');
  site.pause();
  const { said, closed } = start(2, "--notify", `${NOTE}; echo no mail >&2; exit 3`, "job.xrsl");
  await eventually(notes);
  site.pause(false);
  assert.deepEqual([await closed, notes()], [0, "credential scan 0/2\nended scan 2/2\n"]);
  assert.match(said.stderr, /the command of --notify failed: no mail/);
});
