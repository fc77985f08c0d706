import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { ANALYSIS, analyst, ODD_NAMES } from "../support/analysis.ts";
import { campaignUser } from "../support/campaign-user.ts";
import { eventually, run } from "../support/programs.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";
import { shellUser } from "../support/shell-user.ts";

const SETTINGS = "tracking.waitInterval = 0.1\n[local.here]\ndefault = true\nslots = 3";

function setUp(t, data, environment = {}) {
  const files = Object.entries(data).map(([name, number]) => [`data/${name}`, `${number}\n`]);
  const user = shellUser(t, {
    files: { ...ANALYSIS, "state/settings.toml": SETTINGS, ...Object.fromEntries(files) },
    environment,
  });
  const write = (name, text) => writeFileSync(user.path(name), String(text));
  const counts = async (campaign) => (await user.json("arcbroker", "status", campaign)).counts;
  return { user, write, counts, ...analyst(user) };
}

describe("splitting and gathering", { concurrency: 2 }, () => {
  for (const by of ["this machine", "a service"]) {
    test(`any name survives, and added files get new jobs and a new sum, by ${by}`, async (t) => {
      const service = by === "a service" && (await startService(t, { settings: LOCAL_SITE, users: ["ann"] }));
      const environment = service ? { ARCBROKER_SERVER: service.url, ARCBROKER_TOKEN: service.users.ann.token } : {};
      const names = [...ODD_NAMES, "x/m.root", "y/m.root"];
      const {
        user,
        write,
        counts,
        must,
        split,
        gather,
        total,
        names: seen,
      } = setUp(t, Object.fromEntries(names.map((name, n) => [name, 2 ** n])), environment);
      await split(0, "data", "--per-job", "4", ...(service ? ["--pack"] : []));
      await gather(0);
      assert.deepEqual([total(), seen()], [4095, names.toSorted()]);
      assert.match(await gather(0), /^Passed over 1 job that sum has already/);

      write("data/b.root", 5000);
      assert.match(await split(0, "data", "--per-job", "4"), /^Passed over 3 jobs.*\nJob submitted[^\n]*\n$/);
      await gather(0);
      assert.deepEqual([total(), await counts("ana"), await counts("sum")], [9095, { finished: 4 }, { finished: 1 }]);
      assert.deepEqual(
        [readdirSync(user.path("out")), readdirSync(user.path("out/.earlier")).length],
        [[".earlier", "sum"], 1],
      );
      assert.match(await must(0, "arcbroker", "rerun", "sum", "--json"), /"jobs": \[\]/);
      assert.match(await must(0, "arcbroker", "forget", "ana", "--yes"), /Forgot ana, with 4 tasks/);
    });
  }

  test("a gathering job runs on a partial set only when told to, and fetched parents still serve", async (t) => {
    const { user, write, must, split, gather, total } = setUp(t, { a: 1, b: "1/0", c: 4 });
    await split(1, "data/*", "--fetch", "parts");
    assert.match(await gather(1), /1 of its 3 parents did not deliver \(ana-2\); rerun them.*--partial/);
    await gather(0, "--partial");
    assert.equal(total(), 5);

    write("data/b", 2);
    assert.match(await split(1, "data/*"), /nothing was sent, as b has changed.*arcbroker rerun ana.*--again/);
    await must(0, "arcbroker", "rerun", "ana");
    await gather(0);
    assert.equal(total(), 7);

    rmSync(user.path("parts"), { recursive: true });
    write("data/d", 8);
    await split(0, "data/*");
    assert.match(
      await gather(1),
      /ana-1 was cleaned, and no fetched folder of it is known here; give the fetched files/,
    );
    assert.equal(existsSync(user.path("out/sum")), false);
  });

  test("it waits for parents that are added meanwhile", async (t) => {
    const { user, write, counts, split, gather, total } = setUp(t, { a: 1 });
    write("ana.sh", ANALYSIS["ana.sh"].replace("sum=0", `sum=0; until [ -e ${user.path("go")} ]; do sleep 0.1; done`));
    await split(0, "data");
    const gathering = gather(0);
    await eventually(async () => (await user.json("arcbroker", "status")).campaigns.length === 2);
    write("data/b", 2);
    await split(0, "data", "--hold", "--pack");
    write("go", "");
    await gathering;
    assert.deepEqual([total(), await counts("sum")], [3, { finished: 1 }]);
  });

  test("a job that has lost a file is made again without it", async (t) => {
    const { user, must, split, gather, total } = setUp(t, { a: 1, b: 2, c: 4 });
    await split(0, "data", "--per-job", "2", "--wait");
    rmSync(user.path("data/b"));
    assert.match(await split(1, "data", "--per-job", "2"), /its jobs have lost the files b/);
    await must(0, "arcbroker", "rerun", "ana");
    await gather(0);
    assert.equal(total(), 5);
  });

  test("parents that cannot be told apart are refused, with the way to narrow them", async (t) => {
    const { write, must, split, gather, total } = setUp(t, { a: 1 });
    assert.match(await gather(1), /"ana-\*", which matches no job's name/);
    await split(0, "data");
    await must(0, "arcsub", "--campaign", "other", "--split", "data", "ana.xrsl");
    assert.match(await gather(1), /matches jobs in the campaigns ana, other; name one of them, as in "other:ana-\*"/);
    write("merge.xrsl", ANALYSIS["merge.xrsl"].replace("ana-*", "other"));
    await gather(0);
    assert.equal(total(), 1);
    write("merge.xrsl", ANALYSIS["merge.xrsl"].replace("ana-*", "ana:ana-*"));
    await split(0, "data", "--again");
    assert.match(await gather(1, "--again"), /2 tasks of ana are named ana-1/);
  });

  test("run and --script get the names as arguments, and a task can be run again here", async (t) => {
    const { user, must } = setUp(t, { "a b": 1, "-c": 2 });
    assert.equal(
      await must(0, "arcbroker", "run", "--split", "data", "--per-job", "2", "--", "cat", "$(FILES)"),
      "2\n1\n",
    );
    await must(0, "arcsub", "--split", "data", "--per-job", "1kB", "--input", "data", "--script", "ana.sh");
    assert.equal(await must(0, "arcbroker", "reproduce", "ana.sh-1"), "Run it with: ./ana.sh-1/arcbroker-run.sh\n");
    assert.equal((await run(user.path("ana.sh-1/arcbroker-run.sh"), [])).status, 0);
    assert.deepEqual(
      ["hist.root", "data/a b"].map((name) => readFileSync(user.path("ana.sh-1", name), "utf8")),
      ["3\n", "1\n"],
    );
    assert.match(await must(1, "arcbroker", "reproduce", "ana.sh-1"), /is not empty/);
  });
});

describe("the same command again", { concurrency: 2 }, () => {
  test("sends only new rows, which a rerun then takes for the batch's own, and reports what has failed", async (t) => {
    const user = campaignUser(t, ["A 1", "B -2"]);
    await user.submit(1, "--fetch", "out");
    user.setRows(["C 3", "B -2", "A 1"]);
    assert.match(
      await user.submit(1, "--fetch", "out"),
      /Passed over 2 jobs.*1 of them failed or were cancelled \(fit-2\)/s,
    );
    assert.deepEqual(
      [user.starts(), user.results()],
      [
        ["A 1", "B -2", "C 3"],
        ["A 1 v1", "C 3 v1"],
      ],
    );
    const { jobs } = await user.json("arcbroker", "rerun", "c", "--preview");
    assert.deepEqual(
      jobs.map(({ action, name }) => [action, name]),
      [["rerun", "fit-2"]],
    );
    const waited = await user.json("arcbroker", "wait", "c");
    assert.deepEqual(
      waited.jobs.map(({ parameters, directory }) => [parameters.name, directory]),
      [
        ["A", user.path("out/fit-1")],
        ["B", undefined],
        ["C", user.path("out/fit-3")],
      ],
    );
  });

  test("after a trial of one row, the whole table runs the others once, also through a rerun", async (t) => {
    const user = campaignUser(t, ["A 1", "B 2", "B 2"]);
    await user.submit(0, "--array", "2");
    await Promise.all([user.submit(0), user.submit(0)]);
    await user.rerun();
    await user.wait();
    assert.deepEqual(user.starts(), ["A 1", "B 2", "B 2"]);
  });

  test("sends nothing once the description has changed, until a rerun or --again", async (t) => {
    const user = campaignUser(t, ["A 1"]);
    await user.submit(0, "--wait");
    assert.match(await user.submit(1, "--time", "5"), /nothing was sent, as --time has changed/);
    user.describe("(memory=100)");
    user.setRows(["A 1", "B 2"]);
    assert.match(await user.submit(1), /nothing was sent, as job.xrsl has changed/);
    await user.rerun();
    assert.match(await user.submit(0, "--wait"), /^Passed over 2 jobs/);
    await user.submit(0, "--again", "--wait");
    assert.deepEqual(user.starts(), ["A 1", "A 1", "B 2", "B 2"]);
  });

  test("sends a job that no site took", async (t) => {
    const user = campaignUser(t, ["A 1"], { more: "(count=4)" });
    assert.match(await user.submit(1), /was not submitted/);
    await user.submit(0, "-C", "local:big?slots=4", "--wait");
    assert.deepEqual((await user.status()).counts, { finished: 1 });
  });

  test("the jobs of a workflow engine's hook make one campaign, and its retries are sent", async (t) => {
    const { user, must } = setUp(t, {});
    for (const named of [[], [], ["--campaign", "c"], ["--campaign", "c"]])
      await must(0, "arcsub", "--parsable", ...named, "--script", "ana.sh");
    assert.deepEqual(
      (await user.json("arcbroker", "status")).campaigns.map(({ total }) => total),
      [2, 2],
    );
  });
});
