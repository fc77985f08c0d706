import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { campaignUser } from "../support/campaign-user.ts";
import { eventually } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { shellUser } from "../support/shell-user.ts";

const snapshotsOf = (user) =>
  readdirSync(user.path("state/spool"), { recursive: true }).filter((name) => /[\da-f]{64}$/.test(name));

test("forgetting asks where work would be lost, stops what runs, and leaves nothing of the campaign", async (t) => {
  const user = campaignUser(t, ["A 1", "B 2"]);
  user.write("hold-B", "");
  await user.submit(0);
  await user.command(0, "arcsub", "--campaign", "other", "-e", "&(executable=/bin/true)");
  await eventually(async () => (await user.status()).counts.finished === 1);

  const asked = await user.command(1, "arcbroker", "forget", "c");
  assert.match(asked, /c has 1 unfetched result and 1 task under way\. Forget it.*nothing was forgotten/s);
  assert.deepEqual([(await user.status()).total, snapshotsOf(user).length], [2, 1]);

  assert.match(await user.command(0, "arcbroker", "forget", "c", "--yes"), /^Forgot c, with 2 tasks$/m);
  const { campaigns } = await user.json("arcbroker", "status");
  assert.deepEqual([campaigns.map(({ name }) => name), snapshotsOf(user)], [["other"], []]);
  assert.equal((await user.json("arcstat", "-a")).jobs.length, 1);
});

test("a campaign that has been fetched is forgotten without a question, and its name is free again", async (t) => {
  const user = campaignUser(t, ["A 1"]);
  await user.submit(0, "--fetch", "out");
  await user.command(0, "arcbroker", "forget", "c");
  assert.deepEqual([user.results(), snapshotsOf(user)], [["A 1 v1"], []]);
  await user.submit(0, "--wait");
  assert.deepEqual([user.starts(), (await user.status()).total], [["A 1", "A 1"], 1]);
});

test("a campaign whose site is silent is remembered, until it is forgotten by force", async (t) => {
  const site = await startScriptedArex(t);
  const user = shellUser(t, { environment: scriptedUser(t).environment });
  await user.run("arcsub", "-C", site.endpoint, "--campaign", "c", "--wait", "-e", "&(executable=/bin/true)");
  site.vanish();
  const { status, stderr } = await user.run("arcbroker", "forget", "c", "--yes");
  assert.deepEqual([status, (await user.json("arcbroker", "status", "c")).total], [1, 1]);
  assert.match(stderr, /c still has 1 task; try again later, or with --force/);
  assert.equal((await user.run("arcbroker", "forget", "c", "--yes", "--force")).status, 0);
  assert.deepEqual((await user.json("arcbroker", "status")).campaigns, []);
});
