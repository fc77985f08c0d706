import assert from "node:assert/strict";
import { test } from "node:test";
import { pinnedInterface, presentInterface } from "./present.ts";

const pinned = pinnedInterface();
const present = await presentInterface();
const missingFrom = (lines, wanted) => wanted.filter((line) => !lines.includes(line));

test("nothing public has been removed or renamed", () => {
  assert.deepEqual(missingFrom(present, pinned), []);
});

test("all that is public is pinned; `npm run accept-interface` pins what is new", () => {
  assert.deepEqual(missingFrom(pinned, present), []);
});
