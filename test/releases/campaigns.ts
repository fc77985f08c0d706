import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, runCommand } from "../support/programs.ts";
import { tesClient } from "../support/tes.ts";
import { whileServing } from "./fixture.ts";

/** Ended TES tasks are listed for 30 days, so the service runs on the day after the release did. */
const NEXT_DAY = `data:text/javascript,const { now } = Date, lag = now() - Date.UTC(2020, 0, 2); Date.now = () => now() - lag;`;

const linesOf = (path) => readFileSync(path, "utf8").split("\n").filter(Boolean);
const numbered = (name, count) => Array.from({ length: count }, (_, index) => `${name}-${index + 1}`);

function edit(path, from, to) {
  writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
}

/** Mends and finishes what leave-campaigns.sh describes, as its user would. */
export async function finishesStoredCampaigns(t, { home, env, store }) {
  const work = join(home, "work");
  edit(join(home, "settings.toml"), "8704", await freePort());
  if (store) edit(join(home, "settings.toml"), /postgres:[^"]+/, store);

  async function arcbroker(words, expectedStatus = 0) {
    // Not in the folder of the job files, which only a recipe knows.
    const { status, stdout, stderr } = await runCommand("arcbroker", words.split(" "), { env, cwd: home });
    assert.equal(status, expectedStatus, `${words}: ${stdout}${stderr}`);
    return stdout;
  }
  const statusOf = async (name) => JSON.parse(await arcbroker(`status ${name} --json`));
  const runsOf = (names) =>
    linesOf(join(home, "runs"))
      .filter((name) => names.test(name))
      .sort();
  async function fetched(name, folder = join(work, name)) {
    await arcbroker(`wait ${name} --fetch ${folder}`);
    const current = readdirSync(folder).filter((each) => !each.startsWith("."));
    return current.flatMap((each) => linesOf(join(folder, each, "result"))).sort();
  }

  await t.test("an array that was under way", async () => {
    assert.deepEqual(
      await fetched("array"),
      numbered("array", 4).map((name) => `${name} 1 first`),
    );
    assert.deepEqual(runsOf(/^array/), numbered("array", 4));
  });

  await t.test("packs that were settled, had ended unseen, and were queued", async () => {
    await arcbroker("wait packed", 1);
    assert.deepEqual((await statusOf("packed")).counts, { finished: 5, failed: 1 });
    edit(join(work, "packed.csv"), "-1", "4");
    await arcbroker("rerun packed");
    assert.deepEqual(
      await fetched("packed"),
      numbered("packed", 6).map((name) => `${name} ${name.at(-1)} first`),
    );
    assert.deepEqual(runsOf(/^packed/), [...numbered("packed", 6), "packed-4"].sort());
  });

  await t.test("a table whose finished rows were fetched and cleaned", async () => {
    assert.deepEqual((await statusOf("table")).counts, { finished: 3, failed: 1 });
    edit(join(work, "table.csv"), "B,-1", "B,40");
    await arcbroker("rerun table");
    assert.deepEqual(await fetched("table", join(work, "out")), [
      "A 30 first",
      "B 40 first",
      "C 20 first",
      "D 10 first",
    ]);
    assert.deepEqual(runsOf(/^[A-D]$/), ["A", "B", "B", "C", "D"]);
  });

  await t.test("two batches, each from its own recipe", async () => {
    assert.deepEqual((await statusOf("several")).counts, { finished: 2, failed: 2 });
    edit(join(work, "several.csv"), "F,-1", "F,6");
    edit(join(work, "members.xrsl"), '"-"', '"+"');
    await arcbroker("rerun several");
    assert.deepEqual(await fetched("several"), ["E 5 first", "F 6 first", "member-1 +1 first", "member-2 -2 first"]);
    assert.deepEqual(runsOf(/^(E|F|member.*)$/), ["E", "F", "F", "member-1", "member-1", "member-2"]);
  });

  await t.test("a paused campaign", async () => {
    const { paused, total, counts } = await statusOf("paused");
    assert.ok(paused && total === 30 && counts.failed >= 10 && counts.held > 0, JSON.stringify(counts));
    writeFileSync(join(home, "mended"), "");
    edit(join(work, "fit.sh"), "first", "second");
    await arcbroker("rerun paused");
    assert.deepEqual(
      await fetched("paused"),
      numbered("paused", 30)
        .map((name) => `${name} broken second`)
        .sort(),
    );
  });

  await t.test("TES tasks", async () => {
    const [token] = linesOf(join(home, "operator.token"));
    async function check(url) {
      const tes = tesClient({ url }, { token });
      const ended = await Promise.all(linesOf(join(home, "tes-ids")).map((id) => tes.until(id)));
      assert.deepEqual(
        ended.map(({ name, state, log }) => [state, log.logs[0].exit_code, ...linesOf(join(work, `${name}.txt`))]),
        [
          ["COMPLETE", 0, "stored"],
          ["COMPLETE", 0, "stored"],
          ["EXECUTOR_ERROR", 7, "stored"],
        ],
      );
    }
    await whileServing({ env }, check, ["--import", NEXT_DAY]);
  });
}
