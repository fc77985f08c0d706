import assert from "node:assert/strict";
import { test } from "node:test";
import { isDocumented } from "./documented.ts";
import { pinnedInterface, presentInterface } from "./present.ts";

const pinned = pinnedInterface();
const present = await presentInterface();
const missingFrom = (lines, wanted) => wanted.filter((line) => !lines.includes(line));

test("nothing that is pinned has been removed or renamed", () => {
  assert.deepEqual(missingFrom(present, pinned), []);
});

test("all that the manual shows is pinned; `npm run accept-interface` pins what is new", () => {
  assert.deepEqual(missingFrom(pinned, present.filter(isDocumented)), []);
});
