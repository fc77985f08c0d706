// What sites do besides running jobs: they hold them, limit their number, and delete their results.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { describe, test } from "node:test";
import { eventually } from "../support/programs.ts";
import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { shellUser } from "../support/shell-user.ts";

const JOB = '&(jobname="t"#$(INDEX))(executable=/bin/echo)(arguments=$(INDEX))(stdout=out)';
const untilStopped = (_job, signal) => once(signal, "abort");

async function setUp(t, options, settings = "") {
  const site = await startScriptedArex(t, { run: runForReal, ...options });
  const files = { "state/settings.toml": `[tracking]\nwaitInterval = 0.1\nretryPause = 0.2\n${settings}` };
  const user = shellUser(t, { files, environment: scriptedUser(t).environment });
  return {
    site,
    user,
    submit: (...flags) => user.run("arcsub", "-C", site.endpoint, "--campaign", "c", ...flags, "-e", JOB),
    status: () => user.json("arcbroker", "status", "c"),
  };
}

describe("a site's ways", { concurrency: 2 }, () => {
  test("a job that is held for memory is shown so, and then fails for that", async (t) => {
    const { site, user, submit, status } = await setUp(t, { batchSystem: "condor", run: untilStopped });
    await submit("--array", "1");
    site.hold([...site.jobs.values()][0], "Job has gone over cgroup memory limit", 34);
    const { counts, onHold } = await status();
    assert.deepEqual([counts, onHold], [{ queued: 1 }, 1]);
    await user.run("arcbroker", "wait", "c");
    assert.deepEqual([(await status()).failures[0].cause, site.runs.size], ["it ran out of memory", 1]);
  });

  for (const flags of [[], ["--pack", "2"]]) {
    test(`arcclean --force ends tasks whose site never confirms a kill ${flags.join(" ")}`, async (t) => {
      const { site, user, submit, status } = await setUp(t, { run: untilStopped });
      await submit("--array", "1-2", ...flags);
      site.failRequests(/action=kill/, 500, Number.POSITIVE_INFINITY);
      await status();
      await user.run("arcclean", "--force", "--campaign", "c");
      assert.equal((await user.json("arcbroker", "history")).jobs.length, 2, "running jobs are spared");
      await user.run("arckill", "-k", "--campaign", "c");
      const { stderr } = await user.run("arcclean", "--force", "--campaign", "c");
      assert.deepEqual((await user.json("arcbroker", "history")).jobs, [], stderr);
      await user.run("arcbroker", "rerun", "--cancelled", "c");
      assert.equal(site.runs.size, flags.length > 0 ? 1 : 2, "nothing runs again without the user's word");
    });
  }

  test("at a site's limit on jobs we wait, for longer than we would for a broken site", async (t) => {
    let isFull = true;
    const refuse = () => isFull && "No more jobs allowed";
    const { site, user, submit, status } = await setUp(t, { refuse }, "giveUpAfter = 0.1");
    await submit("--array", "1-2");
    const waiting = user.run("arcbroker", "wait", "c");
    await eventually(() => site.requests.filter((line) => line.endsWith("jobs?action=new")).length > 4);
    isFull = false;
    assert.deepEqual([(await waiting).status, (await status()).counts], [0, { finished: 2 }]);
  });

  for (const flags of [[], ["--pack", "2"]]) {
    test(`a watcher saves what it has room for, and rerun takes what expired ${flags.join(" ")}`, async (t) => {
      const { site, user, submit, status } = await setUp(t, { keptSeconds: 1 }, 'saveLimit = "3 B"');
      await submit("--array", "1-2", "--wait", ...flags);
      assert.ok((await status()).expiresAt);
      await eventually(() => [...site.jobs.values()].every(({ endedAt }) => endedAt < Date.now() / 1000 - 1));
      await eventually(async () =>
        /cannot be saved: .*saveLimit/.test((await user.run("arcbroker", "agent", "--once")).stderr),
      );
      site.jobs.clear();
      const { counts, failures, expiresAt } = await status();
      assert.deepEqual([counts, expiresAt], [{ finished: 1, failed: 1 }, undefined]);
      assert.match(failures[0].examples[0].errorTail, /deleted the results on \d{4}-/);

      await user.run("arcbroker", "rerun", "c");
      const { status: exit, stderr } = await user.run("arcbroker", "wait", "c", "--fetch", "got");
      const fetched = ["t1", "t2"].map((name) => readFileSync(user.path("got", name, "out"), "utf8"));
      assert.deepEqual([exit, fetched, readdirSync(user.path("state/saved"))], [0, ["1\n", "2\n"], []], stderr);
    });
  }

  test("a job that vanishes unseen, when its results could have expired, is called so and not run again", async (t) => {
    const { site, user, submit } = await setUp(t, { keptSeconds: 1 }, "doubtfulAfter = 1");
    await submit("--array", "1");
    await eventually(() => [...site.jobs.values()][0].endedAt < Date.now() / 1000 - 1);
    site.jobs.clear();
    await user.run("arcbroker", "wait", "c");
    const [{ state }] = (await user.json("arcbroker", "history")).jobs;
    assert.deepEqual([state, site.runs.size], ["doubtful", 1]);
    assert.match(
      (await user.run("arcstat", "-a")).stdout,
      /has probably deleted these, unless the job was sent under another identity/,
    );
  });
});

test("the first word to a site offers the only curve that A-REX accepts, which spares a round trip", async (t) => {
  const server = createServer().listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const hellos = [];
  server.on("connection", (socket) => socket.once("data", (hello) => hellos.push(hello) && socket.destroy()));
  const user = shellUser(t, { environment: scriptedUser(t).environment });
  await user.run("arcinfo", "-C", `https://127.0.0.1:${server.address().port}/arex`, "-Q", "arcrest");
  // A key share for group 25, of 133 bytes.
  assert.ok(hellos[0].includes(Buffer.from("0019008504", "hex")));
});
