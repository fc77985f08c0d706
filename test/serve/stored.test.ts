import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import * as v from "valibot";
import { readStored } from "../../src/serve/accounts/stored.ts";
import { temporaryFolder } from "../support/files.ts";

test("a file of the service in a newer format is named as such, and is the service's fault", async (t) => {
  const folder = temporaryFolder(t, { present: '{"format":1,"name":"a"}', newer: '{"format":2}' });
  const read = (file) => readStored(join(folder, file), v.object({ name: v.string() }));
  assert.deepEqual(await read("present"), { name: "a" });
  await assert.rejects(read("newer"), { code: "store-failed", message: /in format 2/ });
});
