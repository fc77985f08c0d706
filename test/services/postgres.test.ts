import assert from "node:assert/strict";
import { after, test } from "node:test";
import { openStore } from "../../src/tracker/record/store/open.ts";
import { temporaryFolder } from "../support/files.ts";
import { createAuthority, issueHost } from "../support/pki.ts";
import { needsPostgres, queryOnce, startPostgres } from "../support/postgres.ts";
import { eventually, freePort, run } from "../support/programs.ts";
import { storeContract } from "../support/store-contract.ts";
import { CLOSED, createWorld, jobs } from "../tracker/world.ts";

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

test("a URL connects where psql does, and nowhere else", needsPostgres, async (t) => {
  const [authority, stranger] = [createAuthority(), createAuthority()];
  const folder = temporaryFolder(t, { "ca.pem": authority.pem, "other.pem": stranger.pem });
  const secured = await startPostgres({
    tls: issueHost(authority, "db.example.org"),
    rules: "hostssl all all 127.0.0.1/32 trust",
  });
  t.after(() => secured.stop());
  const [plain, tls] = [await postgres.createDatabase(), await secured.createDatabase()];
  const cases = {
    [`${plain}?sslmode=prefer`]: true,
    [`${plain}?sslmode=require`]: false,
    [plain.replace("@", `@127.0.0.1:${await freePort()},`)]: true,
    [plain.replace(/@(.*):(\d+)\/(.*)/, "@/?host=$1&port=$2&dbname=$3")]: true,
    [tls]: true,
    [`${tls}?sslmode=allow`]: true,
    [`${tls}?sslmode=disable`]: false,
    [`${tls}?sslmode=require`]: true,
    [`${tls}?sslmode=require&sslrootcert=${folder}/other.pem`]: false,
    [`${tls}?sslmode=verify-ca&sslrootcert=${folder}/ca.pem`]: true,
    [`${tls}?sslmode=verify-full&sslrootcert=${folder}/ca.pem`]: false,
    [`${tls}?sslmode=verify-full`]: false,
  };
  for (const [url, connects] of Object.entries(cases)) {
    const ours = await connect(t, url)
      .owners()
      .then(
        () => true,
        () => false,
      );
    assert.deepEqual([ours, (await run("psql", [url, "-c", "SELECT 1"])).status === 0], [connects, connects], url);
  }
});

test("a database that is not in UTF-8 is refused with the remedy", needsPostgres, async (t) => {
  const url = await postgres.createDatabase("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
  await assert.rejects(connect(t, url).owners(), /is in LATIN1, .*; make one with createdb --encoding UTF8/);
});
