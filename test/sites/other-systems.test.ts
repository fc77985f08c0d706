import assert from "node:assert/strict";
import { test } from "node:test";
import { createLocalSites } from "../../src/sites/local/local-sites.ts";
import { temporaryFolder } from "../support/files.ts";

test("on another system than Linux, a local site is refused with what to use", async (t) => {
  Object.defineProperty(process, "platform", { value: "darwin" });
  const source = createLocalSites({ home: temporaryFolder(t), environment: {} }).sourceNamed("local:here");
  await assert.rejects(source.query({}), { message: "a local site needs Linux", suggestion: /ARC site, an SSH site/ });
});
