import { test } from "node:test";
import { finishesStoredCampaigns } from "../releases/campaigns.ts";
import { finishesStoredWork, RELEASES, unpackRelease } from "../releases/fixture.ts";
import { needsPostgres, queryOnce, startPostgres } from "../support/postgres.ts";

test("what the releases left in PostgreSQL ends rightly, from a restored dump", needsPostgres, async (t) => {
  const server = await startPostgres();
  async function restored(home) {
    const store = await server.createDatabase();
    await queryOnce(store, home.dump);
    return { ...home, store };
  }
  try {
    for (const release of RELEASES) {
      await t.test(`the tasks of ${release}, in every state and phase`, async (inner) => {
        await finishesStoredWork(inner, await restored((await unpackRelease(t, release)).postgres));
      });
    }
    await t.test("the campaigns, packs, recipes and TES tasks of f9eb8ad", async (inner) => {
      await finishesStoredCampaigns(inner, await restored((await unpackRelease(t, "f9eb8ad")).postgresCampaigns));
    });
  } finally {
    await server.stop();
  }
});
