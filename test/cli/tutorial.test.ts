import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../support/files.ts";
import { follow, SQUARE_ROOTS, scriptOf } from "../support/manual.ts";

test("the tutorial's commands take a campaign on local sites through failing, mending and fetching", async (t) => {
  const { stdout, read } = await follow(t, scriptOf("tutorial.md", /^[2-7]\./));
  assert.ok(stdout.includes(`\n${hostname()}\n`));
  assert.ok(stdout.endsWith(SQUARE_ROOTS), stdout);
  assert.equal(read("scan.csv").match(/,finished,/g).length, 12);

  const [, shown] = /^```\n(scan: .*?)^```$/ms.exec(readFileSync(join(ROOT, "docs/tutorial.md"), "utf8"));
  const sameAtAnySite = shown.split(/\n|; ended.*/).filter((line) => !/Site|large|small/.test(line));
  assert.deepEqual(
    sameAtAnySite.filter((line) => !stdout.includes(line)),
    [],
  );
});
