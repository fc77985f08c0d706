import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { test } from "node:test";
import { campaignUser, scriptOf } from "../support/campaign-user.ts";
import { eventually } from "../support/programs.ts";

const ROWS = ["A 30", "B -1", "C 20", "D 10"];
const made = (rows, version = "v1") => rows.map((row) => `${row} ${version}`).sort();

const EDITS = {
  "mended and sorted": ["D 10", "C 20", "A 30", "B 40"],
  "lost the failed row and gained another": ["A 30", "C 20", "D 10", "E 5"],
  "was mended and gained a row, and one twice": ["A 30", "B 2", "C 20", "D 10", "E 5", "A 30"],
};

for (const [what, rows] of Object.entries(EDITS)) {
  test(`each row of a table that ${what} has one result, and no finished row runs again`, async (t) => {
    const user = campaignUser(t, ROWS);
    assert.match(await user.submit(1, "--fetch", "out"), /^Kept apart at: out\/\.failed\/fit-2-/m);
    assert.deepEqual([user.results(), user.results(".failed")], [made(["A 30", "C 20", "D 10"]), ["B -1 v1"]]);
    user.setRows(rows);
    await user.rerun();
    await user.wait();
    assert.deepEqual([user.results(), user.starts()], [made(rows), [...rows, "B -1"].sort()]);
    assert.deepEqual(readdirSync(user.path("out")), [".failed", ...rows.map((_, index) => `fit-${index + 1}`)]);
  });
}

test("a row that is gone is stopped, its results lie apart, its index is not used again, and a preview says so first", async (t) => {
  const user = campaignUser(t, ["A 1", "B 2", "C 3", "D 4"]);
  user.write("hold-D", "");
  await user.submit(0);
  await eventually(async () => (await user.status()).counts.finished === 3 && user.starts().length === 4);
  await user.command(0, "arcget", "-D", "elsewhere", "fit-1");
  user.setRows(["A 1", "B 2", "E 5"]);
  const said =
    /New rows: fit-5\nRows that are gone, .*: fit-3, fit-4\nJobs processed: 3, run again: 0, added: 1, set apart: 2\n/;
  assert.match(await user.rerun("--preview"), said);
  assert.equal((await user.status()).total, 4);
  assert.match(await user.rerun(), said);
  await user.wait();
  assert.deepEqual([user.results(), user.results(".earlier")], [made(["B 2", "E 5"]), ["C 3 v1"]]);

  // This one was fetched and cleaned before its row went.
  user.setRows(["A 1", "E 5", "B 7"]);
  await user.rerun();
  assert.match(await user.wait(), /were moved to \S+\.earlier\/fit-2-/);
  assert.deepEqual([user.results(), user.results(".earlier")], [made(["B 7", "E 5"]), made(["B 2", "C 3"])]);
  const { counts, retired } = await user.status();
  assert.deepEqual([counts, retired], [{ finished: 3 }, 3]);
});

test("the agent and arcget keep the results of a row that is gone apart too", async (t) => {
  const user = campaignUser(t, ["A 1", "B 2"]);
  const byAgent = () => user.command(0, "arcbroker", "agent", "--once", "--fetch", "out");
  await user.submit(0, "--wait");
  await byAgent();
  user.setRows(["B 2"]);
  await user.rerun();
  await byAgent();
  await user.command(0, "arcget", "--campaign", "c", "-J", "-D", "out/.got");
  assert.deepEqual(["", ".earlier", ".got", ".got/.earlier"].map(user.results), [
    ["B 2 v1"],
    ["A 1 v1"],
    ["B 2 v1"],
    ["A 1 v1"],
  ]);
});

for (const packing of [[], ["--pack", "2"]]) {
  test(`all that a paused campaign has yet to send takes the mended script and table ${packing}`, async (t) => {
    const rows = Array.from({ length: 20 }, (_, index) => `R${index} ${index}`);
    const user = campaignUser(t, rows);
    user.write("fit.sh", scriptOf("broken"));
    await user.submit(1, "-b", "fcfs", "--max-failures", "1", "--wait", ...packing);
    const { paused, counts } = await user.status();
    assert.ok(paused && counts.held > 0, JSON.stringify(counts));
    const mended = rows.map((row) => `${row}5`).toReversed();
    user.setRows(mended);
    user.write("fit.sh", scriptOf("v2"));
    await user.rerun();
    await user.wait();
    assert.deepEqual([user.results(), (await user.status()).retired], [made(mended, "v2"), undefined]);
  });
}

test("finished tasks of an earlier script stay finished and are counted, until the script is put back", async (t) => {
  const user = campaignUser(t, ROWS);
  await user.submit(1, "--fetch", "out");
  user.write("fit.sh", scriptOf("v2"));
  user.setRows(["A 30", "B 1", "C 20", "D 10"]);
  await user.rerun();
  assert.match(await user.wait(), /4 finished.*\n3 finished tasks used an earlier version of an input/s);
  user.write("fit.sh", scriptOf("v1"));
  await user.rerun();
  assert.deepEqual([(await user.status()).outdated, user.starts().length], [1, 5]);
});

test("batches that took some rows each keep to their own, wherever those now stand, and gain none", async (t) => {
  const user = campaignUser(t, ["A 1", "B -2", "C 3", "D -4", "E -5"]);
  await user.submit(1, "--array", "1-2", "--wait");
  await user.submit(1, "--array", "3-4", "--wait");
  user.setRows(["F 6", "E 5", "D 4", "C 3", "B 2", "A 1"]);
  await user.rerun();
  await user.wait();
  assert.deepEqual(user.results(), made(["A 1", "B 2", "C 3", "D 4"]));
});

test("the jobs of a file that spells them out are known by what they do, not by their place", async (t) => {
  const user = campaignUser(t, []);
  const write = (...rows) =>
    user.write(
      "job.xrsl",
      `+${rows.map((row) => `(&(executable=fit.sh)(arguments=${row} "${user.home}")(outputfiles=(fit.txt "")))`).join("")}`,
    );
  write(...ROWS);
  await user.command(1, "arcsub", "--campaign", "c", "job.xrsl", "--wait");
  write("B 40", "D 10", "C 20", "E 5");
  await user.rerun();
  await user.wait();
  assert.deepEqual([user.results(), user.results(".earlier")], [made(["B 40", "C 20", "D 10", "E 5"]), ["A 30 v1"]]);
});

test("a raised limit stays, also past cleaning, until the job file sets another", async (t) => {
  const user = campaignUser(t, ["A -1"], { more: "(walltime=1)" });
  const limitAfterRerun = async (...flags) => {
    await user.rerun(...flags);
    await user.wait(1);
    return (await user.json("arcbroker", "rerun", "c", "--preview", "--time", "5")).jobs[0].changedFields;
  };
  await user.submit(1, "--wait");
  assert.equal(await limitAfterRerun("--walltime", "5"), undefined);
  assert.equal(await limitAfterRerun(), undefined);
  await user.command(0, "arcclean", "--campaign", "c");
  assert.equal(await limitAfterRerun(), undefined);
  user.describe("(walltime=2)");
  assert.deepEqual(await limitAfterRerun(), ["wallSeconds"]);
});

test("tasks that no site took have failed with the reasons, and run once their job file is mended", async (t) => {
  const user = campaignUser(t, ["A 1", "B 2"], { more: "(runtimeenvironment=NONE)" });
  await user.submit(1);
  assert.match(await user.command(0, "arcbroker", "status", "c"), /2 failed: .*\| here\/\S*: job needs NONE/s);
  user.describe();
  await user.rerun();
  await user.wait();
  assert.deepEqual(user.results(), made(["A 1", "B 2"]));
});

test("a rerun that no site would take changes nothing", async (t) => {
  const user = campaignUser(t, ["A -1"]);
  await user.submit(1, "--wait");
  const before = await user.status();
  await user.command(1, "arcresub", "--not-same", "fit-1");
  user.describe("(runtimeenvironment=NONE)");
  await user.command(1, "arcbroker", "rerun", "c");
  assert.deepEqual(await user.status(), before);
  assert.equal(await user.command(0, "arccat", "-e", "fit-1"), "bad mass\n");
});

test("a task that runs is left alone though its input is gone, and cancelled ones wait for --cancelled", async (t) => {
  const user = campaignUser(t, ["A 1", "B -2"], { more: "(inputfiles=(data $(name)))" });
  for (const name of ["A", "B", "hold-A"]) user.write(name, "");
  await user.submit(0);
  await eventually(async () => (await user.status()).counts.failed);
  rmSync(user.path("A"));
  user.setRows(["A 1", "B 2"]);
  assert.match(await user.rerun(), /run again: 1\n/);
  await user.command(0, "arckill", "fit-1");
  user.write("A", "");
  rmSync(user.path("hold-A"));
  assert.match(await user.rerun(), /left so without --cancelled: 1 task/);
  await user.rerun("--cancelled");
  await user.wait();
  assert.deepEqual(user.results(), made(["A 1", "B 2"]));
});

test("a wait that is under way takes on the rows that a rerun adds", async (t) => {
  const user = campaignUser(t, ["A 1"]);
  user.write("hold-A", "");
  await user.submit(0);
  const waiting = user.wait();
  await eventually(async () => (await user.status()).watchers?.length);
  user.setRows(["A 1", "B 2"]);
  await user.rerun();
  rmSync(user.path("hold-A"));
  await waiting;
  assert.deepEqual(user.results(), made(["A 1", "B 2"]));
});

test("two reruns at once add a new row once", async (t) => {
  const user = campaignUser(t, ["A 1"]);
  await user.submit(0, "--wait");
  user.setRows(["A 1", "B 2"]);
  await Promise.all([1, 2, 3].map(() => user.run("arcbroker", "rerun", "c")));
  await user.wait();
  assert.deepEqual(user.starts(), ["A 1", "B 2"]);
});

test("run loses none of its user's files", async (t) => {
  const user = campaignUser(t, []);
  const read = (...path) => readFileSync(user.path(...path), "utf8");
  const only = (shelf) => read(shelf, readdirSync(user.path(shelf))[0], "res.txt");
  const run = (status, script, ...flags) =>
    user.command(status, "arcbroker", "run", ...flags, "--output", "*.txt", "--", "sh", "-c", script);
  user.write("res.txt", "mine\n");
  assert.match(await run(3, "echo partial >res.txt; exit 3"), /res\.txt replaced nothing, and is in \.failed\//);
  assert.deepEqual([read("res.txt"), only(".failed")], ["mine\n", "partial\n"]);

  user.write("data.txt", "old\n");
  const edit = `echo edited >${user.path("data.txt")}`;
  assert.match(
    await run(0, `${edit}; echo new >res.txt`, "--input", "data.txt"),
    /the earlier res\.txt is kept in \.earlier\//,
  );
  assert.deepEqual([read("data.txt"), read("res.txt"), only(".earlier")], ["edited\n", "new\n", "mine\n"]);
});

test("a rerun can be limited to a cause or to rows, and can take the results that an edit has outdated", async (t) => {
  const user = campaignUser(t, ["A 1", "B -1", "C -2", "D 4"], { more: '(walltime="2 s")' });
  user.write("hold-D", "");
  await user.submit(1, "--fetch", "out");
  const [, advised] = /To give them twice as much: arcbroker rerun c (.*)/.exec(
    await user.command(0, "arcbroker", "status", "c"),
  );
  assert.equal(advised, "--cause time --time 4s");
  const rowsOf = async (...flags) =>
    (await user.json("arcbroker", "rerun", "c", "--preview", ...flags)).jobs.map(({ row }) => row);
  user.write("fit.sh", scriptOf("v2"));
  assert.deepEqual(await rowsOf(...advised.split(" ")), [4]);
  assert.deepEqual(await rowsOf("--cause", "Exit code 3", "--rows", "1,3-4"), [3]);
  assert.deepEqual(await rowsOf("--outdated"), [1, 2, 3, 4]);
  assert.match(await user.command(1, "arcbroker", "rerun", "c", "--cause", "memory"), /the causes are "exit code 3"/);

  await user.rerun("--outdated", "--rows", "1");
  await user.wait(1);
  assert.deepEqual([user.results(), user.results(".earlier")], [["A 1 v2"], ["A 1 v1"]]);
  assert.equal((await user.status()).outdated, undefined);
  const [header, first] = (await user.command(0, "arcbroker", "status", "c", "--csv")).split("\n");
  assert.match(header, /,cores,core_seconds,cpu_seconds,peak_memory_mb,asked_seconds,asked_memory_mb$/);
  assert.match(first, /,1,\d+,\d+,\d*,2,$/);
});
