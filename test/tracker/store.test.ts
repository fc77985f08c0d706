import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openSqlite } from "../../src/io/disk/sqlite.ts";
import { openStore } from "../../src/tracker/record/store/open.ts";
import { unpackRelease } from "../releases/fixture.ts";
import { temporaryFolder } from "../support/files.ts";
import { storeContract } from "../support/store-contract.ts";
import { createWorld, jobs } from "./world.ts";

storeContract("SQLite", (t) => {
  const path = join(temporaryFolder(t), "tasks.db");
  return () => openStore(path);
});

async function tamper(path, sql, ...parameters) {
  const database = await openSqlite(path);
  const rows = database.query(sql, parameters);
  database.close();
  return rows;
}

test("the file is made by the first write, is private, and has a journal that is safe on NFS", async (t) => {
  const folder = temporaryFolder(t);
  const path = join(folder, "tasks.db");
  const store = openStore(path);
  await store.find({});
  assert.deepEqual(readdirSync(folder), []);
  await store.putDocument("key", 1, 0);
  await store.close();
  assert.equal(statSync(path).mode & 0o777, 0o600);
  assert.deepEqual(await tamper(path, "PRAGMA journal_mode"), [{ journal_mode: "delete" }]);
});

for (const maker of ["this version", "the release"]) {
  test(`a store that ${maker} made gives its room back once a campaign is forgotten, and keeps the rest`, async (t) => {
    const folder = maker === "the release" ? (await unpackRelease(t, "f9eb8ad")).sqlite.home : temporaryFolder(t);
    const path = join(folder, "tasks.db");
    const [store, other] = [openStore(path), openStore(path)];
    t.after(() => Promise.all([store.close(), other.close()]));
    const taskOf = (campaign, id) => {
      const summary = { id, campaign, state: "finished", createdAt: 1, endedAt: 2 };
      return { id, version: 1, owner: "ann", state: "finished", labels: [campaign], body: "x".repeat(3000), summary };
    };
    await store.add([taskOf("kept", "kept-0")]);
    const [before, smallBytes] = [await other.find({}), statSync(path).size];

    const forgetting = { named: () => store.summaries.drop("ann", "named"), aged: () => store.summaries.forget(-60) };
    for (const [campaign, forget] of Object.entries(forgetting)) {
      const tasks = Array.from({ length: 500 }, (_, number) => taskOf(campaign, `${campaign}-${number}`));
      await store.add(tasks);
      await store.remove(tasks);
      assert.ok(statSync(path).size > 4 * smallBytes);
      await forget();
      assert.ok(statSync(path).size <= smallBytes, campaign);
      assert.deepEqual(await other.find({}), before);
    }
  });
}

test("a newer schema, a file of another kind and an unknown kind of store are refused", async (t) => {
  const folder = temporaryFolder(t, {
    "notes.txt": "These are not tasks, though they are long enough to be.\n".repeat(9),
  });
  const path = join(folder, "tasks.db");
  const store = openStore(path);
  await store.putDocument("key", 1, 0);
  await tamper(path, "INSERT INTO arcbroker_schema VALUES (99)");
  await assert.rejects(store.putDocument("key", 2, 1), { code: "unsupported" }, "also by one that had it open");
  await store.close();
  await assert.rejects(openStore(path).find({}), { code: "unsupported", message: /schema version 99/ });
  await assert.rejects(openStore(join(folder, "notes.txt")).find({}), { code: "store-failed", message: /notes.txt/ });
  assert.throws(() => openStore("mysql://localhost/tasks"), { code: "unsupported" });
});

for (const body of ['{"format":1,"task":{"own', "null", '{"format":1,"task":{"state":"queued"}}', '{"format":3}']) {
  test(`a record that reads ${body} is isolated, reported once, and can be removed`, async (t) => {
    const world = createWorld(t);
    const [bad, ...good] = await world.submit(jobs(3));
    await tamper(join(world.folder, "tasks.db"), "UPDATE arcbroker_records SET body = ? WHERE id = ?", body, bad.id);
    await world.round();
    assert.deepEqual(
      (await world.refresh()).map(({ id }) => id).reverse(),
      good.map(({ id }) => id),
    );
    assert.deepEqual(
      world.warnings().map(({ message }) => message.includes(bad.id)),
      [true],
    );
    assert.deepEqual(await world.tracker.sync(world.ann, {}), []);
    await world.tracker.clean(world.ann, [bad.id], { force: true });
    assert.deepEqual(await world.tracker.count(world.ann), { queued: 2 });
  });
}
