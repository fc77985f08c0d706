import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openSqlite } from "../../src/io/disk/sqlite.ts";
import { openStore } from "../../src/tracker/record/store/open.ts";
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
