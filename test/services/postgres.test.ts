import assert from "node:assert/strict";
import { after, test } from "node:test";
import { openStore } from "../../src/tasks/store/open.ts";
import { needsPostgres, queryOnce, startPostgres } from "../support/postgres.ts";
import { eventually, freePort } from "../support/programs.ts";
import { storeContract } from "../support/store-contract.ts";
import { CLOSED, createWorld, jobs } from "../track/world.ts";

const postgres = needsPostgres.skip ? undefined : await startPostgres();
after(() => postgres?.stop());

function connect(t, url) {
  const store = openStore(url);
  t.after(() => store.close());
  return store;
}

storeContract(
  "PostgreSQL",
  async () => {
    const url = await postgres.createDatabase();
    return () => openStore(url);
  },
  needsPostgres,
);

test("agents on one database release each held job once", needsPostgres, async (t) => {
  const url = await postgres.createDatabase();
  const world = createWorld(t, { sites: ["a"] });
  const trackers = Array.from({ length: 4 }, () => world.newTracker({ store: connect(t, url) }));
  world.published.a = CLOSED;
  const tasks = await world.submit(jobs(200), { hold: true }, trackers[0]);
  world.published.a = {};
  world.a.after.release = (uri) => world.a.set(uri, "Finished");
  const ids = tasks.map(({ id }) => id);
  await Promise.all(trackers.flatMap((tracker) => [tracker.runAgent({ once: true }), tracker.wait(world.ann, ids)]));
  assert.deepEqual(await trackers[3].count(world.ann), { finished: 200 });
  assert.equal(world.a.all.length, 200);
});

test("a store outlives the loss of its connections", needsPostgres, async (t) => {
  const url = await postgres.createDatabase();
  const store = connect(t, url);
  await store.putDocument("kept", 1, 0);
  await queryOnce(
    url,
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()",
  );
  const documents = await eventually(() =>
    store.documents("").catch((error) => assert.equal(error.code, "store-failed")),
  );
  assert.equal(documents.length, 1);
});

test("a server that is not there is named without its password", async (t) => {
  const address = `127.0.0.1:${await freePort()}/tasks`;
  await assert.rejects(connect(t, `postgresql://ann:secret@${address}?password=secret`).owners(), (error) => {
    assert.equal(error.code, "store-failed");
    return error.message.includes(address) && !error.message.includes("secret");
  });
});
