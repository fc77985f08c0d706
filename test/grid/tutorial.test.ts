import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { temporaryFolder } from "../support/files.ts";
import { follow, SQUARE_ROOTS, scriptOf } from "../support/manual.ts";

const VOMSES = join(process.env.HOME, ".arc/vomses");
const skip = !existsSync(VOMSES) && "needs the grid's part voms";

test("the tutorial's sweep runs on ARC 6 and 7, as a member of a VO, with a mend halfway", { skip }, async (t) => {
  const files = scriptOf("tutorial.md", /^4\./).replace(/^arcbroker .*/m, "");
  const mend = scriptOf("tutorial.md", /^6\./).replace("rerun scan", "rerun grid-scan");
  const onGrid = scriptOf("tutorial.md", /^8\./)
    .replace("ce1.example.org", "ce3.grid.test")
    .replace("ce2.example.org", "ce4.grid.test")
    .replace("myvo", "testvo")
    .replace(/^arcsub .*/m, (arcsub) => `! ${arcsub}\n${mend}arcbroker wait grid-scan --fetch grid-out`);
  const certificate = 'mkdir ~/.globus && cp -p "$MINIGRID_MEMBER"/user*.pem ~/.globus\n';
  const { stdout } = await follow(t, certificate + files + onGrid, {
    X509_USER_CERT: undefined,
    X509_USER_KEY: undefined,
    X509_USER_PROXY: join(temporaryFolder(t), "proxy"),
    X509_VOMSES: VOMSES,
  });
  assert.match(stdout, /Jobs ended: (10 finished, 2 failed|2 failed, 10 finished)\n/);
  assert.equal(stdout.match(/^\d+ \d+\n/gm)?.join(""), SQUARE_ROOTS);
});
