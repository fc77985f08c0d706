import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { temporaryFolder } from "../support/files.ts";
import { follow, SQUARE_ROOTS, scriptOf } from "../support/manual.ts";

const VOMSES = join(process.env.HOME, ".arc/vomses");
const skip = !existsSync(VOMSES) && "needs the grid's part voms";

test("the tutorial's last step runs its sweep on ARC 6 and 7, as a member of a VO", { skip }, async (t) => {
  const mended = scriptOf("tutorial.md", /^4\./).replace(/^arcbroker .*/m, "sed -i 's/^-//' rows.csv");
  const onGrid = scriptOf("tutorial.md", /^8\./)
    .replace("ce1.example.org", "ce3.grid.test")
    .replace("ce2.example.org", "ce4.grid.test")
    .replace("myvo", "testvo");
  const certificate = 'mkdir ~/.globus && cp -p "$MINIGRID_MEMBER"/user*.pem ~/.globus\n';
  const { stdout } = await follow(t, certificate + mended + onGrid, {
    X509_USER_CERT: undefined,
    X509_USER_KEY: undefined,
    X509_USER_PROXY: join(temporaryFolder(t), "proxy"),
    X509_VOMSES: VOMSES,
  });
  assert.ok(stdout.endsWith(SQUARE_ROOTS), stdout);
});
