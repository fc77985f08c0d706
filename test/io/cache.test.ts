import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { openCache } from "../../src/io/disk/cache.ts";
import { temporaryFolder } from "../support/files.ts";

test("values that are set together can be read at once, and are in the file when that has been waited for", async (t) => {
  const path = join(temporaryFolder(t), "cache.db");
  const [one, other] = [await openCache(path, assert.fail), await openCache(path, assert.fail)];
  t.after(other.close);
  await Promise.all([one.cache.set("a", 1), one.cache.set("b", 2), one.cache.set("a", 3)]);
  assert.deepEqual([await other.cache.get("a"), await other.cache.get("b")], [3, 2]);

  const setting = one.cache.set("c", 4);
  await Promise.race([setting, new Promise((resolve) => process.nextTick(resolve))]);
  assert.equal(await one.cache.get("c"), 4);
  await setting;
  one.close();
});
