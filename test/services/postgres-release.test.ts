import { test } from "node:test";
import { finishesStoredWork, unpackRelease } from "../releases/fixture.ts";
import { needsPostgres, queryOnce, startPostgres } from "../support/postgres.ts";

test("the tasks that 1.0 left in PostgreSQL, in every state and phase, end rightly", needsPostgres, async (t) => {
  const server = await startPostgres();
  try {
    const { postgres } = await unpackRelease(t, "1.0");
    const store = await server.createDatabase();
    await queryOnce(store, postgres.dump);
    await t.test("from a restored dump", (inner) => finishesStoredWork(inner, { ...postgres, store }));
  } finally {
    await server.stop();
  }
});
