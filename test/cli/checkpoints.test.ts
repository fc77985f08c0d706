// Jobs with checkpoints, by the commands, at a local site.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { assertCounted, COUNTER } from "../support/counter.ts";
import { eventually } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

const SETTINGS = "tracking = { waitInterval = 0.1, retryPause = 0.1 }\n[local.here]\ndefault = true\nslots = 4";

/** Each segment adds a line to run.log, and then does what the test says. `$n` is the number of lines. */
const stepping = (then) => `#!/bin/sh\necho "$(cat data)" >>run.log\nn=$(wc -l <run.log)\necho "step $n"\n${then}\n`;

function userWith(t, script, files = {}) {
  const user = shellUser(t, { files: { "state/settings.toml": SETTINGS, "job.sh": script, data: "a", ...files } });
  const say = async (...words) => {
    const { stdout, stderr } = await user.run(...words);
    return stdout + stderr;
  };
  const task = async () => (await user.json("arcbroker", "history")).jobs[0];
  return {
    ...user,
    say,
    task,
    submit: (...flags) =>
      say("arcsub", "--campaign", "c", "--script", "job.sh", "--input", "data", "--checkpoint", "run.*", ...flags),
    wait: () => say("arcbroker", "wait", "c", "--fetch", "out"),
    text: (...path) => readFileSync(user.path(...path), "utf8"),
    failedFolder: () => `out/.failed/${readdirSync(user.path("out/.failed"))[0]}`,
  };
}

describe("checkpoints", { concurrency: 2 }, () => {
  test("a job is told when its time is up, is waited for, and goes on to its end", async (t) => {
    const user = userWith(t, "", { "count.sh": COUNTER });
    const job = '&(jobname=n)(executable=count.sh)(arguments=12)(stdout=stdout.txt)(checkpoint=state)(walltime="3 s")';
    const { status, stderr } = await user.run("arcsub", "--campaign", "c", "--fetch", "out", "-e", job);
    assert.equal(status, 0, stderr);
    assertCounted(user.path("out/n"), 12, 3);
    const { usage } = await user.json("arcbroker", "status", "c");
    assert.ok(usage.coreSeconds >= 4);
    assert.equal(usage.lostCoreSeconds, 0);
  });

  test("exit code 85 continues a job, past any cap on retries, with its state as it left it", async (t) => {
    const script =
      stepping(`echo more >>run.edited; [ -e run.tool ] || { echo 'echo tool' >run.tool; chmod +x run.tool; }
./run.tool >&2; echo x >"run.odd name ü"; [ $n = 5 ] || exit 85`);
    const user = userWith(t, script, { "run.given": "input", "run.edited": "input\n" });
    await user.submit("--input", "run.given", "--input", "run.edited", "--wait");
    assert.equal(await user.say("arccat", "job.sh", "--segment", "2"), "step 2\n");
    assert.equal(await user.say("arccat", "job.sh", "-e", "--segment", "5"), "tool\n");
    assert.match(await user.say("arccat", "job.sh", "--segment", "6"), /no segment 6/);
    assert.match(await user.say("arcbroker", "history"), /Segment 5, \d+ s so far\n.*segment 1 to here/);
    await user.wait();
    const kept = readdirSync(user.path("out/job.sh")).filter((name) => name.startsWith("run"));
    assert.deepEqual(kept, ["run.edited", "run.log", "run.odd name ü", "run.tool"]);
    assert.equal(user.text("out/job.sh/run.edited"), `input\n${"more\n".repeat(5)}`);
    assert.deepEqual(readdirSync(user.path("state/local/here/jobs")), []);
  });

  test("with no watcher, any look sends the next segment", async (t) => {
    const user = userWith(t, stepping("[ $n = 3 ] || exit 85"));
    assert.match(await user.submit(), /a segment follows another only when something looks/);
    await eventually(async () => (await user.json("arcbroker", "status", "c")).counts.finished);
    assert.equal((await user.task()).segment, 3);
  });

  test("the signal can be chosen, and the state of a segment that overruns its grace is not used", async (t) => {
    const script = stepping(`trap 'echo torn >>run.log; [ $n = 1 ] || exec sleep 100; exit 0' USR1
touch ready; while :; do sleep 0.1; done`);
    const user = userWith(t, script);
    await user.submit("--time", "3s", "--checkpoint-signal", "sigusr1", "--checkpoint-grace", "2s", "--fetch", "out");
    assert.match(
      await user.say("arcbroker", "status", "c"),
      /1 failed at here: it did not stop within its checkpoint's grace/,
    );
    assert.equal(user.text(user.failedFolder(), "run.log"), "a\ntorn\n");
    assert.equal(user.text(user.failedFolder(), ".segments/2/run.log"), "a\ntorn\na\ntorn\n");
  });

  test("a checkpoint that stands still for two segments, or is never written, fails its task", async (t) => {
    for (const [script, segment, cause] of [
      ["echo 1 >run.cpt", 3, "has not changed"],
      ["[ -e run.cpt ] && rm run.cpt || echo 1 >run.cpt", 3, "has not changed"],
      ["echo 1 >other", 2, "has not been written"],
    ]) {
      const user = userWith(t, `#!/bin/sh\n${script}\nexit 85`);
      await user.submit("--wait");
      const { failures } = await user.json("arcbroker", "status", "c");
      assert.equal(failures[0].cause, `its checkpoint (run.*) ${cause} for two segments`);
      assert.equal((await user.task()).segment, segment);
    }
  });

  test("rerun goes on from the checkpoint with a mended program, and starts over when told to or given other data", async (t) => {
    const user = userWith(t, stepping("exit 85"));
    const logAfter = async (expected, ...flags) => {
      assert.match(await user.say("arcbroker", "rerun", "c", ...flags), expected);
      await user.say("arcbroker", "wait", "c");
      return user.say("arccat", "job.sh", "-f", "run.log");
    };
    await user.submit("--max-segments", "2", "--wait");
    assert.match(await user.say("arcbroker", "status", "c"), /has not finished in 2 segments/);
    writeFileSync(user.path("job.sh"), stepping("[ $n != 4 ] || exit 3; exit 85"));
    assert.equal(await logAfter(/Going on from a checkpoint: job.sh after segment 2/), "a\na\na\n");
    assert.equal(await logAfter(/Starting over, as it was told to: job.sh/, "--from-start"), "a\na\n");
    writeFileSync(user.path("data"), "b");
    assert.equal(await logAfter(/Starting over, as the input data has changed: job.sh/), "b\nb\n");
  });

  test("a running task keeps its data through a rerun, and a cancelled one its checkpoint", async (t) => {
    const waiting = (mark) => `until [ -e ${mark} ]; do sleep 0.1; done`;
    const user = userWith(t, "");
    const [first, third] = [user.path("first"), user.path("third")];
    const script = `trap 'exit 0' TERM; ${waiting(first)}; [ $n != 3 ] || ${waiting(third)}; [ $n = 4 ] || exit 85`;
    writeFileSync(user.path("job.sh"), stepping(script));
    await user.submit();
    writeFileSync(first, "");
    await eventually(async () => /step 3/.test(await user.say("arccat", "job.sh")));
    writeFileSync(user.path("data"), "b");
    assert.match(
      await user.say("arcbroker", "rerun", "c"),
      /go on with their old files, although the input data has changed/,
    );
    assert.match(await user.say("arcbroker", "status", "c"), /job.sh +running +3 +\d+ s/);
    await user.run("arckill", "-k", "job.sh");
    await user.wait();
    assert.equal(user.text(user.failedFolder(), "run.log"), "a\na\n");
    writeFileSync(user.path("data"), "a");
    writeFileSync(third, "");
    assert.match(await user.say("arcbroker", "rerun", "c", "--cancelled"), /after segment 2/);
    await user.wait();
    assert.equal(user.text("out/job.sh/run.log"), "a\na\na\na\n");
  });

  test("bad values are refused before anything is sent", async (t) => {
    const user = userWith(t, "#!/bin/sh");
    for (const [flags, message] of [
      [["--checkpoint", "../up"], /outside the job's directory/],
      [["--checkpoint", "stdout.txt"], /is a stream/],
      [["--checkpoint", "a", "--checkpoint-signal", "KILL"], /not a signal that can be used/],
      [["--checkpoint", "a", "--checkpoint-grace", "30", "--time", "10"], /grace of 30 min does not fit/],
      [["--checkpoint", "a", "--max-segments", "0"], /at least 1/],
      [["--checkpoint", "a", "--max-segments", "1001"], /at most 1000 segments/],
      [["--max-segments", "3"], /needs a checkpoint/],
      [["--time", "2h", "--max-time", "1h"], /above its ceiling of 1 h/],
      [["--memory", "2GB", "--max-memory", "100"], /above its ceiling of 100 MB/],
    ]) {
      assert.match(await user.say("arcsub", "--script", "job.sh", ...flags), message);
    }
    assert.equal(existsSync(user.path("state/local/here/jobs")), false);
  });
});
