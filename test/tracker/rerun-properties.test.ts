// RERUN_SEED and RERUN_RUNS vary the campaigns.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { assignRows } from "../../src/tracker/campaigns/rows.ts";
import { campaignUser, scriptOf } from "../support/campaign-user.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";

const SEED = Number(process.env.RERUN_SEED ?? 1);
const RUNS = Number(process.env.RERUN_RUNS ?? 1);

/** Few values, so that rows repeat, and come back after they have gone. S waits for the test, and a negative mass fails. */
const row = fc.tuple(fc.constantFrom(..."ABCS"), fc.integer({ min: -1, max: 4 })).map((cells) => cells.join(" "));
const at = fc.nat(20);
const edit = fc.oneof(
  fc.tuple(at, row).map(
    ([place, other]) =>
      (rows) =>
        rows.with(place % rows.length, other),
  ),
  fc.tuple(at, row).map(
    ([place, other]) =>
      (rows) =>
        rows.toSpliced(place, 0, other),
  ),
  at.map((place) => (rows) => (rows.length > 1 ? rows.toSpliced(place % rows.length, 1) : rows)),
  fc.constant((rows) => rows.toSorted()),
  fc.constant((rows) => rows.toReversed()),
);
const edits = fc
  .array(edit, { minLength: 1, maxLength: 4 })
  .map((all) => (rows) => all.reduce((now, each) => each(now), rows));
const table = fc.array(row, { minLength: 7, maxLength: 10 });

const valuesOf = (text) => Object.fromEntries(text.split(" ").map((cell, column) => [column, cell]));
const textOf = ({ values }) => Object.values(values).join(" ");

test("every row is assigned once, and tasks that are not free keep their values", () => {
  const property = (rows, change, free) => {
    const held = rows.map((text, place) => ({ index: String(place + 1), values: valuesOf(text), isFree: free[place] }));
    const now = change(rows);
    const assignments = assignRows(now.map(valuesOf), held);
    const holders = assignments.flatMap(({ holder }) => holder ?? []);
    assert.deepEqual([assignments.map(textOf), new Set(holders).size], [now, holders.length]);
    for (const each of assignments)
      assert.ok(!each.holder || each.holder.isFree || textOf(each.holder) === textOf(each));
    const wanting = assignments.filter(({ holder }) => !holder).map(textOf);
    for (const left of held.filter((each) => !holders.includes(each))) {
      assert.ok(left.isFree ? wanting.length === 0 : !wanting.includes(textOf(left)));
    }
  };
  fc.assert(fc.property(table, edits, fc.array(fc.boolean(), { minLength: 10, maxLength: 10 }), property), {
    seed: SEED,
    numRuns: 2000,
  });
});

test("a batch that took some rows is refused where it cannot be told which new row is its own", () => {
  const rows = (...all) => all.map(valuesOf);
  const held = [{ index: "1", values: valuesOf("-1"), isFree: true }];
  assert.deepEqual(assignRows(rows("1", "2", "3"), held, rows("-1", "-2", "3")).map(textOf), ["1"]);
  assert.throws(() => assignRows(rows("3", "9", "2", "1"), held, rows("-1", "-2", "3")), /cannot be told/);
});

const KINDS = { plain: {}, packed: { pack: 2 }, paused: { maxFailures: 0 } };
const flagsOf = ({ pack, maxFailures }) => [
  ...(pack ? ["--pack", String(pack)] : []),
  ...(maxFailures === 0 ? ["--max-failures", "0"] : []),
];

async function userOfService(t, rows) {
  const service = await startService(t, { settings: LOCAL_SITE, users: ["ann"] });
  const user = campaignUser(t, rows, { settings: `server.url = "${service.url}"` });
  user.write("state/token", service.users.ann.token);
  return { user, client: service.users.ann };
}

const byCommands = (user) => ({
  user,
  submit: (terms) => user.submit(0, "--hold", "-b", "fcfs", ...flagsOf(terms)),
  rerun: () => user.rerun(),
});

const DOORS = {
  "the commands": async (t, rows) => byCommands(campaignUser(t, rows)),
  "the commands and a service": async (t, rows) => byCommands((await userOfService(t, rows)).user),
  async HTTP(t, rows) {
    const { user, client } = await userOfService(t, rows);
    const read = (name) => readFileSync(user.path(name), "utf8");
    const post = async (path, terms) => {
      const files = [{ path: "fit.sh", text: read("fit.sh") }];
      const reply = await client.post(path, {
        campaign: "c",
        description: read("job.xrsl"),
        parameters: read("rows.csv"),
        files,
        ...terms,
      });
      assert.deepEqual(
        [reply.status, reply.changes?.find(({ failure }) => failure)],
        [200, undefined],
        JSON.stringify(reply),
      );
    };
    return {
      user,
      submit: (terms) => post("/tasks", { policy: "fcfs", ...terms }),
      rerun: () => post("/campaigns/rerun"),
    };
  },
};

const step = fc.record({
  change: edits,
  script: fc.constantFrom(undefined, "broken", "v2", "v3"),
  next: fc.constantFrom("rerun", "rerun", "round", "wait"),
});
const life = fc.record({ first: table, steps: fc.array(step, { minLength: 2, maxLength: 3 }), last: edits });

async function live({ user, submit, rerun }, terms, { first, steps, last }) {
  let rows = first;
  const wait = async () => {
    rmSync(user.path("hold-S"), { force: true });
    return (await user.run("arcbroker", "wait", "c", "--fetch", "out")).status;
  };
  user.write("hold-S", "");
  if (terms === KINDS.paused) user.write("fit.sh", scriptOf("broken"));
  await submit(terms);
  for (const { change, script, next } of steps) {
    rows = change(rows);
    user.setRows(rows);
    if (script) user.write("fit.sh", scriptOf(script));
    await { rerun, wait, round: () => user.run("arcbroker", "agent", "--once") }[next]();
  }

  const fetched = [...user.results(), ...user.results(".earlier")];
  rows = last(rows).map((text) => text.replace("-", ""));
  user.setRows(rows);
  user.write("fit.sh", scriptOf("last"));
  await rerun();
  // What had been sent with a broken script fails after that.
  if ((await wait()) !== 0) {
    await rerun();
    await user.wait();
  }
  assert.deepEqual(
    user
      .results()
      .map((line) => line.replace(/ \w+$/, ""))
      .sort(),
    rows.toSorted(),
  );
  const kept = [...user.results(), ...user.results(".earlier")];
  for (const line of fetched) assert.notEqual(kept.splice(kept.indexOf(line) >>> 0, 1).length, 0, `${line} was lost`);
}

let seed = 100 * SEED;
for (const [door, open] of Object.entries(DOORS)) {
  for (const [kind, terms] of Object.entries(KINDS)) {
    for (const each of fc.sample(life, { seed: seed++, numRuns: RUNS })) {
      test(`whatever is edited in a ${kind} campaign, each row ends with one result of its own values: ${door}`, async (t) =>
        live(await open(t, each.first), terms, each));
    }
  }
}
