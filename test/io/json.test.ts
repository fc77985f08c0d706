import assert from "node:assert/strict";
import { test } from "node:test";
import { parseJson } from "../../src/io/text/json.ts";

test("a trailing comma is reported with its line and column", () => {
  assert.throws(() => parseJson('{\r\n  "a": 1,\r\n}', "x.json"), { location: { file: "x.json", line: 3, column: 1 } });
});

test("an excerpt of several lines makes a message of one", () => {
  assert.throws(() => parseJson('{\n  "a": NaN\n}', "x.json"), { message: /^not valid JSON: [^\n]*"a": NaN[^\n]*$/ });
});

test("a comment or a stray token is refused with its place, wherever it stands", () => {
  for (const [text, line, column, message] of [
    ['// note\n{"a": 1}', 1, 1, /JSON has no comments/],
    ['{\n  // note\n  "a": 1}', 2, 3, /JSON has no comments/],
    ['{"url": "http://x", "a": [\n /* note */ 1]}', 2, 2, /JSON has no comments/],
    ['{"a": [1,\n  oops]}', 2, 3, /Unexpected token 'o'/],
  ]) {
    assert.throws(() => parseJson(text, "f.json"), { message, location: { file: "f.json", line, column } });
  }
});
