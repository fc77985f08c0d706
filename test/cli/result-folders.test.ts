import assert from "node:assert/strict";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { test } from "node:test";
import { claimFolder, foldersFor, holdsAllOf } from "../../src/cli/jobs/result-folders.ts";
import { temporaryFolder } from "../support/files.ts";

const TASK = { id: "t-0", uri: "https://a:443/arex/rest/1.0/jobs/j0", job: { name: "fit" }, attempts: [] };

test("a fetch that is killed as it writes in its folder's claim goes on in the same folder", (t) => {
  for (const isClaimed of [false, true]) {
    const directory = temporaryFolder(t);
    const folder = () => foldersFor([TASK], { directory, useJobName: true, onClash: "rename" }).get(TASK);
    if (isClaimed) claimFolder(folder(), TASK);
    const { writeFileSync } = fs;
    // The file is opened as it was asked for, and nothing is written.
    const killed = t.mock.method(fs, "writeFileSync", (path, _, options) => {
      writeFileSync(path, "", options);
      throw new Error("killed");
    });
    syncBuiltinESMExports();
    assert.throws(() => claimFolder(folder(), TASK, { isComplete: isClaimed }), /killed/);
    killed.mock.restore();
    syncBuiltinESMExports();

    claimFolder(folder(), TASK, { isComplete: true });
    assert.deepEqual([fs.readdirSync(directory), holdsAllOf(TASK, folder())], [["fit"], true]);
  }
});
