// What goes wrong at ARC 7 on Slurm with scratch folders (ce4), and on HTCondor with no shared disk (ce5).
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { findCredentials } from "../../src/credentials/lookup.ts";
import { assertCounted, COUNTER } from "../support/counter.ts";
import { minigrid, openSite, PATIENT, STORAGE } from "../support/grid.ts";
import { filesIn } from "../support/launcher-contract.ts";
import { eventually } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";
import { startVictim } from "../support/victims.ts";

const PATIENCE = { seconds: 900, everyMs: 1000 };

/** Notes each start with its batch job, fails if another copy runs, and waits for as long as a file tells it to. */
const WORK = `#!/bin/sh
exec 9>>"$2/lock-$1" && flock -n 9 || exit 9
echo "$1 \${SLURM_JOB_ID:-$(sed -n 's/^ClusterId = //p' "$_CONDOR_JOB_AD")}" >>"$2/starts"
[ "$(grep -c "^$1 " "$2/starts")" != 1 ] || while [ -e "$2/stall-$1" ]; do sleep 1; done
echo "$1"
`;

function userAt(t, site, settings = "") {
  const marks = join(process.env.MINIGRID_MARKS, randomUUID());
  mkdirSync(marks);
  chmodSync(marks, 0o777);
  t.after(() => rmSync(marks, { recursive: true }));
  const files = { ...PATIENT, "work.sh": WORK };
  files["state/settings.toml"] += `[tracking]\nretryPause = 2\n${settings}`;
  const user = shellUser(t, { files });
  const starts = () =>
    (existsSync(`${marks}/starts`) ? (readFileSync(`${marks}/starts`, "utf8").match(/.+/g) ?? []) : []).map((line) =>
      line.split(" "),
    );
  return {
    ...user,
    marks,
    work: `&(jobname="t"#$(INDEX))(executable=work.sh)(arguments=$(INDEX) "${marks}")(stdout=out)`,
    submit: (job, ...flags) => user.run("arcsub", "-C", `ce${site}.grid.test`, "--campaign", "c", ...flags, "-e", job),
    stall: (index) => writeFileSync(`${marks}/stall-${index}`, ""),
    started: () => starts().map(([index]) => Number(index)),
    batchJobOf: (index) => eventually(() => starts().find(([each]) => each === String(index))?.[1], PATIENCE),
    tasks: async () => (await user.json("arcbroker", "history")).jobs,
    async fetched() {
      const { status, stderr } = await user.run("arcbroker", "wait", "c", "--fetch", "out");
      assert.equal(status, 0, stderr);
      return filesIn(user.path("out"));
    },
  };
}

const THREE = { "t1/out": "1\n", "t2/out": "2\n", "t3/out": "3\n" };

describe("batch systems", { concurrency: true }, () => {
  for (const site of [4, 5]) {
    test(`ce${site}: a kill for memory or time has that cause, and the job is not run again`, async (t) => {
      const user = userAt(t, site);
      const hog = `&(executable=/usr/bin/perl)(arguments=-e "my @a = (1) x 1e7; sleep 600")(memory=100)`;
      const slow = '(&(executable=/bin/sleep)(arguments=900)(walltime="10 s"))';
      await user.submit(`+(${hog})${slow}`, "--wait");
      const ends = (await user.tasks()).flatMap(({ attempts }) =>
        attempts.map(({ status }) => `${status.blame} ${status.cause}`),
      );
      assert.deepEqual(ends.sort(), ["job memory", "job time"]);
    });
  }

  test("a job of several cores keeps its output at HTCondor, though no site was queried", async (t) => {
    const user = userAt(t, 5);
    await user.submit(`${user.work}(count=2)`, "-Q", "NONE", "--array", "1");
    assert.deepEqual(await user.fetched(), { "t1/out": "1\n" });
  });

  for (const site of [4, 5]) {
    test(`ce${site}: a job with a checkpoint is stopped in time, and goes on to its end`, async (t) => {
      const user = userAt(t, site);
      writeFileSync(user.path("count.sh"), COUNTER);
      const job = '&(jobname=n)(executable=count.sh)(arguments=7)(stdout=stdout.txt)(checkpoint=state)(walltime="4 s")';
      const { status, stderr } = await user.submit(job, "--fetch", "out");
      assert.equal(status, 0, stderr);
      assertCounted(user.path("out/n"), 7, 2);
    });
  }

  test("outputs that HTCondor would drop still get to storage", async (t) => {
    const user = userAt(t, 5);
    const name = randomUUID();
    const [disk, url] = [join(process.env.MINIGRID_STORAGE, "se", name), `${STORAGE.se}/${name}`];
    t.after(() => rmSync(disk, { recursive: true, force: true }));
    const script = `mkdir -p sub res/deep; for file in top.txt log sub/a 'res/deep/b c%' res/d sub/e sub/f; do echo $file >"$file"; done
      printf '%s\\n' 'sub/e ${url}/e' sub/f >list; seq 1000000 >sub/f`;
    writeFileSync(user.path("work.sh"), `#!/bin/sh\n${script}`);
    const sent = ["top.txt", "log", "sub/a", "res/"].map((each) => `("${each}" "${url}/${each}")`).join("");
    await user.submit(`&(jobname=t)(executable=work.sh)(outputfiles=${sent}("@list" ""))`);
    assert.deepEqual(await user.fetched(), {
      "t/sub/f": Array.from({ length: 1e6 }, (_, index) => `${index + 1}\n`).join(""),
    });
    const named = ["top.txt", "log", "sub/a", "res/deep/b c%", "res/d"].map((each) => [each, `${each}\n`]);
    assert.deepEqual(filesIn(disk), { ...Object.fromEntries(named), e: "sub/e\n" });
  });

  test("on HTCondor, an image that the node lacks is the site's fault", async (t) => {
    const user = userAt(t, 5, "maxRetries = 0");
    const { status, stderr } = await user.run(
      "arcbroker",
      "run",
      "-C",
      "ce5.grid.test",
      "--container",
      "/images/x.sif",
      "--",
      "uname",
    );
    assert.deepEqual([status, /failed the job: the container did not start/.test(stderr)], [125, true], stderr);
  });

  test("on HTCondor, run and arccat say why they show no output yet", async (t) => {
    const user = userAt(t, 5);
    user.stall(1);
    const running = startVictim(t, user, "arcbroker", "run", "-C", "ce5.grid.test", "--", "./work.sh", "1", user.marks);
    await user.batchJobOf(1);
    const why = /output cannot be seen until it ends, as the site's HTCondor nodes share no disk/;
    await eventually(async () => why.test((await user.run("arccat", "-a")).stderr), PATIENCE);
    rmSync(join(user.marks, "stall-1"));
    const { status, stderr } = await running.ended;
    assert.deepEqual([status, why.test(stderr)], [0, true], stderr);
  });

  test("a pack that Slurm kills in its scratch folder keeps its finished tasks", async (t) => {
    const user = userAt(t, 4);
    user.stall(2);
    await user.submit(user.work, "--array", "1-3", "--pack", "3");
    await minigrid("site", 4, "scancel", await user.batchJobOf(2));
    assert.deepEqual([await user.fetched(), user.started().sort()], [THREE, [1, 2, 2, 3]]);
  });

  for (const [mishap, command] of [
    ["evicts", "condor_vacate_job"],
    ["holds", "condor_hold"],
  ]) {
    for (const [what, flags, starts] of [
      ["job", [], [1, 2, 2, 3]],
      ["pack", ["--pack", "3"], [1, 1, 2, 2, 3]],
    ]) {
      test(`a ${what} that HTCondor ${mishap} runs again there, and never twice at once`, async (t) => {
        const user = userAt(t, 5, 'stuckAfter = "1 s"');
        user.stall(2);
        await user.submit(user.work, "--array", "1-3", ...flags);
        await minigrid("site", 5, command, await user.batchJobOf(2));
        if (mishap === "holds") {
          await eventually(async () => (await user.json("arcbroker", "status", "c")).onHold > 0, PATIENCE);
          assert.match((await user.run("arcstat", "t2")).stdout, /HTCondor holds the job: via condor_hold/);
        }
        assert.deepEqual([await user.fetched(), user.started().sort()], [THREE, starts]);
      });
    }
  }

  test("a site's limit on jobs makes us wait, and fails none", async (t) => {
    const user = userAt(t, 6);
    // Unasked, the site cannot tell of its limit beforehand.
    const { status, stderr } = await user.submit(user.work, "-Q", "NONE", "--array", "1-7");
    assert.match(stderr, /No more jobs allowed/);
    await user.run("arcbroker", "wait", "c");
    assert.deepEqual([status, (await user.json("arcbroker", "status", "c")).counts], [0, { finished: 7 }], stderr);
  });

  test("results that expire are announced, and then either saved by a watcher or run again", async (t) => {
    const [watched, unwatched] = [userAt(t, 6), userAt(t, 6, "saveLimit = 0")];
    const finish = async (user) => {
      await user.submit(user.work, "--array", "1", "--wait");
      return (await user.tasks())[0].attempts[0].uri;
    };
    const uris = await Promise.all([watched, unwatched].map(finish));
    assert.match((await unwatched.run("arcbroker", "status", "c")).stdout, /Sites delete unfetched results from/);
    const isSaved = async () => {
      await watched.run("arcbroker", "agent", "--once");
      return (await watched.json("arcbroker", "status", "c")).expiresAt === undefined;
    };
    await eventually(isSaved, PATIENCE);
    const site = openSite("ce6", await findCredentials({ environment: process.env }));
    const areGone = async () => {
      await minigrid("expire", 6);
      return (await site.status(uris)).size === 0;
    };
    await eventually(areGone, { ...PATIENCE, everyMs: 3000 });

    await watched.run("arcget", "-J", "t1");
    assert.equal(readFileSync(watched.path("t1/out"), "utf8"), "1\n");
    assert.match((await unwatched.run("arcbroker", "rerun", "c")).stdout, /run again: 1/);
    assert.deepEqual([await unwatched.fetched(), unwatched.started()], [{ "t1/out": "1\n" }, [1, 1]]);
  });

  test("on HTCondor, a pack that runs out of time keeps its finished tasks", async (t) => {
    const user = userAt(t, 5, '[sites."ce5.grid.test"]\nmaxWallTime = "40 s"');
    user.stall(2);
    await user.submit(user.work, "--array", "1-3", "--pack", "3");
    assert.deepEqual([await user.fetched(), user.started().sort()], [THREE, [1, 2, 2, 3]]);
  });
});

// This troubles all of a site, and so comes after the others.
test("a job that Slurm refuses for a while is sent to the same site again", async (t) => {
  const user = userAt(t, 4);
  const partition = (state) => minigrid("site", 4, "scontrol", "update", "partition=main", `state=${state}`);
  await user.run("arcinfo", "-C", "ce4.grid.test");
  await partition("drain");
  t.after(() => partition("up"));
  const submitting = user.submit(user.work, "--array", "1", "--fetch", "out");
  await eventually(async () => (await user.tasks())[0]?.attempts[0]?.cause === "site", PATIENCE);
  await partition("up");
  const { status, stderr } = await submitting;
  assert.deepEqual([status, user.started()], [0, [1]], stderr);
});
