import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { appendIdFile, readIdFile } from "../../src/cli/jobs/id-file.ts";
import { temporaryFolder } from "../support/files.ts";

test("IDs that are appended to any text come back after those that it held", async (t) => {
  const path = join(temporaryFolder(t), "ids");
  const texts = fc.array(fc.constantFrom("job", " ", "#", "\n", "\r\n", "\r", "\uFEFF", "é"));
  const isAppended = async (parts) => {
    writeFileSync(path, parts.join(""));
    const before = await readIdFile(path);
    await appendIdFile(path, ["one", "two"]);
    assert.deepEqual(await readIdFile(path), [...before, "one", "two"]);
  };
  await fc.assert(fc.asyncProperty(texts, isAppended), { seed: 1 });
});
