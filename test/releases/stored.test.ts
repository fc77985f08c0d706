import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { freePort, runCommand } from "../support/programs.ts";
import { clientOf } from "../support/service.ts";
import { finishesStoredCampaigns } from "./campaigns.ts";
import { finishesStoredWork, RELEASES, STORED, unpackRelease, whileServing } from "./fixture.ts";

async function unpackWithFreePorts(t, release) {
  const homes = await unpackRelease(t, release);
  const [first, second] = [await freePort(), await freePort()];
  for (const { home } of [homes.sqlite, homes.provider]) {
    const path = join(home, "settings.toml");
    writeFileSync(
      path,
      readFileSync(path, "utf8").replace(/\b870([12])\b/g, (_, n) => (n === "1" ? first : second)),
    );
  }
  return homes;
}

for (const release of RELEASES) {
  test(`the tasks that ${release} left in every state and phase end rightly, at a peer too, and its tokens hold`, async (t) => {
    const { sqlite, provider } = await unpackWithFreePorts(t, release);
    const stored = { ...STORED, "peer-running": "queued", "peer-queued": "queued" };
    await whileServing(provider, () => finishesStoredWork(t, sqlite, stored));
    assert.equal(readFileSync(join(provider.home, "runs"), "utf8"), "peer-running\npeer-queued\n");

    await whileServing(sqlite, async (url) => {
      for (const [file, owner] of Object.entries({ "operator.token": "user", "reader.token": "reader" })) {
        const token = readFileSync(join(sqlite.home, "..", file), "utf8").trim();
        assert.equal((await clientOf({ url }, token).get("/account")).owner, owner);
      }
    });
  });

  test(`the commands find the job list, task types and subscriptions of ${release}`, async (t) => {
    const { sqlite } = await unpackWithFreePorts(t, release);
    const json = async (program, ...args) =>
      JSON.parse((await runCommand(program, [...args, "--json"], { env: sqlite.env, cwd: sqlite.home })).stdout);

    const { jobs } = await json("arcstat", "-j", "jobs.dat", "finished", "failed");
    assert.deepEqual(jobs.map(({ state }) => state).sort(), ["Failed", "Finished"]);
    assert.equal((await json("arcbroker", "types", "show", "sweep")).seconds, 90);
    assert.match((await json("arcbroker", "policy", "show", "astro/large")).source, /target\.totalSlots/);
  });
}

test("the campaigns, packs, recipes and TES tasks that f9eb8ad left are seen through", async (t) => {
  await finishesStoredCampaigns(t, (await unpackRelease(t, "f9eb8ad")).sqliteCampaigns);
});
