// What a user finds after some time away. A-REX's ten minutes for uploads cannot be shortened, so CI leaves this out.
import assert from "node:assert/strict";
import { readFileSync, truncateSync } from "node:fs";
import { describe, test } from "node:test";
import { findCredentials } from "../../src/credentials/lookup.ts";
import { minigrid, openSite, PATIENT } from "../support/grid.ts";
import { eventually } from "../support/programs.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";
import { startVictim } from "../support/victims.ts";

const PATIENCE = { seconds: 1200, everyMs: 3000 };
const SUBMIT = ["arcsub", "-C", "ce6.grid.test", "--campaign", "c", "-e"];
const skip = process.env.SWEEP !== "full" && "is run by test/run production";

const site = openSite("ce6", await findCredentials({ environment: process.env }));

describe("after a long absence", { concurrency: true, skip }, () => {
  test("a job that A-REX failed while its upload stood still is sent again by the same arcsub", async (t) => {
    const user = shellUser(t, { files: { ...PATIENT, big: "" } });
    truncateSync(user.path("big"), 400e6);
    const arcsub = startVictim(
      t,
      user,
      ...SUBMIT,
      '&(executable=/bin/echo)(arguments=ran)(stdout=out)(inputfiles=(big ""))(jobname=t)',
    );
    const attempts = async () => (await user.json("arcbroker", "history")).jobs[0]?.attempts ?? [];
    const uri = await eventually(async () => (await attempts())[0]?.uri, { everyMs: 10 });
    arcsub.freeze();
    await eventually(async () => (await site.status([uri])).get(uri)?.state === "Failed", PATIENCE);
    arcsub.thaw();
    const ending = await arcsub.ended;
    const history = await user.json("arcbroker", "history");
    assert.deepEqual([ending.status, history.jobs[0].attempts.length], [0, 2], JSON.stringify({ ending, history }));
    assert.equal((await user.run("arcbroker", "wait", "c", "--fetch", "out")).status, 0);
    assert.equal(readFileSync(user.path("out/t/out"), "utf8"), "ran\n");
  });

  test("a job that expired before its end was seen can be given up, and runs again only at its user's word", async (t) => {
    const user = shellUser(t, { files: PATIENT });
    const uris = jobIdsIn(
      (await user.run(...SUBMIT, "&(executable=/bin/echo)(arguments=ran)(stdout=out)(jobname=t)")).stdout,
    );
    await eventually(async () => (await site.status(uris)).size === 1, PATIENCE);
    await eventually(async () => [await minigrid("expire", 6), await site.status(uris)][1].size === 0, PATIENCE);
    const waited = await user.run("arcbroker", "wait", "c");
    assert.deepEqual([waited.status, /t .*doubtful/.test(waited.stderr)], [1, true], waited.stderr);

    assert.equal((await user.run("arcclean", "--force", "t")).status, 0);
    assert.match(
      (await user.run("arcbroker", "rerun", "c", "--cancelled")).stderr,
      /may still be running; --unconfirmed/,
    );
    assert.equal((await user.run("arcbroker", "rerun", "c", "--unconfirmed")).status, 0);
    assert.equal((await user.run("arcbroker", "wait", "c", "--fetch", "out")).status, 0);
    assert.equal(readFileSync(user.path("out/t/out"), "utf8"), "ran\n");
  });
});
