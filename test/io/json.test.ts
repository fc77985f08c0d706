import assert from "node:assert/strict";
import { test } from "node:test";
import { parseJson } from "../../src/io/json.ts";

test("a trailing comma is reported with its line and column", () => {
  assert.throws(() => parseJson('{\r\n  "a": 1,\r\n}', "x.json"), { location: { file: "x.json", line: 3, column: 1 } });
});

test("an excerpt of several lines makes a message of one", () => {
  assert.throws(() => parseJson('{\n  "a": NaN\n}', "x.json"), { message: /^not valid JSON: [^\n]*"a": NaN[^\n]*$/ });
});
